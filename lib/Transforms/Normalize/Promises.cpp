//===- Promises.cpp - Run-time tests of unique and sorted -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/Selection.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;

namespace {
/// Tests promises on *keys*: the row-major numbers of the advanced-index
/// tuples, which compare as the tuples do.
class PromiseChecker {
public:
  PromiseChecker(IndexBuilder &b, IndexedOpInterface op,
                 const SubscriptLayout &layout, Selection &selection);

  void checkUnique();
  void checkSorted();

private:
  /// Returns the key at `ivs`, and whether the promises apply to that point.
  std::pair<Value, Value> getKey(ValueRange ivs);

  IndexBuilder &b;
  Selection &selection;
  ArrayRef<Value> extents;
  /// The tensor's shape, with 1 for each axis that is sliced.
  SmallVector<Value> keyShape;
  /// Whether the selection is non-empty and the earlier checks have passed.
  Value applies;
};
} // namespace

PromiseChecker::PromiseChecker(IndexBuilder &b, IndexedOpInterface op,
                               const SubscriptLayout &layout,
                               Selection &selection)
    : b(b), selection(selection),
      extents(selection.getExtents().slice(
          layout.advancedBegin, layout.advancedEnd - layout.advancedBegin)),
      keyShape(b.getSizes(op.getTensor())),
      applies(b.both(b.logicalNot(b.anyIsZero(selection.getExtents())),
                     selection.getWitness())) {
  for (const Entry &entry : layout.entries)
    if (entry.kind == Entry::Slice || entry.kind == Entry::Window)
      keyShape[entry.axis] = b.index(1);
}

std::pair<Value, Value> PromiseChecker::getKey(ValueRange ivs) {
  Selection::Point point = selection.locateAdvanced(ivs);
  Value key = b.linearize(point.position, keyShape);
  return {key, b.both(b.all(point.conditions), applies)};
}

/// Runs `table[keys] = arange(n)`. If then `table[keys[i]] != i`, a later index
/// has the same position as index `i`.
void PromiseChecker::checkUnique() {
  Value empty = tensor::EmptyOp::create(
      b, ArrayRef(getAsOpFoldResult(b.product(keyShape))), b.getIndexType());
  auto lastWriters = ScatterOp::create(
      b, empty.getType(), empty, extents,
      llvm::to_vector(llvm::seq<int64_t>(extents.size())), Flags::None);
  b.fillKernel(lastWriters, extents.size(), [&](ValueRange ivs) {
    auto [key, counts] = getKey(ivs);
    Value number = b.linearize(ivs, extents);
    b.fillRegion(
        CombineOp::create(b, key, ValueRange{applies, counts}).getBody(),
        b.getIndexType(), [&](ValueRange) { YieldOp::create(b, number); });
  });

  Value repeat =
      b.reduce(ReduceKind::UnsignedMax, extents, [&](ValueRange ivs) {
        auto [key, counts] = getKey(ivs);
        auto findRepeat = [&, key = key] {
          Value writer = selection.read(lastWriters.getResult(), key);
          return b.select(b.eq(writer, b.linearize(ivs, extents)), 0, writer);
        };
        return b.ifElse(counts, findRepeat, b.index(0));
      });
  selection.require(b.eq(repeat, 0), FailureKind::Value,
                    "broken promise 'unique': index number {} repeats an "
                    "earlier position",
                    repeat);
}

void PromiseChecker::checkSorted() {
  Value zero = b.index(0);
  auto visit = [&](Value number, ValueRange state) -> IndexBuilder::Values {
    auto [key, counts] = getKey(b.delinearize(number, extents));
    Value previous = state[0];
    key = b.select(counts, key, previous);
    return {key, b.select(b.lt(key, previous), number, state[1])};
  };
  Value descent = b.forLoop(0, b.product(extents), {zero, zero}, visit)[1];
  selection.require(b.eq(descent, 0), FailureKind::Value,
                    "broken promise 'sorted': index number {} lies before the "
                    "one preceding it",
                    descent);
}

void iu::checkPromises(IndexBuilder &b, IndexedOpInterface op,
                       const SubscriptLayout &layout, Selection &selection) {
  if (op.hasFlag(Flags::Unique) && op.getOob() == OobMode::Wrap) {
    for (const Entry &window : layout.getEntries(Entry::Window)) {
      Value size = b.getSize(op.getTensor(), window.axis);
      Value fits = b.le(window.item.getLength(), size);
      selection.require(b.either(fits, b.anyIsZero(selection.getExtents())),
                        FailureKind::Value,
                        "broken promise 'unique': the window wraps around "
                        "axis " +
                            Twine(window.axis) + " with size {}",
                        size);
    }
  }

  // A lone mask keeps both promises by construction.
  if (!op.hasFlag(Flags::Unique | Flags::Sorted) ||
      layout.advancedBegin == layout.advancedEnd ||
      Selection::canScanMask(layout))
    return;
  PromiseChecker checker(b, op, layout, selection);
  if (op.hasFlag(Flags::Unique))
    checker.checkUnique();
  if (op.hasFlag(Flags::Sorted))
    checker.checkSorted();
}
