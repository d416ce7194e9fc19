//===- Sandbox.cpp - A copy of a block, to differentiate ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Sandbox.h"

#include "Analysis/IndexAnalysis.h"
#include "Autodiff/Prune.h"
#include "Autodiff/Sink.h"
#include "Autodiff/Sweeps.h"
#include "IR/Values.h"
#include "Transforms/Legalize/ExpandDenseOps.h"
#include "Transforms/Legalize/WidenIntegers.h"
#include "Transforms/Simplify/Algebra.h"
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
  branchOnCostlyChoices(getBlock());
  sinkIntoBranches(getBlock(), Activity(getBlock(), isOutput));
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

/// Returns those of `values` whose `derivatives` are whole.
static SmallVector<Value> findWhole(ValueRange values,
                                    ArrayRef<Derivative> derivatives) {
  SmallVector<Value> whole;
  for (auto [value, derivative] : llvm::zip_equal(values, derivatives))
    if (derivative.numbers && !derivative.mask)
      whole.push_back(value);
  return whole;
}

LogicalResult Sandbox::pushForward(ArrayRef<Derivative> tangents, Form form) {
  Block &block = getBlock();
  Activity activity(block, [](unsigned) { return true; });
  if (failed(activity.verify()))
    return failure();
  Coverage coverage(
      block, activity, Mode::Forward, findWhole(block.getArguments(), tangents),
      form == Form::Masked ? block.back().getOperands() : ValueRange());

  TensorBuilder inner(holder);
  inner.setInsertionPointToStart(&block);
  Tangents sweep(inner, activity, coverage);
  for (auto [input, tangent] :
       llvm::zip_equal(block.getArguments(), tangents)) {
    requireShape(inner, tangent.numbers, input,
                 "a tangent does not have the shape of its argument");
    sweep.set(Layer::Numbers, input, tangent.numbers);
    if (tangent.mask)
      sweep.set(Layer::Mask, input, tangent.mask);
  }
  if (failed(sweep.sweep(block)))
    return failure();

  SmallVector<Value> outputs =
      llvm::filter_to_vector(block.back().getOperands(), [](Value output) {
        return isDifferentiable(output.getType());
      });
  for (Value output : outputs)
    addResult(form == Form::Rounded ? sweep.getTangent(output)
                                    : sweep.get(Layer::Numbers, output));
  if (form == Form::Masked)
    for (Value output : outputs)
      addResult(sweep.get(Layer::Mask, output));
  return success();
}

LogicalResult Sandbox::pullBack(ArrayRef<Derivative> seeds, Form form,
                                ArrayRef<Value> intos) {
  Block &block = getBlock();
  Activity activity(block, [&](unsigned i) { return bool(seeds[i].numbers); });
  if (failed(activity.verify()))
    return failure();
  Coverage coverage(block, activity, Mode::Reverse,
                    findWhole(block.back().getOperands(), seeds),
                    form == Form::Masked ? block.getArguments() : ValueRange());

  TensorBuilder inner(block.getTerminator());
  // Pruning leaves an op that has an effect alone.
  divider = cf::AssertOp::create(inner, inner.boolean(true), "");
  SmallVector<Reversal> reversals;
  Adjoints sweep(inner, activity, coverage, reversals);
  for (auto [input, into] : llvm::zip(block.getArguments(), intos)) {
    if (!into)
      continue;
    requireShape(inner, into, input,
                 "a gradient is added into a tensor of another shape");
    sweep.add(Layer::Numbers, input, into);
  }
  for (auto [output, seed] :
       llvm::zip_equal(block.back().getOperands(), seeds)) {
    if (!seed.numbers)
      continue;
    requireShape(inner, seed.numbers, output,
                 "a seed does not have the shape of its result");
    sweep.add(Layer::Numbers, output, seed.numbers);
    if (seed.mask)
      sweep.add(Layer::Mask, output, seed.mask);
  }
  if (failed(sweep.sweep(block)))
    return failure();

  for (auto [i, input] : llvm::enumerate(block.getArguments())) {
    if (!intos.empty() && intos[i] && !activity.isActive(input))
      addResult(intos[i]);
    else
      addResult(form == Form::Rounded ? sweep.getRounded(input)
                                      : sweep.get(Layer::Numbers, input));
  }
  if (form == Form::Masked)
    for (Value input : block.getArguments())
      addResult(sweep.get(Layer::Mask, input));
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
