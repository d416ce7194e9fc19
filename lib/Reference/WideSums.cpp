//===- WideSums.cpp - The float sums of linalg ops ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reference/WideSums.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

static constexpr size_t kChunkTerms = 2048, kLanes = 16, kBlockProducts = 256,
                        kMaxNarrowTerms = 65536;

static std::array<double, 2> getParts(const Scalar &number) {
  if (const auto *real = std::get_if<double>(&number))
    return {*real, 0};
  auto complex = std::get<std::complex<double>>(number);
  return {complex.real(), complex.imag()};
}

WideSums::WideSums(linalg::LinalgOp op, ArrayRef<Datum> results) : op(op) {
  if (results.size() != 1 || op.getNumReductionLoops() == 0)
    return;
  Value running = op.getRegionOutputArgs().front();
  Operation *add = op.getBlock()->back().getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, complex::AddOp>(add) ||
      !add->hasOneUse() || !running.hasOneUse() || *running.user_begin() != add)
    return;
  term = add->getOperand(add->getOperand(0) == running);
  auto complexType = dyn_cast<ComplexType>(term.getType());
  isCompensated = complexType ? complexType.getElementType().isF64()
                              : term.getType().isF64() &&
                                    !term.getDefiningOp<arith::ExtFOp>();
  kept = op.getIndexingMapsArray().back();
  matchMatrixProduct();
  matchMatrixTimesVector();

  result = std::get<HostTensor>(results.front());
  for (int64_t i : llvm::seq(result->getNumElements()))
    inits.push_back(getParts(result->load(i)));
  terms.resize(inits.size());
}

/// Returns whether `value` depends on the coordinate of `loop`.
static bool variesWith(linalg::LinalgOp op, Value value, unsigned loop) {
  SetVector<Value> sources;
  sources.insert(value);
  for (size_t i = 0; i < sources.size(); ++i) {
    Value source = sources[i];
    auto element = dyn_cast<BlockArgument>(source);
    auto index = source.getDefiningOp<linalg::IndexOp>();
    if (source.getParentBlock() != op.getBlock())
      continue;
    if (element ? op.getMatchingIndexingMap(op.getMatchingOpOperand(element))
                      .isFunctionOfDim(loop)
                : index && index.getDim() == loop)
      return true;
    if (!element)
      source.getDefiningOp()->walk(
          [&](Operation *user) { sources.insert_range(user->getOperands()); });
  }
  return false;
}

void WideSums::matchMatrixProduct() {
  auto select = term.getDefiningOp<arith::SelectOp>();
  bool isConditional =
      select && matchPattern(select.getFalseValue(), m_PosZeroFloat());
  auto product = (isConditional ? select.getTrueValue() : term)
                     .getDefiningOp<arith::MulFOp>();
  if (!product || !kept.isProjectedPermutation())
    return;
  auto hasLoopOfItsOwn = [&](Value x, Value other, bool mustBeKept) {
    return llvm::any_of(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
      return (!mustBeKept || kept.isFunctionOfDim(loop)) &&
             variesWith(op, x, loop) && !variesWith(op, other, loop);
    });
  };
  Value x = product.getLhs(), y = product.getRhs();
  if (!hasLoopOfItsOwn(x, y, true) || !hasLoopOfItsOwn(y, x, true) ||
      (isConditional && hasLoopOfItsOwn(select.getCondition(), x, false) &&
       hasLoopOfItsOwn(select.getCondition(), y, false)))
    return;
  lhs = x;
  rhs = y;
  condition = isConditional ? select.getCondition() : Value();
}

void WideSums::matchMatrixTimesVector() {
  auto product = term.getDefiningOp<arith::MulFOp>();
  if (!product || !kept.isProjectedPermutation() ||
      !isa<Float32Type, Float64Type>(term.getType()))
    return;
  for (AffineMap map : op.getIndexingMapsArray())
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return;
  bool sharesReducedLoop = false, hasBroadcastFactor = false;
  for (unsigned loop : llvm::seq(op.getNumLoops())) {
    bool left = variesWith(op, product.getLhs(), loop),
         right = variesWith(op, product.getRhs(), loop);
    if (kept.isFunctionOfDim(loop))
      hasBroadcastFactor |= left != right;
    else
      sharesReducedLoop |= left && right;
  }
  isMatrixTimesVector = sharesReducedLoop && hasBroadcastFactor;
}

void WideSums::add(const Evaluator &e, const Position &point) {
  if (!result)
    return;
  Term &next =
      terms[getNumber(kept.compose(point), result->getShape())].emplace_back();
  if (!lhs)
    next = getParts(e.getScalar(term));
  else if (!condition || e.getInteger(condition) != 0)
    next = {getParts(e.getScalar(lhs))[0], getParts(e.getScalar(rhs))[0]};
}

namespace {
/// A sum, and the sum of its rounding errors.
struct Sum {
  explicit Sum(double value) : value(value) {}

  void operator+=(const Sum &other) {
    double old = std::exchange(value, value + other.value), taken = value - old;
    error += ((old - (value - taken)) + (other.value - taken)) + other.error;
  }

  double value, error = -0.0;
};
} // namespace

/// Adds up one part of `terms` as a `Number`, in chunks of `numLanes` lanes.
template <typename Number>
static Number addInLanes(ArrayRef<std::array<double, 2>> terms, int part,
                         size_t numLanes) {
  Number total(-0.0);
  for (size_t first = 0; first < terms.size(); first += kChunkTerms) {
    SmallVector<Number, kLanes> lanes(numLanes, Number(-0.0));
    for (auto [n, next] :
         llvm::enumerate(terms.drop_front(first).take_front(kChunkTerms)))
      lanes[n % numLanes] += Number(next[part]);
    for (size_t half = numLanes / 2; half != 0; half /= 2)
      for (size_t lane : llvm::seq(half))
        lanes[lane] += lanes[lane + half];
    total += lanes.front();
  }
  return total;
}

double WideSums::sumPart(double init, ArrayRef<Term> own, int part) const {
  if (isMatrixTimesVector && own.size() <= kMaxNarrowTerms)
    return term.getType().isF64()
               ? init + addInLanes<double>(own, part, kLanes)
               : float(init) + addInLanes<float>(own, part, kLanes);
  Sum sum(init);
  if (!kept.isProjectedPermutation()) {
    for (const Term &next : own)
      sum += Sum(next[part]);
    own = {};
  }
  bool hasLanes =
      isMatrixTimesVector || !kept.isFunctionOfDim(kept.getNumDims() - 1);
  sum += addInLanes<Sum>(own, part, hasLanes ? kLanes : 1);
  return isCompensated && (sum.error < 0 || sum.error > 0)
             ? sum.value + sum.error
             : sum.value;
}

double WideSums::sumProducts(double init, ArrayRef<Term> own) const {
  auto sumFrom = [&](auto zero) -> double {
    using Real = decltype(zero);
    Real total = zero;
    for (size_t first = 0; first < own.size(); first += kBlockProducts) {
      Real block = zero;
      for (auto [x, y] : own.drop_front(first).take_front(kBlockProducts))
        block = std::fma(Real(x), Real(y), block);
      total += block;
    }
    return Real(init) + total;
  };
  return term.getType().isF64() ? sumFrom(0.0) : sumFrom(0.0F);
}

void WideSums::finish() {
  for (auto [i, init, own] : llvm::enumerate(inits, terms)) {
    if (lhs)
      result->store(i, sumProducts(init[0], own));
    else if (isa<ComplexType>(term.getType()))
      result->store(
          i, std::complex(sumPart(init[0], own, 0), sumPart(init[1], own, 1)));
    else
      result->store(i, sumPart(init[0], own, 0));
  }
}
