// RUN: iu-opt %s --iu-lower-checks | FileCheck %s --check-prefix=ABORT
// RUN: iu-opt %s --iu-lower-checks=on-failure=assert | FileCheck %s --check-prefix=ASSERT
// RUN: iu-opt %s --iu-lower-checks=on-failure=status | FileCheck %s --check-prefix=STATUS

// ABORT:       "100%%.py:3:4: error: %lld is not below %lld\0A\00"
// ABORT-LABEL: func @fails
// ABORT:         cf.cond_br %arg0
// ABORT:         llvm.call @dprintf
// ABORT-NEXT:    llvm.call @abort

// ASSERT-LABEL: func @fails
// ASSERT:         cf.assert %arg0, "100%.py:3:4: error: ? is not below 7"
// ASSERT-NEXT:    return %arg0

// STATUS-LABEL: func @fails
// STATUS:         cf.cond_br %arg0 weights([2000, 1]), ^[[REST:.*]], ^[[EXIT:.*]]
// STATUS:       ^[[EXIT]]:
// STATUS:         llvm.call @iuFail
// STATUS-NEXT:    ub.poison
// STATUS-NEXT:    return
func.func @fails(%condition: i1, %i: index) -> i1 {
  %c7 = arith.constant 7 : index
  %ok = iu.check %condition, index "{} is not below {}" (%i, %c7) loc("100%.py":3:4)
  return %ok : i1
}

func.func @cannot_fail() {
  return
}

// STATUS-LABEL: func @caller
// STATUS-NEXT:    call @cannot_fail
// STATUS-NEXT:    call @fails
// STATUS-NEXT:    llvm.call @iuGetStatus
// STATUS-NOT:     cf.assert
// STATUS:         llvm.call @iuFail
func.func @caller(%condition: i1, %i: index) {
  call @cannot_fail() : () -> ()
  %ok = call @fails(%condition, %i) : (i1, index) -> i1
  cf.assert %ok, "the user's own"
  return
}

func.func private @iuPoll()
func.func private @iuRunTasks(() -> ())

// STATUS-LABEL: func @polls
// STATUS-NEXT:    call @iuPoll
// STATUS-NEXT:    llvm.call @iuGetStatus
func.func @polls() {
  call @iuPoll() : () -> ()
  return
}

// Running tasks can fail only if the task can.
// STATUS-LABEL: func @runs_tasks
// STATUS:         call @iuRunTasks
// STATUS-NEXT:    call @iuRunTasks
// STATUS-NEXT:    llvm.call @iuGetStatus
func.func @runs_tasks() {
  %safe = constant @cannot_fail : () -> ()
  %polls = constant @polls : () -> ()
  call @iuRunTasks(%safe) : (() -> ()) -> ()
  call @iuRunTasks(%polls) : (() -> ()) -> ()
  return
}

// A failure passes through every caller.
// STATUS-LABEL: func @callers_caller(
// STATUS-NEXT:    call @caller
// STATUS-NEXT:    llvm.call @iuGetStatus
// ABORT-LABEL:  func @callers_caller(
// ABORT-NEXT:     call @caller
// ABORT-NEXT:     return
func.func @callers_caller(%condition: i1, %i: index) {
  call @caller(%condition, %i) : (i1, index) -> ()
  return
}

func.func private @external()

// An indirect call may fail. A call of another library's function does not.
// STATUS-LABEL: func @unknown_callees(
// STATUS-NEXT:    call_indirect
// STATUS-NEXT:    llvm.call @iuGetStatus
// STATUS:         call @external()
// STATUS-NEXT:    return
func.func @unknown_callees(%f: () -> ()) {
  call_indirect %f() : () -> ()
  call @external() : () -> ()
  return
}

// A guard is replaced by its operand.
// ASSERT-LABEL: func @guard(
// ASSERT-NOT:     iu.guard
// ASSERT:         return %arg1
// STATUS-LABEL: func @guard(
// STATUS-NOT:     iu.guard
// STATUS:         return %arg1
func.func @guard(%condition: i1, %i: index) -> index {
  %ok = iu.check %condition, value "false"
  %guarded = iu.guard %i if %ok : index
  return %guarded : index
}

// Without its guard, a cast to another rank would fold to invalid IR. No call reaches it.
// ASSERT-LABEL: func @cast_to_another_rank(
// ASSERT:         %[[NEVER:.*]] = ub.poison : memref<?x?xf32>
// ASSERT:         return %[[NEVER]]
func.func @cast_to_another_rank(%x: memref<?xf32>, %ok: i1) -> memref<?x?xf32> {
  %unranked = memref.cast %x : memref<?xf32> to memref<*xf32>
  %guarded = iu.guard %unranked if %ok : memref<*xf32>
  %matrix = memref.cast %guarded : memref<*xf32> to memref<?x?xf32>
  return %matrix : memref<?x?xf32>
}
