// RUN: iu-opt %s --iu-form-folds | FileCheck %s

// A float is compared as an integer. The neutral state is that of -inf.
// CHECK-LABEL: func @maximum
// CHECK:         iu.fold %arg1 over(%{{.*}}) along [0] :
// CHECK:           arith.bitcast {{.*}} : f32 to i32
// CHECK:           iu.accumulate %{{.*}} : i32 neutral [-2139095041 : i32] merge
// CHECK:             arith.maxsi
// CHECK:           finish
// CHECK:             arith.maximumf
// RUN: iu-run %s --entry maximum --input '[-0.0, 0.0, -1]' --input '-9' | FileCheck %s --check-prefix=ZERO
// ZERO: {{^}}0.0
func.func @maximum(%x: tensor<?xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.maximumf } ins(%x : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// CHECK-LABEL: func @all
// CHECK:         iu.accumulate %{{.*}} : i8 neutral [1 : i8]
func.func @all(%x: tensor<?xi1>, %init: tensor<i1>) -> tensor<i1> {
  %r = linalg.reduce { arith.andi } ins(%x : tensor<?xi1>) outs(%init : tensor<i1>) dimensions = [0]
  return %r : tensor<i1>
}

// CHECK-LABEL: func @short
// CHECK-NOT:     iu.fold
// CHECK:         linalg.generic {{.*}}["parallel"]
func.func @short(%x: tensor<?x3xi32>, %init: tensor<?xi32>) -> tensor<?xi32> {
  %r = linalg.reduce { arith.addi } ins(%x : tensor<?x3xi32>) outs(%init : tensor<?xi32>) dimensions = [1]
  return %r : tensor<?xi32>
}

// The order of a float product matters.
// CHECK-LABEL: func @product
// CHECK-NEXT:    linalg.reduce
func.func @product(%x: tensor<?xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.mulf } ins(%x : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// Only the first search becomes a fold: the second one's best term is used.
// CHECK-LABEL: func @argmin
// CHECK:         iu.fold %arg2
// CHECK:           iu.accumulate %{{.*}}, %{{.*}} : i8, i32
// CHECK:         linalg.generic
#terms = affine_map<(i) -> (i)>
#result = affine_map<(i) -> ()>
#search = {indexing_maps = [#terms, #result, #result], iterator_types = ["reduction"]}
func.func @argmin(%x: tensor<99xi8>, %worst: tensor<i8>, %none: tensor<i64>) -> (tensor<i64>, tensor<i8>) {
  %a:2 = linalg.generic #search ins(%x : tensor<99xi8>) outs(%worst, %none : tensor<i8>, tensor<i64>) {
  ^bb0(%term: i8, %best: i8, %found: i64):
    %wins = arith.cmpi ult, %term, %best : i8
    %i = linalg.index 0 : index
    %here = arith.index_cast %i : index to i64
    %value = arith.select %wins, %term, %best : i8
    %position = arith.select %wins, %here, %found : i64
    linalg.yield %value, %position : i8, i64
  } -> (tensor<i8>, tensor<i64>)
  %b:2 = linalg.generic #search ins(%x : tensor<99xi8>) outs(%worst, %none : tensor<i8>, tensor<i64>) {
  ^bb0(%term: i8, %best: i8, %found: i64):
    %wins = arith.cmpi ult, %term, %best : i8
    %i = linalg.index 0 : index
    %here = arith.index_cast %i : index to i64
    %value = arith.select %wins, %term, %best : i8
    %position = arith.select %wins, %here, %found : i64
    linalg.yield %value, %position : i8, i64
  } -> (tensor<i8>, tensor<i64>)
  return %a#1, %b#0 : tensor<i64>, tensor<i8>
}
