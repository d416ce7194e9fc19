//===- IUToUpstream.cpp - The core ops in upstream dialects ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Builders/KernelBody.h"
#include "Builders/LinalgBody.h"
#include "Builders/SerialReduction.h"
#include "Codegen/Common/Checks.h"
#include "IR/Cause.h"
#include "IR/Donation.h"
#include "IR/Layout.h"
#include "IndexedUpdate/Conversion/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CONVERTTOUPSTREAMPASS
#include "IndexedUpdate/Conversion/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using Values = IndexBuilder::Values;

namespace {
/// A coordinate of the form `offset + iv * stride`, or just `offset`.
struct StridedAxis {
  Value offset;
  std::optional<unsigned> loop = std::nullopt;
  int64_t stride = 1;
};

class ScatterConverter {
public:
  explicit ScatterConverter(ScatterOp op) : b(op), op(op), body(op) {}

  Value convert();

private:
  std::optional<StridedAxis> matchAxis(Value coordinate) const;
  std::optional<SmallVector<StridedAxis>> matchSlice();
  Value buildSliceUpdate(ArrayRef<StridedAxis> axes);
  Value buildLoops();
  Value computeConditions(IRMapping &point);

  IndexBuilder b;
  ScatterOp op;
  KernelBody body;
  /// The values computed outside the loops.
  IRMapping scope;
  SmallVector<Value> varyingConditions;
};
} // namespace

std::optional<StridedAxis> ScatterConverter::matchAxis(Value coordinate) const {
  if (body.getLoops(coordinate).none())
    return StridedAxis{coordinate};

  StridedAxis axis;
  if (auto sum = coordinate.getDefiningOp<arith::AddIOp>()) {
    coordinate = sum.getLhs();
    axis.offset = sum.getRhs();
    if (body.getLoops(axis.offset).any())
      return std::nullopt;
  }
  if (auto product = coordinate.getDefiningOp<arith::MulIOp>()) {
    coordinate = product.getLhs();
    axis.stride = getConstantIntValue(product.getRhs()).value_or(0);
  }
  auto iv = dyn_cast<BlockArgument>(coordinate);
  if (!iv || iv.getOwner()->getParentOp() != op || axis.stride <= 0)
    return std::nullopt;
  axis.loop = iv.getArgNumber();
  return axis;
}

/// Matches a scatter that updates a slice: each loop indexes a different axis,
/// with a positive stride, and no condition is needed to stay in bounds.
std::optional<SmallVector<StridedAxis>> ScatterConverter::matchSlice() {
  SmallVector<StridedAxis> axes;
  LoopSet walked(op.getExtents().size());
  for (auto [i, coordinate] :
       llvm::enumerate(op.getCombineOp().getPosition())) {
    std::optional<StridedAxis> axis = matchAxis(coordinate);
    if (!axis || (axis->loop && walked.test(*axis->loop)))
      return std::nullopt;
    axes.push_back(*axis);
    if (axis->loop)
      walked.set(*axis->loop);
    // A varying condition might be what keeps the position in bounds.
    bool isWholeAxis = axis->loop && !axis->offset && axis->stride == 1 &&
                       isConstantIntValue(op.getExtents()[*axis->loop],
                                          op.getDest().getType().getDimSize(i));
    if (!varyingConditions.empty() && !isWholeAxis)
      return std::nullopt;
  }
  for (auto [loop, extent] : llvm::enumerate(op.getExtents()))
    if (!walked.test(loop) && !isOneInteger(extent))
      return std::nullopt;
  return axes;
}

Value ScatterConverter::computeConditions(IRMapping &point) {
  return b.all(body.compute(b, varyingConditions, point));
}

Value ScatterConverter::buildSliceUpdate(ArrayRef<StridedAxis> axes) {
  // Offsets stay SSA values: the verifier rejects an out-of-bounds attribute,
  // even if the slice is empty or a failed check makes it unreachable.
  SmallVector<OpFoldResult> offsets, sizes, strides;
  for (const StridedAxis &axis : axes) {
    offsets.push_back(axis.offset ? body.compute(b, axis.offset, scope)
                                  : b.index(0));
    sizes.push_back(axis.loop ? getAsOpFoldResult(op.getExtents()[*axis.loop])
                              : b.getIndexAttr(1));
    strides.push_back(b.getIndexAttr(axis.stride));
  }

  Value slice =
      tensor::ExtractSliceOp::create(b, op.getDest(), offsets, sizes, strides);
  auto update = [&](ValueRange old) -> Values {
    for (unsigned loop : llvm::seq(op.getExtents().size()))
      scope.map(body.getCoordinate(loop), b.index(0));
    for (auto [dim, axis] : llvm::enumerate(axes))
      if (axis.loop)
        scope.map(body.getCoordinate(*axis.loop),
                  linalg::IndexOp::create(b, dim));
    auto combine = [&] { return body.computeCombined(b, old[0], scope); };
    return {b.ifElse(computeConditions(scope), combine, old[0])};
  };
  Value updated = buildParallel(b, /*inputs=*/{}, slice, update).front();
  return tensor::InsertSliceOp::create(b, updated, op.getDest(), offsets, sizes,
                                       strides);
}

Value ScatterConverter::buildLoops() {
  auto visit = [&](ValueRange ivs, ValueRange dest) -> Values {
    scope.map(op.getBody().getArguments(), ivs);
    auto update = [&]() -> Value {
      Values position = body.compute(b, op.getCombineOp().getPosition(), scope);
      Value old = tensor::ExtractOp::create(b, dest[0], position);
      return tensor::InsertOp::create(b, body.computeCombined(b, old, scope),
                                      dest[0], position);
    };
    return {b.ifElse(computeConditions(scope), update, dest[0])};
  };
  return b.forNest(op.getExtents(), op.getDest(), visit).front();
}

Value ScatterConverter::convert() {
  Values invariantConditions;
  for (Value condition : op.getCombineOp().getConditions()) {
    if (body.getLoops(condition).any())
      varyingConditions.push_back(condition);
    else
      invariantConditions.push_back(body.compute(b, condition, scope));
  }
  std::optional<SmallVector<StridedAxis>> axes = matchSlice();
  auto update = [&] {
    return axes && !op.getExtents().empty() ? buildSliceUpdate(*axes)
                                            : buildLoops();
  };
  return b.ifElse(b.all(invariantConditions), update, op.getDest());
}

static Value convertReduce(ReduceOp op) {
  IndexBuilder b(op);
  return reduceSerially(b, op);
}

static Value convertCompact(CompactOp op) {
  IndexBuilder b(op);
  KernelBody body(op);
  auto visit = [&](ValueRange ivs, ValueRange state) -> Values {
    Value dest = state[0], next = state[1];
    Values yielded = body.computeYielded(b, ivs);
    auto append = [&]() -> Value {
      return tensor::InsertOp::create(b, yielded[1], dest, next);
    };
    // If the size check failed, a static result may be too short for `next`.
    Value fits = b.inRange(next, b.getSize(op.getDest(), 0));
    return {b.ifElse(b.both(yielded[0], fits), append, dest),
            b.add(next, b.toIndex(yielded[0]))};
  };
  return b.forNest(op.getExtents(), {op.getDest(), b.index(0)}, visit).front();
}

/// An index is 0 if its check fails, in case a read moves above the check.
static Value convertGuard(GuardOp op) {
  if (!op.getType().isIndex())
    return op.getSource();
  return IndexBuilder(op).select(op.getWitness(), op.getSource(), 0);
}

static void convertDonation(func::FuncOp function) {
  markWritableArguments(function);
  for (unsigned argument : llvm::seq(function.getNumArguments()))
    function.removeArgAttr(argument, IUDialect::kDonateAttrName);
}

static void convertLayouts(func::FuncOp function) {
  for (unsigned argument : llvm::seq(function.getNumArguments()))
    if (Attribute layout = function.removeArgAttr(argument, kLayoutAttrName);
        layout && function.isPublic())
      function.setArgAttr(
          argument, bufferization::BufferizationDialect::kBufferLayoutAttrName,
          layout);
}

/// Returns the replacement for the result of `op`, or null if it has none.
static Value convertResult(Operation *op) {
  if (op->getNumResults() != 1)
    return nullptr;
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([](ScatterOp op) { return ScatterConverter(op).convert(); })
      .Case(convertReduce)
      .Case(convertCompact)
      .Case<ContractOp, FoldOp, ScanOp>(expandReduction)
      .Case(convertGuard)
      .Default(Value());
}

namespace {
struct ConvertToUpstreamPass
    : iu::impl::ConvertToUpstreamPassBase<ConvertToUpstreamPass> {
  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      op->removeDiscardableAttr(kCauseAttrName);
      if (auto function = dyn_cast<func::FuncOp>(op)) {
        convertLayouts(function);
        return convertDonation(function);
      }
      if (auto check = dyn_cast<CheckOp>(op))
        return convertToAssert(check);
      if (!isa_and_present<IUDialect>(op->getDialect()) ||
          op->hasTrait<OpTrait::IsTerminator>())
        return;

      Value result = convertResult(op);
      if (!result) {
        op->emitOpError("was expected to be a core op on tensors; run "
                        "'iu-normalize' first, and bufferize afterwards");
        return signalPassFailure();
      }
      IRRewriter(op).replaceOp(op, result);
    });
  }
};
} // namespace
