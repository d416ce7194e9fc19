//===- IndexAnalysis.cpp - What is known of an op's indices ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/IndexAnalysis.h"

#include "Analysis/ExtentAnalysis.h"
#include "Analysis/IntegerValues.h"
#include "Analysis/Positions.h"
#include "IR/Values.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = IndexAnalysis::Entry;

IndexAnalysis::IndexAnalysis(IndexedOpInterface op)
    : op(op),
      layout(*SubscriptLayout::resolve(
          op.getSubscript(), op.getTensor().getType(), /*emitError=*/nullptr)) {
}

int64_t IndexAnalysis::getSize(const Entry &entry) const {
  return op.getTensor().getType().getDimSize(entry.axis);
}

//===----------------------------------------------------------------------===//
// Bounds
//===----------------------------------------------------------------------===//

/// Returns the least and the greatest index, or start of a window.
static std::pair<int64_t, int64_t> getBounds(const Entry &entry) {
  Term term = entry.item.getIndex();
  if (term.isLiteral())
    return {term.getLiteral(), term.getLiteral()};
  ConstantIntRanges range = getRange(term.getValue());
  return {range.smin().getSExtValue(), range.smax().getSExtValue()};
}

bool IndexAnalysis::isNonNegative(const Entry &entry) const {
  return getBounds(entry).first >= 0;
}

/// Returns whether `array` is `arange(n)` along one of its axes, where `n` is
/// the extent that it indexes.
bool IndexAnalysis::countsWholeAxis(const Entry &array) const {
  std::optional<Progression> indices = getProgression(array.getTensor());
  if (array.row || !indices || indices->start != 0)
    return false;
  std::optional<int64_t> counting;
  for (auto [axis, step, extent] :
       llvm::enumerate(indices->steps, array.getShape()))
    if (step != 0 && extent != 1 &&
        (step != 1 || std::exchange(counting, axis)))
      return false;
  return counting && ExtentAnalysis().areEqual({array.getTensor(), *counting},
                                               {op.getTensor(), array.axis});
}

bool IndexAnalysis::selectsAll() const {
  return llvm::all_of(layout.entries, [&](const Entry &entry) {
    return entry.item == SubscriptItem::slice() ||
           entry.kind == Entry::NewAxis ||
           (entry.kind == Entry::Position && getSize(entry) == 1 &&
            isInBounds(entry));
  });
}

bool IndexAnalysis::isInBounds(const Entry &entry) const {
  if (entry.kind == Entry::Slice || entry.kind == Entry::NewAxis ||
      entry.kind == Entry::Mask)
    return true;
  int64_t size = getSize(entry);
  if (ShapedType::isDynamic(size)) {
    if (entry.kind == Entry::Array && countsWholeAxis(entry))
      return true;
    std::optional<Axis> indexed = entry.kind == Entry::Array
                                      ? getIndexedAxis(entry.getTensor())
                                      : std::nullopt;
    Axis own = Axis{op.getTensor(), entry.axis}.getSource();
    return indexed &&
           (indexed->getSource() == own ||
            ExtentAnalysis().areEqual({indexed->tensor, indexed->number},
                                      {own.tensor, own.number}));
  }
  auto [least, greatest] = getBounds(entry);
  if (entry.kind == Entry::Window)
    return least >= 0 && greatest <= size - entry.item.getLength();
  return least >= (op.hasFlag(Flags::Absolute) ? 0 : -size) && greatest < size;
}

bool IndexAnalysis::isInBounds() const {
  return llvm::all_of(layout.entries,
                      [&](const Entry &entry) { return isInBounds(entry); });
}

//===----------------------------------------------------------------------===//
// Repeats and order
//===----------------------------------------------------------------------===//

/// Returns whether the `oob` mode maps distinct indices to distinct positions.
bool IndexAnalysis::keepsDistinct(const Entry &array) const {
  return (op.getOob() != OobMode::Clip && op.getOob() != OobMode::Wrap) ||
         isInBounds(array);
}

/// Returns the positions of a constant array that is in bounds.
std::optional<SmallVector<int64_t>>
IndexAnalysis::getPositions(const Entry &array) const {
  DenseIntElementsAttr elements;
  if (array.row || !matchPattern(array.getTensor(), m_Constant(&elements)) ||
      elements.isSplat() || !isInBounds(array))
    return std::nullopt;
  return llvm::map_to_vector(elements, [&](const APInt &index) {
    return index.getSExtValue() + (index.isNegative() ? getSize(array) : 0);
  });
}

bool IndexAnalysis::isInjective(const Entry &array) const {
  if (std::optional<SmallVector<int64_t>> positions = getPositions(array)) {
    llvm::sort(*positions);
    return llvm::unique(*positions) == positions->end();
  }
  std::optional<Progression> indices = getProgression(array.getTensor());
  if (array.row || !keepsDistinct(array) || !indices)
    return false;

  // As in a positional number system, each step must exceed the span of all
  // smaller steps.
  SmallVector<std::pair<int64_t, int64_t>> digits;
  for (auto [step, extent] : llvm::zip_equal(indices->steps, array.getShape()))
    if (extent != 1)
      digits.emplace_back(step == INT64_MIN ? 0 : std::abs(step), extent);
  llvm::sort(digits);
  std::optional<int64_t> span = 0;
  for (auto [step, extent] : digits) {
    if (!span || step <= *span)
      return false;
    // Any larger step might wrap around within a dynamic extent.
    if (ShapedType::isDynamic(extent) && step != 1)
      return false;
    span = extent > 0 ? llvm::checkedMulAdd(step, extent - 1, *span)
                      : std::nullopt;
  }
  // `i` and `i - size` are the same position, so rule out such a pair.
  return (span && *span < getSize(array)) ||
         (op.hasFlag(Flags::Absolute) && (span || digits.size() == 1)) ||
         (isNonNegative(array) && (span || digits.size() == 1));
}

/// Returns whether the position grows with the index, as long as both are
/// valid.
bool IndexAnalysis::keepsOrder(const Entry &array) const {
  return !array.row && keepsDistinct(array) &&
         (isNonNegative(array) || op.hasFlag(Flags::Absolute));
}

bool IndexAnalysis::isUnique() const {
  if (op.hasFlag(Flags::Unique))
    return true;
  for (const Entry &window : layout.getEntries(Entry::Window))
    if (op.getOob() == OobMode::Wrap &&
        window.item.getLength() > getSize(window))
      return false;
  auto masks = layout.getEntries(Entry::Mask);
  if (!masks.empty())
    return llvm::hasSingleElement(masks) &&
           layout.getEntries(Entry::Array).empty();

  // Each advanced dimension needs an injective array that varies along it.
  SmallVector<int64_t> open(ArrayRef(layout.shape)
                                .take_front(layout.advancedEnd)
                                .drop_front(layout.advancedBegin));
  for (const Entry &array : layout.getEntries(Entry::Array))
    if (isInjective(array))
      for (auto [left, extent] :
           llvm::zip(llvm::reverse(open), llvm::reverse(array.getShape())))
        if (extent != 1)
          left = 1;
  auto isOpen = [](int64_t extent) { return extent != 1; };
  if (llvm::count_if(open, isOpen) != 1)
    return llvm::none_of(open, isOpen);

  // Points that agree on all the other dimensions lie on one line of an array.
  int64_t fromEnd = open.end() - llvm::find_if(open, isOpen);
  return llvm::any_of(layout.getEntries(Entry::Array), [&](const Entry &array) {
    int64_t axis = int64_t(array.getShape().size()) - fromEnd;
    return axis >= 0 && array.getShape()[axis] != 1 && keepsOrder(array) &&
           getDistinctAxis(array.getTensor()) == axis;
  });
}

bool IndexAnalysis::isSorted() const {
  if (op.hasFlag(Flags::Sorted))
    return true;
  auto arrays = layout.getEntries(Entry::Array);
  if (!llvm::hasSingleElement(arrays) ||
      !layout.getEntries(Entry::Mask).empty())
    return false;
  const Entry &array = *arrays.begin();
  if (std::optional<SmallVector<int64_t>> positions = getPositions(array))
    return llvm::is_sorted(*positions);
  if (array.getShape().size() != 1 || !keepsOrder(array))
    return false;
  std::optional<Progression> indices = getProgression(array.getTensor());
  return (indices && isNonNegative(array) &&
          llvm::is_contained({0, 1}, indices->steps.front())) ||
         isAscending(array.getTensor());
}

std::optional<SubscriptItem> IndexAnalysis::getSlice(const Entry &array) const {
  if (ShapedType::isDynamic(getSize(array)))
    return array.getShape().size() == 1 && countsWholeAxis(array)
               ? std::optional(SubscriptItem::slice())
               : std::nullopt;
  if (array.row || array.getShape().size() != 1 || array.getShape()[0] < 1 ||
      !isInBounds(array))
    return std::nullopt;
  std::optional<Progression> indices = getProgression(array.getTensor());
  auto [least, greatest] = getBounds(array);
  if (!indices || !indices->start || (least < 0) != (greatest < 0))
    return std::nullopt;
  int64_t count = array.getShape().front();
  int64_t step = count == 1 ? 1 : indices->steps.front();
  if (step == 0)
    return std::nullopt;
  int64_t first = *indices->start + (least < 0 ? getSize(array) : 0);
  int64_t stop = first + (step * (count - 1)) + (step < 0 ? -1 : 1);
  return SubscriptItem::slice(first, stop < 0 ? Term() : Term(stop),
                              step == 1 ? Term() : Term(step));
}

bool iu::selectAlike(IndexedOpInterface lhs, IndexedOpInterface rhs) {
  Subscript first = lhs.getSubscript(), second = rhs.getSubscript();
  auto isSame = [](Value x, Value y) {
    return x.getType() == y.getType() && areEqual(x, y);
  };
  return first.getAttr(lhs.getContext()) == second.getAttr(lhs.getContext()) &&
         lhs.getOob() == rhs.getOob() &&
         lhs.hasFlag(Flags::Absolute) == rhs.hasFlag(Flags::Absolute) &&
         llvm::all_of_zip(first.getOperands(), second.getOperands(), isSame);
}
