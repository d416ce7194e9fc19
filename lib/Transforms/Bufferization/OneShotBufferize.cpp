//===- OneShotBufferize.cpp - Bufferization with donation -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/CopyReport.h"
#include "Builders/IndexBuilder.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"

namespace mlir::iu {
#define GEN_PASS_DEF_ONESHOTBUFFERIZEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::iu;

static Value allocateLike(IndexBuilder &b, Value tensor) {
  SmallVector<Value> sizes =
      tensor::createDynamicDimValues(b, b.getLoc(), tensor);
  return AllocTensorOp::create(b, cast<RankedTensorType>(tensor.getType()),
                               sizes);
}

static Value refill(IndexBuilder &b, Value tensor) {
  Operation *fill = getRefill(tensor);
  if (auto op = dyn_cast<linalg::FillOp>(fill))
    return linalg::FillOp::create(b, op.value(), allocateLike(b, op.output()))
        .getResult(0);
  Value element =
      isa<tensor::SplatOp>(fill)
          ? fill->getOperand(0)
          : b.createOrFold<tensor::ExtractOp>(
                tensor,
                SmallVector<Value>(b.getSizes(tensor).size(), b.index(0)));
  return linalg::FillOp::create(b, element, allocateLike(b, tensor))
      .getResult(0);
}

static LogicalResult insertCopy(const Copy &copy) {
  if (copy.kind == Copy::Kind::OnReturn) {
    cast<func::ReturnOp>(copy.use->getOwner())
        .getParentOp()
        .removeResultAttr(copy.use->getOperandNumber(),
                          StringAttr::get(copy.source.getContext(),
                                          IUDialect::kNotBorrowedAttrName));
    return success();
  }
  IndexBuilder b(copy.use->getOwner());
  Value tensor = copy.use->get();
  Type type = tensor.getType();
  if (auto cast = tensor.getDefiningOp<tensor::CastOp>();
      cast && !isa<RankedTensorType>(type))
    tensor = cast.getSource();
  auto ranked = dyn_cast<RankedTensorType>(tensor.getType());
  if (!ranked)
    return b.emitError("cannot copy an unranked tensor");

  Value own;
  if (copy.kind == Copy::Kind::Undefined)
    own = allocateLike(b, tensor);
  else if (copy.kind == Copy::Kind::Refill)
    own = refill(b, tensor);
  else
    own = AllocTensorOp::create(b, ranked, ValueRange(), tensor);
  own = b.createOrFold<tensor::CastOp>(type, own);

  if (copy.kind != Copy::Kind::OldValue)
    copy.use->set(own);
  else
    for (OpOperand *conflict : copy.conflicts)
      conflict->set(own);
  return success();
}

/// Pins the buffer type of each value that a loop yields. One-Shot would
/// otherwise infer the type along every path through the body, and `n` branches
/// make 2^n paths.
static void pinYieldedTypes(ModuleOp module, const InPlaceAnalysis &analysis) {
  module.walk([&](Operation *op) {
    if (!isa<scf::YieldOp, scf::ConditionOp>(op) ||
        !isa<scf::ForOp, scf::WhileOp>(op->getParentOp()))
      return;
    IndexBuilder b(op);
    for (OpOperand &use : op->getOpOperands()) {
      auto type = dyn_cast<RankedTensorType>(use.get().getType());
      if (!type || type.getEncoding() || analysis.isStrided(use.get()))
        continue;
      Value buffer = ToBufferOp::create(
          b, getMemRefTypeWithStaticIdentityLayout(type), use.get());
      use.set(ToTensorOp::create(b, type, buffer));
    }
  });
}

/// One-Shot treats the layout of an unbufferized `tensor.empty` as unknown, so
/// a branch that yields one would get a strided type, and a loop would copy it.
/// An `alloc_tensor` has the identity layout from the start.
static void allocateEmpty(tensor::EmptyOp op) {
  IRRewriter rewriter(op);
  if (!op.use_empty())
    rewriter.replaceOpWithNewOp<AllocTensorOp>(op, op.getType(),
                                               op.getDynamicSizes());
}

/// Fusion leaves inputs that only give the extents of loops. Replaces each with
/// a view of the output whose strides are 0, which needs no memory.
static void dropShapeOnlyBuffers(linalg::GenericOp op) {
  if (!op.hasPureBufferSemantics() || op.getNumDpsInits() == 0)
    return;
  IndexBuilder b(op);
  Value output = op.getDpsInits().front();
  auto outputType = cast<MemRefType>(output.getType());
  for (OpOperand *input : op.getDpsInputOperands()) {
    auto type = dyn_cast<MemRefType>(input->get().getType());
    if (!type || op.payloadUsesValueFromOperand(input))
      continue;
    Value source = input->get(), witness = b.boolean(true);
    while (isa_and_present<GuardOp, memref::CastOp>(source.getDefiningOp()) &&
           isa<MemRefType>(source.getDefiningOp()->getOperand(0).getType())) {
      if (auto guard = source.getDefiningOp<GuardOp>())
        witness = b.both(guard.getWitness(), witness);
      source = source.getDefiningOp()->getOperand(0);
    }

    SmallVector<OpFoldResult> sizes;
    for (auto [axis, extent] : llvm::enumerate(type.getShape()))
      sizes.push_back(ShapedType::isStatic(extent)
                          ? OpFoldResult(b.getIndexAttr(extent))
                          : b.guard(b.getSize(source, axis), witness));
    SmallVector<int64_t> zeros(sizes.size());
    auto viewType = MemRefType::get(
        type.getShape(), outputType.getElementType(),
        b.getAttr<StridedLayoutAttr>(0, zeros), outputType.getMemorySpace());
    input->set(memref::ReinterpretCastOp::create(
        b, viewType, output, b.getIndexAttr(0), sizes,
        getAsIndexOpFoldResult(b.getContext(), zeros)));
    op.getMatchingBlockArgument(input).setType(viewType.getElementType());
  }
}

namespace {
struct OneShotBufferizePass
    : iu::impl::OneShotBufferizePassBase<OneShotBufferizePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(bufferize(getOperation())))
      signalPassFailure();
  }

  LogicalResult bufferize(ModuleOp module) {
    InPlaceAnalysis analysis(module);
    if (failed(verifyInPlaceUpdates(analysis)))
      return failure();
    for (auto function : module.getOps<func::FuncOp>())
      for (auto [i, type] : llvm::enumerate(function.getResultTypes()))
        if (function.isPublic() && isa<TensorType>(type))
          function.setResultAttr(i, IUDialect::kNotBorrowedAttrName,
                                 UnitAttr::get(&getContext()));

    SetVector<Operation *> fills;
    for (const Copy &copy : analysis.getCopies()) {
      if (copy.kind == Copy::Kind::Refill)
        fills.insert(getRefill(copy.use->get()));
      if (failed(insertCopy(copy)))
        return failure();
    }
    pinYieldedTypes(module, analysis);
    for (Operation *fill : fills)
      if (fill->use_empty())
        fill->erase();
    module.walk(allocateEmpty);

    OneShotBufferizationOptions options;
    options.allowUnknownOps = allowUnknownOps;
    options.bufferizeFunctionBoundaries = true;
    options.setFunctionBoundaryTypeConversion(
        LayoutMapOption::IdentityLayoutMap);
    BufferizationState state;
    if (failed(bufferizeModuleOp(module, options, state)))
      return failure();
    removeBufferizationAttributesInModule(module);
    module.walk(dropShapeOnlyBuffers);
    return success();
  }
};
} // namespace
