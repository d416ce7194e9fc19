# Finds MLIR 22: at MLIR_DIR if that is given, else beside llvm-config-22, else
# wherever CMake looks for packages.

find_program(IU_LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(IU_LLVM_CONFIG)
  execute_process(COMMAND ${IU_LLVM_CONFIG} --libdir
    OUTPUT_VARIABLE llvm_libdir OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(MLIR CONFIG HINTS ${llvm_libdir}/cmake/mlir)

if(NOT MLIR_FOUND)
  message(FATAL_ERROR "IndexedUpdate needs MLIR 22. On Debian, run "
    "'scripts/setup.sh build' or install libmlir-22-dev, mlir-22-tools, "
    "llvm-22-dev, clang-22 and lld-22. Elsewhere, set MLIR_DIR to "
    "<prefix>/lib/cmake/mlir.")
endif()
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "IndexedUpdate needs MLIR 22, but ${MLIR_DIR} has "
    "${LLVM_PACKAGE_VERSION}. Set MLIR_DIR to <prefix>/lib/cmake/mlir.")
endif()
if(NOT TARGET MLIR OR NOT TARGET LLVM)
  message(FATAL_ERROR "IndexedUpdate needs the shared libraries libMLIR and "
    "libLLVM. Build LLVM with -DLLVM_BUILD_LLVM_DYLIB=ON.")
endif()

if(CMAKE_CROSSCOMPILING)
  find_program(IU_TABLEGEN NAMES mlir-tblgen-22 mlir-tblgen REQUIRED)
  set(MLIR_TABLEGEN_EXE ${IU_TABLEGEN})
endif()

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# TableGen takes its include path from the directory.
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
