//===- Differentiator.cpp - Differentiates a copy of a block --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Differentiator.h"

#include "Autodiff/Preprocess.h"
#include "Autodiff/Prune.h"
#include "Autodiff/Residuals.h"
#include "Autodiff/Sweeps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::iu;

Differentiator::Differentiator(TensorBuilder &b, Block &source,
                               ValueRange arguments, ValueRange inputs,
                               ValueRange outputs)
    : holder(scf::ExecuteRegionOp::create(b, TypeRange())) {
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

void Differentiator::addResult(Value result) {
  Operation *yield = getBlock().getTerminator();
  yield->insertOperands(yield->getNumOperands(), result);
}

void Differentiator::preprocess(function_ref<bool(unsigned)> isOutput) {
  preprocessForDifferentiation(getBlock(), isOutput);
}

/// Checks at run time that `given` has the shape of `value`.
static void requireShape(TensorBuilder &b, Value given, Value value,
                         StringRef what) {
  for (auto [found, expected] :
       llvm::zip_equal(b.getShape(given), b.getShape(value)))
    b.assertThat(b.eq(found, expected), what);
}

/// Returns those of `values` whose `derivatives` are nonzero and have no mask.
static SmallVector<Value> findFull(ValueRange values,
                                   ArrayRef<Derivative> derivatives) {
  SmallVector<Value> whole;
  for (auto [value, derivative] : llvm::zip_equal(values, derivatives))
    if (derivative.numbers && !derivative.mask)
      whole.push_back(value);
  return whole;
}

LogicalResult Differentiator::pushForward(ArrayRef<Derivative> tangents,
                                          Form form) {
  Block &block = getBlock();
  Activity activity(block, [](unsigned) { return true; });
  if (failed(activity.verify()))
    return failure();
  MaskAnalysis maskAnalysis(
      block, activity, Mode::Forward, findFull(block.getArguments(), tangents),
      form == Form::Masked ? block.back().getOperands() : ValueRange());

  TensorBuilder inner(holder);
  inner.setInsertionPointToStart(&block);
  Tangents sweep(inner, activity, maskAnalysis);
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

LogicalResult Differentiator::pullBack(ArrayRef<Derivative> seeds, Form form,
                                       ArrayRef<Value> intos) {
  Block &block = getBlock();
  Activity activity(block, [&](unsigned i) { return bool(seeds[i].numbers); });
  if (failed(activity.verify()))
    return failure();
  MaskAnalysis maskAnalysis(block, activity, Mode::Reverse,
                            findFull(block.back().getOperands(), seeds),
                            form == Form::Masked ? block.getArguments()
                                                 : ValueRange());

  TensorBuilder inner(block.getTerminator());
  // An assertion has an effect, so `eraseDeadValues` keeps it.
  separator = cf::AssertOp::create(inner, inner.boolean(true), "");
  SmallVector<Reversal> reversals;
  Adjoints sweep(inner, activity, maskAnalysis, reversals);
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

void Differentiator::reuse(unsigned output, Value known) {
  Value computed = getBlock().back().getOperand(output);
  if (computed.getParentBlock() == &getBlock() && isa<OpResult>(computed))
    computed.replaceAllUsesWith(known);
}

SmallVector<Value> Differentiator::finish(function_ref<bool(unsigned)> isWanted,
                                          Operation *forwardPoint) {
  Block &block = getBlock();
  Operation *yield = block.getTerminator();
  BitVector unwanted;
  for (unsigned i : llvm::seq(yield->getNumOperands()))
    unwanted.push_back(!isWanted(i));
  yield->eraseOperands(unwanted);
  eraseDeadValues(block);

  for (auto [input, actual] : llvm::zip_equal(block.getArguments(), actuals))
    input.replaceAllUsesWith(actual);
  auto moveBefore = [&](Operation *point, Operation *end) {
    point->getBlock()->getOperations().splice(
        point->getIterator(), block.getOperations(), block.begin(),
        end->getIterator());
  };
  if (separator) {
    moveBefore(forwardPoint ? forwardPoint : holder, separator);
    Operation *condition = separator->getOperand(0).getDefiningOp();
    separator->erase();
    condition->erase();
  }
  moveBefore(holder, yield);

  SmallVector<Value> results;
  auto next = yield->operand_begin();
  for (unsigned i : llvm::seq(unwanted.size()))
    results.push_back(unwanted.test(i) ? Value() : *next++);
  return results;
}

Value Differentiator::finishWithLastResult() {
  unsigned last = getBlock().back().getNumOperands() - 1;
  return finish([&](unsigned i) { return i == last; }).back();
}
