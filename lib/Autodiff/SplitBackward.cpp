//===- SplitBackward.cpp - Run a backward pass in a later call ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Autodiff/Passes.h"

#include "Builders/TensorBuilder.h"
#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SPLITBACKWARDPASS
#include "IndexedUpdate/Autodiff/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Returns whether the results of `op` are better saved than computed again.
/// Reads and elementwise ops are not, since they fuse into their users.
static bool isWorthSaving(Operation *op) {
  if (auto dense = dyn_cast<linalg::LinalgOp>(op))
    return dense.getNumReductionLoops() != 0;
  return isa<func::CallOp, RegionBranchOpInterface>(op) ||
         (isa_and_present<IUDialect>(op->getDialect()) &&
          !isa<AtOp, StopGradientOp>(op));
}

/// Returns the type in which a caller holds a value of `type`.
static Type getSavedType(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type);
      tensor && tensor.getRank() == 0)
    type = tensor.getElementType();
  return getElementTypeOrSelf(type).isIndex()
             ? withElement(type, IntegerType::get(type.getContext(), 64))
             : type;
}

static Value convert(TensorBuilder &b, Value value, Type type) {
  value = b.castTo(value, withElement(type, getElementTypeOrSelf(value)));
  return value.getType() == type ? value
                                 : arith::IndexCastOp::create(b, type, value);
}

/// Returns the ops of `block` that `results` need, and those that `isRoot`
/// accepts with what they need, in order. It leaves out any that `isGiven`.
static SetVector<Operation *>
findNeeded(Block &block, ValueRange results,
           function_ref<bool(Operation *)> isRoot,
           function_ref<bool(Operation *)> isGiven) {
  DenseSet<Value> needed(llvm::from_range, results);
  auto isNeeded = [&](Value value) { return needed.contains(value); };
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(block.without_terminator())) {
    if (isGiven(&op) ||
        (!isRoot(&op) && llvm::none_of(op.getResults(), isNeeded)))
      continue;
    ops.push_back(&op);
    needed.insert_range(getInputs(&op));
  }
  return {ops.rbegin(), ops.rend()};
}

namespace {
struct SplitBackwardPass : iu::impl::SplitBackwardPassBase<SplitBackwardPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(run(getOperation())))
      signalPassFailure();
  }

  LogicalResult run(ModuleOp module);
  LogicalResult split(func::FuncOp whole);
};
} // namespace

LogicalResult SplitBackwardPass::split(func::FuncOp whole) {
  Block &body = whole.front();
  Operation *end = body.getTerminator();
  BitVector isSeed(whole.getNumArguments());
  DenseSet<Value> late;
  for (unsigned number : seeds) {
    isSeed.set(number);
    late.insert(whole.getArgument(number));
  }
  auto isLate = [&](Value value) { return late.contains(value); };
  auto waitsForSeed = [&](Operation *op) {
    return llvm::any_of(getInputs(op), isLate);
  };
  for (Operation &op : body)
    if (waitsForSeed(&op))
      late.insert_range(op.getResults());
  SmallVector<Value> outputs = end->getOperands().take_front(numOutputs),
                     gradients = end->getOperands().drop_front(numOutputs);
  if (llvm::any_of(outputs, isLate))
    return emitError(end->getLoc(), "expected no output to depend on a seed");

  // Checks are part of both functions, since each may rely on them.
  auto hasEffects = [](Operation *op) { return !hasNoEffects(op); };
  SetVector<Operation *> forward =
      findNeeded(body, outputs, hasEffects, waitsForSeed);
  auto isSaved = [&](Operation *op) {
    return op && forward.contains(op) && isWorthSaving(op);
  };
  SetVector<Operation *> backward =
      findNeeded(body, gradients, hasEffects, isSaved);
  SetVector<Value> saved(llvm::from_range, gradients);
  for (Operation *op : backward)
    saved.insert_range(getInputs(op));
  saved.remove_if([&](Value x) { return !isSaved(x.getDefiningOp()); });

  // The backward function reads the arguments again, so none is donated.
  for (unsigned number : llvm::seq(whole.getNumArguments()))
    whole.removeArgAttr(number, IUDialect::kDonateAttrName);
  whole.removeResAttrsAttr();

  TensorBuilder b(whole);
  b.setInsertionPointAfter(whole);
  func::FuncOp second = b.cloneWithoutRegions(whole);
  second.setName(function + "_backward");
  b.createBlock(&second.getBody(), {}, body.getArgumentTypes(),
                llvm::map_to_vector(body.getArguments(),
                                    [](Value x) { return x.getLoc(); }));
  IRMapping copies;
  copies.map(whole.getArguments(), second.getArguments());
  for (Value value : saved) {
    (void)second.insertArgument(second.getNumArguments(),
                                getSavedType(value.getType()), DictionaryAttr(),
                                value.getLoc());
    copies.map(value,
               convert(b, second.getArguments().back(), value.getType()));
  }
  for (Operation *op : backward)
    b.clone(*op, copies);
  for (Value &gradient : gradients)
    gradient = copies.lookup(gradient);
  func::ReturnOp::create(b, end->getLoc(), gradients);
  second.setType(b.getFunctionType(second.getArgumentTypes(),
                                   ValueRange(gradients).getTypes()));

  end->setOperands({});
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (&op != end && !forward.contains(&op))
      op.erase();
  b.setInsertionPoint(end);
  for (Value value : saved)
    outputs.push_back(convert(b, value, getSavedType(value.getType())));
  end->setOperands(outputs);
  whole.setType(
      b.getFunctionType(whole.getArgumentTypes(), end->getOperandTypes()));
  return whole.eraseArguments(isSeed);
}

LogicalResult SplitBackwardPass::run(ModuleOp module) {
  auto whole = module.lookupSymbol<func::FuncOp>(function);
  if (!whole || !whole.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(whole.front().back()))
    return emitError(module.getLoc(), "expected 'func' to name a function "
                                      "with one block, but found '")
           << function << "'";
  if (Operation *other = module.lookupSymbol(function + "_backward"))
    return emitError(other->getLoc(), "cannot add @")
           << function << "_backward, as the name is taken";
  if (!whole.symbolKnownUseEmpty(module))
    return emitError(whole.getLoc(), "cannot split a function that is used");
  if (numOutputs > whole.getNumResults() ||
      llvm::any_of(seeds,
                   [&](unsigned i) { return i >= whole.getNumArguments(); }))
    return emitError(whole.getLoc(), "expected 'seeds' to list some of the ")
           << whole.getNumArguments()
           << " arguments, and 'outputs' to be at most "
           << whole.getNumResults();
  return split(whole);
}
