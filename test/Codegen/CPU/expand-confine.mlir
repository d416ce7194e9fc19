// RUN: iu-opt %s --iu-expand-confine | FileCheck %s --implicit-check-not=iu.confine_index

// A coordinate out of bounds sets the flag and is replaced by 0.
// CHECK-LABEL: func @scalar(
// CHECK-DAG:     %[[ZERO:.*]] = arith.constant 0 : index
// CHECK-DAG:     arith.cmpi ult, %arg0, %arg1
// CHECK:         %[[SAFE:.*]] = scf.if
// CHECK:           memref.atomic_rmw assign %{{.*}}, %arg2[]
// CHECK:           scf.yield %[[ZERO]]
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %arg0
// CHECK:         return %[[SAFE]]
func.func @scalar(%i: index, %n: index, %flag: memref<i32>) -> index {
  %safe = iu.confine_index %i to %n else %flag : index, memref<i32>
  return %safe : index
}

// A coordinate of 32 bits is compared in 32 bits.
// CHECK-LABEL: func @narrow(
// CHECK:         %[[SIZE:.*]] = arith.index_cast %arg1 : index to i32
// CHECK:         arith.cmpi ult, %arg0, %[[SIZE]] : i32
func.func @narrow(%i: i32, %n: index, %flag: memref<i32>) -> i32 {
  %safe = iu.confine_index %i to %n else %flag : i32, memref<i32>
  return %safe : i32
}

// A vector has one branch for all lanes, and keeps the lanes that are in bounds.
// CHECK-LABEL: func @lanes(
// CHECK:         %[[FITS:.*]] = arith.cmpi ult, %arg0, %{{.*}} : vector<8xindex>
// CHECK:         vector.reduction <and>, %[[FITS]]
// CHECK:         scf.if
// CHECK:           memref.atomic_rmw assign %{{.*}}, %arg2[]
// CHECK:         %[[SAFE:.*]] = arith.select %[[FITS]], %arg0, %
// CHECK:         return %[[SAFE]]
func.func @lanes(%i: vector<8xindex>, %n: index, %flag: memref<i32>) -> vector<8xindex> {
  %safe = iu.confine_index %i to %n else %flag : vector<8xindex>, memref<i32>
  return %safe : vector<8xindex>
}

// A prefetch cannot fault, so its coordinate is not tested.
// CHECK-LABEL: func @only_prefetched(
// CHECK-NOT:     scf.if
// CHECK:         memref.prefetch %arg3[%arg0]
func.func @only_prefetched(%i: index, %n: index, %flag: memref<i32>, %x: memref<?xf32>) {
  %safe = iu.confine_index %i to %n else %flag : index, memref<i32>
  memref.prefetch %x[%safe], read, locality<2>, data : memref<?xf32>
  return
}

// A load beside the prefetch needs the test.
// CHECK-LABEL: func @prefetched_and_loaded(
// CHECK:         %[[SAFE:.*]] = scf.if
// CHECK:         memref.load %arg3[%[[SAFE]]]
func.func @prefetched_and_loaded(%i: index, %n: index, %flag: memref<i32>, %x: memref<?xf32>) -> f32 {
  %safe = iu.confine_index %i to %n else %flag : index, memref<i32>
  memref.prefetch %x[%safe], read, locality<2>, data : memref<?xf32>
  %v = memref.load %x[%safe] : memref<?xf32>
  return %v : f32
}

// The flag is set even if nothing uses the coordinate.
// CHECK-LABEL: func @unused(
// CHECK:         scf.if
// CHECK:           memref.atomic_rmw assign %{{.*}}, %arg2[]
func.func @unused(%i: index, %n: index, %flag: memref<i32>) {
  %safe = iu.confine_index %i to %n else %flag : index, memref<i32>
  return
}
