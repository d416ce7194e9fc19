cmake_minimum_required(VERSION 3.25)
# MLIR's package needs C among the languages.
project(IndexedUpdate VERSION 0.1.0 LANGUAGES C CXX)

option(IU_ENABLE_ASSERTIONS "Keep assertions in optimized builds" ON)
option(IU_ENABLE_WERROR "Treat warnings as errors" OFF)
option(IU_INCLUDE_TESTS "Add the check-iu target" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(ImportMLIR)
include(AddIndexedUpdate)

add_subdirectory(include/IndexedUpdate)
add_subdirectory(lib)
add_subdirectory(tools)
if(IU_INCLUDE_TESTS)
  add_subdirectory(test)
endif()
