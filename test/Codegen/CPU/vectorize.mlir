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
// CHECK:         scf.for {{.*}} step %c16
// CHECK:           vector.load {{.*}} vector<16xi8>
// CHECK:         scf.if
// CHECK:           %[[REST:.*]] = vector.create_mask {{.*}} vector<16xi1>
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

// The counter as a value is a vector of consecutive numbers.
// CHECK-LABEL: func @counter(
// CHECK:         %[[LANES:.*]] = vector.step
// CHECK:         arith.addi %{{.*}}, %[[LANES]]
// CHECK:         vector.store
func.func @counter(%x: memref<64xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  scf.parallel (%i) = (%c0) to (%c64) step (%c1) {
    memref.store %i, %x[%i] : memref<64xindex>
  }
  return
}

// A load that is the same in all lanes stays scalar, and an offset keeps an access contiguous.
// CHECK-LABEL: func @uniform_load_and_offset(
// CHECK:         %[[V:.*]] = memref.load %arg1[%arg2]
// CHECK-DAG:     %[[SPLAT:.*]] = vector.broadcast %[[V]]
// CHECK-DAG:     %[[AT:.*]] = arith.addi %{{.*}}, %arg2 : index
// CHECK:         vector.store %[[SPLAT]], %arg0[%[[AT]]]
func.func @uniform_load_and_offset(%x: memref<128xf32>, %y: memref<64xf32>, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  scf.parallel (%i) = (%c0) to (%c64) step (%c1) {
    %v = memref.load %y[%k] : memref<64xf32>
    %at = arith.addi %i, %k : index
    memref.store %v, %x[%at] : memref<128xf32>
  }
  return
}

// The widest element in memory sets the number of lanes.
// CHECK-LABEL: func @mixed_widths(
// CHECK:         vector.load {{.*}} vector<8xi8>
// CHECK:         vector.store {{.*}} vector<8xf64>
func.func @mixed_widths(%x: memref<64xi8>, %y: memref<64xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  scf.parallel (%i) = (%c0) to (%c64) step (%c1) {
    %byte = memref.load %x[%i] : memref<64xi8>
    %real = arith.sitofp %byte : i8 to f64
    memref.store %real, %y[%i] : memref<64xf64>
  }
  return
}

// The lanes past the end of a sum add zero.
// CHECK-LABEL: func @sum_with_a_rest(
// CHECK:         vector.reduction <add>
// CHECK:         %[[MASK:.*]] = vector.create_mask
// CHECK:         %[[TERMS:.*]] = arith.select %[[MASK]]
// CHECK:         vector.reduction <add>, %[[TERMS]]
func.func @sum_with_a_rest(%x: memref<?xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%c0) -> index {
    %loaded = memref.load %x[%i] : memref<?xindex>
    %term = arith.addi %loaded, %n : index
    scf.reduce(%term : index) {
    ^bb0(%a: index, %b: index):
      %sum = arith.addi %a, %b : index
      scf.reduce.return %sum : index
    }
  }
  return %r : index
}

// Lanes would change the order of a floating-point sum.
// CHECK-LABEL: func @float_sum(
// CHECK-NOT:     vector
// CHECK:         return
func.func @float_sum(%x: memref<?xf32>, %n: index, %init: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%init) -> f32 {
    %term = memref.load %x[%i] : memref<?xf32>
    scf.reduce(%term : f32) {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      scf.reduce.return %sum : f32
    }
  }
  return %r : f32
}

// A step of 2, or a gather without arithmetic, keeps a loop scalar.
// CHECK-LABEL: func @other_loops(
// CHECK-NOT:     vector
// CHECK:         return
func.func @other_loops(%x: memref<?xf32>, %y: memref<?xf32>, %ids: memref<?xindex>, %n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c2) {
    memref.store %v, %x[%i] : memref<?xf32>
  }
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %id = memref.load %ids[%i] : memref<?xindex>
    %picked = memref.load %y[%id] : memref<?xf32>
    memref.store %picked, %x[%i] : memref<?xf32>
  }
  return
}

// A scalar load has no mask, so it must not leave its condition.
// CHECK-LABEL: func @conditional_uniform_load(
// CHECK:         scf.for
// CHECK-NEXT:      scf.if %arg3
// CHECK-NEXT:        memref.load
// CHECK:             vector.store
func.func @conditional_uniform_load(%x: memref<?xf32>, %y: memref<?xf32>, %n: index, %c: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    scf.if %c {
      %v = memref.load %y[%n] : memref<?xf32>
      memref.store %v, %x[%i] : memref<?xf32>
    }
  }
  return
}

// A math function repays a gather, and takes whole vectors of its own type. Idle lanes give it 1.
// CHECK-LABEL: func @gather_and_math(
// CHECK:         %[[ONES:.*]] = arith.constant dense<1.0{{.*}} : vector<16xf32>
// CHECK:         scf.for
// CHECK:           vector.gather %arg1
// CHECK:           math.log {{.*}} : vector<16xf32>
// CHECK:         %[[SAFE:.*]] = arith.select %{{.*}}, %{{.*}}, %[[ONES]]
// CHECK-NEXT:    math.log %[[SAFE]]
func.func @gather_and_math(%x: memref<?xf32>, %y: memref<?xf32>, %ids: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %id = memref.load %ids[%i] : memref<?xindex>
    %picked = memref.load %y[%id] : memref<?xf32>
    %log = math.log %picked : f32
    memref.store %log, %x[%i] : memref<?xf32>
  }
  return
}

// Each side of a branch runs under its mask. A short loop is one vector, however wide.
// CHECK-LABEL: func @choice(
// CHECK-NOT:     scf.for
// CHECK:         %[[INSIDE:.*]] = arith.cmpi ult
// CHECK:         %[[LOADED:.*]] = vector.maskedload %arg1[%{{.*}}], %[[INSIDE]]
// CHECK:         arith.select %[[INSIDE]], %[[LOADED]], %{{.*}} : vector<16xi1>, vector<16xf64>
func.func @choice(%x: memref<16xf64>, %y: memref<?xf64>, %n: index, %v: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  scf.parallel (%i) = (%c0) to (%c16) step (%c1) {
    %inside = arith.cmpi ult, %i, %n : index
    %element = scf.if %inside -> f64 {
      %loaded = memref.load %y[%i] : memref<?xf64>
      scf.yield %loaded : f64
    } else {
      scf.yield %v : f64
    }
    memref.store %element, %x[%i] : memref<16xf64>
  }
  return
}

// Each lane follows its own chain of loads.
// CHECK-LABEL: func @chase
// CHECK:         scf.for {{.*}} to %arg2 {{.*}} -> (vector<8xindex>)
// CHECK:           vector.gather %arg1
func.func @chase(%x: memref<8xindex>, %next: memref<?xindex>, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {
    %end = scf.for %step = %c0 to %steps step %c1 iter_args(%at = %i) -> index {
      %following = memref.load %next[%at] : memref<?xindex>
      scf.yield %following : index
    }
    memref.store %end, %x[%i] : memref<8xindex>
  }
  return
}
