cmake_minimum_required(VERSION 3.24)
project(firkin VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Saves machine-learning models so that they come back")

option(FIRKIN_PYTHON "Build the Python extension module" OFF)
option(FIRKIN_TESTS "Build the C++ tests" OFF)
option(FIRKIN_WERROR "Treat compiler warnings as errors" OFF)
set(FIRKIN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

if(FIRKIN_SANITIZE)
  add_compile_options(-fsanitize=${FIRKIN_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${FIRKIN_SANITIZE})
endif()

function(firkin_own_code target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  # Decoders repeat floating-point arithmetic, which must give the same bits on every CPU.
  target_compile_options(${target} PRIVATE -ffp-contract=off -Wall -Wextra -Wshadow
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<BOOL:${FIRKIN_WERROR}>:-Werror>)
  # Without optimization, most of the time goes to these. Other builds share the compiler's cache.
  if(FIRKIN_SANITIZE)
    target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <functional> <map> <memory> <set>
                              <span> <string> <unordered_map> <unordered_set> <vector> <fmt/core.h>)
  endif()
endfunction()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/catalog.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/([^/]+/)?[^/]+$")
add_library(firkin STATIC ${core_sources} ${catalog_source})
add_library(firkin::firkin ALIAS firkin)
firkin_own_code(firkin)
target_compile_features(firkin PUBLIC cxx_std_20)
target_include_directories(firkin PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(firkin PRIVATE PkgConfig::zstd PkgConfig::xxhash PkgConfig::hwy PkgConfig::crypto
                      PkgConfig::zlib PkgConfig::deflate PkgConfig::lzma PkgConfig::lz4 PkgConfig::sqlite
                      PkgConfig::utf8proc PkgConfig::pcre2 BZip2::BZip2 Threads::Threads)
set_source_files_properties(src/report/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS FIRKIN_VERSION="${PROJECT_VERSION}")
if(FIRKIN_XXH_DISPATCH)
  set_source_files_properties(src/format/container.cpp PROPERTIES COMPILE_DEFINITIONS FIRKIN_XXH_DISPATCH)
endif()

# The C API alone, for programs that are not linked as C++ and for other languages.
add_library(firkin_c SHARED src/c/firkin.cpp)
add_library(firkin::c ALIAS firkin_c)
set_target_properties(firkin_c PROPERTIES OUTPUT_NAME firkin EXPORT_NAME c SOVERSION 1)
firkin_own_code(firkin_c)
target_include_directories(firkin_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(firkin_c PRIVATE firkin)

# The Python module has the commands too, to run those that need a URL or a library.
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main.cpp$")
add_library(firkin_commands STATIC ${command_sources})
firkin_own_code(firkin_commands)
target_link_libraries(firkin_commands PRIVATE firkin CLI11::CLI11 Iconv::Iconv)

add_executable(firkin_cli src/cli/main.cpp)
set_target_properties(firkin_cli PROPERTIES OUTPUT_NAME firkin)
firkin_own_code(firkin_cli)
target_link_libraries(firkin_cli PRIVATE firkin_commands firkin)

# These spend their time in JSON and option parsing, which is slow to optimize and quick enough.
file(GLOB seldom_run src/cli/*.cpp src/cli/rebuild/*.cpp src/environment/*.cpp src/report/*.cpp)
list(FILTER seldom_run EXCLUDE REGEX "/predict.cpp$")
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT FIRKIN_SANITIZE)
  set_property(SOURCE ${seldom_run} APPEND PROPERTY COMPILE_OPTIONS -O1)
endif()

if(FIRKIN_PYTHON)
  add_subdirectory(bindings)
endif()

if(FIRKIN_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(fuzz)
  # Listed so that the linter can compile them. The tests build them against an installed copy.
  foreach(example gatekeeper predict)
    add_executable(${example} EXCLUDE_FROM_ALL examples/cpp/${example}.cpp)
    target_link_libraries(${example} PRIVATE firkin)
  endforeach()
endif()

include(cmake/install.cmake)
