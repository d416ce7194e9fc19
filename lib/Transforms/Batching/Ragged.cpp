//===- Ragged.cpp - Batches ops on values of differing extents ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A read by a batched mask or slice is *ragged*: see Points.h. It may go
// through elementwise ops and serve as an index, on its way into an update of
// the same points, as in `x[mask] *= 2`. Any other use is an error.
//
// The code that batching builds uses ragged values only in these ways, so it
// can be batched again.
//
//===----------------------------------------------------------------------===//

#include "Analysis/IndexAnalysis.h"
#include "IR/Values.h"
#include "Transforms/Batching/Batcher.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

using Entry = SubscriptLayout::Entry;

/// Clones `op`, whose result is ragged as `how` says, but along `axis`.
static LogicalResult cloneRagged(Batcher &batcher, Operation *op, Ragged how,
                                 std::optional<unsigned> axis) {
  Value result = op->getResult(0);
  if (axis && ShapedType::isStatic(getStaticShape(result)[*axis]))
    return failure();
  how.axis = axis;
  batcher.markRagged(result, how);
  batcher.clone(op);
  return success();
}

static bool isShared(Batcher &batcher, Value source) {
  return !batcher.isBatched(source) && !batcher.findRagged(source);
}

static LogicalResult batchDim(Batcher &batcher, tensor::DimOp op,
                              const Ragged &how) {
  std::optional<int64_t> axis = op.getConstantIndex();
  if (axis == how.axis)
    return cloneRagged(batcher, op, how, std::nullopt);
  if (axis)
    batcher.clone(op);
  return success(axis.has_value());
}

static LogicalResult batchEmpty(Batcher &batcher, tensor::EmptyOp op,
                                const Ragged &how) {
  SmallVector<unsigned> axes;
  for (auto [axis, extent] : llvm::enumerate(op.getMixedSizes()))
    if (isa<Value>(extent) && !isShared(batcher, cast<Value>(extent)))
      axes.push_back(axis);
  return axes.size() == 1 ? cloneRagged(batcher, op, how, axes.front())
                          : failure();
}

/// Returns the loop of `op` that runs along `points`, if the op treats each of
/// its coordinates on its own.
static std::optional<unsigned>
findRaggedLoop(Batcher &batcher, linalg::LinalgOp op, Points *points) {
  SetVector<AffineExpr> along, others;
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<Ragged> how = batcher.findRagged(operand.get());
    if (how ? how->points != points || !how->axis : op.isDpsInit(&operand))
      return std::nullopt;
    for (auto [axis, expr] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
      (how && how->axis == axis ? along : others).insert(expr);
  }
  if (along.size() != 1 || !isa<AffineDimExpr>(along.front()))
    return std::nullopt;

  unsigned loop = cast<AffineDimExpr>(along.front()).getPosition();
  auto usesLoop = [&](AffineExpr expr) { return expr.isFunctionOfDim(loop); };
  auto isCoordinate = [&](linalg::IndexOp index) {
    return index.getDim() == loop;
  };
  if (llvm::any_of(others, usesLoop) ||
      llvm::any_of(op.getBlock()->getOps<linalg::IndexOp>(), isCoordinate))
    return std::nullopt;
  return loop;
}

static LogicalResult batchKernel(Batcher &batcher, linalg::LinalgOp op,
                                 Ragged how) {
  how.axis = findRaggedLoop(batcher, op, how.points);
  if (!how.axis)
    return failure();
  for (auto [result, init] :
       llvm::zip_equal(op->getResults(), op.getDpsInits()))
    batcher.markRagged(result, *batcher.findRagged(init));
  batchLinalgOp(batcher, op, how);
  return success();
}

/// Batches a read or an update of a ragged tensor, which must take its ragged
/// axis whole, and have no other index that varies.
static LogicalResult batchWhole(Batcher &batcher, IndexedOpInterface op,
                                const Ragged &how) {
  SubscriptLayout layout = IndexAnalysis(op).getLayout();
  const Entry *whole = llvm::find_if(layout.entries, [&](const Entry &entry) {
    return entry.axis == how.axis && entry.item == SubscriptItem::slice();
  });
  auto update = dyn_cast<UpdateOpInterface>(*op);
  Value value = update ? update.getValue() : nullptr;
  auto isAllowed = [&](Value x) {
    return x == op.getTensor() || x == value || isShared(batcher, x);
  };
  if (whole == layout.entries.end() || !llvm::all_of(getInputs(op), isAllowed))
    return failure();
  if (!update)
    return cloneRagged(batcher, op, how, whole->dim);

  std::optional<Ragged> given = batcher.findRagged(value);
  if (!given || given->points != how.points || !given->axis ||
      getStaticShape(value).size() - *given->axis !=
          layout.shape.size() - whole->dim)
    return failure();
  return cloneRagged(batcher, op, how, how.axis);
}

LogicalResult batching::batchRaggedOp(Batcher &batcher, Operation *op,
                                      const Ragged &first) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(op->getRegions(), captures);
  for (Value capture : captures)
    if (std::optional<Ragged> how = batcher.findRagged(capture))
      return refuseExtent(how->origin);

  auto indexed = dyn_cast<IndexedOpInterface>(op);
  if (indexed && !batcher.findRagged(indexed.getTensor()))
    return batchIndexedOp(batcher, indexed);
  LogicalResult status =
      llvm::TypeSwitch<Operation *, LogicalResult>(op)
          .Case([&](IndexedOpInterface op) {
            return batchWhole(batcher, op, first);
          })
          .Case([&](linalg::LinalgOp op) {
            return batchKernel(batcher, op, first);
          })
          .Case([&](tensor::DimOp op) { return batchDim(batcher, op, first); })
          .Case([&](tensor::EmptyOp op) {
            return batchEmpty(batcher, op, first);
          })
          .Case([&](tensor::CastOp op) {
            return op.getType().hasRank()
                       ? cloneRagged(batcher, op, first, first.axis)
                       : failure();
          })
          .Default(failure());
  return succeeded(status) ? success() : refuseExtent(first.origin);
}
