//===- SparseSteps.cpp - Gradients as lists of rows -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The gradient of reads is a tensor of zeros with `adjoint` additions. This
// pass lists the added terms instead (`Accumulation`), and sums them by row
// (`Terms`). `RowSparsity` follows such a gradient through its users, and tells
// what each holds in the other rows (`Background`). If no user needs the dense
// form, the steps, reductions and reads are rebuilt on the listed rows
// (`Rewrites`).
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/SparseSteps.h"

#include "Analysis/Combiner.h"
#include "Analysis/ExtentAnalysis.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Simplify/Algebra.h"
#include "Transforms/Simplify/Simplify.h"
#include "Transforms/Sparse/Accumulation.h"
#include "Transforms/Sparse/Rewrites.h"
#include "Transforms/Sparse/Unflatten.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SPARSESTEPSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using Use = RowSparsity::Use;

namespace {
/// The gradients that may become lists. Listing one rebuilds the loops that it
/// shares with others, so each is held as the result of an identity op.
class Gradients {
public:
  explicit Gradients(Operation *root);

  /// Gives up those gradients whose dense form is needed. Returns them, and the
  /// others that cost a pass over all rows.
  SmallVector<DenseGradient> dropNeeded();
  /// Rewrites all uses of the others.
  void makeSparse();

private:
  void dropCostly(SetVector<Value> costly);
  void drop(Value gradient);
  void skipToShapes();

  Operation *root;
  SetVector<Value> gradients;
  DenseMap<Value, unsigned> keyRanks;
};
} // namespace

static OpOperand &getLastVersion(Value gradient) {
  return gradient.getDefiningOp()->getOpOperand(0);
}

/// Returns the tensors of dynamic shape that an update other than an adjoint
/// starts from, and that the program has had to compute.
static SmallVector<Value> findComputedTables(Operation *root) {
  SmallVector<Value> tables;
  root->walk([&](UpdateOpInterface op) {
    if (!op.hasFlag(Flags::Adjoint) &&
        !op.getTensor().getType().hasStaticShape() &&
        op.getTensor().getDefiningOp<linalg::LinalgOp>())
      tables.push_back(op.getTensor());
  });
  return tables;
}

/// The dense form of a gradient is affordable if the program makes such a
/// tensor anyway. This stands in for sizes that are not known.
static bool isComputedWhole(Value gradient, ArrayRef<Value> tables) {
  ExtentAnalysis extents;
  Value version = getLastVersion(gradient).get();
  return llvm::any_of(tables, [&](Value table) {
    return extents.haveSameShape(table, version);
  });
}

Gradients::Gradients(Operation *root) : root(root) {
  unifyShapes(root);
  SmallVector<Value> computed = findComputedTables(root);
  SetVector<Value> costly;
  for (Value version : Accumulation::findLastVersions(root)) {
    OpBuilder b(root->getContext());
    b.setInsertionPointAfterValue(version);
    auto identity = UnrealizedConversionCastOp::create(
        b, version.getLoc(), version.getType(), version);
    Value gradient = identity.getResult(0);
    version.replaceAllUsesExcept(gradient, identity);
    gradients.insert(gradient);
    FailureOr<Accumulation> found =
        Accumulation::match(getLastVersion(gradient));
    size_t rank = getStaticShape(gradient).size();
    if (failed(found) || found->getRowRank() == rank) {
      drop(gradient);
      continue;
    }
    keyRanks[gradient] = std::max<size_t>(rank - found->getRowRank(), 1);
    if (found->hasManyTerms() || isComputedWhole(gradient, computed))
      costly.insert(gradient);
  }
  if (!costly.empty())
    dropCostly(costly);
}

void Gradients::drop(Value gradient) {
  gradients.remove(gradient);
  keyRanks.erase(gradient);
  gradient.replaceAllUsesWith(getLastVersion(gradient).get());
  gradient.getDefiningOp()->erase();
}

/// Drops those of `costly` whose results do not depend on their form. Steps and
/// sums do, and a program must give the same bits whether or not it knows its
/// sizes.
void Gradients::dropCostly(SetVector<Value> costly) {
  RowSparsity analysis(root, keyRanks);
  for (auto [op, use] : analysis.getUses()) {
    if (use == Use::Read || use == Use::Sweep)
      continue;
    Value member =
        use == Use::Step
            ? op->getResult(0)
            : matchCombiner(cast<linalg::LinalgOp>(op))->getResult(0);
    costly.set_subtract(analysis.getMember(member).gradients);
  }
  analysis.eraseUnusedScalars();
  for (Value gradient : costly)
    drop(gradient);
}

/// Returns those of `gradients` that have a sweep or an obstacle.
static SmallVector<DenseGradient> describe(const RowSparsity &analysis,
                                           ArrayRef<Value> gradients) {
  DenseSet<Value> stepped;
  DenseMap<Value, Operation *> culprits;
  for (auto [op, use] : analysis.getUses()) {
    if (use != Use::Step && use != Use::Sweep)
      continue;
    const RowSparsity::Member &result = analysis.getMember(op->getResult(0));
    for (Value gradient : result.gradients) {
      if (use == Use::Step)
        stepped.insert(gradient);
      else
        culprits.try_emplace(gradient, result.culprit);
    }
  }
  SmallVector<DenseGradient> found;
  for (Value gradient : gradients)
    if (Operation *culprit =
            culprits.lookup_or(gradient, analysis.getObstacle(gradient)))
      found.push_back({getLastVersion(gradient).get(), culprit,
                       stepped.contains(gradient)});
  return found;
}

SmallVector<DenseGradient> Gradients::dropNeeded() {
  SmallVector<DenseGradient> found;
  // A dense gradient may in turn make a formula with another one dense.
  while (!gradients.empty()) {
    RowSparsity analysis(root, keyRanks);
    analysis.eraseUnusedScalars();
    auto needed = llvm::filter_to_vector(
        gradients, [&](Value x) { return analysis.getObstacle(x); });
    bool hasChanged = false;
    for (Value gradient : needed)
      hasChanged |= unflattenReductions(analysis.getObstacle(gradient));
    if (hasChanged)
      continue;
    found.append(describe(analysis, needed.empty() ? gradients.getArrayRef()
                                                   : ArrayRef(needed)));
    if (needed.empty())
      break;
    for (Value gradient : needed)
      drop(gradient);
  }
  return found;
}

/// Keeps each `tensor.dim` from holding on to the elements of its tensor.
void Gradients::skipToShapes() {
  root->walk([&](tensor::DimOp op) {
    OpOperand &source = op.getSourceMutable();
    while (true) {
      Value tensor = source.get();
      if (auto dense = tensor.getDefiningOp<linalg::LinalgOp>())
        source.set(dense.getTiedOpOperand(cast<OpResult>(tensor))->get());
      else if (gradients.contains(tensor))
        source.set(getShapeSource(getLastVersion(tensor).get()));
      else
        return;
    }
  });
}

void Gradients::makeSparse() {
  if (gradients.empty())
    return;
  RowLists lists;
  for (Value gradient : gradients)
    lists[gradient] = Accumulation::match(getLastVersion(gradient))->takeRows();

  // The analysis refers to the old ops, so none is replaced until all is built.
  RowSparsity analysis(root, keyRanks);
  SmallVector<std::pair<Operation *, Value>> replacements;
  root->walk([&](Operation *op) {
    if (const auto *use = analysis.getUses().find(op);
        use != analysis.getUses().end()) {
      if (Value sparse = buildSparseUse(op, use->second, analysis, lists))
        replacements.emplace_back(op, sparse);
    } else if (op->getNumResults() == 1 &&
               gradients.contains(op->getResult(0))) {
      // This becomes dead together with the members.
      TensorBuilder b(op);
      Value gradient = op->getResult(0);
      replacements.emplace_back(
          op, buildDense(b, lists.at(gradient),
                         analysis.getMember(gradient).background.sample,
                         op->getOperand(0)));
    }
  });
  skipToShapes();
  analysis.eraseUnusedScalars();
  for (auto [op, replacement] : replacements)
    replaceAndPrune(op, replacement);
}

SmallVector<DenseGradient> iu::findDenseGradients(Operation *root) {
  return Gradients(root).dropNeeded();
}

namespace {
struct SparseStepsPass : iu::impl::SparseStepsPassBase<SparseStepsPass> {
  void runOnOperation() override {
    Gradients gradients(getOperation());
    gradients.dropNeeded();
    gradients.makeSparse();
  }
};
} // namespace
