// `no_inline` on a `func.func` does not reach LLVM.
// Once this fails, replace `preventInlining`, of lib/Workarounds/Lowering.cpp, with `setNoInline`.

// RUN: %mlir-opt %s --convert-to-llvm | mlir-translate --mlir-to-llvmir \
// RUN:   | FileCheck %s --implicit-check-not=noinline

// CHECK: define void @f()
func.func @f() attributes {no_inline} {
  return
}
