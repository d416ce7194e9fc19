//===- OneShotCorrections.cpp - Where One-Shot misses a copy --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/OneShotCorrections.h"

#include "Utils/IndexBuilder.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::iu;

static bool isTensor(Value value) {
  return isa<RankedTensorType>(value.getType());
}

Value iu::copyBefore(Operation *op, Value tensor) {
  OpBuilder builder(op);
  return AllocTensorOp::create(builder, op->getLoc(),
                               cast<RankedTensorType>(tensor.getType()),
                               /*dynamicSizes=*/ValueRange(), tensor);
}

//===----------------------------------------------------------------------===//
// Before the analysis
//===----------------------------------------------------------------------===//

/// The results of a switch are not known to alias what it yields. Those of
/// `scf.if` are.
static void convertToBranches(scf::IndexSwitchOp op) {
  if (llvm::none_of(op.getResults(), isTensor))
    return;
  IndexBuilder b(op);
  for (auto [value, body] :
       llvm::zip_equal(op.getCases(), op.getCaseRegions())) {
    auto branch =
        scf::IfOp::create(b, op.getResultTypes(), b.eq(op.getArg(), value));
    branch.getThenRegion().takeBody(body);
    branch.getElseRegion().takeBody(op.getDefaultRegion());
    OpBuilder rest =
        OpBuilder::atBlockEnd(&op.getDefaultRegion().emplaceBlock());
    auto yield = scf::YieldOp::create(rest, op.getLoc(), branch.getResults());
    branch->moveBefore(yield);
  }

  Block &body = op.getDefaultBlock();
  op.replaceAllUsesWith(body.getTerminator()->getOperands());
  body.getTerminator()->erase();
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         body.getOperations());
  op.erase();
}

/// An init that the body ignores is taken to be overwritten, even by an op that
/// reaches only some of its elements.
static void keepUnwrittenElements(linalg::LinalgOp op) {
  for (OpOperand &init : op.getDpsInitsMutable())
    if (isTensor(init.get()) && !op.payloadUsesValueFromOperand(&init) &&
        !op.getMatchingIndexingMap(&init).isPermutation() &&
        !init.get().getDefiningOp<tensor::EmptyOp>())
      init.set(copyBefore(op, init.get()));
}

void iu::prepareForAnalysis(Operation *root) {
  root->walk(convertToBranches);
  root->walk(keepUnwrittenElements);
}

//===----------------------------------------------------------------------===//
// After the analysis
//===----------------------------------------------------------------------===//

using Operands = SmallVector<OpOperand *>;

static bool aliasesOutside(Value tensor, Region &region,
                           const OneShotAnalysisState &analysis) {
  bool found = false;
  analysis.applyOnAliases(tensor, [&](Value alias) {
    found |= !region.isAncestor(alias.getParentRegion());
  });
  return found;
}

/// The results of a call, and the carries of a loop, are taken to be distinct
/// buffers, so an update of one would change the other.
static void findSharedResults(Operation *terminator,
                              const OneShotAnalysisState &analysis,
                              Operands &missed) {
  SmallVector<Value> distinct;
  for (OpOperand &result : terminator->getOpOperands()) {
    if (!isTensor(result.get()))
      continue;
    if (llvm::any_of(distinct, [&](Value earlier) {
          return analysis.areAliasingBufferizedValues(earlier, result.get());
        }))
      missed.push_back(&result);
    else
      distinct.push_back(result.get());
  }
}

/// A `for` loop copies a foreign buffer that it yields, but not one that is
/// itself the copy of a view, since that has left the alias sets.
static void findForeignCarries(scf::ForOp op,
                               const OneShotAnalysisState &analysis,
                               Operands &missed) {
  for (OpOperand &yielded : op.getBody()->getTerminator()->getOpOperands())
    if (isTensor(yielded.get()) &&
        aliasesOutside(yielded.get(), op.getRegion(), analysis))
      missed.push_back(&yielded);
}

/// A `while` loop copies a foreign buffer only at its condition, by when the
/// first region may have written it.
static void findForeignCarries(scf::WhileOp op,
                               const OneShotAnalysisState &analysis,
                               Operands &missed) {
  for (auto [yielded, next] : llvm::zip_equal(op.getYieldOp()->getOpOperands(),
                                              op.getBeforeArguments())) {
    if (!isTensor(next) || !analysis.isValueWritten(next))
      continue;
    unsigned i = next.getArgNumber();
    Value own = i < op.getNumResults() ? op.getAfterArguments()[i] : Value();
    if (!own || !isTensor(own) ||
        !analysis.areEquivalentBufferizedValues(yielded.get(), own))
      missed.push_back(&yielded);
  }
}

/// A body that runs once for each element is taken to run only once, so each
/// run would see what those before it wrote to a tensor from outside.
static void findRepeatedWrites(Operation *op,
                               const OneShotAnalysisState &analysis,
                               Operands &missed) {
  Region &body = op->getRegion(0);
  body.walk([&](Operation *nested) {
    for (OpOperand &use : nested->getOpOperands())
      if (isTensor(use.get()) && analysis.isInPlace(use) &&
          analysis.bufferizesToMemoryWrite(use) &&
          aliasesOutside(use.get(), body, analysis))
        missed.push_back(&use);
  });
}

Operands iu::findMissedCopies(Operation *root,
                              const OneShotAnalysisState &analysis) {
  Operands missed;
  root->walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](func::ReturnOp) { findSharedResults(op, analysis, missed); })
        .Case([&](scf::ForOp loop) {
          findSharedResults(loop.getBody()->getTerminator(), analysis, missed);
          findForeignCarries(loop, analysis, missed);
        })
        .Case([&](scf::WhileOp loop) {
          findForeignCarries(loop, analysis, missed);
        })
        .Case<linalg::LinalgOp, tensor::GenerateOp, tensor::PadOp>(
            [&](auto) { findRepeatedWrites(op, analysis, missed); });
  });
  return missed;
}

void iu::ensureCopied(OpOperand &use) {
  auto own = use.get().getDefiningOp<AllocTensorOp>();
  if (!own || !own->hasOneUse() ||
      own->getBlock() != use.getOwner()->getBlock())
    use.set(copyBefore(use.getOwner(), use.get()));
}
