//===- Sandbox.cpp - A copy of a block, to differentiate ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Sandbox.h"

#include "Analysis/IndexAnalysis.h"
#include "Autodiff/Prune.h"
#include "Autodiff/Sweeps.h"
#include "Transforms/Algebra.h"
#include "Transforms/ExpandDenseOps.h"
#include "Transforms/WidenIntegers.h"
#include "Utils/Values.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace mlir::iu;

Sandbox::Sandbox(TensorBuilder &b, Block &source, ValueRange arguments,
                 ValueRange inputs, ValueRange outputs)
    : b(b), holder(scf::ExecuteRegionOp::create(b, TypeRange())) {
  Block &block = holder.getRegion().emplaceBlock();
  IRMapping mapping;
  mapping.map(source.getArguments(), arguments);
  for (Value input : inputs) {
    actuals.push_back(mapping.lookupOrDefault(input));
    mapping.map(input, block.addArgument(input.getType(), input.getLoc()));
  }
  auto builder = OpBuilder::atBlockEnd(&block);
  for (Operation &op : source.without_terminator())
    builder.clone(op, mapping);
  scf::YieldOp::create(builder, b.getLoc());
  for (Value output : outputs)
    addResult(mapping.lookupOrDefault(output));
}

void Sandbox::addResult(Value result) {
  Operation *yield = getBlock().getTerminator();
  yield->insertOperands(yield->getNumOperands(), result);
}

/// Returns whether `op` only rearranges or maps a tensor, and cannot fail. The
/// pipelines fuse such an op into a read of its result.
static bool isFusibleView(Operation *op) {
  auto hasStaticShape = [](Type type) {
    auto shaped = dyn_cast<ShapedType>(type);
    return !shaped || shaped.hasStaticShape();
  };
  if (!llvm::all_of(op->getOperandTypes(), hasStaticShape))
    return false;
  if (auto read = dyn_cast<AtOp>(op))
    return read.getIndices().empty() && isTensor(read) &&
           hasStaticShape(read.getType()) && IndexAnalysis(read).isInBounds();
  if (auto dense = dyn_cast<linalg::LinalgOp>(op))
    return dense.hasPureTensorSemantics() && dense.isAllParallelLoops() &&
           llvm::any_of(dense.getDpsInputs(), isTensor) &&
           llvm::all_of(*dense.getBlock(), [](Operation &step) {
             return isPure(&step) &&
                    !isa<arith::RemSIOp, arith::RemUIOp>(step) &&
                    llvm::none_of(getInputs(&step), isTensor);
           });
  return isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op) ||
         (isa<tensor::EmptyOp>(op) && op->getNumOperands() == 0) ||
         op->hasTrait<OpTrait::ConstantLike>();
}

/// Its derivative is dense, and would otherwise be built on every iteration.
static void hoistViews(LoopLikeOpInterface loop) {
  moveLoopInvariantCode(
      loop.getLoopRegions(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); },
      [](Operation *op, Region *) {
        auto isRead = [](OpOperand &use) {
          return isa<AtOp>(use.getOwner()) || isFusibleView(use.getOwner());
        };
        return isFusibleView(op) && llvm::all_of(op->getUses(), isRead);
      },
      [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
}

void Sandbox::simplify(function_ref<bool(unsigned)> isOutput) {
  IRRewriter rewriter(b.getContext());
  widenIntegers(holder);
  for (bool hasChanged = true; hasChanged;) {
    // What costs nothing in the program must cost nothing in its derivative.
    expandDenseOps(holder);
    holder.walk([](AtOp op) { (void)convertToReshape(op); });
    guardChoices(holder);

    hasChanged = false;
    Activity activity(getBlock(), isOutput);
    auto isActive = [&](Value value) { return activity.isActive(value); };
    getBlock().walk<WalkOrder::PreOrder>([&](DifferentiableOpInterface op) {
      rewriter.setInsertionPoint(op);
      if ((!activity.isActive(op) && !activity.mayLeak(op)) ||
          failed(op.decompose(rewriter, isActive)))
        return WalkResult::advance();
      hasChanged = true;
      return WalkResult::skip();
    });
  }

  holder.walk(hoistViews);
  // The backward code may need a value that an update overwrites.
  holder.walk([](UpdateOpInterface op) {
    op->setAttr("flags",
                FlagsAttr::get(op.getContext(),
                               bitEnumClear(op.getFlags(), Flags::Inplace)));
  });
}

/// Checks at run time that `given` has the shape of `value`.
static void requireShape(TensorBuilder &b, Value given, Value value,
                         StringRef what) {
  for (auto [found, expected] :
       llvm::zip_equal(b.getShape(given), b.getShape(value)))
    if (Value agrees = b.eq(found, expected); !isKnownTrue(agrees))
      cf::AssertOp::create(b, agrees, what);
}

LogicalResult Sandbox::pushForward(ValueRange tangents) {
  Block &block = getBlock();
  Activity activity(block, [](unsigned) { return true; });
  if (failed(activity.verify()))
    return failure();

  TensorBuilder inner(holder);
  inner.setInsertionPointToStart(&block);
  Tangents sweep(inner, activity);
  for (auto [input, tangent] :
       llvm::zip_equal(block.getArguments(), tangents)) {
    requireShape(inner, tangent, input,
                 "a tangent does not have the shape of its argument");
    sweep.setTangent(input, tangent);
  }
  if (failed(sweep.sweep(block)))
    return failure();
  for (Value output : llvm::to_vector(block.back().getOperands()))
    if (isDifferentiable(output.getType()))
      addResult(sweep.getTangent(output));
  return success();
}

LogicalResult Sandbox::pullBack(ArrayRef<Value> seeds, ArrayRef<Value> intos) {
  Block &block = getBlock();
  Activity activity(block, [&](unsigned i) { return bool(seeds[i]); });
  if (failed(activity.verify()))
    return failure();

  TensorBuilder inner(block.getTerminator());
  // Pruning leaves an op that has an effect alone.
  divider = cf::AssertOp::create(inner, inner.boolean(true), "");
  SmallVector<Reversal> reversals;
  Adjoints sweep(inner, activity, reversals);
  for (auto [input, into] : llvm::zip(block.getArguments(), intos)) {
    if (!into)
      continue;
    requireShape(inner, into, input,
                 "a gradient is added into a tensor of another shape");
    sweep.addToAdjoint(input, into);
  }
  for (auto [output, seed] :
       llvm::zip_equal(block.back().getOperands(), seeds)) {
    if (!seed)
      continue;
    requireShape(inner, seed, output,
                 "a seed does not have the shape of its result");
    sweep.addToAdjoint(output, seed);
  }
  if (failed(sweep.sweep(block)))
    return failure();

  for (auto [i, input] : llvm::enumerate(block.getArguments())) {
    bool isUnchanged = !intos.empty() && intos[i] && !activity.isActive(input);
    addResult(isUnchanged ? intos[i] : sweep.getAdjoint(input));
  }
  return supplyResiduals(reversals);
}

void Sandbox::reuse(unsigned output, Value known) {
  Value computed = getBlock().back().getOperand(output);
  if (computed.getParentBlock() == &getBlock() && isa<OpResult>(computed))
    computed.replaceAllUsesWith(known);
}

SmallVector<Value> Sandbox::finish(function_ref<bool(unsigned)> isWanted,
                                   Operation *forwardPoint) {
  Block &block = getBlock();
  Operation *yield = block.getTerminator();
  BitVector unwanted;
  for (unsigned i : llvm::seq(yield->getNumOperands()))
    unwanted.push_back(!isWanted(i));
  yield->eraseOperands(unwanted);
  prune(block);

  for (auto [input, actual] : llvm::zip_equal(block.getArguments(), actuals))
    input.replaceAllUsesWith(actual);
  auto moveBefore = [&](Operation *point, Operation *end) {
    point->getBlock()->getOperations().splice(
        point->getIterator(), block.getOperations(), block.begin(),
        end->getIterator());
  };
  if (divider) {
    moveBefore(forwardPoint ? forwardPoint : holder, divider);
    Operation *condition = divider->getOperand(0).getDefiningOp();
    divider->erase();
    condition->erase();
  }
  moveBefore(holder, yield);

  SmallVector<Value> results;
  auto next = yield->operand_begin();
  for (unsigned i : llvm::seq(unwanted.size()))
    results.push_back(unwanted.test(i) ? Value() : *next++);
  return results;
}

Value Sandbox::finishWithLastResult() {
  unsigned last = getBlock().back().getNumOperands() - 1;
  return finish([&](unsigned i) { return i == last; }).back();
}
