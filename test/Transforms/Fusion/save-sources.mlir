// RUN: iu-opt %s --print-stage=fuse | FileCheck %s
// RUN: iu-run %s --entry many_edges --input '[1, 10]' --input '[0, 1, 0, 1, 0, 1]' --input '[1, 0, 1, 0, 1, 1]' \
// RUN:   | FileCheck %s --check-prefix=SUMS
// SUMS: [21, 23]

// CHECK-LABEL: func @many_edges
// CHECK:         %[[SAVED:.*]] = linalg.copy ins(%arg0
// CHECK-NOT:     linalg
// CHECK:         iu.scatter %arg0
// CHECK:           tensor.extract %[[SAVED]]
func.func @many_edges(%h: tensor<2xi32> {iu.donate}, %from: tensor<6xi32>, %to: tensor<6xi32>) -> tensor<2xi32> {
  %sent = iu.at %h[%from] oob(clip) : tensor<2xi32>[tensor<6xi32>] -> tensor<6xi32>
  %sum = iu.add %h[%to], %sent oob(clip) inplace : tensor<2xi32>[tensor<6xi32>], tensor<6xi32>
  return %sum : tensor<2xi32>
}

// Here the read is the smaller temporary.
// CHECK-LABEL: func @few_edges
// CHECK-NOT:     linalg.copy
// CHECK:         linalg.generic {{.*}} tensor<6xi32>
// CHECK:         iu.scatter %arg0
func.func @few_edges(%h: tensor<9xi32> {iu.donate}, %from: tensor<6xi32>, %to: tensor<6xi32>) -> tensor<9xi32> {
  %sent = iu.at %h[%from] oob(clip) : tensor<9xi32>[tensor<6xi32>] -> tensor<6xi32>
  %sum = iu.add %h[%to], %sent oob(clip) : tensor<9xi32>[tensor<6xi32>], tensor<6xi32>
  return %sum : tensor<9xi32>
}
