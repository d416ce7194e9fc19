// RUN: iu-opt %s --iu-autodiff --iu-split-backward="func=f seeds=2" -o %t
// RUN: FileCheck %s < %t
// RUN: iu-run %t --entry f --input '[1, 2, 3]' --input '[0, 0]' \
// RUN:   | FileCheck %s --check-prefix=FORWARD
// RUN: iu-run %t --entry f_backward --input '[1, 2, 3]' --input '[0, 0]' \
// RUN:   --input '[1, 1, 1]' --input '[3, 2, 3]' | FileCheck %s --check-prefix=BACKWARD
// RUN: iu-opt %s --iu-split-backward="func=branch seeds=1" | FileCheck %s --check-prefix=BRANCH
// RUN: not iu-opt %s --iu-split-backward="func=branch seeds=0" 2>&1 | FileCheck %s --check-prefix=EARLY
// RUN: not iu-opt %s --iu-split-backward="func=branch seeds=2" 2>&1 | FileCheck %s --check-prefix=RANGE
// RUN: not iu-opt %s --iu-split-backward="func=squares" 2>&1 | FileCheck %s --check-prefix=USED
// RUN: not iu-opt %s --iu-split-backward="func=other" 2>&1 | FileCheck %s --check-prefix=ABSENT

!x = tensor<3xf32>
!ids = tensor<2xi64>

func.func private @squares(%x: !x, %ids: !ids) -> !x {
  %rows = iu.at %x[%ids] : !x[!ids] -> tensor<2xf32>
  %sum = iu.add %x[%ids], %rows : !x[!ids], tensor<2xf32>
  %y = arith.mulf %sum, %sum : !x
  return %y : !x
}

// The update is saved, and its argument is no longer donated.
// CHECK-LABEL: func @f(%arg0: tensor<3xf32>, %arg1: tensor<2xi64>) -> (tensor<3xf32>, tensor<3xf32>)
// CHECK:         %[[SUM:.+]] = iu.add %arg0
// CHECK:         return %{{.+}}, %[[SUM]]
// CHECK-LABEL: func @f_backward(%arg0: tensor<3xf32>, %arg1: tensor<2xi64>, %arg2: tensor<3xf32>, %arg3: tensor<3xf32>) -> tensor<3xf32>
// CHECK-NOT:     iu.add %arg0
// CHECK:         return

// FORWARD:      [9.0, 4.0, 9.0]
// FORWARD-NEXT: [3.0, 2.0, 3.0]
// BACKWARD:     [18.0, 4.0, 6.0]
func.func @f(%x: !x {iu.donate}, %ids: !ids, %seed: !x) -> (!x, !x) {
  %y, %dx = iu.vjp @squares(%x, %ids) seed(%seed) wrt [0] : (!x, !ids) -> (!x, !x)
  return %y, %dx : !x, !x
}

// An index is saved as an integer, and both functions keep the check.
// BRANCH-LABEL: func @branch(%arg0: i1) -> (index, i64)
// BRANCH:         cf.assert
// BRANCH:         scf.if
// BRANCH-LABEL: func @branch_backward(%arg0: i1, %arg1: index, %arg2: i64) -> index
// BRANCH:         %[[COUNT:.+]] = arith.index_cast %arg2
// BRANCH:         cf.assert
// BRANCH-NEXT:    arith.muli %[[COUNT]], %arg1
func.func @branch(%test: i1, %seed: index) -> (index, index) {
  cf.assert %test, "expected true"
  %count = scf.if %test -> index {
    %one = arith.constant 1 : index
    scf.yield %one : index
  } else {
    %two = arith.constant 2 : index
    scf.yield %two : index
  }
  %late = arith.muli %count, %seed : index
  return %count, %late : index, index
}

// EARLY:  expected no output to depend on a seed
// RANGE:  expected 'seeds' to list some of the 2 arguments, and 'outputs' to be at most 2
// USED:   cannot split a function that is used
// ABSENT: expected 'func' to name a function with one block, but found 'other'
