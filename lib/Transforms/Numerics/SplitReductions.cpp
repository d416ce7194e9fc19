//===- SplitReductions.cpp - Reductions in stages -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/TensorBuilder.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;
using Input = TensorBuilder::Input;

/// This many terms are reduced in one stage, and more in parts of `kPartTerms`.
static constexpr int64_t kFewTerms = 1024, kPartTerms = 256;
/// With this many results, there is enough to run at once.
static constexpr int64_t kManyResults = 1 << 16;
/// How often terms of unknown number are split.
static constexpr int kDynamicStages = 2;

static Operation *getAssociativeCombiner(LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op->getNumResults() != 1 ||
      op.getNumReductionLoops() == 0 || op.hasIndexSemantics() ||
      !isMemoryEffectFree(op) ||
      !op.getIndexingMapsArray().back().isProjectedPermutation() ||
      !llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
        return map.isProjectedPermutation(/*allowZeroInResults=*/true);
      }))
    return nullptr;
  Value running = op.getRegionOutputArgs().front();
  Operation *combiner = op.getBlock()->back().getOperand(0).getDefiningOp();
  if (!running.hasOneUse() || *running.user_begin() != combiner)
    return nullptr;
  return isa<complex::AddOp>(combiner) ||
                 (isa<arith::AddFOp, arith::AddIOp, arith::AndIOp,
                      arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp,
                      arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp,
                      arith::MulFOp, arith::MulIOp, arith::OrIOp>(combiner))
             ? combiner
             : nullptr;
}

/// Builds the term of `op` at `point`.
static Value buildTerm(TensorBuilder &b, LinalgOp op, Operation *combiner,
                       ArrayRef<Value> point) {
  IRMapping mapping;
  for (OpOperand *input : op.getDpsInputOperands()) {
    Value element = input->get();
    if (isTensor(element))
      element = tensor::ExtractOp::create(
          b, element,
          llvm::map_to_vector(op.getMatchingIndexingMap(input).getResults(),
                              [&](AffineExpr expr) {
                                auto loop = dyn_cast<AffineDimExpr>(expr);
                                return loop ? point[loop.getPosition()]
                                            : b.index(0);
                              }));
    mapping.map(op.getMatchingBlockArgument(input), element);
  }
  for (Operation &nested : op.getBlock()->without_terminator())
    if (&nested != combiner)
      b.clone(nested, mapping);
  bool isSecond = combiner->getOperand(0) == op.getRegionOutputArgs().front();
  return mapping.lookupOrDefault(combiner->getOperand(isSecond));
}

/// Builds an op that combines terms along the loop `reduced`.
static linalg::GenericOp buildStage(TensorBuilder &b, Input input, Value init,
                                    unsigned reduced, Operation *combiner,
                                    function_ref<Value(Value)> getTerm) {
  AffineMap identity = b.getMultiDimIdentityMap(input.map.getNumDims());
  SmallVector<utils::IteratorType> iterators(identity.getNumDims(),
                                             utils::IteratorType::parallel);
  iterators[reduced] = utils::IteratorType::reduction;
  return linalg::GenericOp::create(
      b, init.getType(), input.array, init,
      ArrayRef{input.map, identity.dropResult(reduced)}, iterators,
      [&](OpBuilder &, Location, ValueRange elements) {
        Value term = getTerm(elements[0]);
        Operation *step = b.clone(*combiner);
        step->setOperands({elements[1], term});
        linalg::YieldOp::create(b, step->getResults());
      });
}

static void split(LinalgOp op, int stagesLeft) {
  Operation *combiner = getAssociativeCombiner(op);
  if (!combiner)
    return;
  TensorBuilder b(op);
  SmallVector<Value> sizes;
  for (Value operand : op->getOperands())
    sizes.append(b.getShape(operand));
  SmallVector<Value> point =
      applyPermutationMap<Value>(op.getShapesToLoopsMap(), sizes);
  AffineMap kept = op.getIndexingMapsArray().back();
  SmallVector<Value> shape = applyPermutationMap<Value>(kept, point), reduced;
  for (auto [loop, extent] : llvm::enumerate(point))
    if (!kept.isFunctionOfDim(loop))
      reduced.push_back(extent);

  Value terms = b.product(reduced), isFew = b.le(terms, kFewTerms);
  std::optional<int64_t> results = getConstantIntValue(b.product(shape));
  if (isKnownTrue(isFew) || !results || *results >= kManyResults ||
      (!getConstantIntValue(terms) && stagesLeft == 0))
    return;
  Value parts = b.select(isFew, 1, b.ceilDiv(terms, kPartTerms));
  Value steps = b.select(isFew, terms, kPartTerms);

  // Neighbouring partial results take neighbouring terms.
  unsigned rank = shape.size();
  unsigned partAxis = kept.isFunctionOfDim(point.size() - 1) ? 0 : rank;
  shape.insert(shape.begin() + partAxis, parts);
  Type type = combiner->getResult(0).getType();
  Value neutral =
      isa<ComplexType>(type)
          ? b.constant(type, 0)
          : arith::ConstantOp::create(b, *arith::getNeutralElement(combiner));
  auto getTerm = [&](Value) {
    SmallVector<Value> own;
    for (unsigned loop : llvm::seq(rank + 2))
      own.push_back(linalg::IndexOp::create(b, loop));
    Value number = b.add(b.mul(own.pop_back_val(), parts), own[partAxis]);
    own.erase(own.begin() + partAxis);
    auto read = [&] {
      SmallVector<Value> inner = b.delinearize(number, reduced);
      const Value *next = inner.begin();
      for (auto [loop, coordinate] : llvm::enumerate(point)) {
        std::optional<unsigned> axis =
            kept.getResultPosition(b.getAffineDimExpr(loop));
        coordinate = axis ? own[*axis] : *next++;
      }
      return buildTerm(b, op, combiner, point);
    };
    return b.ifElse(b.lt(number, terms), read, neutral);
  };
  Input extent = {b.empty(steps, type),
                  AffineMap::get(rank + 2, 0, b.getAffineDimExpr(rank + 1))};
  Value partials =
      buildStage(b, extent, b.full(shape, neutral), rank + 1, combiner, getTerm)
          .getResult(0);
  linalg::GenericOp last = buildStage(
      b, {partials, b.getMultiDimIdentityMap(rank + 1)}, op.getDpsInits()[0],
      partAxis, combiner, [](Value partial) { return partial; });
  op->replaceAllUsesWith(last);
  op.erase();
  split(last, stagesLeft - 1);
}

namespace {
struct SplitReductionsPass
    : iu::impl::SplitReductionsPassBase<SplitReductionsPass> {
  void runOnOperation() override {
    getOperation()->walk([](LinalgOp op) {
      if (!op->getParentOfType<LinalgOp>())
        split(op, kDynamicStages);
    });
  }
};
} // namespace
