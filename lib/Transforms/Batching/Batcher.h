//===- Batcher.h - Builds the ops of a block for a whole batch --*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// In a loop or a branch whose condition is batched, only some rows are
// *active*. Dense ops still compute all rows, and what they give for the others
// is never selected. Three rules make that safe:
//
//  - A block runs only if it has an active row. So a shared op may fail.
//  - A batched op fails only for an active row.
//  - A batched update leaves the other rows as they were.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_BATCHER_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_BATCHER_H

#include "IndexedUpdate/IR/Ops.h"
#include "Transforms/Batching/Points.h"
#include "Transforms/Batching/Rows.h"
#include "Transforms/Batching/Variation.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

#include <list>

namespace mlir::iu::batching {

using Values = SmallVector<Value>;

/// Builds the body of `function` for a whole batch, and returns a batch for
/// each result. `batched` lists those of `arguments` that are batches. `active`
/// is null if all rows are active.
FailureOr<Values> batchFunction(TensorBuilder &b, func::FuncOp function,
                                ValueRange arguments, ArrayRef<int64_t> batched,
                                Value active);

/// Builds one block. The values of the original function are *sources*. A
/// shared source becomes a value of its own type, and a batched one a *batch*,
/// which has one more axis in front.
class Batcher {
public:
  /// What the blocks of one function have in common.
  struct Function {
    TensorBuilder &b;
    const Variation &variation;
    /// The number of rows.
    Value size;
    DenseMap<Value, Value> values = DenseMap<Value, Value>();
    /// After an error, no more ops are built.
    bool hasFailed = false;
  };

  Batcher(Function &function, Value active)
      : function(function), b(function.b), active(active) {}
  /// Returns a batcher for another block, in which the rows `rows` are active.
  Batcher nest(Value rows) const { return {function, rows}; }

  /// Builds the ops of `block`, but its terminator.
  void run(Block &block, ValueRange arguments);

  TensorBuilder &getBuilder() const { return b; }
  const Variation &getVariation() const { return function.variation; }
  Value getSize() const { return function.size; }

  //===--------------------------------------------------------------------===//
  // Values
  //===--------------------------------------------------------------------===//

  bool isBatched(Value source) const {
    return getVariation().isBatched(source);
  }
  RankedTensorType getBatchType(Type row) const;
  /// Returns the type of the value that stands for `source`.
  Type getType(Value source) const;

  Value get(Value source) const { return function.values.at(source); }
  /// As `get`, but a shared value is broadcast to a batch.
  Value getBatch(Value source);
  /// Returns each of `sources`, as a batch if its match in `targets` is one.
  Values getLike(ValueRange sources, ValueRange targets);
  /// Returns the extents that `source` has in each row.
  Values getRowShape(Value source);
  /// Lets `values` stand for `sources`, after a cast to the exact types.
  void set(ValueRange sources, ValueRange values);
  /// Clones `op` on the values that stand for its inputs, and sets its results.
  Operation *clone(Operation *op);

  //===--------------------------------------------------------------------===//
  // Active rows
  //===--------------------------------------------------------------------===//

  /// Returns which rows run the block, or null if all do.
  Value getActive() const { return active; }
  /// Returns the active rows in which `condition` is `outcome`.
  Value getActiveWhere(Value condition, bool outcome = true);
  /// Fails the call unless `condition`, a batch or a scalar, holds in each
  /// active row.
  void require(Value condition, StringRef message, StringRef cause = {});

  //===--------------------------------------------------------------------===//
  // Ragged values
  //===--------------------------------------------------------------------===//

  Points &getPoints(IndexedOpInterface op, ArrayRef<Points::Entry> entries);
  /// Returns nothing if `source` is not ragged.
  std::optional<Ragged> findRagged(Value source) const {
    return ragged.lookup(source);
  }
  /// Says that the value for `source`, which is set next, is ragged.
  void markRagged(Value source, const Ragged &how) { ragged[source] = how; }

private:
  LogicalResult batch(Operation *op);
  void setPlaceholders(ValueRange sources);

  Function &function;
  TensorBuilder &b;
  Value active;
  DenseMap<Value, Value> broadcasts;
  std::list<Points> points;
  DenseMap<Value, std::optional<Ragged>> ragged;
};

/// Reports that the extent of a result of `op` would differ from row to row.
LogicalResult refuseExtent(Operation *op);

//===----------------------------------------------------------------------===//
// Rules
//===----------------------------------------------------------------------===//

// Each builds an op that uses a batched or a ragged value, and sets its
// results.

// Calls.cpp
LogicalResult batchCall(Batcher &batcher, Operation *op);
/// Returns an `iu.vjp` that will take the place of `call`, or null.
VjpOp findPullBack(func::CallOp call);
/// Returns whether `batchCall` has added `function` to the module.
bool isBatchedCopy(func::FuncOp function);

// ControlFlow.cpp
void batchControlFlow(Batcher &batcher, Operation *op);

// Dense.cpp
LogicalResult batchDenseOp(Batcher &batcher, Operation *op);

// Indexed.cpp
LogicalResult batchIndexedOp(Batcher &batcher, IndexedOpInterface op);

// Kernels.cpp
void batchScalarOp(Batcher &batcher, Operation *op);
/// With `ragged`, the op's loop `ragged->axis` runs along the points.
void batchLinalgOp(Batcher &batcher, linalg::LinalgOp op,
                   std::optional<Ragged> ragged = std::nullopt);
/// Returns whether scalar code could fail, or not end, on arbitrary inputs.
bool mayFail(Region &body);
/// Returns the batched sources that the regions of `op` use from above.
Values getBatchedCaptures(Operation *op, const Variation &variation);
/// Clones the scalar code of `body`, but `skipped`, as it runs in the row
/// `row`. What it captures and `mapping` lacks is added to `mapping`.
void cloneInRow(Batcher &batcher, Block &body, Value row, IRMapping &mapping,
                Operation *skipped = nullptr);

// Ragged.cpp
/// `first` describes one of the op's ragged inputs.
LogicalResult batchRaggedOp(Batcher &batcher, Operation *op,
                            const Ragged &first);

} // namespace mlir::iu::batching

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_BATCHER_H
