// Canonicalization drops a cast of an `index` to a narrow integer and back, although that loses
// bits.
// Once this fails, delete `widenCast` from `--iu-widen-integers`.

// RUN: %mlir-opt %s --canonicalize | FileCheck %s

// CHECK: return %arg0
func.func @f(%i: index) -> index {
  %narrow = arith.index_cast %i : index to i8
  %j = arith.index_cast %narrow : i8 to index
  return %j : index
}
