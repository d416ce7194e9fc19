//===- FormFolds.cpp - Reductions whose order cannot matter ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Floats are compared as integers in the same order. That takes one
// instruction, where `arith.maximumf` takes several to get NaN and the zeros
// right.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Combiner.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Common/ReductionKernel.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {
#define GEN_PASS_DEF_FORMFOLDSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;
using State = ReductionKernel::State;

static bool isFoldable(Type type) {
  return isElementType(type) && !isa<ComplexType>(type);
}

static Value buildConstant(TensorBuilder &b, const APInt &value) {
  return arith::ConstantIntOp::create(b, b.getIntegerType(value.getBitWidth()),
                                      value);
}

namespace {
/// The bits of a float.
struct FloatBits {
  FloatBits(TensorBuilder &b, Value number) {
    auto type = cast<FloatType>(number.getType());
    unsigned width = type.getWidth();
    all = arith::BitcastOp::create(b, b.getIntegerType(width), number);
    sign = arith::ShRSIOp::create(b, all,
                                  buildConstant(b, APInt(width, width - 1)));
    magnitude = b.both(all, buildConstant(b, APInt::getSignedMaxValue(width)));
    APFloat infinity = APFloat::getInf(type.getFloatSemantics());
    isNaN = b.lt(buildConstant(b, infinity.bitcastToAPInt()), magnitude);
  }

  /// `sign` is -1 or 0.
  Value all, sign, magnitude, isNaN;
};
} // namespace

//===----------------------------------------------------------------------===//
// One combiner
//===----------------------------------------------------------------------===//

/// Maps the bits of a float to a signed integer in the same order, and back.
static Value flipNegative(TensorBuilder &b, Value bits) {
  unsigned width = bits.getType().getIntOrFloatBitWidth();
  Value sign = b.createOrFold<arith::ShRSIOp>(
      bits, buildConstant(b, APInt(width, width - 1)));
  return b.createOrFold<arith::XOrIOp>(
      bits, b.both(sign, buildConstant(b, APInt::getSignedMaxValue(width))));
}

static void accumulateFloats(TensorBuilder &b, ReductionKernel &kernel,
                             Operation *combiner, Value term) {
  bool isMax = isa<arith::MaximumFOp>(combiner);
  auto type = cast<FloatType>(term.getType());
  FloatBits bits(b, term);
  APInt ofNaN = isMax ? APInt::getSignedMaxValue(type.getWidth())
                      : APInt::getSignedMinValue(type.getWidth());
  Value ordered = flipNegative(b, bits.all);
  Value key = b.select(bits.isNaN, buildConstant(b, ofNaN), ordered);
  APFloat worst = APFloat::getInf(type.getFloatSemantics(), /*Negative=*/isMax);
  kernel.accumulate(
      key, flipNegative(b, buildConstant(b, worst.bitcastToAPInt())),
      [&](ValueRange x, ValueRange y) -> State {
        return {isMax ? b.max(x[0], y[0]) : b.min(x[0], y[0])};
      },
      [&](Value init, ValueRange total) {
        APFloat nan = APFloat::getQNaN(type.getFloatSemantics());
        Value isNaN = b.eq(total[0], buildConstant(b, ofNaN));
        Value number = flipNegative(b, total[0]);
        Value best =
            b.select(isNaN, buildConstant(b, nan.bitcastToAPInt()), number);
        return applyCombiner(b, combiner, init,
                             arith::BitcastOp::create(b, type, best));
      });
}

static void accumulateIntegers(TensorBuilder &b, ReductionKernel &kernel,
                               Operation *combiner, Value term) {
  // A boolean is a byte, so that a vector of states can lie in memory.
  bool isBoolean = term.getType().isInteger(1);
  auto widen = [&](Value x) {
    if (!isBoolean)
      return x;
    return isa<arith::MaxSIOp, arith::MinSIOp>(combiner)
               ? b.createOrFold<arith::ExtSIOp>(b.getI8Type(), x)
               : b.createOrFold<arith::ExtUIOp>(b.getI8Type(), x);
  };
  Value state = widen(term);
  kernel.accumulate(
      state, widen(arith::ConstantOp::create(b, getIdentity(combiner))),
      [&](ValueRange x, ValueRange y) -> State {
        return {applyCombiner(b, combiner, x[0], y[0])};
      },
      [&](Value init, ValueRange total) {
        Value last = total[0];
        if (isBoolean)
          last = arith::TruncIOp::create(b, init.getType(), last);
        return applyCombiner(b, combiner, init, last);
      });
}

static LogicalResult foldWithCombiner(LinalgOp op) {
  Operation *combiner = matchCombiner(op);
  if (!combiner || !isAssociative(combiner) ||
      isa<arith::AddFOp, arith::MulFOp>(combiner))
    return failure();
  Value term = getCombinedTerm(combiner);
  if (!isFoldable(term.getType()))
    return failure();

  TensorBuilder b(op);
  ReductionKernel kernel(b, op, op->getOpResult(0));
  auto buildBody = [&](ValueRange point) {
    (term.getType().isFloat() ? accumulateFloats : accumulateIntegers)(
        b, kernel, combiner, kernel.computeAt(point, term).front());
  };
  replaceWithKernel(op->getResult(0),
                    kernel.build<FoldOp>(buildBody, /*lanes=*/IntegerAttr()));
  return success();
}

//===----------------------------------------------------------------------===//
// argmax and argmin
//===----------------------------------------------------------------------===//

namespace {
/// A body that keeps the first best term, and its coordinate.
struct Search {
  Value term;
  unsigned loop;
  bool isMax, isUnsigned;
};
} // namespace

/// Matches `term > best` or `term < best`. For floats, the first NaN must win.
static LogicalResult matchComparison(Value wins, Value best, Search &search) {
  auto compares = [&](Operation *op, Value lhs) {
    return op && op->getOperand(0) == lhs && op->getOperand(1) == best;
  };
  if (auto test = wins.getDefiningOp<arith::CmpIOp>();
      compares(test, search.term)) {
    using P = arith::CmpIPredicate;
    P predicate = test.getPredicate();
    search.isMax = predicate == P::sgt || predicate == P::ugt;
    search.isUnsigned = predicate == P::ult || predicate == P::ugt;
    return success(search.isMax || predicate == P::slt || predicate == P::ult);
  }
  auto both = wins.getDefiningOp<arith::AndIOp>();
  if (!both)
    return failure();
  auto test = both.getLhs().getDefiningOp<arith::CmpFOp>();
  auto isNumber = both.getRhs().getDefiningOp<arith::CmpFOp>();
  if (!compares(test, search.term) || !compares(isNumber, best) ||
      isNumber.getPredicate() != arith::CmpFPredicate::ORD)
    return failure();
  search.isMax = test.getPredicate() == arith::CmpFPredicate::UGT;
  return success(search.isMax ||
                 test.getPredicate() == arith::CmpFPredicate::ULT);
}

/// Matches an op whose first result, the best term, is unused.
static std::optional<Search> matchSearch(LinalgOp op) {
  if (op->getNumResults() != 2 ||
      !llvm::all_of(op->getResult(0).getUsers(), isOpTriviallyDead) ||
      op.getNumReductionLoops() != 1)
    return std::nullopt;
  Value best = op.getRegionOutputArgs()[0], found = op.getRegionOutputArgs()[1];
  Operation *yield = op.getBlock()->getTerminator();
  auto value = yield->getOperand(0).getDefiningOp<arith::SelectOp>();
  auto position = yield->getOperand(1).getDefiningOp<arith::SelectOp>();
  if (!value || !position || value.getFalseValue() != best ||
      position.getFalseValue() != found ||
      value.getCondition() != position.getCondition() ||
      !isFoldable(best.getType()))
    return std::nullopt;
  auto cast = position.getTrueValue().getDefiningOp<arith::IndexCastOp>();
  auto index = cast ? cast.getIn().getDefiningOp<linalg::IndexOp>() : nullptr;
  AffineMap kept = op.getIndexingMapsArray().back();
  if (!index || kept.isFunctionOfDim(index.getDim()) ||
      kept.getNumResults() + 1 != kept.getNumDims() ||
      op.getMatchingIndexingMap(op.getDpsInitOperand(0)) != kept)
    return std::nullopt;

  // The term must be an input, and so cannot depend on the running values.
  Search search{value.getTrueValue(), unsigned(index.getDim()), false, false};
  if (!llvm::is_contained(op.getRegionInputArgs(), search.term) ||
      failed(matchComparison(value.getCondition(), best, search)))
    return std::nullopt;
  return search;
}

/// Builds a signed integer that is greater for a better term. Both zeros have
/// one key, and so have all NaNs.
static Value buildKey(TensorBuilder &b, const Search &search, Value term) {
  if (term.getType().isInteger(1))
    term = search.isUnsigned
               ? b.createOrFold<arith::ExtUIOp>(b.getI8Type(), term)
               : b.createOrFold<arith::ExtSIOp>(b.getI8Type(), term);
  unsigned width = term.getType().getIntOrFloatBitWidth();
  APInt flipped = search.isMax ? APInt(width, 0) : APInt::getAllOnes(width);
  if (search.isUnsigned)
    flipped.flipBit(width - 1);
  auto flip = [&](Value key) {
    return b.createOrFold<arith::XOrIOp>(key, buildConstant(b, flipped));
  };
  if (!term.getType().isFloat())
    return flip(term);
  FloatBits bits(b, term);
  Value key = flip(
      b.sub(arith::XOrIOp::create(b, bits.magnitude, bits.sign).getResult(),
            bits.sign));
  return b.select(bits.isNaN, buildConstant(b, APInt::getSignedMaxValue(width)),
                  key);
}

static LogicalResult foldSearch(LinalgOp op) {
  std::optional<Search> search = matchSearch(op);
  if (!search)
    return failure();
  TensorBuilder b(op);
  ReductionKernel kernel(b, op, op->getOpResult(1));
  int64_t extent = op.getStaticLoopRanges()[search->loop];
  // One comparison selects among vectors of keys and of equally wide positions.
  bool isNarrow = ShapedType::isStatic(extent) && llvm::isInt<32>(extent) &&
                  search->term.getType().getIntOrFloatBitWidth() <= 32;
  unsigned width = isNarrow ? 32 : 64;

  auto merge = [&](ValueRange x, ValueRange y) -> State {
    Value isTie = b.both(b.eq(x[0], y[0]), b.lt(y[1], x[1]));
    Value position = b.select(b.either(b.lt(x[0], y[0]), isTie), y[1], x[1]);
    return {b.max(x[0], y[0]), position};
  };
  auto buildBody = [&](ValueRange point) {
    Value key = buildKey(b, *search, kernel.computeAt(point, search->term)[0]);
    Value position = arith::IndexCastOp::create(b, b.getIntegerType(width),
                                                point[search->loop]);
    Value first = tensor::ExtractOp::create(
        b, op.getDpsInits()[0],
        applyPermutationMap<Value>(op.getIndexingMapsArray().back(),
                                   State(point)));
    auto finish = [&](Value init, ValueRange total) {
      Value wins = b.lt(buildKey(b, *search, first), total[0]);
      return b.select(wins, b.convert(total[1], init.getType()), init);
    };
    unsigned keyWidth = key.getType().getIntOrFloatBitWidth();
    // The least key never wins, so its position does not matter.
    kernel.accumulate({key, position},
                      {buildConstant(b, APInt::getSignedMinValue(keyWidth)),
                       buildConstant(b, APInt::getZero(width))},
                      merge, finish);
  };
  replaceWithKernel(op->getResult(1),
                    kernel.build<FoldOp>(buildBody, /*lanes=*/IntegerAttr()));
  // Only dead ops are left to use the best terms.
  op->getResult(0).replaceAllUsesWith(op.getDpsInits().front());
  return success();
}

namespace {
struct FormFoldsPass : iu::impl::FormFoldsPassBase<FormFoldsPass> {
  void runOnOperation() override {
    getOperation()->walk([](LinalgOp op) {
      if (!op.hasPureTensorSemantics() || op->getNumResults() == 0)
        return;
      AffineMap kept = op.getIndexingMapsArray().back();
      if (kept.isProjectedPermutation() && !kept.isPermutation() &&
          hasScalarBody(op) &&
          (succeeded(foldWithCombiner(op)) || succeeded(foldSearch(op))))
        op.erase();
    });
  }
};
} // namespace
