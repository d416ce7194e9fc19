//===- WidenSums.cpp - Accurate dense sums --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Numerics/Reduction.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {
#define GEN_PASS_DEF_WIDENSUMSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;

/// A sum of up to this many terms is unrolled, which avoids a tensor of running
/// sums and gives the same result.
static constexpr uint64_t kMaxUnrolledTerms = 7;

/// Returns the extents of the loops that `op` sums along, if it can be
/// unrolled.
static std::optional<SmallVector<int64_t>> getShortExtents(LinalgOp op) {
  AffineMap kept = op.getIndexingMapsArray().back();
  SmallVector<int64_t> extents;
  uint64_t terms = 1;
  for (auto [loop, extent] : llvm::enumerate(op.getStaticLoopRanges())) {
    if (kept.isFunctionOfDim(loop))
      continue;
    extents.push_back(extent);
    terms = llvm::SaturatingMultiply<uint64_t>(terms, extent);
  }
  if (terms == 0 || terms > kMaxUnrolledTerms)
    return std::nullopt;
  return extents;
}

/// Builds one parallel op that loads and adds all terms of each element.
static Value buildUnrolled(TensorBuilder &b, LinalgOp op, Reduction &sum,
                           ArrayRef<int64_t> extents) {
  return sum.buildResult(op.getDpsInits(), [&](ValueRange init) {
    SmallVector<Value> position =
        buildLoopIndices(b, op.getRank(op.getDpsInitOperand(0)));
    auto sizes =
        llvm::map_to_vector(extents, [&](int64_t x) { return b.index(x); });
    Reduction::State state = sum.toState(init.front());
    for (int64_t number : llvm::seq(ShapedType::getNumElements(extents))) {
      Value term =
          sum.loadTerm(position, b.delinearize(b.index(number), sizes));
      state = sum.merge(state, sum.toState(term));
    }
    return sum.fromState(state);
  });
}

/// Builds three ops, which extend the init, add to it, and round the result.
static Value buildLoop(TensorBuilder &b, LinalgOp op, Reduction &sum) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), op.getDpsInits().front());
  SmallVector<Value> outputs;
  for (Type type : sum.getStateTypes())
    outputs.push_back(tensor::EmptyOp::create(b, sizes, type));
  size_t size = outputs.size();
  ValueRange state =
      buildElementwise(b, op.getDpsInits(), outputs, [&](ValueRange init) {
        return sum.toState(init.front());
      });

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.append(size - 1, maps.back());
  auto widened = linalg::GenericOp::create(
      b, state.getTypes(), op.getDpsInputs(), state, maps,
      op.getIteratorTypesArray(),
      [&](OpBuilder &, Location, ValueRange arguments) {
        Value term = sum.buildTerm(arguments.drop_back(size));
        linalg::YieldOp::create(
            b, sum.merge(arguments.take_back(size), sum.toState(term)));
      });
  return sum.buildResult(widened.getResults(),
                         [&](ValueRange last) { return sum.fromState(last); });
}

static void widenSum(LinalgOp op) {
  TensorBuilder b(op);
  std::optional<Reduction> sum = Reduction::match(b, op);
  if (!sum || !sum->isWide())
    return;
  std::optional<SmallVector<int64_t>> extents = getShortExtents(op);
  op->getResult(0).replaceAllUsesWith(extents && sum->canLoadTerms()
                                          ? buildUnrolled(b, op, *sum, *extents)
                                          : buildLoop(b, op, *sum));
  op.erase();
}

namespace {
struct WidenSumsPass : iu::impl::WidenSumsPassBase<WidenSumsPass> {
  void runOnOperation() override { getOperation()->walk(widenSum); }
};
} // namespace
