# Compiles catalog/*.json into the library, so that no file on disk can change what loads.

file(GLOB catalog_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/catalog/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${catalog_files})

set(catalog_texts "")
foreach(path ${catalog_files})
  get_filename_component(library ${path} NAME_WE)
  file(READ ${path} text)
  string(APPEND catalog_texts "      {\"${library}\", R\"json(${text})json\"sv},\n")
endforeach()

set(catalog_source ${PROJECT_BINARY_DIR}/generated/catalog_texts.cpp)
configure_file(${CMAKE_CURRENT_LIST_DIR}/catalog_texts.cpp.in ${catalog_source} @ONLY)
