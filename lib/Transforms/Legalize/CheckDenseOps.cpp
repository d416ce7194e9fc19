//===- CheckDenseOps.cpp - Checks for upstream's tensor ops ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ExtentAnalysis.h"
#include "Builders/IndexBuilder.h"
#include "IR/Cause.h"
#include "IR/Limits.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Workarounds/UpstreamOps.h"
#include "mlir/Analysis/FlatLinearValueConstraints.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CHECKDENSEOPSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Casts `tensor` to the rank of `type`, with `?` for every extent.
static Value castToDynamic(IndexBuilder &b, Value tensor, TensorType type) {
  SmallVector<int64_t> dynamic(type.getRank(), ShapedType::kDynamic);
  return b.createOrFold<tensor::CastOp>(type.clone(dynamic), tensor);
}

/// Makes `operand` a fully dynamic tensor that folding cannot see through, so
/// that a mismatch stays a run-time failure when shapes become static.
static void hideShape(IndexBuilder &b, OpOperand &operand, Value witness) {
  auto type = cast<TensorType>(operand.get().getType());
  operand.set(b.guard(castToDynamic(b, operand.get(), type), witness));
}

/// Keeps the dynamic extents of `operand` dynamic until `witness` is known.
static void guardShape(IndexBuilder &b, OpOperand &operand, Value witness) {
  if (!cast<ShapedType>(operand.get().getType()).hasStaticShape())
    operand.set(b.guard(operand.get(), witness));
}

/// Returns the extreme values of `expr` over loops of `extents`. If `expr` is
/// out of bounds at any point, so is one of these values.
static SmallVector<Value, 2> getExtremes(IndexBuilder &b, AffineExpr expr,
                                         ValueRange extents) {
  auto evaluate = [&](ValueRange point) {
    return affine::expandAffineExpr(b, b.getLoc(), expr, point, {});
  };
  SmallVector<int64_t> factors;
  if (failed(getFlattenedAffineExpr(expr, extents.size(), /*numSymbols=*/0,
                                    &factors)) ||
      factors.size() != extents.size() + 1) {
    // With a division or a remainder, the maximum need not be at a corner.
    SmallVector<Value> relevant = extents;
    for (auto [loop, extent] : llvm::enumerate(relevant))
      if (!expr.isFunctionOfDim(loop))
        extent = b.index(1);
    return {b.reduce(ReduceKind::UnsignedMax, relevant, evaluate)};
  }

  SmallVector<Value> least, greatest;
  for (auto [extent, factor] : llvm::zip_first(extents, factors)) {
    least.push_back(factor < 0 ? b.sub(extent, 1) : b.index(0));
    greatest.push_back(factor < 0 ? b.index(0) : b.sub(extent, 1));
  }
  return {evaluate(least), evaluate(greatest)};
}

/// Checks the axes that are indexed by an expression, as a convolution's input
/// is. Upstream's verifier looks only at the first and the last point.
static void checkWindows(IndexBuilder &b, linalg::LinalgOp op,
                         ValueRange extents) {
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
      if (isa<AffineDimExpr>(expr))
        continue;
      Value size = b.getSize(operand.get(), axis);
      for (Value index : getExtremes(b, expr, extents))
        guardShape(
            b, operand,
            b.check(b.either(b.anyIsZero(extents), b.inRange(index, size)),
                    FailureKind::Value, "an operand of size {} has no index {}",
                    {size, index}));
    }
  }
}

static void checkLinalgOp(IndexBuilder &b, linalg::LinalgOp op,
                          ExtentAnalysis &extents) {
  if (!op.hasPureTensorSemantics() ||
      (!op.hasDynamicShape() && op.hasOnlyProjectedPermutations()))
    return;

  // These ops demand that their operands be dynamic in the same places, which
  // `hideShape` would break. So they become a `linalg.generic` first.
  if (isa<linalg::BroadcastOp, linalg::MapOp, linalg::ReduceOp,
          linalg::TransposeOp>(op)) {
    IRRewriter rewriter(op);
    FailureOr<linalg::GenericOp> generic = generalizeNamedOp(rewriter, op);
    if (failed(generic))
      return;
    op = *generic;
    extents = ExtentAnalysis();
    b.setInsertionPoint(op);
  }

  // Each loop takes its extent from the first operand visited that it indexes.
  // Inits are visited first, since a guard would prevent an update in place.
  SmallVector<std::pair<Value, int64_t>> sources(op.getNumLoops());
  for (OpOperand &operand : llvm::reverse(op->getOpOperands())) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    Value witness = b.boolean(true);
    for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop)
        continue;
      std::pair<Value, int64_t> own = {operand.get(), axis};
      std::pair<Value, int64_t> &source = sources[loop.getPosition()];
      if (!source.first)
        source = own;
      if (source == own || extents.areEqual(source, own))
        continue;
      Value extent = b.getSize(source.first, source.second);
      Value size = b.getSize(own.first, own.second);
      Value agrees =
          b.check(b.eq(extent, size), FailureKind::Value,
                  "operands of sizes {} and {} do not match", {extent, size});
      setCause(agrees, kOperandSizesCause);
      witness = b.both(agrees, witness);
    }
    if (op.isDpsInput(&operand) && !isKnownTrue(witness))
      hideShape(b, operand, witness);
  }

  if (!op.hasOnlyProjectedPermutations())
    checkWindows(b, op, llvm::map_to_vector(sources, [&](auto source) {
                   return b.getSize(source.first, source.second);
                 }));
}

/// Checks the computed `size` of `axis` against the result type of `op`.
static Value checkResultSize(IndexBuilder &b, Operation *op, int64_t axis,
                             Value size) {
  int64_t stated =
      cast<ShapedType>(op->getResult(0).getType()).getDimSize(axis);
  if (ShapedType::isDynamic(stated))
    return b.boolean(true);
  return b.check(b.eq(size, stated), FailureKind::Value,
                 "cannot cast size {} on axis " + Twine(axis) + " to " +
                     Twine(stated),
                 size);
}

static Value getRank(IndexBuilder &b, Value tensor) {
  return b.createOrFold<tensor::RankOp>(skipCasts(tensor));
}

static void checkAxis(IndexBuilder &b, tensor::DimOp op) {
  Value rank = getRank(b, op.getSource());
  b.check(b.inRange(op.getIndex(), rank), FailureKind::Index,
          "a tensor of rank {} has no axis {}", {rank, op.getIndex()});
}

static void checkCast(IndexBuilder &b, tensor::CastOp op) {
  TensorType type = op.getType();
  if (!type.hasRank())
    return;
  Value source = op.getSource();
  if (isa<UnrankedTensorType>(source.getType())) {
    Value rank = getRank(b, source);
    Value witness =
        b.check(b.eq(rank, type.getRank()), FailureKind::Value,
                "cannot cast rank {} to " + Twine(type.getRank()), rank);
    source = castToDynamic(b, b.guard(source, witness), type);
    op.getSourceMutable().set(source);
  }
  for (int64_t axis : llvm::seq(type.getRank()))
    guardShape(b, op.getSourceMutable(),
               checkResultSize(b, op, axis, b.getSize(source, axis)));
}

static void checkConcat(IndexBuilder &b, tensor::ConcatOp op) {
  SmallVector<Value> sizes = b.getSizes(op.getInputs().front());
  SmallVector<Value> witnesses;
  for (Value input : op.getInputs().drop_front()) {
    for (auto [axis, size] : llvm::enumerate(b.getSizes(input))) {
      if (axis == op.getDim())
        sizes[axis] = b.add(sizes[axis], size);
      else
        witnesses.push_back(b.check(b.eq(sizes[axis], size), FailureKind::Value,
                                    "operands of sizes {} and {} do not match",
                                    {sizes[axis], size}));
    }
  }
  for (auto [axis, size] : llvm::enumerate(sizes))
    witnesses.push_back(checkResultSize(b, op, axis, size));
  for (OpOperand &input : op->getOpOperands())
    for (Value witness : witnesses)
      guardShape(b, input, witness);
}

static void checkPad(IndexBuilder &b, tensor::PadOp op) {
  SmallVector<Value> lows = b.toValues(op.getMixedLowPad());
  SmallVector<Value> highs = b.toValues(op.getMixedHighPad());
  SmallVector<Value> sizes = b.getSizes(op.getSource());
  for (auto [axis, low, size, high] : llvm::enumerate(lows, sizes, highs)) {
    Value least = b.min(low, high);
    b.check(b.le(0, least), FailureKind::Value, "padding of {} is negative",
            least);
    Value partial = b.add(low, size), total = b.add(partial, high);
    b.check(b.either(b.lt(least, 0), b.le(0, b.min(partial, total))),
            FailureKind::Memory, "cannot allocate a tensor this large");
    guardShape(b, op.getSourceMutable(), checkResultSize(b, op, axis, total));
  }
}

static void checkFactors(IndexBuilder &b, OpOperand &source, Value size,
                         ValueRange factors) {
  // The product has not overflowed if `size` divided by all factors is nonzero.
  Value fits = b.eq(size, b.product(factors)), quotient = size;
  for (Value factor : factors) {
    fits = b.both(fits, b.le(0, factor));
    quotient = b.div(quotient, b.max(factor, 1));
  }
  fits = b.both(fits, b.either(b.ne(quotient, 0), b.anyIsZero(factors)));
  SmallVector<Value> formatArgs = {size};
  llvm::append_range(formatArgs, factors);
  guardShape(
      b, source,
      b.check(fits, FailureKind::Value,
              "cannot reshape {} elements into " +
                  llvm::join(SmallVector<StringRef>(factors.size(), "{}"), "x"),
              formatArgs));
}

static void checkExpandShape(IndexBuilder &b, tensor::ExpandShapeOp op,
                             ExtentAnalysis &extents) {
  SmallVector<Value> sizes = b.getSizes(op.getSrc());
  SmallVector<Value> factors = b.toValues(op.getMixedOutputShape());
  for (auto [axis, size, group] :
       llvm::enumerate(sizes, op.getReassociationIndices())) {
    ValueRange own = ValueRange(factors).slice(group.front(), group.size());
    auto others =
        llvm::filter_to_vector(own, [](Value x) { return !isOneInteger(x); });
    if (others.size() != 1 ||
        !extents.areEqual({op.getSrc(), axis},
                          {others[0], ExtentAnalysis::kScalar}))
      checkFactors(b, op.getSrcMutable(), size, own);
  }
}

static Value countElements(IndexBuilder &b, Value tensor) {
  if (isa<RankedTensorType>(tensor.getType()))
    return b.product(b.getSizes(tensor));
  auto multiply = [&](Value axis, ValueRange count) -> IndexBuilder::Values {
    return {b.mul(count.front(), tensor::DimOp::create(b, tensor, axis))};
  };
  return b.forLoop(0, getRank(b, tensor), b.index(1), multiply).front();
}

static Value readExtent(IndexBuilder &b, tensor::ReshapeOp op, Value axis) {
  return b.toIndex(b.createOrFold<tensor::ExtractOp>(op.getShape(), axis));
}

static void checkUnrankedReshape(IndexBuilder &b, tensor::ReshapeOp op,
                                 Value size) {
  Value rank = b.getSize(op.getShape(), 0);
  b.check(b.le(rank, kMaxRank), FailureKind::Value,
          "expected a rank of at most " + Twine(kMaxRank) + ", but found {}",
          rank);
  auto multiply = [&](Value axis, ValueRange count) -> IndexBuilder::Values {
    Value extent = readExtent(b, op, axis);
    Value most = b.div(INT64_MAX, b.max(count.front(), 1));
    b.check(b.both(b.le(0, extent), b.le(extent, most)), FailureKind::Value,
            "cannot reshape {} elements with size {} on axis {}",
            {size, extent, axis});
    return {b.mul(count.front(), extent)};
  };
  Value count = b.forLoop(0, rank, b.index(1), multiply).front();
  guardShape(b, op.getSourceMutable(),
             b.check(b.eq(size, count), FailureKind::Value,
                     "cannot reshape {} elements into {}", {size, count}));
}

static void checkReshape(IndexBuilder &b, tensor::ReshapeOp op) {
  // Bufferization must copy a strided source, and cannot copy an unranked one.
  if (auto cast = op.getSource().getDefiningOp<tensor::CastOp>();
      cast && !cast.getType().hasRank())
    op.getSourceMutable().set(cast.getSource());
  Value size = countElements(b, op.getSource());
  if (!op.getType().hasRank())
    return checkUnrankedReshape(b, op, size);
  SmallVector<Value> factors;
  for (int64_t axis : llvm::seq(op.getType().getRank())) {
    factors.push_back(readExtent(b, op, b.index(axis)));
    checkResultSize(b, op, axis, factors.back());
  }
  checkFactors(b, op.getSourceMutable(), size, factors);
}

static void checkPosition(IndexBuilder &b, Value tensor, ValueRange position) {
  for (auto [axis, index] : llvm::enumerate(position)) {
    Value size = b.getSize(tensor, axis);
    b.check(b.inRange(index, size), FailureKind::Index,
            "index {} is out of bounds for axis " + Twine(axis) +
                " with size {}",
            {index, size});
  }
}

/// Returns whether `tensor` has both an `extract_slice` and an `insert_slice`.
/// A guard would keep One-Shot from matching the two and updating in place.
static bool isUpdatedBySlice(Value tensor) {
  return llvm::any_of(tensor.getUsers(),
                      llvm::IsaPred<tensor::ExtractSliceOp>) &&
         llvm::any_of(tensor.getUsers(),
                      llvm::IsaPred<tensor::InsertSliceOp,
                                    tensor::ParallelInsertSliceOp>);
}

static void checkSlice(IndexBuilder &b, OpOperand &operand,
                       OffsetSizeAndStrideOpInterface op) {
  Value tensor = operand.get();
  SmallVector<Value> offsets = b.toValues(op.getMixedOffsets());
  SmallVector<Value> lengths = b.toValues(op.getMixedSizes());
  SmallVector<Value> strides = b.toValues(op.getMixedStrides());
  for (auto [axis, first, length, stride] :
       llvm::enumerate(offsets, lengths, strides)) {
    Value size = b.getSize(tensor, axis);
    Value last = b.add(first, b.mul(b.sub(length, 1), stride));
    Value fits =
        b.all({b.lt(0, length), b.inRange(first, size), b.inRange(last, size)});
    if (!isOneInteger(stride)) {
      // Bound the length too, since computing `last` may have overflowed.
      Value distance = b.max(stride, b.sub(0, stride));
      Value reach = b.div(size, b.select(b.eq(distance, 0), 1, distance));
      fits = b.both(fits,
                    b.either(b.eq(stride, 0), b.le(b.sub(length, 1), reach)));
    }
    Value witness =
        b.check(b.either(b.eq(length, 0), fits), FailureKind::Index,
                "slice of length {} at index {} is out of bounds for axis " +
                    Twine(axis) + " with size {}",
                {length, first, size});
    if (isa<tensor::ParallelInsertSliceOp>(op) ||
        (!tensor.getDefiningOp<tensor::CastOp>() && isUpdatedBySlice(tensor)))
      continue;
    guardShape(b, operand, witness);
    if (op.isDynamicSize(axis))
      op->setOperand(op.getIndexOfDynamicSize(axis), b.guard(length, witness));
  }
}

template <typename OpT>
static void checkInsertedSizes(IndexBuilder &b, OpT op) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  int64_t axis = 0;
  for (auto [dim, mixed] : llvm::enumerate(op.getMixedSizes())) {
    if (dropped.test(dim))
      continue;
    Value length = b.toValue(mixed);
    Value size = b.getSize(op.getSource(), axis++);
    guardShape(b, op.getSourceMutable(),
               b.check(b.eq(size, length), FailureKind::Value,
                       "cannot insert size {} into a slice of length {}",
                       {size, length}));
  }
}

/// Checks the step, and that `high - low` does not overflow: upstream would
/// then fold the loop away as empty.
static void checkLoop(IndexBuilder &b, scf::ForOp loop) {
  // With a small step, a loop over 2^63 values would never end anyway.
  constexpr int64_t kSmallStep = 1024;
  int64_t known = getConstantIntValue(loop.getStep()).value_or(0);
  if (loop.getUnsignedCmp() || (known > 0 && known <= kSmallStep))
    return;
  Value low = b.toIndex(loop.getLowerBound());
  Value high = b.toIndex(loop.getUpperBound());
  Value step = b.toIndex(loop.getStep());
  b.check(b.lt(0, step), FailureKind::Value, "loop step {} is not positive",
          step);
  b.check(b.either(b.le(high, low), b.lt(0, b.sub(high, low))),
          FailureKind::Value, "loop bounds {} and {} lie 2^63 or more apart",
          {low, high});
}

namespace {
struct CheckDenseOpsPass : iu::impl::CheckDenseOpsPassBase<CheckDenseOpsPass> {
  void runOnOperation() override {
    if (failed(verifyUpstreamOps(getOperation())))
      return signalPassFailure();
    ExtentAnalysis extents;
    getOperation()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      bool isKernel =
          isa<linalg::LinalgOp, tensor::GenerateOp, KernelOpInterface>(op);
      IndexBuilder b(op);
      llvm::TypeSwitch<Operation *>(op)
          .Case([&](linalg::LinalgOp op) { checkLinalgOp(b, op, extents); })
          .Case([&](scf::ForOp op) { checkLoop(b, op); })
          .Case([&](tensor::CastOp op) { checkCast(b, op); })
          .Case([&](tensor::ConcatOp op) { checkConcat(b, op); })
          .Case([&](tensor::DimOp op) { checkAxis(b, op); })
          .Case([&](tensor::PadOp op) { checkPad(b, op); })
          .Case([&](tensor::ExpandShapeOp op) {
            checkExpandShape(b, op, extents);
          })
          .Case([&](tensor::ReshapeOp op) { checkReshape(b, op); })
          .Case([&](tensor::ExtractOp op) {
            checkPosition(b, op.getTensor(), op.getIndices());
          })
          .Case([&](tensor::InsertOp op) {
            checkPosition(b, op.getDest(), op.getIndices());
          })
          .Case([&](tensor::ExtractSliceOp op) {
            checkSlice(b, op.getSourceMutable(), op);
          })
          .Case([&](tensor::InsertSliceOp op) {
            checkInsertedSizes(b, op);
            checkSlice(b, op.getDestMutable(), op);
          })
          .Case([&](tensor::ParallelInsertSliceOp op) {
            b.setInsertionPoint(op->getParentOp());
            checkInsertedSizes(b, op);
            checkSlice(b, op.getDestMutable(), op);
          });
      return isKernel ? WalkResult::skip() : WalkResult::advance();
    });
    clampAxes(getOperation());
  }
};
} // namespace
