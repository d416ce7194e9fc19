//===- Canonicalize.cpp - Canonicalization, less a few patterns -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/Canonicalize.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::iu;

/// Returns whether `op` is a loop or a branch with many results. Its patterns
/// look at all of them, and the greedy driver would try those again after each
/// change to a user or to the body. So such an op is visited only between runs
/// of the driver.
static bool isWide(Operation *op) {
  constexpr unsigned kManyValues = 32;
  return std::max(op->getNumOperands(), op->getNumResults()) > kManyValues &&
         isa<RegionBranchOpInterface>(op);
}

/// The verifier rejects even an empty view of an axis of size 0, so the cast
/// that hides such a size must not be folded into the view.
static bool viewsCastOfEmptyBuffer(Operation *view) {
  auto hidden = view->getOperand(0).getDefiningOp<memref::CastOp>();
  return hidden && hidden.getSource().getType().hasRank() &&
         llvm::is_contained(hidden.getSource().getType().getShape(), 0);
}

namespace {
/// Of the results of a loop or a branch that receive the same values from the
/// same ops, uses only the first; and likewise for the arguments of a block.
/// Upstream's `RemoveDuplicateSuccessorInputUses` compares every pair for that.
struct MergeEqualInputs : RewritePattern {
  MergeEqualInputs(OperationName name, MLIRContext *context)
      : RewritePattern(name.getStringRef(), /*benefit=*/1, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    RegionBranchInverseSuccessorMapping sources;
    cast<RegionBranchOpInterface>(op).getSuccessorInputOperandMapping(sources);
    bool hasChanged = merge(op->getResults(), sources, rewriter);
    for (Region &region : op->getRegions())
      hasChanged |= merge(region.getArguments(), sources, rewriter);
    return success(hasChanged);
  }

  static bool merge(ValueRange inputs,
                    RegionBranchInverseSuccessorMapping &sources,
                    PatternRewriter &rewriter) {
    DenseMap<SmallVector<std::pair<Operation *, Value>, 2>, Value> firsts;
    bool hasChanged = false;
    for (Value input : inputs) {
      SmallVector<std::pair<Operation *, Value>, 2> received;
      for (OpOperand *operand : sources[input])
        received.emplace_back(operand->getOwner(), operand->get());
      if (received.empty())
        continue;
      llvm::sort(received, llvm::less_first());
      auto [first, isNew] = firsts.try_emplace(received, input);
      if (isNew || input.use_empty())
        continue;
      rewriter.replaceAllUsesWith(input, first->second);
      hasChanged = true;
    }
    return hasChanged;
  }
};

/// Applies another pattern, but not to an op that `isExempt` accepts.
struct Unless : RewritePattern {
  Unless(bool (*isExempt)(Operation *), std::unique_ptr<RewritePattern> pattern)
      : RewritePattern(pattern->getRootKind()->getStringRef(),
                       pattern->getBenefit(), pattern->getContext()),
        isExempt(isExempt), pattern(std::move(pattern)) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    return isExempt(op) ? failure() : pattern->matchAndRewrite(op, rewriter);
  }

  bool (*isExempt)(Operation *);
  std::unique_ptr<RewritePattern> pattern;
};
} // namespace

/// A pattern is known by its C++ name, but compilers differ in how they spell
/// an anonymous namespace.
static StringRef getUnqualifiedName(const Pattern &pattern) {
  return pattern.getDebugName().rsplit("::").second;
}

static RewritePatternSet getPatterns(MLIRContext *context, bool isBufferized) {
  RewritePatternSet patterns(context);
  for (Dialect *dialect : context->getLoadedDialects())
    dialect->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName name : context->getRegisteredOperations())
    name.getCanonicalizationPatterns(patterns, context);

  SmallVector<StringRef> wrong = {"TruncFSIToFPToSIToFP",
                                  "TruncFUIToFPToUIToFP"};
  if (!isBufferized)
    wrong.append({"ForOpTensorCastFolder", "ConvertTrivialIfToSelect"});
  llvm::erase_if(patterns.getNativePatterns(), [&](const auto &pattern) {
    return llvm::is_contained(wrong, getUnqualifiedName(*pattern));
  });
  for (std::unique_ptr<RewritePattern> &pattern : patterns.getNativePatterns())
    if (std::optional<OperationName> root = pattern->getRootKind();
        root &&
        getUnqualifiedName(*pattern) == "RemoveDuplicateSuccessorInputUses")
      pattern = RewritePattern::create<MergeEqualInputs>(*root, context);
    else if (getUnqualifiedName(*pattern) == "SubViewOpMemRefCastFolder")
      pattern = RewritePattern::create<Unless>(viewsCastOfEmptyBuffer,
                                               std::move(pattern));
  return patterns;
}

Canonicalizer::Canonicalizer(MLIRContext *context, bool isBufferized)
    : isBufferized(isBufferized) {
  RewritePatternSet patterns = getPatterns(context, isBufferized);
  for (std::unique_ptr<RewritePattern> &pattern : patterns.getNativePatterns())
    if (std::optional<OperationName> root = pattern->getRootKind();
        root && root->hasInterface<RegionBranchOpInterface>())
      pattern = RewritePattern::create<Unless>(isWide, std::move(pattern));
  narrowPatterns = std::move(patterns);
}

// Like upstream's pass, this does not insist on a fixed point.
void Canonicalizer::run(Operation *root) const {
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Normal);
  bool hasChanged = true;
  for (int64_t i = 0; hasChanged && i < config.getMaxIterations(); ++i) {
    (void)applyPatternsGreedily(root, narrowPatterns, config);
    SmallVector<Operation *> wide;
    root->walk([&](Operation *op) {
      if (op != root && isWide(op))
        wide.push_back(op);
    });
    if (wide.empty())
      return;
    (void)applyOpPatternsGreedily(
        wide, getPatterns(root->getContext(), isBufferized),
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps),
        &hasChanged);
  }
}
