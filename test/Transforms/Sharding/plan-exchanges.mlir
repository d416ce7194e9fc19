// RUN: iu-opt %s --iu-partition --iu-autodiff --iu-plan-exchanges \
// RUN:   | FileCheck %s --implicit-check-not=iu.exchange --implicit-check-not=iu.send

!table = tensor<900x8xf32>
!ids = tensor<4xi64>
!rows = tensor<4x8xf32>

// Two tables share their counts, their ids and their replies. Each function also
// opens and closes with an empty exchange.
// CHECK-LABEL: func @two_tables
// CHECK:         iu.exchange
// CHECK-COUNT-2: iu.unique
// CHECK:         :2 = iu.exchange {{.*}} -> tensor<?xi64>, tensor<?xi64>
// CHECK:         :2 = iu.exchange {{.*}} -> tensor<?xi64>, tensor<?xi64>
// CHECK:         :2 = iu.exchange {{.*}} -> tensor<?x8xf32>, tensor<?x8xf32>
// CHECK:         iu.exchange
func.func @two_tables(%a: !table {iu.sharded}, %b: !table {iu.sharded}, %i: !ids, %j: !ids) -> (!rows, !rows) {
  %x = iu.at %a[%i] : !table[!ids] -> !rows
  %y = iu.at %b[%j] : !table[!ids] -> !rows
  return %x, %y : !rows, !rows
}

// A rank asks itself for nothing, and puts its own rows behind the replies.
// CHECK-LABEL: func @own_rows
// CHECK-SAME:    (%[[SHARD:[^:]*]]:
// CHECK:         iu.exchange
// CHECK:         %[[RANK:.*]] = shard.process_linear_index
// CHECK:         iu.add
// CHECK:         %[[SENT:.*]] = linalg.generic
// CHECK:           arith.cmpi eq, %{{.*}}, %[[RANK]]
// CHECK:         iu.exchange {{.*}} ins(%[[SENT]] :
// CHECK:         %[[ASKED:.*]] = iu.exchange {{.*}} sent(%[[SENT]] :
// CHECK:         %[[WANTED:.*]] = iu.at %[[SHARD]][%[[ASKED]]]
// CHECK:         %[[REPLIES:.*]] = iu.exchange {{.*}} ins(%[[WANTED]] :
// CHECK:         %[[OWN:.*]] = iu.at %[[SHARD]][
// CHECK:         %[[ALL:.*]] = iu.set %[[REPLIES]][%{{.*}}:%{{.*}}], %[[OWN]]
// CHECK:         iu.at %[[ALL]][
// CHECK:         iu.exchange
func.func @own_rows(%table: !table {iu.sharded}, %ids: !ids) -> !rows {
  %x = iu.at %table[%ids] : !table[!ids] -> !rows
  return %x : !rows
}

func.func private @squares(%table: !table, %ids: !ids) -> !rows {
  %x = iu.at %table[%ids] : !table[!ids] -> !rows
  %y = arith.mulf %x, %x : !rows
  return %y : !rows
}

// The gradient's plan travels with that of the read, so only its terms need an
// exchange of their own.
// CHECK-LABEL: func @gradient
// CHECK:         iu.exchange
// CHECK:         :3 = iu.exchange
// CHECK:         :3 = iu.exchange {{.*}} -> tensor<?xi64>, tensor<?xi64>, tensor<?xi1>
// CHECK:         iu.exchange {{.*}} -> tensor<?x8xf32>
// CHECK:         iu.exchange {{.*}} -> tensor<?x8xf32>
// CHECK:         iu.add {{.*}} adjoint
// CHECK:         iu.exchange
func.func @gradient(%table: !table {iu.sharded}, %ids: !ids, %seed: !rows) -> !table {
  %y, %gradient = iu.vjp @squares(%table, %ids) seed(%seed) wrt [0] : (!table, !ids) -> (!rows, !table)
  return %gradient : !table
}

// CHECK-LABEL: func @only_the_shape
// CHECK-COUNT-2: iu.exchange
func.func @only_the_shape(%table: !table {iu.sharded}, %ids: tensor<?xi64>, %axis: index) -> index {
  %x = iu.at %table[%ids] : !table[tensor<?xi64>] -> tensor<?x8xf32>
  %size = tensor.dim %x, %axis : tensor<?x8xf32>
  return %size : index
}

// Each rank sums one part, and then shares it.
// CHECK-LABEL: func @all_sum
// CHECK:         iu.exchange
// CHECK:         %[[PARTS:.*]] = iu.exchange {{.*}} -> tensor<?x?xf32>
// CHECK:         iu.cumsum %[[PARTS]] axis 0
// CHECK:         iu.exchange {{.*}} -> tensor<?x?xf32>
// CHECK:         iu.exchange
func.func @all_sum(%x: !rows) -> !rows {
  %sum = iu.all_sum %x : !rows
  return %sum : !rows
}
