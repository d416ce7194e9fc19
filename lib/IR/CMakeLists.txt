set(LLVM_TARGET_DEFINITIONS CoreEnums.td)
mlir_tablegen(CoreEnums.h.inc -gen-enum-decls)
mlir_tablegen(CoreEnums.cpp.inc -gen-enum-defs)

set(LLVM_TARGET_DEFINITIONS KernelOpInterface.td)
mlir_tablegen(KernelOpInterface.h.inc -gen-op-interface-decls)
mlir_tablegen(KernelOpInterface.cpp.inc -gen-op-interface-defs)

set(LLVM_TARGET_DEFINITIONS CoreOps.td)
mlir_tablegen(CoreOps.h.inc -gen-op-decls)
mlir_tablegen(CoreOps.cpp.inc -gen-op-defs)

iu_add_generated_headers(IUCoreOpsIncGen)
iu_add_doc(CoreOps.td core-ops -gen-op-doc)

iu_add_library(IUDialect
  Arithmetic.cpp
  Attributes.cpp
  Bytecode.cpp
  Combiners.cpp
  CoreOps.cpp
  DerivativeOps.cpp
  Dialect.cpp
  Ops.cpp
  OpSyntax.cpp
  RankOps.cpp
  Subscript.cpp
  SubscriptLayout.cpp
  SubscriptSyntax.cpp
  Values.cpp
  VmapOp.cpp)
