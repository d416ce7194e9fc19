//===- ShardingAnalysis.h - Which tensors are sharded ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_SHARDINGANALYSIS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_SHARDINGANALYSIS_H

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "llvm/ADT/SetVector.h"

#include <map>

namespace mlir::iu {

/// How the first axis of a tensor is dealt out to the ranks.
struct Sharding {
  /// The argument of the public function whose rows the tensor follows.
  unsigned table;
  /// The number of those rows on all ranks, or `kDynamic`.
  int64_t rows;
  /// How many positions of the axis make a row. A reshape may merge further
  /// axes into the first.
  int64_t block = 1;

  bool operator<(const Sharding &other) const {
    return std::tie(table, block) < std::tie(other.table, other.block);
  }
};

/// Follows the sharded arguments of a public function through its ops and
/// callees, and refuses what would gather a table. A callee is cloned for each
/// sharding of its arguments. Reads and writes of the `tensor` dialect on a
/// sharded tensor become `iu` ops.
class ShardingAnalysis {
public:
  LogicalResult run(func::FuncOp entry);

  std::optional<Sharding> lookup(Value value) const;
  void set(Value value, Sharding sharding) {
    shardings.insert_or_assign(value, sharding);
  }
  void forget(Value value) { shardings.erase(value); }
  /// Returns the first of `values` that is sharded, or null.
  Value findSharded(ValueRange values) const;

  /// Returns the public function and the clones.
  ArrayRef<func::FuncOp> getFunctions() const { return functions; }
  /// Returns the clone that `op` is to call, or null.
  func::FuncOp getClone(Operation *op) const { return callees.lookup(op); }
  /// Returns the loop of `op` that runs along the sharded rows.
  unsigned getRowLoop(linalg::LinalgOp op) const { return rowLoops.at(op); }
  /// Returns whether each rank applies `op` to its shard, with no exchange.
  bool isLocal(IndexedOpInterface op) const { return local.contains(op); }

private:
  using Shardings = std::vector<std::optional<Sharding>>;

  LogicalResult visit(func::FuncOp function, const Shardings &arguments);
  LogicalResult visit(Block &block);
  LogicalResult visit(Operation *op);
  LogicalResult visitControlFlow(Operation *op);
  LogicalResult visitCall(Operation *op);
  LogicalResult visitDense(linalg::LinalgOp op);
  LogicalResult visitIndexed(IndexedOpInterface op);
  LogicalResult visitReshape(Operation *op);
  /// Has `to` be sharded as `from` is, if that is.
  LogicalResult join(Operation *op, Value from, Value to);

  DenseMap<Value, Sharding> shardings;
  SmallVector<func::FuncOp> functions;
  std::map<std::pair<Operation *, Shardings>, func::FuncOp> clones;
  DenseSet<Operation *> open, local;
  DenseMap<Operation *, func::FuncOp> callees;
  DenseMap<Operation *, unsigned> rowLoops;
};

/// Returns each value that the regions of an `scf` op receive or return, with a
/// use that feeds it.
SmallVector<std::pair<OpOperand *, Value>> getFlows(Operation *op);

/// Returns the seeds, tangents and `into` values of a call of `callee`, each
/// with the value whose derivative it is.
SmallVector<std::pair<OpOperand *, Value>> getDirections(Operation *op,
                                                         func::FuncOp callee);

/// Returns whether `tensor` is computed from scalars and coordinates alone, so
/// that a rank can compute just its own rows.
bool isGenerated(Value tensor);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_SHARDINGANALYSIS_H
