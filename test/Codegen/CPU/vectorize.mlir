// RUN: iu-opt %s --iu-vectorize --canonicalize | FileCheck %s

// CHECK-LABEL: func @static_rest
// CHECK:         scf.for %{{.*}} = %c0 to %c32 step %c16
// CHECK:           vector.load {{.*}} vector<16xf32>
// CHECK:           arith.addf {{.*}} vector<16xf32>
// CHECK:           vector.store
// CHECK:         vector.load %arg0[%arg1, %c32] {{.*}} vector<3xf32>
func.func @static_rest(%x: memref<?x35xf32>, %row: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c35 = arith.constant 35 : index
  scf.parallel (%i) = (%c0) to (%c35) step (%c1) {
    %old = memref.load %x[%row, %i] : memref<?x35xf32>
    %new = arith.addf %old, %v : f32
    memref.store %new, %x[%row, %i] : memref<?x35xf32>
  }
  return
}

// CHECK-LABEL: func @condition_and_dynamic_rest
// CHECK:         scf.for
// CHECK:           %[[NEGATIVE:.*]] = arith.cmpi slt, {{.*}} vector<64xi8>
// CHECK:           vector.maskedstore %arg0[%{{.*}}], %[[NEGATIVE]]
// CHECK:         scf.if
// CHECK:           vector.create_mask {{.*}} vector<16xi1>
// CHECK:           %[[REST:.*]] = vector.create_mask {{.*}} vector<64xi1>
// CHECK:           vector.maskedload %arg0[%{{.*}}], %[[REST]]
// CHECK:           %[[BOTH:.*]] = arith.andi %[[REST]]
// CHECK:           vector.maskedstore %arg0[%{{.*}}], %[[BOTH]]
func.func @condition_and_dynamic_rest(%x: memref<?xi8>, %n: index, %v: i8) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %old = memref.load %x[%i] : memref<?xi8>
    %less = arith.cmpi slt, %old, %v : i8
    scf.if %less {
      memref.store %v, %x[%i] : memref<?xi8>
    }
  }
  return
}

// Strides, packed booleans, and a division that could trap in an unused lane.
// CHECK-LABEL: func @left_to_llvm
// CHECK-NOT:     vector
func.func @left_to_llvm(%x: memref<?x4xi32>, %bits: memref<?xi1>, %y: memref<?xi32>, %n: index, %v: i32, %bit: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %v, %x[%i, %c0] : memref<?x4xi32>
  }
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %bit, %bits[%i] : memref<?xi1>
  }
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %old = memref.load %y[%i] : memref<?xi32>
    %new = arith.divsi %v, %old : i32
    memref.store %new, %y[%i] : memref<?xi32>
  }
  return
}

// CHECK-LABEL: func @reduction
// CHECK:         %[[LANES:.*]] = scf.for {{.*}} -> (vector<8xindex>)
// CHECK:           arith.maxui
// CHECK:         vector.reduction <maxui>, %[[LANES]]
func.func @reduction(%x: memref<64xindex>, %init: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %r = scf.parallel (%i) = (%c0) to (%c64) step (%c1) init (%init) -> index {
    %term = memref.load %x[%i] : memref<64xindex>
    scf.reduce(%term : index) {
    ^bb0(%a: index, %b: index):
      %max = arith.maxui %a, %b : index
      scf.reduce.return %max : index
    }
  }
  return %r : index
}

// Neither a small buffer is prefetched, nor what follows an indexed row.
// CHECK-LABEL: func @streams
// CHECK-NOT:     memref.prefetch
// CHECK:         memref.prefetch %arg0{{.*}} write
// CHECK-NOT:     memref.prefetch
func.func @streams(%out: memref<?x64xf32>, %x: memref<?x64xf32>, %small: memref<64xf32>, %ids: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  scf.for %i = %c0 to %n step %c1 {
    %row = memref.load %ids[%i] : memref<?xindex>
    scf.parallel (%j) = (%c0) to (%c64) step (%c1) {
      %a = memref.load %x[%row, %j] : memref<?x64xf32>
      %b = memref.load %small[%j] : memref<64xf32>
      %sum = arith.addf %a, %b : f32
      memref.store %sum, %out[%i, %j] : memref<?x64xf32>
    }
  }
  return
}

// CHECK-LABEL: func @nontemporal_stores_are_aligned
// CHECK:         vector.maskedstore
// CHECK:         scf.for
// CHECK-NOT:       memref.prefetch
// CHECK:           vector.store {{.*}} {alignment = 64 : i64, nontemporal = true}
// CHECK:         vector.maskedstore
func.func @nontemporal_stores_are_aligned(%x: memref<?xf32>, %n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %v, %x[%i] {nontemporal = true} : memref<?xf32>
  }
  return
}
