//===- WidenSums.cpp - The order and width of dense sums ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/LinalgBody.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Common/ReductionKernel.h"
#include "Transforms/Numerics/Reduction.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::iu {
#define GEN_PASS_DEF_WIDENSUMSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;
using LoopSet = llvm::SmallBitVector;

/// The lanes of a sum whose last loop is reduced, or of a matrix times a
/// vector.
static constexpr int64_t kSumLanes = 16;
/// A matrix times a vector is not wide if it has at most so many terms. No term
/// is then rounded as often as the first in a block of a matrix product.
static constexpr int64_t kMaxNarrowTerms = 32 * FoldOp::kChunkTerms;

//===----------------------------------------------------------------------===//
// Matrix products
//===----------------------------------------------------------------------===//

namespace {
/// A term `lhs * rhs`, or `select(condition, lhs * rhs, 0)`.
struct Product {
  Value lhs, rhs, condition;
};
} // namespace

/// Returns the loops that each value of the body of `op` varies with.
static DenseMap<Value, LoopSet> findVaryingLoops(LinalgOp op) {
  DenseMap<Value, LoopSet> loops;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    loops[op.getMatchingBlockArgument(operand)] =
        ~getUnusedDimsBitVector(op.getMatchingIndexingMap(operand));
  for (Operation &nested : *op.getBlock()) {
    LoopSet own(op.getNumLoops());
    if (auto index = dyn_cast<linalg::IndexOp>(nested))
      own.set(index.getDim());
    for (Value input : getInputs(&nested))
      own |= loops.lookup(input);
    for (Value result : nested.getResults())
      loops[result] = own;
  }
  return loops;
}

/// Matches a product in which each factor varies along an axis of the result
/// that the other does not. A condition must go with one factor.
static std::optional<Product> matchProduct(LinalgOp op, Value term) {
  Value condition;
  if (auto select = term.getDefiningOp<arith::SelectOp>();
      select && matchPattern(select.getFalseValue(), m_PosZeroFloat())) {
    condition = select.getCondition();
    term = select.getTrueValue();
  }
  auto multiply = term.getDefiningOp<arith::MulFOp>();
  if (!multiply)
    return std::nullopt;

  DenseMap<Value, LoopSet> loops = findVaryingLoops(op);
  auto getExtraLoops = [&](Value x, Value y) {
    return loops.lookup(x).reset(loops.lookup(y));
  };
  LoopSet kept = ~getUnusedDimsBitVector(op.getIndexingMapsArray().back());
  Value lhs = multiply.getLhs(), rhs = multiply.getRhs();
  if (condition && getExtraLoops(condition, rhs).any())
    std::swap(lhs, rhs);
  if ((condition && getExtraLoops(condition, rhs).any()) ||
      !getExtraLoops(lhs, rhs).anyCommon(kept) ||
      !getExtraLoops(rhs, lhs).anyCommon(kept))
    return std::nullopt;
  return Product{lhs, rhs, condition};
}

/// Matches a product of `f32` or `f64` whose factors share a reduced loop, and
/// of which one varies along an axis of the result that the other does not. A
/// convolution is none.
static bool isMatrixTimesVector(LinalgOp op, Value term) {
  auto multiply = term.getDefiningOp<arith::MulFOp>();
  auto isWindow = [](AffineMap map) {
    return !map.isProjectedPermutation(/*allowZeroInResults=*/true);
  };
  if (!multiply || !isa<Float32Type, Float64Type>(term.getType()) ||
      llvm::any_of(op.getIndexingMapsArray(), isWindow))
    return false;
  DenseMap<Value, LoopSet> loops = findVaryingLoops(op);
  LoopSet lhs = loops.lookup(multiply.getLhs()),
          rhs = loops.lookup(multiply.getRhs());
  LoopSet reduced = getUnusedDimsBitVector(op.getIndexingMapsArray().back());
  return (lhs & rhs).anyCommon(reduced) && (lhs ^ rhs).anyCommon(~reduced);
}

static Operation *buildContraction(TensorBuilder &b, LinalgOp op,
                                   const Product &product) {
  Type type = product.lhs.getType();
  Type working = type.isF64() ? type : b.getF32Type();
  ReductionKernel kernel(b, op, op->getOpResult(0));
  return kernel.build<ContractOp>([&](ValueRange point) {
    SmallVector<Value> x =
        kernel.computeAt(point, {product.lhs, product.rhs, product.condition});
    Value lhs = b.convert(x[0], working), rhs = b.convert(x[1], working);
    kernel.multiplyAdd(lhs, rhs, x[2], [&](Value init, ValueRange total) {
      return b.convert(b.addNumbers(b.convert(init, working), total[0]), type);
    });
  });
}

//===----------------------------------------------------------------------===//
// Other sums
//===----------------------------------------------------------------------===//

/// Builds a tensor of all terms, in row-major order, for a body that a kernel
/// cannot evaluate.
static Value storeTerms(TensorBuilder &b, LinalgOp op, Reduction &sum,
                        ValueRange extents) {
  auto build = [&](ValueRange elements) -> SmallVector<Value> {
    return {sum.buildTerm(elements.drop_back())};
  };
  return buildParallel(b, op.getDpsInputs(),
                       b.empty(extents, sum.getTerm().getType()), build,
                       ArrayRef(op.getIndexingMapsArray()).drop_back())
      .front();
}

static Operation *buildFold(TensorBuilder &b, LinalgOp op, Reduction &sum) {
  ReductionKernel kernel(b, op, op->getOpResult(0));
  Value stored = hasScalarBody(op)
                     ? nullptr
                     : storeTerms(b, op, sum, kernel.getLoopExtents());
  AffineMap kept = op.getIndexingMapsArray().back();
  bool timesVector = isMatrixTimesVector(op, sum.getTerm());
  Value isNarrow = b.boolean(false);
  if (timesVector) {
    SmallVector<Value> reduced;
    for (auto [loop, extent] : llvm::enumerate(kernel.getLoopExtents()))
      if (!kept.isFunctionOfDim(loop))
        reduced.push_back(extent);
    isNarrow = b.le(b.product(reduced), kMaxNarrowTerms);
  }

  // A state is a wide sum, and then a narrow one. It has both only if dynamic
  // extents decide between them.
  bool hasWide = !isKnownTrue(isNarrow), hasNarrow = !isZeroInteger(isNarrow);
  auto join = [&](function_ref<Reduction::State()> buildWide,
                  function_ref<Value()> buildNarrow) {
    Reduction::State state = hasWide ? buildWide() : Reduction::State();
    if (hasNarrow)
      state.push_back(buildNarrow());
    return state;
  };
  auto getWide = [&](ValueRange state) {
    return state.drop_back(hasNarrow ? 1 : 0);
  };
  auto merge = [&](ValueRange x, ValueRange y) {
    return join([&] { return sum.merge(getWide(x), getWide(y)); },
                [&] { return b.addNumbers(x.back(), y.back()); });
  };
  auto finish = [&](Value init, ValueRange total) {
    Reduction::State results = join(
        [&]() -> Reduction::State {
          return {sum.fromState(sum.merge(sum.toState(init), getWide(total)))};
        },
        [&] { return b.addNumbers(init, total.back()); });
    return b.select(isNarrow, results.back(), results.front());
  };
  auto buildBody = [&](ValueRange point) {
    Value term = stored ? tensor::ExtractOp::create(b, stored, point)
                        : kernel.computeAt(point, sum.getTerm()).front();
    Reduction::State state =
        join([&] { return sum.toState(term); }, [&] { return term; });
    Reduction::State neutral =
        join([&] { return sum.buildNeutral(); },
             [&] { return b.constant(term.getType(), -0.0); });
    kernel.accumulate(state, neutral, merge, finish);
  };
  bool hasLanes = timesVector || !kept.isFunctionOfDim(op.getNumLoops() - 1);
  return kernel.build<FoldOp>(buildBody,
                              b.getI64IntegerAttr(hasLanes ? kSumLanes : 1));
}

/// Builds three ops, which extend the init, add to it in row-major order, and
/// round the result.
static Value buildInOrder(TensorBuilder &b, LinalgOp op, Reduction &sum) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), op.getDpsInits().front());
  SmallVector<Value> outputs;
  for (Type type : sum.getStateTypes())
    outputs.push_back(tensor::EmptyOp::create(b, sizes, type));
  size_t size = outputs.size();
  ValueRange state =
      buildParallel(b, op.getDpsInits(), outputs,
                    [&](ValueRange init) { return sum.toState(init.front()); });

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
  if (!sum || !(sum->isWide() || (isa<arith::AddFOp>(sum->getCombiner()) &&
                                  sum->getTerm().getType().isF64())))
    return;
  AffineMap kept = op.getIndexingMapsArray().back();
  Value result = op->getResult(0);
  if (!kept.isProjectedPermutation() || kept.isPermutation()) {
    // Its output is not wide again, so lowering in two steps changes nothing.
    if (!sum->isWide())
      return;
    result.replaceAllUsesWith(buildInOrder(b, op, *sum));
  } else if (std::optional<Product> product = matchProduct(op, sum->getTerm());
             product && hasScalarBody(op)) {
    replaceWithKernel(result, buildContraction(b, op, *product));
  } else {
    replaceWithKernel(result, buildFold(b, op, *sum));
  }
  op.erase();
}

namespace {
struct WidenSumsPass : iu::impl::WidenSumsPassBase<WidenSumsPass> {
  void runOnOperation() override { getOperation()->walk(widenSum); }
};
} // namespace
