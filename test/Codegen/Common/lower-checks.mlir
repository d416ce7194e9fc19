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
