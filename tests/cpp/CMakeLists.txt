file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(firkin_tests ${test_sources})
firkin_own_code(firkin_tests)
target_link_libraries(firkin_tests PRIVATE firkin GTest::gtest_main)
# Tests are quicker to compile than to run.
target_compile_options(firkin_tests PRIVATE -O0)

include(GoogleTest)
gtest_discover_tests(firkin_tests DISCOVERY_MODE PRE_TEST)
