set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name IUTransforms)

iu_add_generated_headers(IUTransformsIncGen)
iu_add_doc(Passes.td transforms -gen-pass-doc)
