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
if(IU_SANITIZE)
  set(IU_SANITIZERS -fsanitize=address,undefined)
  # The check of function types reads before generated code, which has no room.
  add_compile_options(${IU_SANITIZERS} -fno-sanitize=function
    -fno-sanitize-recover=all -fno-omit-frame-pointer -DIU_SANITIZE)
  add_link_options(${IU_SANITIZERS})
endif()
add_compile_definitions(IU_VERSION="${PROJECT_VERSION}")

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
  target_precompile_headers(${target} REUSE_FROM IUPrecompiled)
  add_dependencies(${target} iu-generated-headers)
endfunction()

# Installs the library IU<Name> as IndexedUpdate::<Name>.
function(iu_export_library target)
  string(REGEX REPLACE "^IU" "" name ${target})
  add_library(IndexedUpdate::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  install(TARGETS ${target} EXPORT IndexedUpdateTargets)
endfunction()

# iu_add_library(<name> [INTERNAL] [SHARED] <source>... [LINK_LIBS <library>...])
# An INTERNAL library is not installed.
function(iu_add_library name)
  cmake_parse_arguments(ARG "INTERNAL;SHARED" "" LINK_LIBS ${ARGN})
  if(ARG_SHARED)
    add_library(${name} SHARED ${ARG_UNPARSED_ARGUMENTS})
  else()
    add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
    target_compile_features(${name} PUBLIC cxx_std_17)
    # The property is read from whatever links this library.
    set(is_shared $<NOT:$<BOOL:$<TARGET_PROPERTY:IU_HAS_STATIC_MLIR>>>)
    target_link_libraries(${name} PUBLIC ${ARG_LINK_LIBS}
      $<${is_shared}:MLIR> $<${is_shared}:LLVM>
      $<BUILD_INTERFACE:$<$<NOT:${is_shared}>:IUStaticMLIR>>)
  endif()
  iu_use_mlir(${name})
  if(NOT ARG_INTERNAL)
    iu_export_library(${name})
  endif()
endfunction()

# Hides all symbols of a shared library but those that match the patterns.
function(iu_export_symbols target)
  list(JOIN ARGN "; " patterns)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.exports)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${patterns}; local: *; };")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
endfunction()

# Gives a shared library its own copy of the parts of MLIR and LLVM that it
# uses. Upstream's targets for the archives would bring in libLLVM as well.
function(iu_link_mlir_statically target)
  set(llvm_config ${LLVM_TOOLS_BINARY_DIR}/llvm-config --link-static)
  execute_process(COMMAND ${llvm_config} --libfiles
      native nvptx irreader linker orcjit passes frontendopenmp
    OUTPUT_VARIABLE llvm_archives COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
  file(GLOB mlir_archives ${LLVM_LIBRARY_DIR}/libMLIR*.a)
  find_library(IU_ZLIB NAMES libz.so.1 z REQUIRED)
  find_library(IU_ZSTD NAMES libzstd.so.1 zstd REQUIRED)

  # As a dependency of the project's libraries, this is linked after them.
  set_target_properties(${target} PROPERTIES IU_HAS_STATIC_MLIR ON)
  add_library(IUStaticMLIR INTERFACE)
  target_link_libraries(IUStaticMLIR INTERFACE
    "$<LINK_GROUP:RESCAN,${mlir_archives};${llvm_archives}>"
    ${IU_ZLIB} ${IU_ZSTD})
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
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
