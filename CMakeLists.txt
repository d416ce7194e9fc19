cmake_minimum_required(VERSION 3.25)

# pip would use the compiler that built Python. Clang is several times quicker.
if(SKBUILD)
  find_program(IU_CLANG clang++-22)
  if(IU_CLANG AND NOT CMAKE_CXX_COMPILER)
    set(CMAKE_CXX_COMPILER ${IU_CLANG})
  endif()
endif()

# MLIR's package needs C among the languages.
project(IndexedUpdate VERSION 0.1.0 LANGUAGES C CXX)

option(IU_BUILD_PYTHON "Build the Python package" OFF)
option(IU_ENABLE_ASSERTIONS "Keep assertions in optimized builds" ON)
option(IU_ENABLE_WERROR "Treat warnings as errors" OFF)
option(IU_INCLUDE_TESTS "Add the check-iu target" OFF)
option(IU_SANITIZE "Use ASan and UBSan, and ASan in generated code; needs clang" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree is laid out like an installed one.
include(GNUInstallDirs)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(Threads REQUIRED)
include(ImportCUDA)
include(ImportMLIR)
include(AddIndexedUpdate)

add_subdirectory(include/IndexedUpdate)
add_subdirectory(lib)
add_subdirectory(tools)
include(InstallIndexedUpdate)
if(IU_INCLUDE_TESTS)
  add_subdirectory(test)
endif()
