// A strided `memref.copy` becomes a call of a helper library, which compiled code does not link.
// Once this fails, delete `rewriteStridedCopy` from lib/Workarounds/MemRefs.cpp.

// RUN: %mlir-opt %s --finalize-memref-to-llvm | FileCheck %s

// CHECK: llvm.call @memrefCopy
func.func @f(%x: memref<4xf32, strided<[2]>>, %y: memref<4xf32>) {
  memref.copy %x, %y : memref<4xf32, strided<[2]>> to memref<4xf32>
  return
}
