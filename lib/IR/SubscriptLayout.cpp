//===- SubscriptLayout.cpp - NumPy's index rules --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/SubscriptLayout.h"

#include "mlir/IR/TypeUtilities.h"

#include <algorithm>

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;
using Kind = SubscriptItem::Kind;

std::string iu::formatShape(ArrayRef<int64_t> shape) {
  std::string text;
  llvm::raw_string_ostream os(text);
  llvm::interleaveComma(shape, os, [&](int64_t extent) {
    if (ShapedType::isDynamic(extent))
      os << '?';
    else
      os << extent;
  });
  return "[" + text + "]";
}

/// Returns the type of `term` if it is a tensor, or null.
static RankedTensorType getTensorType(Term term) {
  return term.isValue() ? dyn_cast<RankedTensorType>(term.getValue().getType())
                        : nullptr;
}

static bool isMask(RankedTensorType type) {
  return type && type.getElementType().isInteger(1);
}

/// Returns how many axes `item` indexes, counting none for an ellipsis.
static int64_t countAxes(const SubscriptItem &item) {
  if (item.getKind() == Kind::Ellipsis || item.getKind() == Kind::NewAxis)
    return 0;
  RankedTensorType type = getTensorType(item.getIndex());
  if (item.getKind() == Kind::Unpack)
    return type.getDimSize(0);
  return isMask(type) ? type.getRank() : 1;
}

/// Returns the length of Python's `slice` on an axis of `size` elements.
static int64_t getSliceLength(const SubscriptItem &slice, int64_t size) {
  if (ShapedType::isDynamic(size) ||
      llvm::any_of(slice.getTerms(), std::mem_fn(&Term::isValue)))
    return ShapedType::kDynamic;

  int64_t step = slice.getStep().isAbsent() ? 1 : slice.getStep().getLiteral();
  int64_t lowest = step < 0 ? -1 : 0;
  int64_t highest = size + lowest;
  auto clamp = [&](Term bound, int64_t whenAbsent) {
    if (bound.isAbsent())
      return whenAbsent;
    int64_t position = bound.getLiteral();
    return std::clamp(position < 0 ? position + size : position, lowest,
                      highest);
  };
  int64_t span =
      step < 0
          ? clamp(slice.getStart(), highest) - clamp(slice.getStop(), lowest)
          : clamp(slice.getStop(), highest) - clamp(slice.getStart(), lowest);
  return span <= 0 ? 0
                   : static_cast<int64_t>(llvm::divideCeil(
                         uint64_t(span), llvm::AbsoluteValue(step)));
}

namespace {
class Resolver {
public:
  Resolver(RankedTensorType type, function_ref<InFlightDiagnostic()> emitError)
      : type(type), emitError(emitError) {}

  FailureOr<SubscriptLayout> run(ArrayRef<SubscriptItem> items);

private:
  LogicalResult verifyItem(const SubscriptItem &item);
  FailureOr<int64_t> countSkippedAxes(ArrayRef<SubscriptItem> items);
  void addBasic(Entry::Kind kind, const SubscriptItem &item, int64_t extent);
  void addFullSlices(int64_t count);
  void addAdvanced(const SubscriptItem &item, std::optional<int64_t> row);
  FailureOr<SmallVector<int64_t>> broadcastAdvanced();

  template <typename... Args>
  LogicalResult fail(Args &&...args) {
    if (emitError)
      emitError().append(std::forward<Args>(args)...);
    return failure();
  }

  RankedTensorType type;
  function_ref<InFlightDiagnostic()> emitError;
  SubscriptLayout layout;
  unsigned nextAxis = 0;
  /// The number of runs of adjacent advanced items, and whether one is ongoing.
  unsigned advancedRuns = 0;
  bool inAdvancedRun = false;
};
} // namespace

LogicalResult Resolver::verifyItem(const SubscriptItem &item) {
  if (item.getKind() == Kind::Unpack) {
    // C5.
    RankedTensorType rows = getTensorType(item.getIndex());
    if (!rows || isMask(rows) || rows.getRank() == 0 || rows.isDynamicDim(0))
      return fail("expected '*' to unpack an integer tensor with a static "
                  "leading axis, but found ",
                  item.getIndex().getValue().getType());
    return success();
  }
  if (item.getKind() != Kind::Slice && item.getKind() != Kind::Window)
    return success();

  // C6.
  for (Term term : item.getTerms()) {
    RankedTensorType bound = getTensorType(term);
    if (bound && (bound.getRank() != 0 || isMask(bound)))
      return fail("expected a single integer in a slice or window, but found ",
                  bound);
  }
  // C7.
  if (item.getKind() == Kind::Slice && item.getStep() == Term(0))
    return fail("expected a non-zero slice step, but found 0");
  if (item.getKind() == Kind::Window && item.getLength() < 0)
    return fail("expected a window length of at least 0, but found ",
                item.getLength());
  return success();
}

/// Returns the number of axes that the ellipsis stands for.
FailureOr<int64_t> Resolver::countSkippedAxes(ArrayRef<SubscriptItem> items) {
  uint64_t axes = 0;
  unsigned ellipses = 0;
  for (const SubscriptItem &item : items) {
    if (failed(verifyItem(item)))
      return failure();
    axes = llvm::SaturatingAdd<uint64_t>(axes, countAxes(item));
    ellipses += item.getKind() == Kind::Ellipsis;
  }
  // C3.
  if (ellipses > 1)
    return fail("expected at most one '...', but found ", ellipses);
  // C4.
  if (axes > uint64_t(type.getRank()))
    return fail("expected indices for at most ", type.getRank(), " axes of ",
                type, ", but found ", axes);
  return type.getRank() - int64_t(axes);
}

void Resolver::addBasic(Entry::Kind kind, const SubscriptItem &item,
                        int64_t extent) {
  layout.entries.push_back(
      {kind, item, nextAxis, unsigned(layout.shape.size())});
  layout.shape.push_back(extent);
  nextAxis += countAxes(item);
  inAdvancedRun = false;
}

void Resolver::addFullSlices(int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    addBasic(Entry::Slice, SubscriptItem::slice(), type.getDimSize(nextAxis));
  // An ellipsis separates advanced items even if it stands for no axis.
  inAdvancedRun = false;
}

void Resolver::addAdvanced(const SubscriptItem &item,
                           std::optional<int64_t> row) {
  Entry entry{Entry::Position, item, nextAxis, /*dim=*/0, row};
  if (RankedTensorType indices = getTensorType(item.getIndex())) {
    if (isMask(indices))
      entry.kind = Entry::Mask;
    else if (!entry.getShape().empty())
      entry.kind = Entry::Array;
  }
  layout.entries.push_back(entry);
  nextAxis += row ? 1 : countAxes(item);

  // As in NumPy, the dimensions of adjacent advanced items stay in place (`x[:,
  // i, j]`), and those of separated items come first (`x[:, i, :, j]`).
  if (!inAdvancedRun)
    layout.advancedBegin = ++advancedRuns == 1 ? layout.shape.size() : 0;
  inAdvancedRun = true;
}

FailureOr<SmallVector<int64_t>> Resolver::broadcastAdvanced() {
  SmallVector<int64_t> common;
  auto broadcast = [&](ArrayRef<int64_t> shape) {
    SmallVector<int64_t> result = common;
    if (shape.size() > result.size())
      result.insert(result.begin(), shape.size() - result.size(), 1);
    for (auto [extent, other] :
         llvm::zip(llvm::reverse(result), llvm::reverse(shape))) {
      if (extent == 1 || (ShapedType::isDynamic(extent) && other != 1))
        extent = other;
      else if (other != 1 && failed(verifyCompatibleDims({extent, other})))
        return fail("expected index arrays that broadcast together, but found "
                    "shapes ",
                    formatShape(common), " and ", formatShape(shape));
    }
    common = std::move(result);
    return success();
  };

  // C8.
  for (const Entry &array : layout.getEntries(Entry::Array))
    if (failed(broadcast(array.getShape())))
      return failure();
  // C9.
  for (const Entry &mask : layout.getEntries(Entry::Mask)) {
    ArrayRef<int64_t> axes =
        type.getShape().slice(mask.axis, mask.getShape().size());
    if (failed(verifyCompatibleShape(axes, mask.getShape())))
      return fail("expected a mask of shape ", formatShape(axes), " at axis ",
                  mask.axis, ", but found ", formatShape(mask.getShape()));
    if (failed(broadcast(ShapedType::kDynamic)))
      return failure();
  }
  return common;
}

FailureOr<SubscriptLayout> Resolver::run(ArrayRef<SubscriptItem> items) {
  FailureOr<int64_t> skippedAxes = countSkippedAxes(items);
  if (failed(skippedAxes))
    return failure();

  for (const SubscriptItem &item : items) {
    switch (item.getKind()) {
    case Kind::Index:
      addAdvanced(item, std::nullopt);
      break;
    case Kind::Unpack:
      for (int64_t row : llvm::seq(countAxes(item)))
        addAdvanced(item, row);
      break;
    case Kind::Slice:
      addBasic(Entry::Slice, item,
               getSliceLength(item, type.getDimSize(nextAxis)));
      break;
    case Kind::Window:
      addBasic(Entry::Window, item, item.getLength());
      break;
    case Kind::NewAxis:
      addBasic(Entry::NewAxis, item, 1);
      break;
    case Kind::Ellipsis:
      addFullSlices(*skippedAxes);
      break;
    }
  }
  addFullSlices(type.getRank() - nextAxis);

  FailureOr<SmallVector<int64_t>> advanced = broadcastAdvanced();
  if (failed(advanced))
    return failure();
  layout.advancedEnd = layout.advancedBegin + advanced->size();
  layout.shape.insert(layout.shape.begin() + layout.advancedBegin,
                      advanced->begin(), advanced->end());
  for (Entry &entry : layout.entries)
    if (!entry.isAdvanced() && entry.dim >= layout.advancedBegin)
      entry.dim += advanced->size();
  return std::move(layout);
}

FailureOr<SubscriptLayout>
SubscriptLayout::resolve(const Subscript &subscript, RankedTensorType type,
                         function_ref<InFlightDiagnostic()> emitError) {
  return Resolver(type, emitError).run(subscript.getItems());
}
