# Compiler settings, and the functions that declare the project's targets.

include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
# Generated code is exempt from warnings and from clang-tidy.
include_directories(SYSTEM
  ${PROJECT_BINARY_DIR}/include ${PROJECT_BINARY_DIR}/lib)

# The reference evaluator must round after every operation.
add_compile_options(-Wall -Wextra -Wno-unused-parameter -ffp-contract=off)
if(IU_ENABLE_WERROR)
  add_compile_options(-Werror)
endif()
if(IU_ENABLE_ASSERTIONS)
  add_compile_options(-UNDEBUG)
endif()
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options(-fno-rtti)
endif()

add_custom_target(iu-generated-headers)
add_custom_target(iu-docs)

# One precompiled header of upstream's most used files serves every target.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(IUPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(IUPrecompiled PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Bufferization/IR/Bufferization.h>
  <mlir/Dialect/Complex/IR/Complex.h>
  <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/DialectConversion.h>)

function(iu_use_mlir target)
  target_link_libraries(${target} PUBLIC MLIR LLVM)
  target_precompile_headers(${target} REUSE_FROM IUPrecompiled)
  add_dependencies(${target} iu-generated-headers)
endfunction()

# iu_add_library(<name> <source>... [LINK_LIBS <library>...])
function(iu_add_library name)
  cmake_parse_arguments(ARG "" "" LINK_LIBS ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK_LIBS})
  iu_use_mlir(${name})
endfunction()

# iu_add_executable(<name> <source>... LINK_LIBS <library>...)
function(iu_add_executable name)
  cmake_parse_arguments(ARG "" "" LINK_LIBS ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK_LIBS})
  # Clang reuses a precompiled header only under the same kind of PIC.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
  iu_use_mlir(${name})
endfunction()

# Makes every library wait for the mlir_tablegen calls made so far in this
# directory.
function(iu_add_generated_headers name)
  add_custom_target(${name} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(iu-generated-headers ${name})
endfunction()

# iu_add_doc(<file.td> <page> <generator>...) adds docs/<page>.md to the build
# tree's reference pages.
function(iu_add_doc definitions page)
  set(LLVM_TARGET_DEFINITIONS ${definitions})
  mlir_tablegen(${page}.md ${ARGN})
  set(output ${PROJECT_BINARY_DIR}/docs/${page}.md)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E copy ${page}.md ${output}
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${page}.md)
  add_custom_target(iu-docs-${page} DEPENDS ${output})
  add_dependencies(iu-docs iu-docs-${page})
endfunction()
