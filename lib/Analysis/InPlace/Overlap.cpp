//===- Overlap.cpp - Kernels that read their destination ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/Overlap.h"

#include "IR/Values.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::iu;

using Summand = std::pair<Value, int64_t>;

/// Expands `sum(factor * value)` through additions, subtractions and products
/// with constants. Fails if a coefficient overflows.
static std::optional<LinearSum> linearize(SmallVector<Summand> pending) {
  LinearSum sum;
  for (int budget = 64; !pending.empty(); --budget) {
    auto [guarded, factor] = pending.pop_back_val();
    Value value = skipCasts(guarded);
    Operation *op = budget > 0 ? value.getDefiningOp() : nullptr;
    auto expand = [&, factor = factor](unsigned operand, int64_t by) {
      return !llvm::MulOverflow(
          factor, by, pending.emplace_back(op->getOperand(operand), 0).second);
    };
    std::optional<int64_t> known = getConstantIntValue(value), scale;
    if (isa_and_present<arith::MulIOp>(op))
      scale = getConstantIntValue(op->getOperand(1));

    bool fits;
    if (known)
      fits = !llvm::MulOverflow(*known, factor, *known) &&
             !llvm::AddOverflow(sum.constant, *known, sum.constant);
    else if (scale)
      fits = expand(0, *scale);
    else if (isa_and_present<arith::AddIOp, arith::SubIOp>(op))
      fits = expand(0, 1) && expand(1, isa<arith::AddIOp>(op) ? 1 : -1);
    else
      fits =
          !llvm::AddOverflow(sum.terms.lookup(value), factor, sum.terms[value]);
    if (!fits)
      return std::nullopt;
  }
  sum.terms.remove_if([](const Summand &term) { return term.second == 0; });
  return sum;
}

static bool isInside(Value value, Operation *kernel) {
  return kernel->getRegion(0).isAncestor(value.getParentRegion());
}

/// Returns whether `sum` is the same at every point of `kernel`.
static bool isInvariant(const std::optional<LinearSum> &sum,
                        Operation *kernel) {
  return sum && llvm::none_of(sum->terms, [&](const Summand &term) {
           return isInside(term.first, kernel);
         });
}

/// Returns whether two coordinates are either equal at every point, or both
/// invariant. Such an axis cannot make one point read what another writes.
static bool areAligned(Value read, Value write, Operation *kernel) {
  if (areEqual(read, write))
    return true;
  std::optional<LinearSum> distance = linearize({{read, 1}, {write, -1}});
  return isInvariant(distance, kernel) &&
         (distance->isZero() || isInvariant(linearize({{write, 1}}), kernel));
}

/// Returns the loop `i` if `counter` is `i` or `select(c, last - i, i)`, where
/// `c` and `last` come from outside the kernel.
static std::optional<unsigned> matchLoop(Value counter, Operation *kernel) {
  if (auto select = counter.getDefiningOp<arith::SelectOp>()) {
    counter = select.getFalseValue();
    if (isInside(select.getCondition(), kernel) ||
        !isInvariant(linearize({{select.getTrueValue(), 1}, {counter, 1}}),
                     kernel))
      return std::nullopt;
  }
  auto coordinate = dyn_cast<BlockArgument>(counter);
  if (!coordinate || coordinate.getOwner()->getParentOp() != kernel)
    return std::nullopt;
  return coordinate.getArgNumber();
}

/// Matches coordinates of the form `stride * counter + invariant`, with the
/// same stride.
static std::optional<Shift> matchShift(Value read, Value write,
                                       Operation *kernel) {
  std::optional<LinearSum> written = linearize({{write, 1}});
  if (!written)
    return std::nullopt;
  written->terms.remove_if(
      [&](const Summand &term) { return !isInside(term.first, kernel); });
  if (written->terms.size() != 1)
    return std::nullopt;
  auto [counter, stride] = written->terms.front();
  int64_t sign = stride > 0 ? 1 : -1;
  std::optional<LinearSum> lead = linearize({{read, sign}, {write, -sign}});
  std::optional<unsigned> loop = matchLoop(counter, kernel);
  if (!loop || !isInvariant(lead, kernel))
    return std::nullopt;
  return Shift{*loop, counter, *lead};
}

/// Returns whether `read` reads `dest`, and its result is not used as an index.
/// Prefetching, or a false promise, could make such an index stale.
static bool isPlainSelfRead(tensor::ExtractOp read, Value dest) {
  SetVector<Operation *> dependent;
  dependent.insert(read);
  for (size_t i = 0; i < dependent.size(); ++i) {
    if (i != 0 && isa<tensor::ExtractOp>(dependent[i]))
      return false;
    Operation *op = dependent[i];
    dependent.insert_range(
        (isa<scf::YieldOp>(op) ? op->getParentOp() : op)->getUsers());
  }
  return skipCasts(read.getTensor()) == skipCasts(dest);
}

std::optional<Shift> iu::findShift(tensor::ExtractOp read,
                                   KernelOpInterface op) {
  std::optional<ValueRange> position = op.getWrittenPosition();
  if (!position ||
      !isPlainSelfRead(read,
                       cast<DestinationStyleOpInterface>(*op).getDpsInits()[0]))
    return std::nullopt;
  std::optional<Shift> outermost;
  unsigned count = 0;
  for (auto [from, to] : llvm::zip_equal(read.getIndices(), *position)) {
    if (areAligned(from, to, op))
      continue;
    std::optional<Shift> shift = matchShift(from, to, op);
    if (!shift)
      return std::nullopt;
    if (count++ == 0 || shift->loop < outermost->loop)
      outermost = shift;
  }
  // If the outer lead were 0 at run time, an inner loop's order would matter.
  return count > 1 && !outermost->isBehind() ? std::nullopt : outermost;
}

/// Returns whether the ordered loop reads an element before it overwrites it.
/// If the direction is chosen at run time, the condition must be `lead < 0`.
static bool isAhead(const Shift &shift) {
  auto select = shift.counter.getDefiningOp<arith::SelectOp>();
  if (!select)
    return !shift.isBehind().value_or(true);
  auto test = select.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::slt ||
      !isZeroInteger(test.getRhs()))
    return false;
  SmallVector<Summand> summands(shift.lead.terms.getArrayRef());
  summands.emplace_back(test.getLhs(), -1);
  std::optional<LinearSum> rest = linearize(summands);
  return rest && rest->terms.empty() &&
         llvm::checkedAdd(rest->constant, shift.lead.constant) == 0;
}

static bool seesOldElement(tensor::ExtractOp read, KernelOpInterface op) {
  if (op.getOrderedLoop())
    if (std::optional<Shift> shift = findShift(read, op))
      return shift->loop == op.getOrderedLoop() && isAhead(*shift);
  std::optional<ValueRange> position = op.getWrittenPosition();
  return position &&
         (op.getIndexLoops().empty() ||
          bitEnumContainsAny(op.getFlags(), Flags::Unique)) &&
         llvm::all_of_zip(
             read.getIndices(), *position,
             [&](Value from, Value to) { return areAligned(from, to, op); });
}

static bool seesOldElement(tensor::ExtractOp read, linalg::LinalgOp op,
                           AffineMap written) {
  return op.isAllParallelLoops() && written.isPermutation() &&
         llvm::all_of_zip(
             read.getIndices(), written.getResults(),
             [&](Value from, AffineExpr to) {
               auto index = skipCasts(from).getDefiningOp<linalg::IndexOp>();
               return index &&
                      index->getParentOfType<linalg::LinalgOp>() == op &&
                      index.getDim() == cast<AffineDimExpr>(to).getPosition();
             });
}

bool iu::seesOldElement(tensor::ExtractOp read, OpOperand &dest) {
  if (!isPlainSelfRead(read, dest.get()))
    return false;
  if (auto kernel = dyn_cast<KernelOpInterface>(dest.getOwner()))
    return ::seesOldElement(read, kernel);
  auto op = dyn_cast<linalg::LinalgOp>(dest.getOwner());
  return op && ::seesOldElement(read, op, op.getMatchingIndexingMap(&dest));
}
