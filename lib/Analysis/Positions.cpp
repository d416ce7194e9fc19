//===- Positions.cpp - Facts about sorted and grouped indices -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The ops that sort and group give positions, of which much is known whatever
// the extents are. After `order = argsort(keys)`, `order` is in bounds for
// `keys` and has no repeats, and `keys[order]` ascends.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Positions.h"

#include "Analysis/IntegerValues.h"
#include "IR/CoreOps.h"
#include "IR/SubscriptLayout.h"
#include "IR/Values.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;

/// How many ops one query looks through.
static constexpr int kMaxDepth = 16;

static SubscriptLayout getLayout(AtOp op) {
  return *SubscriptLayout::resolve(op.getSubscript(), op.getTensor().getType(),
                                   /*emitError=*/nullptr);
}

/// Returns the only item of a read of a vector, unless that can give a `fill`.
static std::optional<Entry> getSoleEntry(Value vector) {
  auto read = vector.getDefiningOp<AtOp>();
  if (!read || read.getOob() == OobMode::Drop)
    return std::nullopt;
  SubscriptLayout layout = getLayout(read);
  if (layout.entries.size() != 1 || layout.shape.size() != 1 ||
      layout.entries.front().row)
    return std::nullopt;
  return layout.entries.front();
}

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

/// Returns the axis whose extent `size` is.
static std::optional<Axis> getMeasuredAxis(Value size) {
  size = skipCasts(size);
  while (auto cast = size.getDefiningOp<arith::IndexCastOp>()) {
    if (!cast.getType().isIndex() && !cast.getType().isInteger(64))
      return std::nullopt;
    size = skipCasts(cast.getIn());
  }
  auto dim = size.getDefiningOp<tensor::DimOp>();
  if (!dim || !dim.getConstantIndex())
    return std::nullopt;
  auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
  if (!type || uint64_t(*dim.getConstantIndex()) >= uint64_t(type.getRank()))
    return std::nullopt;
  return Axis{dim.getSource(), *dim.getConstantIndex()};
}

/// Returns the same extent on an operand, or on an earlier result.
static std::optional<Axis> getPrevious(Axis axis) {
  auto result = dyn_cast<OpResult>(axis.tensor);
  if (!result)
    return std::nullopt;
  Operation *op = result.getOwner();
  if (Value source = getShapeSource(skipCasts(result));
      source != result && isa<RankedTensorType>(source.getType()))
    return Axis{source, axis.number};
  if (auto writer = dyn_cast<DestinationStyleOpInterface>(op))
    return Axis{writer.getTiedOpOperand(result)->get(), axis.number};
  if (auto empty = dyn_cast<tensor::EmptyOp>(op);
      empty && empty.getType().isDynamicDim(axis.number))
    return getMeasuredAxis(empty.getDynamicSize(axis.number));
  if (auto unique = dyn_cast<UniqueOp>(op);
      unique && result != unique.getFirst())
    return Axis{result == unique.getGroups() ? Value(unique.getKeys())
                                             : unique.getFirst(),
                0};
  if (isa<ArgsortOp, CumsumOp>(op))
    return Axis{op->getOperand(0), axis.number};
  if (std::optional<Entry> entry = getSoleEntry(result);
      entry && entry->kind == Entry::Array)
    return Axis{entry->getTensor(), 0};
  return std::nullopt;
}

Axis Axis::getSource() const {
  Axis source = *this;
  for (int depth = 0; depth < kMaxDepth; ++depth)
    source = getPrevious(source).value_or(source);
  return source;
}

std::optional<Axis> iu::getIndexedAxis(Value indices) {
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    indices = skipCasts(indices);
    auto read = indices.getDefiningOp<AtOp>();
    if (!read || read.getOob() == OobMode::Drop)
      break;
    indices = read.getTensor();
  }
  if (auto sort = indices.getDefiningOp<ArgsortOp>())
    return Axis{sort.getKeys(), int64_t(sort.getAxis())};
  if (auto repeat = indices.getDefiningOp<RepeatOp>())
    return Axis{repeat.getCounts(), 0};
  auto unique = indices.getDefiningOp<UniqueOp>();
  if (!unique || indices == unique.getCounts())
    return std::nullopt;
  return Axis{indices == unique.getFirst() ? Value(unique.getKeys())
                                           : unique.getFirst(),
              0};
}

//===----------------------------------------------------------------------===//
// Repeats and order
//===----------------------------------------------------------------------===//

/// Returns the op whose distinct keys `vector` is, as in `keys[first]`.
static UniqueOp matchUniqueKeys(Value vector) {
  std::optional<Entry> entry = getSoleEntry(vector);
  if (!entry || entry->kind != Entry::Array)
    return nullptr;
  auto unique = entry->getTensor().getDefiningOp<UniqueOp>();
  return unique && entry->getTensor() == unique.getFirst() &&
                 vector.getDefiningOp<AtOp>().getTensor() == unique.getKeys()
             ? unique
             : nullptr;
}

/// Looks through the masks and forward slices that thin out a vector.
static Value skipFilters(Value indices) {
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    indices = skipCasts(indices);
    std::optional<Entry> entry = getSoleEntry(indices);
    if (!entry)
      break;
    Term step = entry->item.getStep();
    bool isForward =
        step.isAbsent() || (step.isLiteral() && step.getLiteral() > 0);
    auto source = indices.getDefiningOp<AtOp>().getTensor();
    if ((entry->kind != Entry::Mask && entry->kind != Entry::Slice) ||
        !isForward || source.getType().getRank() != 1)
      break;
    indices = source;
  }
  return indices;
}

/// Returns whether `vector` is 0, 1, 2 and so on.
static bool isCounting(Value vector) {
  std::optional<Progression> elements = getProgression(vector);
  return elements && elements->start == 0 &&
         llvm::equal(elements->steps, ArrayRef<int64_t>(1));
}

std::optional<int64_t> iu::getDistinctAxis(Value indices) {
  indices = skipFilters(indices);
  // Slices of all axes keep their numbers.
  if (auto read = indices.getDefiningOp<AtOp>();
      read && llvm::all_of(getLayout(read).entries, [&](const Entry &entry) {
        return entry.kind == Entry::Slice ||
               (entry.kind == Entry::Window && read.getOob() == OobMode::Error);
      }))
    indices = read.getTensor();
  if (auto sort = indices.getDefiningOp<ArgsortOp>())
    return sort.getAxis();
  auto unique = indices.getDefiningOp<UniqueOp>();
  if ((unique && indices == unique.getFirst()) || matchUniqueKeys(indices) ||
      isCounting(indices))
    return 0;
  return std::nullopt;
}

bool iu::isAscending(Value indices) {
  indices = skipFilters(indices);
  if (indices.getDefiningOp<RepeatOp>() || isCounting(indices))
    return true;
  if (UniqueOp unique = matchUniqueKeys(indices))
    return !unique.getIsUnsigned();
  std::optional<Entry> entry = getSoleEntry(indices);
  if (!entry || entry->kind != Entry::Array)
    return false;
  auto sort = entry->getTensor().getDefiningOp<ArgsortOp>();
  return sort && !sort.getDescending() && !sort.getIsUnsigned() &&
         sort.getKeys() == indices.getDefiningOp<AtOp>().getTensor();
}
