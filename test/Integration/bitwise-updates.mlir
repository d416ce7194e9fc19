// The bitwise updates, with repeated positions, on integers and on booleans.

// RUN: %run %s --entry integers --input '[12, -1, 5]' --input '[0, 1, 0, 1]' --input '[6, 127, 9, -127]' | FileCheck %s --check-prefix=INTEGERS
// INTEGERS:      [0, 1, 5]
// INTEGERS-NEXT: [15, -1, 5]
// INTEGERS-NEXT: [3, 1, 5]
func.func @integers(%x: tensor<3xi8>, %ids: tensor<4xi64>, %v: tensor<4xi8>) -> (tensor<3xi8>, tensor<3xi8>, tensor<3xi8>) {
  %and = iu.and %x[%ids], %v : tensor<3xi8>[tensor<4xi64>], tensor<4xi8>
  %or = iu.or %x[%ids], %v : tensor<3xi8>[tensor<4xi64>], tensor<4xi8>
  %xor = iu.xor %x[%ids], %v : tensor<3xi8>[tensor<4xi64>], tensor<4xi8>
  return %and, %or, %xor : tensor<3xi8>, tensor<3xi8>, tensor<3xi8>
}

// RUN: %run %s --entry parity --input '[false, false, true]' --input '[0, 1, 0, 2]' | FileCheck %s --check-prefix=PARITY
// PARITY: [false, true, false]
func.func @parity(%x: tensor<3xi1>, %ids: tensor<4xi64>) -> tensor<3xi1> {
  %true = arith.constant true
  %y = iu.xor %x[%ids], %true : tensor<3xi1>[tensor<4xi64>], i1
  return %y : tensor<3xi1>
}
