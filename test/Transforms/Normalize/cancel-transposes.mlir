// RUN: iu-opt %s --iu-normalize --iu-cancel-transposes | FileCheck %s

!x = tensor<4x5x6xf32>
!t = tensor<5x6x4xf32>

// CHECK-LABEL: func @chain
// CHECK-NOT:     linalg.transpose
// CHECK:         %[[FIRST:.*]] = iu.scatter %arg0 {{.*}} index_loops [] : tensor<4x5x6xf32>
// CHECK:         ^bb0(%[[J:.*]]: index, %[[K:.*]]: index):
// CHECK:           iu.combine [%[[K]], %c2{{.*}}, %[[J]]]
// CHECK:         %[[OTHER:.*]] = linalg.transpose ins(%[[FIRST]] {{.*}} permutation = [1, 2, 0]
// CHECK:         tensor.extract %[[OTHER]]
// CHECK:         %[[SECOND:.*]] = iu.scatter %[[FIRST]]
// CHECK-NOT:     linalg.transpose
// CHECK:         return %[[SECOND]]
func.func @chain(%x: !x, %v: f32) -> !x {
  %e = tensor.empty() : !t
  %t = linalg.transpose ins(%x : !x) outs(%e : !t) permutation = [1, 2, 0]
  %first = iu.add %t[2], %v inplace : !t, f32
  %w = iu.at %first[1, 1, 1] : !t -> f32
  %second = iu.set %first[:, 3], %w : !t, f32
  %f = tensor.empty() : !x
  %y = linalg.transpose ins(%second : !t) outs(%f : !x) permutation = [2, 0, 1]
  return %y : !x
}

// CHECK-LABEL: func @branch
// CHECK-NOT:     linalg.transpose
// CHECK:         %[[CHOSEN:.*]] = scf.if %arg2 -> (tensor<4x5x6xf32>)
// CHECK:           iu.scatter %arg0
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %arg0
// CHECK-NOT:     linalg.transpose
// CHECK:         return %[[CHOSEN]]
func.func @branch(%x: !x, %v: f32, %c: i1) -> !x {
  %e = tensor.empty() : !t
  %t = linalg.transpose ins(%x : !x) outs(%e : !t) permutation = [1, 2, 0]
  %chosen = scf.if %c -> !t {
    %u = iu.add %t[2], %v : !t, f32
    scf.yield %u : !t
  } else {
    scf.yield %t : !t
  }
  %f = tensor.empty() : !x
  %y = linalg.transpose ins(%chosen : !t) outs(%f : !x) permutation = [2, 0, 1]
  return %y : !x
}

// CHECK-LABEL: func @old_tensor_is_read_first
// CHECK:         tensor.extract %arg0
// CHECK:         iu.scatter %arg0
func.func @old_tensor_is_read_first(%x: !x, %e: !t, %v: f32, %i: index) -> (!x, f32) {
  %t = linalg.transpose ins(%x : !x) outs(%e : !t) permutation = [1, 2, 0]
  %u = iu.add %t[2], %v : !t, f32
  %f = tensor.empty() : !x
  %y = linalg.transpose ins(%u : !t) outs(%f : !x) permutation = [2, 0, 1]
  %old = iu.at %x[%i, 1, 1] : !x[index] -> f32
  return %y, %old : !x, f32
}

// CHECK-LABEL: func @generic
// CHECK-NOT:     linalg
// CHECK:         %[[UPDATED:.*]] = iu.scatter %arg0
// CHECK-NOT:     linalg
// CHECK:         return %[[UPDATED]]
func.func @generic(%x: !x, %e: !t, %f: !x, %v: f32) -> !x {
  %t = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (j, k, i)>],
                       iterator_types = ["parallel", "parallel", "parallel"]} ins(%x : !x) outs(%e : !t) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> !t
  %u = iu.add %t[2], %v : !t, f32
  %y = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (j, k, i)>, affine_map<(i, j, k) -> (i, j, k)>],
                       iterator_types = ["parallel", "parallel", "parallel"]} ins(%u : !t) outs(%f : !x) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> !x
  return %y : !x
}

// CHECK-LABEL: func @not_undone
// CHECK:         linalg.transpose
// CHECK:         iu.scatter
// CHECK:         linalg.transpose
func.func @not_undone(%x: tensor<4x4x4xf32>, %e: tensor<4x4x4xf32>, %v: f32) -> tensor<4x4x4xf32> {
  %t = linalg.transpose ins(%x : tensor<4x4x4xf32>) outs(%e : tensor<4x4x4xf32>) permutation = [1, 2, 0]
  %u = iu.add %t[2], %v : tensor<4x4x4xf32>, f32
  %y = linalg.transpose ins(%u : tensor<4x4x4xf32>) outs(%e : tensor<4x4x4xf32>) permutation = [1, 2, 0]
  return %y : tensor<4x4x4xf32>
}
