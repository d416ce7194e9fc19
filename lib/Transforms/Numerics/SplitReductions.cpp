//===- SplitReductions.cpp - Long reductions as trees ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The shape of the tree depends only on the extents' values, so static and `?`
// extents give bit-identical results.
//
// Upstream's `linalg::splitReduction` is unsuitable: it needs one reduced loop,
// whose extent is static and a multiple of the number of parts, and it rounds
// each partial result to the element type.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Combiner.h"
#include "Builders/LinalgBody.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Numerics/Reduction.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;
using State = Reduction::State;

/// One thread reduces up to this many terms. More are divided into parts of
/// `kPartTerms`.
static constexpr int64_t kFewTerms = 1024, kPartTerms = 256;
/// Parts grow longer rather than exceed this count, so three levels suffice.
static constexpr int64_t kMaxParts = kFewTerms * kPartTerms;
static constexpr int kMaxLevels = 3;
/// With this many results, there is enough to run at once without splitting.
static constexpr int64_t kManyResults = 1 << 16;

namespace {
/// Builds the levels of the tree. Each level has a state for each element of
/// the result and each part, in tensors with an extra axis for the parts.
class Tree {
public:
  Tree(TensorBuilder &b, LinalgOp op, Reduction &reduction);

  /// Returns whether the op has many terms and few results.
  Value buildIsWorthSplitting();
  Value build();

private:
  void addLevel(Value count, Value parts);
  /// Returns the state of part `number` at `position` in the previous level.
  /// The first level reads term `number` instead.
  State read(ValueRange position, Value number);

  TensorBuilder &b;
  LinalgOp op;
  Reduction &reduction;
  /// The extents of the result, and those of the reduced loops.
  SmallVector<Value> shape, reduced;
  unsigned partAxis;
  /// The tensors of the last level that was added.
  SmallVector<Value> level;
};
} // namespace

Tree::Tree(TensorBuilder &b, LinalgOp op, Reduction &reduction)
    : b(b), op(op), reduction(reduction) {
  SmallVector<Value> sizes;
  for (Value operand : op->getOperands())
    sizes.append(b.getShape(operand));
  SmallVector<Value> extents =
      applyPermutationMap<Value>(op.getShapesToLoopsMap(), sizes);
  AffineMap kept = op.getIndexingMapsArray().back();
  shape = applyPermutationMap<Value>(kept, extents);
  for (auto [loop, extent] : llvm::enumerate(extents))
    if (!kept.isFunctionOfDim(loop))
      reduced.push_back(extent);
  // Place the axis of parts so that adjacent threads load adjacent terms.
  partAxis = kept.isFunctionOfDim(extents.size() - 1) ? 0 : shape.size();
}

Value Tree::buildIsWorthSplitting() {
  Value hasManyTerms = b.lt(kFewTerms, b.product(reduced));
  Value hasFewResults = b.lt(b.product(shape), kManyResults);
  return b.both(hasManyTerms, hasFewResults);
}

State Tree::read(ValueRange position, Value number) {
  if (level.empty())
    return reduction.toState(
        reduction.loadTerm(position, b.delinearize(number, reduced)));
  SmallVector<Value> indices = position;
  indices.insert(indices.begin() + partAxis, number);
  return llvm::map_to_vector(level, [&](Value tensor) -> Value {
    return tensor::ExtractOp::create(b, tensor, indices);
  });
}

/// Reduces `count` terms or states to `parts`. The part `p` takes those with
/// the numbers `p`, `p + parts`, `p + 2 * parts` and so on.
void Tree::addLevel(Value count, Value parts) {
  SmallVector<Value> extents = shape;
  extents.insert(extents.begin() + partAxis, parts);
  auto takePart = [&](SmallVector<Value> &position) {
    Value part = position[partAxis];
    position.erase(position.begin() + partAxis);
    return part;
  };

  // The first part of the first level starts from the op's init.
  SmallVector<Value> inits = reduction.buildNeutral();
  for (size_t i = 0; i < inits.size(); ++i) {
    auto getFirst = [&](SmallVector<Value> position) {
      Value isFirst = b.eq(takePart(position), 0);
      Value init = tensor::ExtractOp::create(b, op.getDpsInits()[0], position);
      return b.select(isFirst, reduction.toState(init)[i], inits[i]);
    };
    inits[i] = level.empty() ? b.generate(extents, getFirst)
                             : b.full(extents, inits[i]);
  }

  // `steps` is never read: its shape gives the reduction loop its extent.
  unsigned rank = extents.size();
  Value steps = b.empty(b.ceilDiv(count, parts), b.getF64Type());
  AffineMap identity = b.getMultiDimIdentityMap(rank + 1);
  SmallVector<AffineMap> maps = {identity.getSubMap(rank)};
  maps.append(inits.size(), identity.dropResult(rank));
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  iterators.push_back(utils::IteratorType::reduction);

  auto buildStep = [&](OpBuilder &, Location, ValueRange arguments) {
    ValueRange running = arguments.drop_front();
    SmallVector<Value> position = buildLoopIndices(b, rank + 1);
    Value step = position.pop_back_val(), part = takePart(position);
    Value number = b.add(b.mul(step, parts), part);
    auto merge = [&] {
      return reduction.merge(running, read(position, number));
    };
    linalg::YieldOp::create(
        b, b.branch(b.lt(number, count), merge, [&] { return running; }));
  };
  auto generic =
      linalg::GenericOp::create(b, ValueRange(inits).getTypes(), steps, inits,
                                maps, iterators, buildStep);
  level.assign(generic->result_begin(), generic->result_end());
}

Value Tree::build() {
  Value count = b.product(reduced);
  for (int depth = 1; level.empty() || !isOneInteger(count); ++depth) {
    Value parts = b.select(b.le(count, kFewTerms), 1,
                           b.min(b.ceilDiv(count, kPartTerms), kMaxParts));
    if (depth == kMaxLevels)
      parts = b.index(1);
    addLevel(std::exchange(count, parts), parts);
  }
  return reduction.buildResult(/*inputs=*/{}, [&](ValueRange) {
    SmallVector<Value> position = buildLoopIndices(b, shape.size());
    return reduction.fromState(read(position, b.index(0)));
  });
}

static void split(LinalgOp op) {
  TensorBuilder b(op);
  std::optional<Reduction> reduction = Reduction::match(b, op);
  if (op->getParentOfType<LinalgOp>() || !reduction ||
      !isAssociative(reduction->getCombiner()) || !reduction->canLoadTerms())
    return;
  Tree tree(b, op, *reduction);
  Value isWorthSplitting = tree.buildIsWorthSplitting();
  if (isZeroInteger(isWorthSplitting))
    return;

  auto build = [&] { return State{tree.build()}; };
  auto keep = [&]() -> State { return b.clone(*op)->getResults(); };
  IRRewriter(op).replaceOp(op,
                           isKnownTrue(isWorthSplitting)
                               ? tree.build()
                               : b.branch(isWorthSplitting, build, keep)[0]);
}

namespace {
struct SplitReductionsPass
    : iu::impl::SplitReductionsPassBase<SplitReductionsPass> {
  void runOnOperation() override { getOperation()->walk(split); }
};
} // namespace
