// RUN: iu-opt %s --iu-split-reductions | FileCheck %s

// CHECK-LABEL: func @long(
// CHECK:         %[[PARTS:.*]] = linalg.generic {{.*}}["parallel", "reduction"]{{.*}} tensor<20xf64>
// CHECK:         %[[TOTAL:.*]] = linalg.generic {{.*}}["parallel", "reduction"]{{.*}} tensor<1xf64>
// CHECK:           tensor.extract %[[PARTS]]
// CHECK:         linalg.generic {{.*}} outs(%arg1
// CHECK:           tensor.extract %[[TOTAL]]
// CHECK-NEXT:      arith.truncf
func.func @long(%x: tensor<5000xf32>, %zero: tensor<f32>) -> tensor<f32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<5000xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}

// CHECK-LABEL: func @short(
// CHECK-NOT:     linalg.generic
// CHECK:         linalg.reduce
// CHECK-NEXT:    return
func.func @short(%x: tensor<500xf32>, %zero: tensor<f32>) -> tensor<f32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<500xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}

// The call decides as the pass does for static extents.
// CHECK-LABEL:   func @unknown_results(
// CHECK:           scf.if
// CHECK-COUNT-2:     ["parallel", "parallel", "reduction"]
// CHECK:           linalg.reduce
func.func @unknown_results(%x: tensor<?x5000xi32>, %init: tensor<?xi32>) -> tensor<?xi32> {
  %max = linalg.reduce { arith.maxsi } ins(%x : tensor<?x5000xi32>) outs(%init : tensor<?xi32>) dimensions = [1]
  return %max : tensor<?xi32>
}

// CHECK-LABEL: func @unknown_results_of_few_terms(
// CHECK-NOT:     scf.if
// CHECK:         linalg.reduce
func.func @unknown_results_of_few_terms(%x: tensor<?x9xi32>, %init: tensor<?xi32>) -> tensor<?xi32> {
  %max = linalg.reduce { arith.maxsi } ins(%x : tensor<?x9xi32>) outs(%init : tensor<?xi32>) dimensions = [1]
  return %max : tensor<?xi32>
}

// CHECK-LABEL: func @many_results(
// CHECK-NOT:     linalg.generic
// CHECK:         linalg.reduce
func.func @many_results(%x: tensor<65536x?xf32>, %init: tensor<65536xf32>) -> tensor<65536xf32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<65536x?xf32>) outs(%init : tensor<65536xf32>) dimensions = [1]
  return %sum : tensor<65536xf32>
}

// Partial results that are still many are split again.
// CHECK-LABEL: func @three_levels(
// CHECK:         linalg.generic {{.*}} tensor<4096xi32>
// CHECK:         linalg.generic {{.*}} tensor<16xi32>
// CHECK:         linalg.generic {{.*}} outs(%arg1
func.func @three_levels(%x: tensor<1048576xi32>, %zero: tensor<i32>) -> tensor<i32> {
  %sum = linalg.reduce { arith.addi } ins(%x : tensor<1048576xi32>) outs(%zero : tensor<i32>) dimensions = [0]
  return %sum : tensor<i32>
}

// With a `?` extent, the number of partial results is computed at run time.
// CHECK-LABEL: func @unknown_length(
// CHECK:         linalg.generic {{.*}}["parallel", "reduction"]{{.*}} outs(%{{.*}} : tensor<?xi32>)
// CHECK:         linalg.generic {{.*}} outs(%arg1
func.func @unknown_length(%x: tensor<?xi32>, %zero: tensor<i32>) -> tensor<i32> {
  %sum = linalg.reduce { arith.addi } ins(%x : tensor<?xi32>) outs(%zero : tensor<i32>) dimensions = [0]
  return %sum : tensor<i32>
}

// Partial results start from the combiner's neutral element.
// CHECK-LABEL: func @maximum(
// CHECK:         arith.constant -128 : i8
// CHECK:         arith.maxsi
// CHECK:         linalg.generic {{.*}} outs(%arg1 : tensor<3xi8>)
func.func @maximum(%x: tensor<3x5000xi8>, %init: tensor<3xi8>) -> tensor<3xi8> {
  %max = linalg.reduce { arith.maxsi } ins(%x : tensor<3x5000xi8>) outs(%init : tensor<3xi8>) dimensions = [1]
  return %max : tensor<3xi8>
}

// The products of a contraction are computed for the partial results only.
// CHECK-LABEL: func @contraction(
// CHECK:         linalg.generic {{.*}}["parallel", "reduction"]
// CHECK:           arith.muli {{.*}} : i32
// CHECK:         linalg.generic {{.*}} outs(%arg2
// CHECK-NOT:       arith.muli
// CHECK:         return
func.func @contraction(%x: tensor<5000xi32>, %y: tensor<5000xi32>, %zero: tensor<i32>) -> tensor<i32> {
  %dot = linalg.dot ins(%x, %y : tensor<5000xi32>, tensor<5000xi32>) outs(%zero : tensor<i32>) -> tensor<i32>
  return %dot : tensor<i32>
}

// A combiner that is not associative keeps its order.
// CHECK-LABEL: func @not_associative(
// CHECK-NOT:     linalg.generic
// CHECK:         linalg.reduce
func.func @not_associative(%x: tensor<5000xi32>, %zero: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce { arith.subi } ins(%x : tensor<5000xi32>) outs(%zero : tensor<i32>) dimensions = [0]
  return %r : tensor<i32>
}

// A body whose term depends on the running value keeps its order.
// CHECK-LABEL: func @recurrence(
// CHECK-NOT:     linalg.generic
// CHECK:         linalg.reduce
func.func @recurrence(%x: tensor<5000xi32>, %one: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce ins(%x : tensor<5000xi32>) outs(%one : tensor<i32>) dimensions = [0]
    (%in: i32, %running: i32) {
      %term = arith.muli %in, %running : i32
      %next = arith.addi %running, %term : i32
      linalg.yield %next : i32
    }
  return %r : tensor<i32>
}
