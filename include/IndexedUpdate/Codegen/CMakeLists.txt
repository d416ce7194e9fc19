set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name IUCodegen)

iu_add_generated_headers(IUCodegenIncGen)
iu_add_doc(Passes.td codegen -gen-pass-doc)
