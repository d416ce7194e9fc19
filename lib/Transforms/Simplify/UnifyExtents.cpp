//===- UnifyExtents.cpp - One value for each dynamic extent ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ExtentAnalysis.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {
#define GEN_PASS_DEF_UNIFYEXTENTSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using Origin = ExtentAnalysis::Origin;

/// Builds an `index`, as early as `origin` is known.
static Value build(Origin origin, Location loc) {
  auto [value, axis] = origin;
  if (value.getType().isIndex())
    return value;
  ImplicitLocOpBuilder b(loc, value.getContext());
  b.setInsertionPointAfterValue(value);
  if (axis == ExtentAnalysis::kScalar)
    return arith::IndexCastOp::create(b, b.getIndexType(), value);
  return tensor::DimOp::create(b, value, axis);
}

/// Erases the assertions that follow from premises, as an inlined function's
/// do.
static void eraseImpliedAssertions(Operation *root) {
  ExtentAnalysis analysis;
  SmallVector<Operation *> implied;
  root->walk([&](cf::AssertOp op) {
    auto test = op.getArg().getDefiningOp<arith::CmpIOp>();
    if (!test || analysis.isPremise(test))
      return;
    Origin lhs = {test.getLhs(), ExtentAnalysis::kScalar},
           rhs = {test.getRhs(), ExtentAnalysis::kScalar};
    if (test.getPredicate() == arith::CmpIPredicate::sgt
            ? isZeroInteger(rhs.first) && analysis.isPositive(lhs)
            : test.getPredicate() == arith::CmpIPredicate::eq &&
                  analysis.areEqual(lhs, rhs))
      implied.push_back(op);
  });
  for (Operation *op : implied)
    op->erase();
}

namespace {
struct UnifyExtentsPass : iu::impl::UnifyExtentsPassBase<UnifyExtentsPass> {
  void runOnOperation() override {
    eraseImpliedAssertions(getOperation());
    ExtentAnalysis analysis;
    // A cast of an argument is shared too, since it may be an extent.
    SmallVector<std::pair<Value, Origin>> sizes;
    getOperation()->walk([&](Operation *op) {
      if (!isa<arith::IndexCastOp, tensor::DimOp>(op) ||
          !op->getResult(0).getType().isIndex())
        return;
      Value size = op->getResult(0);
      Origin origin = analysis.find({size, ExtentAnalysis::kScalar});
      bool isArgument = isa<BlockArgument>(origin.first) &&
                        isa<FunctionOpInterface>(
                            origin.first.getParentBlock()->getParentOp());
      if (origin.first != size && (isa<tensor::DimOp>(op) || isArgument))
        sizes.emplace_back(size, origin);
    });
    if (sizes.empty())
      return;

    DenseMap<Origin, Value> built;
    for (auto [size, origin] : sizes) {
      Value &shared = built[origin];
      if (!shared)
        shared = build(origin, size.getLoc());
      size.replaceUsesWithIf(shared, [&](OpOperand &use) {
        return !analysis.isPremise(use.getOwner());
      });
    }
    for (Value size : llvm::make_first_range(sizes))
      if (size.use_empty())
        size.getDefiningOp()->erase();
  }
};
} // namespace
