// RUN: iu-opt %s --iu-normalize --canonicalize --iu-one-shot-bufferize --iu-apply-layouts \
// RUN:   | FileCheck %s --implicit-check-not=iu.layout --implicit-check-not=memref.copy
// RUN: iu-opt %s --iu-report-copies --verify-diagnostics -o /dev/null
// RUN: not iu-opt %s --iu-apply-layouts 2>&1 | FileCheck %s --check-prefix=TENSORS
// RUN: iu-opt %s --iu-lower-to-upstream | FileCheck %s --check-prefix=UPSTREAM
// RUN: iu-opt %s --iu-lower-to-cpu -o /dev/null

// TENSORS: 'func.func' op was expected to be bufferized

!m = tensor<90x80xf32>
!ids = tensor<3xi64>

// UPSTREAM:    func @read(%arg0: tensor<90x80xf32> {bufferization.buffer_layout = strided<[1, ?]>
// CHECK-LABEL: func @read(%arg0: memref<90x80xf32, strided<[1, ?]>>
// CHECK-SAME:    -> (memref<3x80xf32>
// CHECK:         memref.load %arg0
func.func @read(%x: !m {iu.layout = strided<[1, ?]>}, %ids: !ids) -> tensor<3x80xf32> {
  %rows = iu.at %x[%ids] : !m[!ids] -> tensor<3x80xf32>
  return %rows : tensor<3x80xf32>
}

// CHECK-LABEL: func @loop(%arg0: memref<90x80xf32, strided<[?, ?]>> {iu.donate}
// CHECK-SAME:    -> (memref<90x80xf32, strided<[?, ?]>>
// CHECK:         scf.for
// CHECK:           iu.scatter %arg0
// CHECK:         return %arg0
func.func @loop(%x: !m {iu.donate, iu.layout = strided<[?, ?]>}, %n: index, %v: f32) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%z = %x) -> !m {
    %next = iu.add %z[%i], %v : !m[index], f32
    scf.yield %next : !m
  }
  return %y : !m
}

// CHECK-LABEL: func @reshape
// CHECK-NOT:     memref.collapse_shape
// CHECK-DAG:     %[[ROW:.*]] = arith.divui %arg1, %c80
// CHECK-DAG:     %[[COLUMN:.*]] = arith.remui %arg1, %c80
// CHECK:         memref.load %arg0[%[[ROW]], %[[COLUMN]]]
func.func @reshape(%x: !m {iu.layout = strided<[1, ?]>}, %i: index) -> f32 {
  %flat = tensor.collapse_shape %x [[0, 1]] : !m into tensor<7200xf32>
  %element = tensor.extract %flat[%i] : tensor<7200xf32>
  return %element : f32
}

// CHECK-LABEL: func @slice
// CHECK:         memref.subview %arg0{{.*}} to memref<80xf32, strided<[?], offset: 2>>
func.func @slice(%x: !m {iu.layout = strided<[1, ?]>}, %y: tensor<80xf32> {iu.donate})
    -> tensor<80xf32> {
  %row = tensor.extract_slice %x[2, 0] [1, 80] [1, 1] : !m to tensor<80xf32>
  %z = linalg.exp ins(%row : tensor<80xf32>) outs(%y : tensor<80xf32>) -> tensor<80xf32>
  return %z : tensor<80xf32>
}

// CHECK:       func private @[[CLONE:set_.*]](%arg0: memref<90x80xf32, strided<[?, 1]>>
// CHECK-NOT:   func private
// CHECK-LABEL: func @call
// CHECK:         call @[[CLONE]](%arg0
// CHECK:         return %arg0
func.func private @set(%x: !m, %v: f32) -> !m attributes {no_inline} {
  %y = iu.set %x[0], %v : !m, f32
  return %y : !m
}
func.func @call(%x: !m {iu.donate, iu.layout = strided<[?, 1]>}, %v: f32) -> !m {
  %y = call @set(%x, %v) : (!m, f32) -> !m
  return %y : !m
}

// CHECK:       func private @[[PLAIN:called_.*]](%arg0: memref<90x80xf32>
// CHECK:       func @called(%arg0: memref<90x80xf32, strided<[0, 1]>>
// CHECK:       func @caller
// CHECK:         call @[[PLAIN]]
func.func @called(%x: !m {iu.layout = strided<[0, 1]>}, %i: index) -> f32 {
  %element = tensor.extract %x[%i, %i] : !m
  return %element : f32
}
func.func @caller(%x: !m, %i: index) -> f32 {
  %element = call @called(%x, %i) : (!m, index) -> f32
  return %element : f32
}

// CHECK-LABEL: func @needs_row_major_order
// CHECK:         %[[COPY:.*]] = memref.alloc
// CHECK-NEXT:    memref.copy %arg0, %[[COPY]]
// CHECK:         return %[[COPY]]
// expected-remark @+1 {{since it is strided, and an op needs it in row-major order}}
func.func @needs_row_major_order(%x: !m {iu.layout = strided<[1, ?]>}) -> !m {
  // expected-note @-1 {{this forces the copy}}
  // expected-note @+2 {{this forces the copy}}
  // expected-remark @+1 {{since argument 0 is not donated}}
  return %x : !m
}

// CHECK-LABEL: func @repays_a_copy
// CHECK:         %[[COPY:.*]] = memref.alloc
// CHECK-NEXT:    memref.copy %arg0, %[[COPY]]
// CHECK:           iu.scatter %[[COPY]]
// CHECK:         memref.copy %[[COPY]], %arg0
// CHECK-NEXT:    return %arg0
// expected-remark @+1 {{since it is strided, and is used often enough to repay that}}
func.func @repays_a_copy(%x: !m {iu.donate, iu.layout = strided<[?, ?]>}, %v: f32) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %y = scf.for %i = %c0 to %c9 step %c1 iter_args(%z = %x) -> !m {
    %next = iu.add %z[1:], %v : !m, f32
    scf.yield %next : !m
  }
  return %y : !m
}
