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
  if (auto kernel = dyn_cast<KernelOpInterface>(op))
    return bitEnumContainsAny(kernel.getFlags(), Flags::Inplace);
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

Value BufferSet::getReadOnly() const {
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
  Time begin = nextTime++;
  for (Region &region : op->getRegions())
    for (Block *block : getOrderedBlocks(region))
      for (Operation &nested : *block)
        number(&nested);
  spans[op] = {begin, nextTime - 1};
}

BufferSet BufferTracker::allocate(Value source, Operation *op) {
  BufferSet set;
  set.buffers.insert(&buffers.emplace_back(Buffer{source, getSpan(op).begin}));
  return set;
}

BufferSet BufferTracker::allocateOrigin(BlockArgument source, Operation *op) {
  BufferSet set = allocate(source, op);
  set.buffers.front()->origins.insert(set.buffers.front());
  return set;
}

/// Returns whether the use takes only the tensor's shape.
static bool ignoresElements(OpOperand &use) {
  auto op = dyn_cast<linalg::GenericOp>(use.getOwner());
  return isa<tensor::DimOp, tensor::RankOp>(use.getOwner()) ||
         (op && op.isDpsInput(&use) && !op.payloadUsesValueFromOperand(&use));
}

void BufferTracker::define(Value value, BufferSet set) {
  for (OpOperand &use : value.getUses())
    if (!ignoresElements(use))
      for (Buffer *buffer : set.buffers)
        buffer->uses.push_back(&use);
  if (!set.representative)
    set.representative = value;
  bufferSets[value] = std::move(set);
}

BufferSet BufferTracker::get(OpOperand &use) const {
  auto copy = copied.find(&use);
  return copy != copied.end() ? copy->second : bufferSets.lookup(use.get());
}

SmallVector<OpOperand *> BufferTracker::getUsesFrom(const BufferSet &set,
                                                    Time time) {
  auto getTime = [&](OpOperand *use) { return getSpan(use->getOwner()).begin; };
  SetVector<OpOperand *, SmallVector<OpOperand *>> found;
  for (Buffer *buffer : set.buffers) {
    llvm::erase_if(buffer->uses, [&](OpOperand *use) {
      return getTime(use) < time || displaced.contains(use);
    });
    for (OpOperand *use : buffer->uses)
      if (llvm::none_of(otherBranches, [&](Span branch) {
            return branch.begin <= getTime(use) && getTime(use) <= branch.end;
          }))
        found.insert(use);
  }
  SmallVector<OpOperand *> uses = found.takeVector();
  llvm::sort(uses, [&](OpOperand *x, OpOperand *y) {
    return std::pair(getTime(x), x->getOperandNumber()) <
           std::pair(getTime(y), y->getOperandNumber());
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

/// Returns whether `use` is the destination of a `tensor.insert_slice`, and
/// `tensor` is stored in exactly the slice that the op overwrites.
bool BufferTracker::isInSliceOf(Value tensor, OpOperand &use) const {
  auto insert = dyn_cast<tensor::InsertSliceOp>(use.getOwner());
  if (!insert || &use != &insert.getDestMutable())
    return false;
  while (auto slice =
             bufferSets.at(tensor)
                 .representative.getDefiningOp<tensor::ExtractSliceOp>()) {
    tensor = slice.getSource();
    if (tensor == use.get())
      return slice.isSameAs(insert, isEqualConstantIntOrValue);
  }
  return false;
}

bool BufferTracker::isHarmless(OpOperand &other, OpOperand &written,
                               bool keepsBuffer) const {
  Operation *writer = written.getOwner();
  if (other.getOwner() != writer) {
    if (copied.contains(&other) && isOverwritten(other))
      return true;
    if (auto read = dyn_cast<tensor::ExtractOp>(other.getOwner()))
      return writer->isAncestor(read) && seesOldElement(read, written);
    return keepsBuffer && isInSliceOf(written.get(), other);
  }

  if (&other == &written || copied.contains(&other))
    return true;
  if (isa<tensor::InsertSliceOp>(writer)) {
    auto slice = bufferSets.at(other.get())
                     .representative.getDefiningOp<tensor::ExtractSliceOp>();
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

std::optional<Copy> BufferTracker::findConflict(OpOperand &use,
                                                bool keepsBuffer) {
  if (copied.contains(&use))
    return std::nullopt;
  if (displaced.contains(&use))
    return Copy{&use, Copy::Cause::UsedLater};
  BufferSet set = get(use);
  if (isOutside(set))
    return Copy{&use, Copy::Cause::Repeated, {}, use.get()};

  Span span = getSpan(use.getOwner());
  Copy copy{&use, Copy::Cause::UsedLater};
  SmallVector<OpOperand *> overwritten;
  for (OpOperand *other : getUsesFrom(set, span.begin)) {
    if (isHarmless(*other, use, keepsBuffer))
      continue;
    if (isOverwritten(*other) && getSpan(other->getOwner()).begin > span.end)
      overwritten.push_back(other);
    else
      copy.conflicts.push_back(other);
  }
  if (copy.conflicts.empty()) {
    displaced.insert_range(overwritten);
    return std::nullopt;
  }
  copy.isOverwrittenLater = !overwritten.empty();
  if (getSpan(copy.conflicts.front()->getOwner()).begin <= span.end)
    copy.cause = Copy::Cause::UsedMeanwhile;
  return copy;
}

/// Returns whether the written operand is donated, and the conflicting uses
/// only read the same SSA value, so that they can read the copy instead.
bool BufferTracker::keepsDonatedBuffer(const Copy &copy) const {
  BufferSet set = get(*copy.use);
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
         !set.isStrided && llvm::all_of(copy.conflicts, onlyReads) &&
         llvm::any_of(set.buffers, [&](Buffer *buffer) {
           return llvm::any_of(buffer->origins, isDonation);
         });
}

void BufferTracker::addCopy(Copy copy) {
  OpOperand &use = *copy.use;
  BufferSet own = allocate(use.get(), use.getOwner());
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

void BufferTracker::write(OpOperand &use, Operation *update, bool keepsBuffer) {
  std::optional<Copy> copy;
  if (Value source = get(use).getReadOnly())
    copy = Copy{&use, Copy::Cause::ReadOnly, {}, source};
  else
    copy = findConflict(use, keepsBuffer);
  if (copy) {
    copy->update = update;
    addCopy(std::move(*copy));
  }
  for (Buffer *buffer : get(use).buffers) {
    buffer->writes.push_back(getSpan(use.getOwner()).begin);
    for (Buffer *origin : buffer->origins)
      noteUpdate(origin->update, update);
  }
}

//===----------------------------------------------------------------------===//
// Transfers
//===----------------------------------------------------------------------===//

bool BufferTracker::diesBy(const BufferSet &set, Time time) {
  return !isOutside(set) && getUsesFrom(set, time + 1).empty();
}

BufferSet BufferTracker::transfer(const BufferSet &from, Value value,
                                  Time time) {
  BufferSet to = allocate(value, value.getDefiningOp());
  to.isStrided = from.isStrided;
  Buffer *own = to.buffers.front();
  own->readOnly = from.getReadOnly();
  for (Buffer *buffer : from.buffers) {
    own->origins.insert_range(buffer->origins);
    own->isOpaque |= buffer->isOpaque;
    if (!own->readOnly && buffer->birth <= time)
      buffer->writes.push_back(time);
  }
  return to;
}
