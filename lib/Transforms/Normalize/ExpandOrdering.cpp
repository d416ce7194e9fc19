//===- ExpandOrdering.cpp - Searches and groups as kernels ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/IndexAnalysis.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Common/Access.h"
#include "Transforms/Normalize/Sorts.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_EXPANDORDERINGPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using Values = IndexBuilder::Values;

/// Turns what the analysis knows into flags, since it cannot see through the
/// expanded ops.
static void recordFacts(IndexedOpInterface op) {
  IndexAnalysis indices(op);
  const SubscriptLayout &layout = indices.getLayout();
  if (layout.getEntries(SubscriptLayout::Entry::Array).empty())
    return;
  Flags flags = op.getFlags();
  if (isa<UpdateOpInterface>(*op)) {
    flags = bitEnumSet(flags, Flags::Unique, indices.isUnique());
    flags = bitEnumSet(flags, Flags::Sorted, indices.isSorted());
  }
  bool isInBounds = indices.isInBounds();
  if (llvm::all_of(layout.entries, [&](const SubscriptLayout::Entry &entry) {
        return entry.item == SubscriptItem::slice() ||
               (entry.kind == SubscriptLayout::Entry::Array &&
                indices.isNonNegative(entry));
      }))
    flags = flags | Flags::Absolute;
  op->setAttr("flags", FlagsAttr::get(op.getContext(), flags));
  // A read with a `fill` must keep its mode.
  if (isInBounds && op.getOob() != OobMode::Drop)
    op->setAttr("oob", OobModeAttr::get(op.getContext(), OobMode::Unchecked));
}

namespace {
/// Gives, for each value of a search, `span` keys among which it belongs.
class Brackets {
public:
  /// `getKey` gives the sort key of a value, and `search` finds one among all
  /// `size` keys.
  Brackets(TensorBuilder &b, ValueRange shape, Value size,
           function_ref<Value(ValueRange)> getKey,
           function_ref<Value(Value)> search);

  Value getSpan() const { return span; }
  Value getStart(ValueRange position) const {
    if (!ends)
      return b.index(0);
    Value first = extract(b, ends, {b.index(0), b.div(position[0], kBlock)});
    return b.min(b.toIndex(first), b.sub(size, span));
  }

private:
  static constexpr int64_t kBlock = 64, kMinCount = 4096;

  TensorBuilder &b;
  Value size, span;
  /// Where the least and the greatest value of each block belong, or null.
  Value ends;
};
} // namespace

/// Neighbours often lie close together, as sorted values do. So the least and
/// the greatest of each block are searched first. All blocks get the widest
/// span, so that searches take equally many steps, and can be a vector.
Brackets::Brackets(TensorBuilder &b, ValueRange shape, Value size,
                   function_ref<Value(ValueRange)> getKey,
                   function_ref<Value(Value)> search)
    : b(b), size(size), span(size) {
  if (shape.size() != 1)
    return;
  Value isShort = b.either(b.lt(shape[0], kMinCount), b.lt(size, kMinCount));
  if (isKnownTrue(isShort))
    return;
  Value blocks = b.ceilDiv(shape[0], kBlock), last = b.sub(shape[0], 1);
  ends = b.generate({b.index(2), blocks}, [&](ValueRange at) {
    Value first = b.mul(at[1], kBlock), wantsLeast = b.eq(at[0], 0);
    auto keepExtreme = [&](Value i, ValueRange old) -> Values {
      Value key = getKey(b.min(b.add(first, i), last));
      Value isBetter = b.eq(b.inRange(key, old[0]), wantsLeast);
      return {b.select(isBetter, key, old[0])};
    };
    return toI64(b,
                 search(b.forLoop(1, kBlock, getKey(first), keepExtreme)[0]));
  });
  Value widest = b.reduce(ReduceKind::UnsignedMax, blocks, [&](ValueRange i) {
    return b.toIndex(b.sub(extract(b, ends, {b.index(1), i[0]}),
                           extract(b, ends, {b.index(0), i[0]})));
  });
  span = b.select(isShort, size, b.clamp(widest, 0, size));
}

static Value expandSearch(SearchSortedOp op) {
  TensorBuilder b(op);
  Values batch = b.getShape(op.getKeys()), shape = b.getShape(op.getValues());
  Value size = batch.pop_back_val(), witness = b.boolean(true);
  for (auto [ofKeys, ofValues] : llvm::zip(batch, shape))
    witness =
        b.both(witness, b.check(b.eq(ofKeys, ofValues), FailureKind::Value,
                                "the keys have a batch of size {}, but "
                                "the values one of {}",
                                {ofKeys, ofValues}));
  Value keys = b.guard(op.getKeys(), witness);

  auto getKey = [&](ValueRange position) {
    return buildSortKey(b, extract(b, op.getValues(), position),
                        op.getIsUnsigned());
  };
  auto search = [&](Value value, ValueRange line, Value start, Value span) {
    auto isBefore = [&](Value i) {
      Values probe = line;
      probe.push_back(b.add(start, i));
      Value key = buildSortKey(b, extract(b, keys, probe), op.getIsUnsigned());
      return op.getRight() ? b.logicalNot(b.inRange(value, key))
                           : b.inRange(key, value);
    };
    return b.add(start, buildPartitionPoint(b, span, isBefore));
  };
  Brackets brackets(b, batch.empty() ? shape : Values(), size, getKey,
                    [&](Value value) {
                      return search(value, /*line=*/{}, b.index(0), size);
                    });
  return b.generate(shape, [&](ValueRange position) {
    return toI64(b, search(getKey(position), position.take_front(batch.size()),
                           brackets.getStart(position), brackets.getSpan()));
  });
}

/// Adds 1 where each run ends. The running sum then counts the runs that have.
static Value expandRepeat(RepeatOp op) {
  TensorBuilder b(op);
  Value size = b.getShape(op.getCounts()).front();
  Value greatest = b.reduce(ReduceKind::UnsignedMax, size, [&](ValueRange i) {
    return b.toIndex(extract(b, op.getCounts(), i));
  });
  Value witness = b.check(b.le(0, greatest), FailureKind::Value,
                          "cannot repeat an element {} times", greatest);
  witness =
      b.both(witness, b.check(b.le(greatest, b.div(INT64_MAX, b.max(size, 1))),
                              FailureKind::Memory,
                              "no array can hold {} repeats", greatest));

  Value ends = CumsumOp::create(b, op.getCounts(), /*axis=*/0);
  Value total = b.ifElse(
      b.ne(size, 0),
      [&] { return b.toIndex(extract(b, ends, b.sub(size, 1))); }, b.index(0));
  Value zeros = b.full(b.guard(total, witness), b.constant(b.getI64Type(), 0));
  Access byEnd = {{SubscriptItem::index(ends)}, OobMode::Drop, Flags::Absolute};
  return CumsumOp::create(b, byEnd.add(b, zeros, b.constant(b.getI64Type(), 1)),
                          /*axis=*/0);
}

namespace {
struct ExpandOrderingPass
    : iu::impl::ExpandOrderingPassBase<ExpandOrderingPass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (isa<ArgsortOp, RepeatOp, SearchSortedOp, UniqueOp>(op))
        ops.push_back(op);
    });
    if (ops.empty())
      return markAllAnalysesPreserved();
    getOperation()->walk(recordFacts);

    for (Operation *op : ops) {
      Values results =
          llvm::TypeSwitch<Operation *, Values>(op)
              .Case([&](ArgsortOp op) {
                return Values{expandArgsort(op, useLibrary)};
              })
              .Case([](RepeatOp op) { return Values{expandRepeat(op)}; })
              .Case([](SearchSortedOp op) { return Values{expandSearch(op)}; })
              .Case([&](UniqueOp op) { return expandUnique(op, useLibrary); });
      TensorBuilder b(op);
      for (auto [from, to] : llvm::zip_equal(op->getResults(), results))
        from.replaceAllUsesWith(b.castTo(to, from.getType()));
      op->erase();
    }
  }
};
} // namespace
