//===- BufferTracker.cpp - The buffers behind tensors ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/BufferTracker.h"

#include "Analysis/InPlace/Overlap.h"
#include "IR/Donation.h"
#include "IR/Values.h"
#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::iu;

SmallVector<Block *> iu::getOrderedBlocks(Region &region) {
  if (region.hasOneBlock())
    return {&region.front()};
  return SmallVector<Block *>(getBlocksSortedByDominance(region).getArrayRef());
}

bool iu::isMarkedInPlace(Operation *op) {
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return bitEnumContainsAny(scatter.getFlags(), Flags::Inplace);
  auto update = dyn_cast<IndexedOpInterface>(op);
  return update && update.hasFlag(Flags::Inplace);
}

bool iu::noteUpdate(Operation *&known, Operation *update) {
  if (!update ||
      (known && (isMarkedInPlace(known) || !isMarkedInPlace(update))))
    return false;
  known = update;
  return true;
}

Operation *iu::getRefill(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  SplatElementsAttr splat;
  bool isFill = isa_and_present<linalg::FillOp, tensor::SplatOp>(op) ||
                matchPattern(tensor, m_Constant(&splat));
  return isFill ? op : nullptr;
}

Value Placement::getReadOnly() const {
  for (Buffer *buffer : buffers)
    if (buffer->readOnly)
      return buffer->readOnly;
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Bookkeeping
//===----------------------------------------------------------------------===//

BufferTracker::BufferTracker() : state(options) {
  options.bufferizeFunctionBoundaries = true;
}

void BufferTracker::number(Operation *op) {
  Position begin = nextPosition++;
  for (Region &region : op->getRegions())
    for (Block *block : getOrderedBlocks(region))
      for (Operation &nested : *block)
        number(&nested);
  spans[op] = {begin, nextPosition - 1};
}

Placement BufferTracker::allocate(Value source, Operation *op) {
  Placement placement;
  placement.buffers.insert(
      &buffers.emplace_back(Buffer{source, getSpan(op).begin}));
  return placement;
}

Placement BufferTracker::allocateOrigin(BlockArgument source, Operation *op) {
  Placement placement = allocate(source, op);
  placement.buffers.front()->origins.insert(placement.buffers.front());
  return placement;
}

/// Returns whether the use takes only the tensor's shape.
static bool ignoresElements(OpOperand &use) {
  auto op = dyn_cast<linalg::GenericOp>(use.getOwner());
  return isa<tensor::DimOp, tensor::RankOp>(use.getOwner()) ||
         (op && op.isDpsInput(&use) && !op.payloadUsesValueFromOperand(&use));
}

void BufferTracker::define(Value value, Placement placement) {
  for (OpOperand &use : value.getUses())
    if (!ignoresElements(use))
      for (Buffer *buffer : placement.buffers)
        buffer->uses.push_back(&use);
  if (!placement.first)
    placement.first = value;
  placements[value] = std::move(placement);
}

Placement BufferTracker::get(OpOperand &use) const {
  auto copy = copied.find(&use);
  return copy != copied.end() ? copy->second : placements.lookup(use.get());
}

SmallVector<OpOperand *> BufferTracker::getUsesFrom(const Placement &placement,
                                                    Position position) {
  auto getPosition = [&](OpOperand *use) {
    return getSpan(use->getOwner()).begin;
  };
  SetVector<OpOperand *, SmallVector<OpOperand *>> found;
  for (Buffer *buffer : placement.buffers) {
    llvm::erase_if(buffer->uses, [&](OpOperand *use) {
      return getPosition(use) < position || evicted.contains(use);
    });
    for (OpOperand *use : buffer->uses)
      if (llvm::none_of(otherBranches, [&](Span branch) {
            return branch.begin <= getPosition(use) &&
                   getPosition(use) <= branch.end;
          }))
        found.insert(use);
  }
  SmallVector<OpOperand *> uses = found.takeVector();
  llvm::sort(uses, [&](OpOperand *x, OpOperand *y) {
    return std::pair(getPosition(x), x->getOperandNumber()) <
           std::pair(getPosition(y), y->getOperandNumber());
  });
  return uses;
}

//===----------------------------------------------------------------------===//
// Writes
//===----------------------------------------------------------------------===//

/// Returns whether the op replaces every element without reading any.
bool BufferTracker::isOverwritten(OpOperand &use) const {
  auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
  return op && op.isDpsInit(&use) && !op.payloadUsesValueFromOperand(&use) &&
         op.getMatchingIndexingMap(&use).isPermutation();
}

/// Returns whether `tensor` lies in the very slice of the operand that the
/// operand's op replaces.
bool BufferTracker::isInSliceOf(Value tensor, OpOperand &use) const {
  auto insert = dyn_cast<tensor::InsertSliceOp>(use.getOwner());
  if (!insert || &use != &insert.getDestMutable())
    return false;
  while (
      auto slice =
          placements.at(tensor).first.getDefiningOp<tensor::ExtractSliceOp>()) {
    tensor = slice.getSource();
    if (tensor == use.get())
      return slice.isSameAs(insert, isEqualConstantIntOrValue);
  }
  return false;
}

bool BufferTracker::isHarmless(OpOperand &other, OpOperand &written,
                               bool staysPut) const {
  Operation *writer = written.getOwner();
  if (other.getOwner() != writer) {
    if (copied.contains(&other) && isOverwritten(other))
      return true;
    if (auto read = dyn_cast<tensor::ExtractOp>(other.getOwner()))
      return writer->isAncestor(read) && seesOldElement(read, written);
    return staysPut && isInSliceOf(written.get(), other);
  }

  if (&other == &written || copied.contains(&other))
    return true;
  if (isa<tensor::InsertSliceOp>(writer)) {
    auto slice = placements.at(other.get())
                     .first.getDefiningOp<tensor::ExtractSliceOp>();
    return slice && slice.getSource() == written.get() &&
           isInSliceOf(other.get(), written);
  }
  auto op = dyn_cast<linalg::LinalgOp>(writer);
  return op && op.isDpsInput(&other) && op.isAllParallelLoops() &&
         skipCasts(other.get()) == skipCasts(written.get()) &&
         op.getMatchingIndexingMap(&written).isPermutation() &&
         op.getMatchingIndexingMap(&written) ==
             op.getMatchingIndexingMap(&other);
}

std::optional<Copy> BufferTracker::findConflict(OpOperand &use, bool staysPut) {
  if (copied.contains(&use))
    return std::nullopt;
  if (evicted.contains(&use))
    return Copy{&use, Copy::Cause::UsedLater};
  Placement placement = get(use);
  if (isOutside(placement))
    return Copy{&use, Copy::Cause::Repeated, {}, use.get()};

  Span span = getSpan(use.getOwner());
  Copy copy{&use, Copy::Cause::UsedLater};
  SmallVector<OpOperand *> overwritten;
  for (OpOperand *other : getUsesFrom(placement, span.begin)) {
    if (isHarmless(*other, use, staysPut))
      continue;
    if (isOverwritten(*other) && getSpan(other->getOwner()).begin > span.end)
      overwritten.push_back(other);
    else
      copy.conflicts.push_back(other);
  }
  if (copy.conflicts.empty()) {
    evicted.insert_range(overwritten);
    return std::nullopt;
  }
  copy.isOverwrittenLater = !overwritten.empty();
  if (getSpan(copy.conflicts.front()->getOwner()).begin <= span.end)
    copy.cause = Copy::Cause::UsedMeanwhile;
  return copy;
}

/// Returns whether the operand is donated, and the conflicts can be given the
/// copy since they only read that same value.
bool BufferTracker::keepsDonatedBuffer(const Copy &copy) const {
  Placement placement = get(*copy.use);
  auto isDonation = [](Buffer *origin) {
    auto argument = cast<BlockArgument>(origin->source);
    auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
    return function && isDonated(function, argument.getArgNumber());
  };
  auto onlyReads = [&](OpOperand *other) {
    Operation *user = other->getOwner();
    return other->get() == copy.use->get() && !copied.contains(other) &&
           copy.use->getOwner()->getBlock()->findAncestorOpInBlock(*user) &&
           !isa<RegionBranchOpInterface, CallOpInterface>(user) &&
           !state.bufferizesToMemoryWrite(*other);
  };
  return !copy.conflicts.empty() && !copy.isOverwrittenLater &&
         !placement.isStrided && llvm::all_of(copy.conflicts, onlyReads) &&
         llvm::any_of(placement.buffers, [&](Buffer *buffer) {
           return llvm::any_of(buffer->origins, isDonation);
         });
}

void BufferTracker::addCopy(Copy copy) {
  OpOperand &use = *copy.use;
  Placement own = allocate(use.get(), use.getOwner());
  if (isOverwritten(use) || use.get().getDefiningOp<tensor::EmptyOp>()) {
    copy.kind = Copy::Kind::Undefined;
  } else if (getRefill(use.get())) {
    copy.kind = Copy::Kind::Refill;
  } else if (copy.update &&
             !use.getOwner()->hasTrait<OpTrait::IsTerminator>() &&
             keepsDonatedBuffer(copy)) {
    copy.kind = Copy::Kind::OldValue;
    for (Buffer *buffer : get(use).buffers)
      own.buffers.front()->origins.insert_range(buffer->origins);
  }
  copied[&use] = std::move(own);
  copies.push_back(std::move(copy));
}

void BufferTracker::write(OpOperand &use, Operation *update, bool staysPut) {
  std::optional<Copy> copy;
  if (Value source = get(use).getReadOnly())
    copy = Copy{&use, Copy::Cause::ReadOnly, {}, source};
  else
    copy = findConflict(use, staysPut);
  if (copy) {
    copy->update = update;
    addCopy(std::move(*copy));
  }
  for (Buffer *buffer : get(use).buffers) {
    buffer->deadlines.push_back(getSpan(use.getOwner()).begin);
    for (Buffer *origin : buffer->origins)
      noteUpdate(origin->update, update);
  }
}

//===----------------------------------------------------------------------===//
// New owners
//===----------------------------------------------------------------------===//

bool BufferTracker::diesBy(const Placement &placement, Position position) {
  return !isOutside(placement) && getUsesFrom(placement, position + 1).empty();
}

Placement BufferTracker::transfer(const Placement &from, Value value,
                                  Position position) {
  Placement to = allocate(value, value.getDefiningOp());
  to.isStrided = from.isStrided;
  Buffer *own = to.buffers.front();
  own->readOnly = from.getReadOnly();
  for (Buffer *buffer : from.buffers) {
    own->origins.insert_range(buffer->origins);
    own->isOpaque |= buffer->isOpaque;
    if (!own->readOnly && buffer->birth <= position)
      buffer->deadlines.push_back(position);
  }
  return to;
}
