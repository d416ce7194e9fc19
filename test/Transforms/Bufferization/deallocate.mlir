// RUN: iu-opt %s --iu-deallocate | FileCheck %s

// CHECK-LABEL: func private @forwards(%arg0: memref<?xf32>) {
// CHECK-NEXT:    return
func.func private @forwards(%x: memref<?xf32>) -> memref<?xf32> {
  return %x : memref<?xf32>
}

// CHECK-LABEL: func @donated({{.*}}) -> (f32, memref<?xf32>)
// CHECK-NEXT:    call @forwards(%arg0)
// CHECK-NEXT:    return %arg1, %arg0
func.func @donated(%x: memref<?xf32> {iu.donate}, %v: f32) -> (f32, memref<?xf32>) {
  %y = call @forwards(%x) : (memref<?xf32>) -> memref<?xf32>
  return %v, %y : f32, memref<?xf32>
}

// CHECK-LABEL: func @borrowed
// CHECK-NEXT:    %[[CLONE:.*]] = bufferization.clone %arg0
// CHECK-NEXT:    return %[[CLONE]]
func.func @borrowed(%x: memref<?xf32>) -> memref<?xf32> {
  return %x : memref<?xf32>
}

// CHECK-LABEL: func @freed_once
// CHECK-NEXT:    %[[X:.*]] = memref.alloc
// CHECK-NEXT:    call @donated
// CHECK-NEXT:    memref.dealloc %[[X]]
// CHECK-NEXT:    return
func.func @freed_once(%n: index, %v: f32) {
  %x = memref.alloc(%n) : memref<?xf32>
  %r:2 = call @donated(%x, %v) : (memref<?xf32>, f32) -> (f32, memref<?xf32>)
  return
}

// CHECK-LABEL: func @temporaries_leave_loops_and_die_early
// CHECK:         %[[ROW:.*]] = memref.alloc
// CHECK-NEXT:    scf.for
// CHECK-NOT:       memref.alloc
// CHECK:         memref.dealloc %[[ROW]]
// CHECK-NEXT:    memref.store
func.func @temporaries_leave_loops_and_die_early(%x: memref<?xf32>, %lo: index, %hi: index, %v: f32) {
  scf.for %i = %lo to %hi step %hi {
    %c0 = arith.constant 0 : index
    %n = memref.dim %x, %c0 : memref<?xf32>
    %row = memref.alloc(%n) : memref<?xf32>
    memref.copy %x, %row : memref<?xf32> to memref<?xf32>
    linalg.add ins(%row, %row : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  }
  memref.store %v, %x[%lo] : memref<?xf32>
  return
}

// The size may be absurd when the branch is not taken.
// CHECK-LABEL: func @any_size_is_not_allocated_on_a_guess
// CHECK:         scf.if
// CHECK-NEXT:      memref.alloc
func.func @any_size_is_not_allocated_on_a_guess(%x: memref<?xf32>, %lo: index, %n: index, %c: i1) {
  scf.for %i = %lo to %n step %n {
    scf.if %c {
      %row = memref.alloc(%n) : memref<?xf32>
      memref.copy %row, %x : memref<?xf32> to memref<?xf32>
    }
  }
  return
}

// Which buffer a branch gives is known at run time. The other is freed at once.
// CHECK-LABEL: func @result_of_a_branch_dies_early
// CHECK:         %[[FIRST:.*]] = memref.alloc
// CHECK:         %[[CHOSEN:.*]] = scf.if
// CHECK:         arith.cmpi
// CHECK:           memref.dealloc %[[FIRST]]
// CHECK:         memref.copy %[[CHOSEN]], %arg0
// CHECK:           memref.dealloc %[[CHOSEN]]
// CHECK:         memref.store
// CHECK-NEXT:    return
func.func @result_of_a_branch_dies_early(%x: memref<9xf32>, %c: i1, %i: index, %v: f32) {
  %first = memref.alloc() : memref<9xf32>
  memref.copy %x, %first : memref<9xf32> to memref<9xf32>
  %chosen = scf.if %c -> memref<9xf32> {
    %second = memref.alloc() : memref<9xf32>
    linalg.add ins(%first, %x : memref<9xf32>, memref<9xf32>) outs(%second : memref<9xf32>)
    scf.yield %second : memref<9xf32>
  } else {
    scf.yield %first : memref<9xf32>
  }
  memref.copy %chosen, %x : memref<9xf32> to memref<9xf32>
  memref.store %v, %x[%i] : memref<9xf32>
  return
}

!large = memref<1000000xf32>

// In front of the loop, these would all be alive at once.
// CHECK-LABEL: func @many_large_temporaries_stay_in_their_loop
// CHECK-NOT:     memref.alloc
// CHECK:         scf.for
// CHECK-NEXT:      %[[A:.*]] = memref.alloc
// CHECK:           memref.dealloc %[[A]]
// CHECK-NEXT:      memref.alloc
func.func @many_large_temporaries_stay_in_their_loop(%x: !large, %lo: index, %hi: index) {
  scf.for %i = %lo to %hi step %hi {
    %a = memref.alloc() : !large
    linalg.add ins(%a, %a : !large, !large) outs(%x : !large)
    %b = memref.alloc() : !large
    linalg.add ins(%b, %b : !large, !large) outs(%x : !large)
    %c = memref.alloc() : !large
    linalg.add ins(%c, %c : !large, !large) outs(%x : !large)
    %d = memref.alloc() : !large
    linalg.add ins(%d, %d : !large, !large) outs(%x : !large)
  }
  return
}

// Without `clone-results`, a borrowed argument is returned as it is.
// RUN: iu-opt %s --iu-deallocate=clone-results=false | FileCheck %s --check-prefix=UNCLONED
// UNCLONED-LABEL: func @borrowed(
// UNCLONED-NEXT:    return %arg0

// A new buffer that is returned is neither freed nor cloned.
// CHECK-LABEL: func @returned(
// CHECK-NEXT:    %[[BUFFER:.*]] = memref.alloc
// CHECK-NEXT:    return %[[BUFFER]]
func.func @returned() -> memref<9xf32> {
  %buffer = memref.alloc() : memref<9xf32>
  return %buffer : memref<9xf32>
}

// The caller frees a new buffer that a function returns.
// CHECK-LABEL: func @caller_frees(
// CHECK:         %[[BUFFER:.*]] = call @returned
// CHECK:         memref.copy %[[BUFFER]]
// CHECK:         memref.dealloc
func.func @caller_frees(%x: memref<9xf32>) {
  %buffer = call @returned() : () -> memref<9xf32>
  memref.copy %buffer, %x : memref<9xf32> to memref<9xf32>
  return
}

memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]>

// The caller cannot free a constant, so it gets a clone.
// CHECK-LABEL: func @constant(
// CHECK:         %[[CLONE:.*]] = bufferization.clone
// CHECK:         return %[[CLONE]]
func.func @constant() -> memref<2xf32> {
  %table = memref.get_global @table : memref<2xf32>
  return %table : memref<2xf32>
}

// A reshape of a donated argument is not cloned either.
// CHECK-LABEL: func @donated_and_reshaped(
// CHECK-NOT:     bufferization.clone
// CHECK:         return
func.func @donated_and_reshaped(%x: memref<2x3xf32> {iu.donate}) -> memref<6xf32> {
  %flat = memref.collapse_shape %x [[0, 1]] : memref<2x3xf32> into memref<6xf32>
  return %flat : memref<6xf32>
}

// A view keeps its buffer alive.
// CHECK-LABEL: func @view_extends_the_lifetime(
// CHECK-NOT:     memref.dealloc
// CHECK:         memref.load
// CHECK-NEXT:    memref.dealloc
func.func @view_extends_the_lifetime(%x: memref<2x3xf32>, %i: index) -> f32 {
  %buffer = memref.alloc() : memref<2x3xf32>
  %flat = memref.collapse_shape %buffer [[0, 1]] : memref<2x3xf32> into memref<6xf32>
  memref.copy %x, %buffer : memref<2x3xf32> to memref<2x3xf32>
  %v = memref.load %flat[%i] : memref<6xf32>
  return %v : f32
}

// A loop that carries a new buffer to its next iteration alternates between two.
// CHECK-LABEL:   func @two_buffers_take_turns(
// CHECK-COUNT-2:   memref.alloc
// CHECK:           scf.for
// CHECK-NOT:         memref.{{alloc|dealloc}}
// CHECK:             arith.select
// CHECK:             scf.yield
func.func @two_buffers_take_turns(%x: memref<9xf32>, %lo: index, %hi: index) {
  %r = scf.for %i = %lo to %hi step %hi iter_args(%previous = %x) -> memref<9xf32> {
    %next = memref.alloc() : memref<9xf32>
    linalg.add ins(%previous, %x : memref<9xf32>, memref<9xf32>) outs(%next : memref<9xf32>)
    scf.yield %next : memref<9xf32>
  }
  memref.copy %r, %x : memref<9xf32> to memref<9xf32>
  return
}

// A size that varies but has a bound is allocated once, at that bound.
// CHECK-LABEL: func @bounded_size(
// CHECK:         %[[ROOM:.*]] = memref.alloc() : memref<16xf32>
// CHECK:         scf.for
// CHECK-NOT:       memref.alloc
// CHECK:           memref.reinterpret_cast %[[ROOM]]
func.func @bounded_size(%x: memref<?xf32>, %lo: index, %hi: index) {
  %c16 = arith.constant 16 : index
  scf.for %i = %lo to %hi step %hi {
    %n = arith.minsi %i, %c16 : index
    %part = memref.alloc(%n) : memref<?xf32>
    memref.copy %part, %x : memref<?xf32> to memref<?xf32>
  }
  return
}

// An op that declares no effects, and has no buffer, is no obstacle.
// CHECK-LABEL: func @unknown_effects(
// CHECK:         llvm.intr.trap
func.func @unknown_effects() {
  llvm.intr.trap
  return
}

// No buffer of one carry is compared with the other, though both start as one argument.
// CHECK-LABEL: func @independent_carries
// CHECK:         %[[R:.*]]:2 = scf.for
// CHECK:         memref.extract_aligned_pointer_as_index %[[R]]#0
// CHECK-COUNT-2: arith.cmpi
// CHECK:         memref.extract_aligned_pointer_as_index %[[R]]#1
// CHECK-COUNT-2: arith.cmpi
// CHECK-NOT:     arith.cmpi
// CHECK:         return
func.func @independent_carries(%x: memref<4xf32>, %one: index, %n: index)
    -> (memref<4xf32> {iu.not_borrowed}, memref<4xf32> {iu.not_borrowed}) {
  %r:2 = scf.for %i = %one to %n step %one iter_args(%a = %x, %b = %x)
      -> (memref<4xf32>, memref<4xf32>) {
    %c = memref.alloc() : memref<4xf32>
    %d = memref.alloc() : memref<4xf32>
    memref.copy %b, %c : memref<4xf32> to memref<4xf32>
    memref.copy %a, %d : memref<4xf32> to memref<4xf32>
    scf.yield %c, %d : memref<4xf32>, memref<4xf32>
  }
  return %r#0, %r#1 : memref<4xf32>, memref<4xf32>
}
