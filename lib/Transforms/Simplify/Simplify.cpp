//===- Simplify.cpp - Rewrites on whole reads and updates -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Simplify/Simplify.h"

#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Simplify/Algebra.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {
#define GEN_PASS_DEF_ERASESTOPGRADIENTSPASS
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

void iu::replaceAndPrune(Operation *op, ValueRange replacements) {
  op->replaceAllUsesWith(replacements);
  SetVector<Operation *> unused;
  unused.insert(op);
  while (!unused.empty()) {
    Operation *next = unused.pop_back_val();
    if (!isOpTriviallyDead(next))
      continue;
    for (Value input : getInputs(next))
      if (Operation *definition = input.getDefiningOp())
        unused.insert(definition);
    next->erase();
  }
}

void iu::eraseStopGradients(Operation *root) {
  root->walk(
      [](StopGradientOp op) { IRRewriter(op).replaceOp(op, op.getSource()); });
}

void iu::unifyShapes(Operation *root) {
  root->walk([](tensor::DimOp op) {
    op.getSourceMutable().set(getShapeSource(op.getSource()));
  });
  root->walk(mergeReshapes);
}

/// Returns whether `op`, or the update that gives its tensor, or another user
/// of that tensor, has the flag `unique` or `sorted`.
static bool involvesPromise(IndexedOpInterface op) {
  auto promises = [](Operation *candidate) {
    auto indexed = dyn_cast_if_present<IndexedOpInterface>(candidate);
    return indexed && indexed.hasFlag(Flags::Unique | Flags::Sorted);
  };
  return promises(op.getTensor().getDefiningOp()) ||
         llvm::any_of(op.getTensor().getUsers(), promises);
}

namespace {
struct EraseStopGradientsPass
    : iu::impl::EraseStopGradientsPassBase<EraseStopGradientsPass> {
  void runOnOperation() override { eraseStopGradients(getOperation()); }
};

struct SimplifyPass : iu::impl::SimplifyPassBase<SimplifyPass> {
  using Base::Base;

  // The greedy driver is not used, since it folds `x ^ x` to a constant even if
  // its shape is dynamic. A rule erases only ops that the walk has passed.
  void runOnOperation() override {
    Operation *root = getOperation();
    unifyShapes(root);
    convertChoicesToBranches(root);
    root->walk([&](IndexedOpInterface op) {
      if (!keepPromises || !involvesPromise(op))
        applyAlgebra(op);
    });
  }
};
} // namespace
