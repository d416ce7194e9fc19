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

/// Each probe of a long vector waits for memory. So if there are many values,
/// they are first searched in a copy of about one key of each cache line.
/// Returns the distance between those, or more than `size` for none.
static Value chooseStride(TensorBuilder &b, Value size, Value numValues) {
  constexpr int64_t kMinKeys = 1 << 18, kStride = 8;
  Value pays =
      b.both(b.le(kMinKeys, size), b.le(b.div(size, 4 * kStride), numValues));
  return b.select(pays, kStride, b.add(size, 1));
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

  Value stride =
      chooseStride(b, size, batch.empty() ? b.product(shape) : b.index(0));
  Value numSamples = b.div(size, stride), samples;
  if (batch.empty() && !isZeroInteger(numSamples))
    samples = b.generate(numSamples, [&](ValueRange i) {
      return extract(b, keys, b.sub(b.mul(b.add(i[0], 1), stride), 1));
    });

  return b.generate(shape, [&](ValueRange position) {
    Value value = extract(b, op.getValues(), position);
    value = buildSortKey(b, value, op.getIsUnsigned());
    auto search = [&](Value among, Value start, Value span) {
      return b.add(start, buildPartitionPoint(b, span, [&](Value i) {
                     Values probe = position.take_front(batch.size());
                     probe.push_back(b.add(start, i));
                     Value key = buildSortKey(b, extract(b, among, probe),
                                              op.getIsUnsigned());
                     return op.getRight() ? b.logicalNot(b.inRange(value, key))
                                          : b.inRange(key, value);
                   }));
    };
    if (!samples)
      return toI64(b, search(keys, b.index(0), size));
    Value start = b.mul(search(samples, b.index(0), numSamples), stride);
    Value span = b.sub(stride, 1);
    return toI64(b, search(keys, b.min(start, b.sub(size, span)), span));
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
