// Given `%x#n`, the parser allocates room for `n` results before it knows how many there are.
// Once this fails, delete `kMaxResultNumber` from lib/Workarounds/ParserLimits.h.

// RUN: not --crash prlimit --as=4294967296 mlir-opt %s --mlir-disable-threading 2>&1 | FileCheck %s

// CHECK: out of memory
func.func @f(%x: i8) -> i8 {
  return %x#4294967294 : i8
}
