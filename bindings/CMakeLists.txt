find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NOMINSIZE NOSTRIP PROTECT_STACK NB_SUPPRESS_WARNINGS ${binding_sources})
firkin_own_code(_core)
target_link_libraries(_core PRIVATE firkin_commands firkin Python::NumPy)

# TensorFlow gives the whole process its own BoringSSL, zstd and zlib, which would take the place of
# these in a module that is imported after it, and crash. Private copies cannot be displaced.
if(NOT APPLE)
  foreach(name crypto zstd z)
    find_library(FIRKIN_STATIC_${name} lib${name}.a
                 HINTS ${crypto_LIBRARY_DIRS} ${zstd_LIBRARY_DIRS} ${zlib_LIBRARY_DIRS})
    if(FIRKIN_STATIC_${name})
      target_link_libraries(_core PRIVATE ${FIRKIN_STATIC_${name}} ${CMAKE_DL_LIBS})
      target_link_options(_core PRIVATE LINKER:--exclude-libs,lib${name}.a)
    else()
      message(WARNING "lib${name}.a was not found, so firkin must be imported before TensorFlow.")
    endif()
  endforeach()
endif()
