// Each program runs with the runtime's sort, and with the merge sort of a pipeline that has no runtime.
// RUN: iu-opt %s | iu-opt --iu-lower-to-upstream -o %t.mlir
// DEFINE: %{call} =
// DEFINE: %{prefix} =
// DEFINE: %{check} = %run %s %{call} | FileCheck %s --check-prefix=%{prefix} && \
// DEFINE:            iu-run %t.mlir %{call} | FileCheck %s --check-prefix=%{prefix}

!m = tensor<?x?xf32>
!p = tensor<?x?xi64>
!v = tensor<?xi64>

// REDEFINE: %{call} = --entry sorts --input '[[2, nan, -0.0, 2, 0, -inf, 1], [1, 1, 1, 0, 5, 4, 3]]'
// REDEFINE: %{prefix} = SORTS
// RUN: %{check}
// SORTS:      {{\[}}[5, 2, 4, 6, 0, 3, 1], [3, 0, 1, 2, 6, 5, 4]]
// SORTS-NEXT: {{\[}}[0, 3, 6, 2, 4, 5, 1], [4, 5, 6, 0, 1, 2, 3]]
// SORTS-NEXT: {{\[}}[1, 1, 0, 1, 0, 0, 0], [0, 0, 1, 0, 1, 1, 1]]
// SORTS-NEXT: {{\[}}[0, 3, 1], [6, 5, 4]]
func.func @sorts(%x: !m) -> (!p, !p, !p, !p) {
  %up = iu.argsort %x axis 1 : !m
  %down = iu.argsort %x axis 1 descending : !m
  %columns = iu.argsort %x axis 0 : !m
  %again = iu.argsort %x axis 1 : !m
  %last = iu.at %again[:, -3:] : !p -> !p
  return %up, %down, %columns, %last : !p, !p, !p, !p
}

// REDEFINE: %{call} = --entry searches --input '[[1, 2, 2], [0, 5, nan]]' --input '[[2, 9], [nan, -1]]'
// REDEFINE: %{prefix} = SEARCHES
// RUN: %{check}
// SEARCHES:      {{\[}}[1, 3], [2, 0]]
// SEARCHES-NEXT: {{\[}}[3, 3], [3, 0]]
// RUN: %run %s --entry searches --input '[[1], [2]]' --input '[[1]]' | FileCheck %s --check-prefix=BATCH
// BATCH: error: the keys have a batch of size 2, but the values one of 1
func.func @searches(%keys: !m, %values: !m) -> (!p, !p) {
  %left = iu.searchsorted %keys, %values : !m, !m
  %right = iu.searchsorted %keys, %values right : !m, !m
  return %left, %right : !p, !p
}

// REDEFINE: %{call} = --entry groups --input '[-1, 3, 0, 3, -1, 3]'
// REDEFINE: %{prefix} = GROUPS
// RUN: %{check}
// GROUPS:      [2, 1, 0]
// GROUPS-NEXT: [2, 1, 0, 1, 2, 1]
// GROUPS-NEXT: [1, 3, 2]
func.func @groups(%keys: tensor<?xi8>) -> (!v, !v, !v) {
  %first, %groups, %counts = iu.unique %keys unsigned : tensor<?xi8>
  return %first, %groups, %counts : !v, !v, !v
}

// REDEFINE: %{call} = --entry repeats --input '[0, 2, 0, 0, 1, 0]'
// REDEFINE: %{prefix} = REPEATS
// RUN: %{check}
// REPEATS: [1, 1, 4]
// RUN: %run %s --entry repeats --input '[3, -2]' | FileCheck %s --check-prefix=NEGATIVE
// NEGATIVE: error: cannot repeat an element -2 times
// RUN: %run %s --entry repeats --input '[9223372036854775807, 9223372036854775807, 3]' | FileCheck %s --check-prefix=HUGE
// HUGE: error: no array can hold 9223372036854775807 repeats
func.func @repeats(%counts: !v) -> !v {
  %positions = iu.repeat %counts : !v
  return %positions : !v
}

// The first element of a line is no divisor, so it may be 0.
// REDEFINE: %{call} = --entry running --input '[[0, 2, 1], [24, 3, -2]]'
// REDEFINE: %{prefix} = RUNNING
// RUN: %{check}
// RUNNING:      {{\[}}[0, 2, 1], [-24, -1, 3]]
// RUNNING-NEXT: {{\[}}[0, 0, 0], [24, 8, -4]]
// RUN: %run %s --entry running --input '[[1, 0]]' | FileCheck %s --check-prefix=ZERO
// ZERO: error: {{.*}}by zero
func.func @running(%x: !p) -> (!p, !p) {
  %differences = iu.cumulate %x axis 0 : !p {
  ^bb0(%previous: i64, %element: i64):
    %next = arith.subi %previous, %element : i64
    iu.yield %next : i64
  }
  %quotients = iu.cumulate %x axis 1 : !p {
  ^bb0(%previous: i64, %element: i64):
    %next = arith.divsi %previous, %element : i64
    iu.yield %next : i64
  }
  return %differences, %quotients : !p, !p
}
