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

static Value toI64(IndexBuilder &b, Value index) {
  return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), index);
}

static Value extract(IndexBuilder &b, Value tensor, ValueRange position) {
  return tensor::ExtractOp::create(b, tensor, position);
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

  return b.generate(shape, [&](ValueRange position) {
    Value value = extract(b, op.getValues(), position);
    value = buildSortKey(b, value, op.getIsUnsigned());
    auto isBefore = [&](Value i) {
      Values probe = position.take_front(batch.size());
      probe.push_back(i);
      Value key = buildSortKey(b, extract(b, keys, probe), op.getIsUnsigned());
      return op.getRight() ? b.logicalNot(b.inRange(value, key))
                           : b.inRange(key, value);
    };
    return toI64(b, buildPartitionPoint(b, size, isBefore));
  });
}

static Values expandUnique(UniqueOp op, bool useLibrary) {
  TensorBuilder b(op);
  Value size = b.getShape(op.getKeys()).front();
  auto sort = ArgsortOp::create(b, op.getKeys(), /*axis=*/0,
                                /*descending=*/false, op.getIsUnsigned());
  Access byOrder = Access::trusted(SubscriptItem::index(sort.getResult()));
  Value sorted = byOrder.read(b, op.getKeys());
  Value startsGroup = b.generate(size, [&](ValueRange i) -> Value {
    Value key = extract(b, sorted, i);
    Value previous = extract(b, sorted, b.max(b.sub(i[0], 1), 0));
    Value differs =
        op.getDistinctNans() && key.getType().isFloat()
            ? arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, key, previous)
            : b.ne(buildSortKey(b, key, /*isUnsigned=*/true),
                   buildSortKey(b, previous, /*isUnsigned=*/true));
    return b.either(b.eq(i[0], 0), differs);
  });

  Value offsets =
      b.generate(size, [&](ValueRange i) { return toI64(b, i[0]); });
  Value starts =
      AtOp::create(b, offsets, Subscript{SubscriptItem::index(startsGroup)});
  Value first = Access::trusted(SubscriptItem::index(starts)).read(b, sort);

  Value steps = b.generate(size, [&](ValueRange i) -> Value {
    return arith::ExtUIOp::create(
        b, b.getI64Type(), b.both(extract(b, startsGroup, i), b.ne(i[0], 0)));
  });
  byOrder.flags = byOrder.flags | Flags::Unique;
  Value groups = byOrder.set(b, b.empty(size, b.getI64Type()),
                             CumsumOp::create(b, steps, /*axis=*/0));

  Value numGroups = b.getShape(starts).front();
  Value counts = b.generate(numGroups, [&](ValueRange j) {
    Value next = b.min(b.add(j[0], 1), b.sub(numGroups, 1));
    Value end =
        b.select(b.eq(next, j[0]), toI64(b, size), extract(b, starts, next));
    return b.sub(end, extract(b, starts, j));
  });

  Value order = b.castTo(expandArgsort(sort, useLibrary), sort.getType());
  IRRewriter(sort).replaceOp(sort, order);
  return {first, groups, counts};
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
