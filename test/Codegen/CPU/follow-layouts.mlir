// RUN: iu-opt %s --iu-lower-to-cpu='grain=0 stop-after=emit' | FileCheck %s
// RUN: iu-opt %s --iu-lower-to-cpu=grain=0 | FileCheck %s --check-prefix=LLVM

!m = tensor<640x320xf32>

// CHECK-LABEL: func @update_runs_along_columns
// CHECK:         vector.load {{.*}} : memref<320x640xf32, strided<[?, 1]>>
// CHECK:         vector.store {{.*}} : memref<320x640xf32, strided<[?, 1]>>
func.func @update_runs_along_columns(%x: !m {iu.donate, iu.layout = strided<[1, ?]>}, %v: f32) -> !m {
  %y = iu.add %x[1:], %v : !m, f32
  return %y : !m
}

// CHECK-LABEL: func @unordered_fold_runs_along_columns
// CHECK-NOT:     vector.gather
// CHECK:         vector.load {{.*}} : memref<320x640xi32, strided<[?, 1]>>
// CHECK-NOT:     vector.gather
func.func @unordered_fold_runs_along_columns(%x: tensor<640x320xi32> {iu.layout = strided<[1, ?]>},
                                             %init: tensor<i32>) -> tensor<i32> {
  %sum = linalg.reduce {arith.addi} ins(%x : tensor<640x320xi32>) outs(%init : tensor<i32>) dimensions = [0, 1]
  return %sum : tensor<i32>
}

// CHECK-LABEL: func @broadcast_axis_is_dropped
// CHECK:         vector.load {{.*}} : memref<320xf32, strided<[1]>>
func.func @broadcast_axis_is_dropped(%x: !m {iu.layout = strided<[0, 1]>}) -> !m {
  %y = arith.mulf %x, %x : !m
  return %y : !m
}

// CHECK-LABEL: func @adjacent_short_rows_are_merged
// CHECK:         %[[ADJACENT:.*]] = arith.cmpi eq, %{{.*}}, %c3
// CHECK:         scf.if %[[ADJACENT]]
// CHECK:           vector.load {{.*}} : memref<1920xi8, strided<[1]{{.*}}>>, vector<64xi8>
// CHECK:         } else {
// CHECK:           memref.load {{.*}} : memref<640x3xi8, strided<[?, 1]>>
func.func @adjacent_short_rows_are_merged(%x: tensor<3x640xi8> {iu.layout = strided<[1, ?]>},
                                          %init: tensor<i8>) -> tensor<i8> {
  %any = linalg.reduce {arith.ori} ins(%x : tensor<3x640xi8>) outs(%init : tensor<i8>) dimensions = [0, 1]
  return %any : tensor<i8>
}

// CHECK-LABEL: func @rest_of_a_row_needs_no_mask
// CHECK-NOT:     vector.maskedload
// CHECK:         vector.load {{.*}} : memref<9000x40xi8, strided<[?, 1]>>, vector<40xi8>
// CHECK-NOT:     vector.maskedload
func.func @rest_of_a_row_needs_no_mask(%x: tensor<9000x40xi8> {iu.layout = strided<[?, 1]>},
                                       %init: tensor<i8>) -> tensor<i8> {
  %any = linalg.reduce {arith.ori} ins(%x : tensor<9000x40xi8>) outs(%init : tensor<i8>) dimensions = [0, 1]
  return %any : tensor<i8>
}

// CHECK-LABEL: func @steps_are_gathered
// CHECK:         vector.gather {{.*}} : memref<640x320x1xf32, strided<[?, ?, 1]>>
func.func @steps_are_gathered(%x: !m {iu.layout = strided<[?, ?]>}) -> !m {
  %y = math.sqrt %x : !m
  return %y : !m
}

// CHECK-LABEL:   func @narrow_elements_are_copied_first
// CHECK-NOT:       vector.gather
// CHECK-COUNT-4:   memref.load {{.*}} : memref<9000x1xi8, strided<[?, 1]>>
// CHECK:           vector.load {{.*}} : memref<9000xi8>
func.func @narrow_elements_are_copied_first(%x: tensor<9000xi8> {iu.layout = strided<[?]>}) -> tensor<9000xi8> {
  %y = arith.muli %x, %x : tensor<9000xi8>
  return %y : tensor<9000xi8>
}

// LLVM-LABEL: func @stride_may_be_negative
// LLVM-NOT:     nuw
// LLVM:         llvm.mul
// LLVM-NOT:     nuw
// LLVM:         llvm.getelementptr %
// LLVM-NEXT:    llvm.load
func.func @stride_may_be_negative(%x: tensor<9xf32> {iu.layout = strided<[?]>}, %i: index) -> f32 {
  %element = tensor.extract %x[%i] : tensor<9xf32>
  return %element : f32
}
