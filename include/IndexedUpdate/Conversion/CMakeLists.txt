set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name IUDialectConversion)

iu_add_generated_headers(IUConversionIncGen)
iu_add_doc(Passes.td conversions -gen-pass-doc)
