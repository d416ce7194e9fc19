// RUN: iu-opt %s --iu-call-math-library | FileCheck %s --check-prefix=LIBM
// RUN: iu-opt %s --iu-call-math-library=vector-bits=256 | FileCheck %s
// RUN: iu-opt %s --iu-call-math-library=vector-bits=512 | FileCheck %s --check-prefix=WIDE
// RUN: not iu-opt %s --iu-call-math-library=vector-bits=100 2>&1 | FileCheck %s --check-prefix=BITS
// BITS: expected vectors of 128, 256 or 512 bits, but found 100

// LIBM-LABEL:  func @scalar
// LIBM:          call @log1pf
// LIBM:          math.sin
// CHECK-LABEL: func @scalar
// CHECK:         vector.broadcast
// CHECK:         call @_ZGVdN8v_log1pf
// CHECK:         call @_ZGVdN8v_sinf
// CHECK:         vector.extract
// CHECK:         math.sqrt
func.func @scalar(%x: f32) -> f32 {
  %log = math.log1p %x : f32
  %sine = math.sin %log : f32
  %root = math.sqrt %sine : f32
  return %root : f32
}

// The last piece repeats the last lane.
// CHECK-LABEL: func @pieces
// CHECK:         call @_ZGVdN4vv_pow
// CHECK:         vector.shuffle %arg0, %arg0 [4, 5, 5, 5]
// CHECK:         call @_ZGVdN4vv_pow
// WIDE-LABEL:  func @pieces
// WIDE:          call @_ZGVeN8vv_pow
// WIDE-NOT:      call
// WIDE:          return
func.func @pieces(%x: vector<6xf64>, %y: vector<6xf64>) -> vector<6xf64> {
  %z = math.powf %x, %y : vector<6xf64>
  return %z : vector<6xf64>
}

// CHECK-LABEL: func @underflow
// CHECK:         %[[IS_ZERO:.*]] = arith.cmpf olt, %arg0
// CHECK:         %[[SAFE:.*]] = arith.select %[[IS_ZERO]]
// CHECK:         call @_ZGVdN8v_expf(%[[SAFE]])
// CHECK:         arith.select %[[IS_ZERO]]
func.func @underflow(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.exp %x : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: func @whole_results
// CHECK:         call @_ZGVdN4v_log10(
// CHECK:         arith.truncf
func.func @whole_results(%x: f32) -> f32 {
  %y = math.log10 %x : f32
  return %y : f32
}
