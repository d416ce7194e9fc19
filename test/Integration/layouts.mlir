// An argument that does not have its layout is copied to it, and a GPU ignores layouts.

!m = tensor<?x3xi32>

// RUN: %run %s --entry update --input '[[1, 2, 3], [4, 5, 6]]' --input '[1, 1]' | FileCheck %s
// CHECK:      {{\[}}[1, 2, 3], [6, 7, 8]]
// CHECK-NEXT: [2, 5]
func.func @update(%x: !m {iu.donate, iu.layout = strided<[1, ?]>},
                  %ids: tensor<?xi64> {iu.layout = strided<[?]>}) -> (!m, tensor<?xi32>) {
  %one = arith.constant 1 : i32
  %column = iu.at %x[:, 1] : !m -> tensor<?xi32>
  %y = iu.add %x[%ids], %one : !m[tensor<?xi64>], i32
  return %y, %column : !m, tensor<?xi32>
}
