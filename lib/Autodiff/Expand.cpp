//===- Expand.cpp - Expands iu.vjp and iu.jvp -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Expand.h"

#include "Autodiff/Differentiator.h"
#include "Transforms/Batching/Batch.h"
#include "Transforms/Common/Callees.h"

using namespace mlir;
using namespace mlir::iu;

static SmallVector<Value> getArguments(func::FuncOp callee,
                                       ArrayRef<int64_t> wrt) {
  return llvm::map_to_vector(
      wrt, [&](int64_t i) -> Value { return callee.getArgument(i); });
}

static func::CallOp findForwardCall(VjpOp op) {
  if (op.getArguments().empty())
    return nullptr;
  for (Operation *user : op.getArguments().front().getUsers())
    if (auto call = dyn_cast<func::CallOp>(user);
        call && isForwardCall(call, op))
      return call;
  return nullptr;
}

/// Replaces each of `replaced` with its entry in `results`, and erases `op`. An
/// entry is null for a value that has no uses.
static void replaceOp(Operation *op, ValueRange replaced,
                      ArrayRef<Value> results) {
  for (auto [from, to] : llvm::zip_first(replaced, results))
    if (to)
      from.replaceAllUsesWith(to);
  op->erase();
}

static LogicalResult expandVjp(VjpOp op, func::FuncOp callee) {
  SmallVector<Derivative> seeds;
  OperandRange given = op.getSeeds();
  for (Type type : callee.getResultTypes()) {
    bool isSeeded = isDifferentiable(type) && !given.empty();
    seeds.push_back({isSeeded ? given.front() : Value()});
    given = given.drop_front(isSeeded);
  }
  // A gradient that nothing uses is not computed.
  SmallVector<int64_t> wrt;
  SmallVector<Value> intos, replaced = op.getResults().take_front(seeds.size());
  for (auto [number, into, gradient] :
       llvm::zip_equal(op.getWrt(), op.getIntoValues(), op.getGradients())) {
    if (gradient.use_empty())
      continue;
    wrt.push_back(number);
    intos.push_back(into);
    replaced.push_back(gradient);
  }

  TensorBuilder b(op);
  Block &body = callee.front();
  func::CallOp call = findForwardCall(op);
  SmallVector<Value> results;
  {
    Differentiator differentiator(b, body, op.getArguments(),
                                  getArguments(callee, wrt),
                                  body.back().getOperands());
    differentiator.preprocess(
        [&](unsigned i) { return bool(seeds[i].numbers); });
    if (failed(differentiator.pullBack(seeds, Differentiator::Form::Rounded,
                                       intos)))
      return failure();
    results = differentiator.finish(
        [&](unsigned i) {
          return !replaced[i].use_empty() ||
                 (call && i < seeds.size() && !call.getResult(i).use_empty());
        },
        call);
  }
  replaceOp(op, replaced, results);
  if (call)
    replaceOp(call, call.getResults(), results);
  return success();
}

static LogicalResult expandJvp(JvpOp op, func::FuncOp callee) {
  TensorBuilder b(op);
  Block &body = callee.front();
  Differentiator differentiator(b, body, op.getArguments(),
                                getArguments(callee, op.getWrt()),
                                body.back().getOperands());
  differentiator.preprocess([](unsigned) { return true; });
  auto tangents = llvm::map_to_vector(
      op.getTangents(), [](Value numbers) { return Derivative{numbers}; });
  if (failed(
          differentiator.pushForward(tangents, Differentiator::Form::Rounded)))
    return failure();
  replaceOp(op, op.getResults(), differentiator.finish([&](unsigned i) {
    return !op.getResult(i).use_empty();
  }));
  return success();
}

static LogicalResult expand(Operation *op) {
  func::FuncOp callee = getCallee(op);
  if (callee.isExternal())
    return op->emitOpError("expected a function with a body, but @")
           << callee.getName() << " is only declared";
  if (!callee.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(callee.front().back()))
    return op->emitOpError("expected a function with one block, but @")
           << callee.getName() << " has " << callee.getBlocks().size()
           << "; write control flow with 'scf'";
  SetVector<func::FuncOp> reached = getReachableFunctions(op);
  if (reached.contains(op->getParentOfType<func::FuncOp>()))
    return op->emitOpError("is part of the function that it differentiates");
  // `iu.vmap` has no derivative of its own. Its expansion may add functions.
  for (func::FuncOp function : reached)
    if (failed(expandBatches(function)))
      return failure();
  for (func::FuncOp function : getReachableFunctions(op))
    if (failed(expandDerivatives(function)))
      return failure();

  if (auto vjp = dyn_cast<VjpOp>(op))
    return expandVjp(vjp, callee);
  return expandJvp(cast<JvpOp>(op), callee);
}

LogicalResult iu::expandDerivatives(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa<JvpOp, VjpOp>(op))
      ops.push_back(op);
  });
  return success(
      llvm::all_of(ops, [](Operation *op) { return succeeded(expand(op)); }));
}
