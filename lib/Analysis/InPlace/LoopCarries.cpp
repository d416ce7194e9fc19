//===- LoopCarries.cpp - How buffers pass through loops -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/Walker.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::iu;

/// The walk assumed that each carry has a writable buffer of its own. Adds the
/// copies that make the assumption true, for each carry that the body writes or
/// whose buffer is yielded to a written carry.
void Walker::makeCarriesWritable(MutableArrayRef<Carry> carries) {
  DenseMap<Carry *, Operation *> handled;
  auto isPending = [&](Carry &carry) {
    return carry.buffer->update != handled.lookup(&carry);
  };
  for (Carry *carry;
       (carry = llvm::find_if(carries, isPending)) != carries.end();) {
    Operation *update = handled[carry] = carry->buffer->update;
    OpOperand &yielded = *carry->yielded;
    llvm::SaveAndRestore scope(
        tracker.scope,
        tracker.getSpan(&yielded.getOwner()->getBlock()->front()).begin);

    BufferSet set = tracker.get(yielded);
    SmallVector<OpOperand *> aliasing = findAliasingOperands(yielded);
    if (Value source = set.getReadOnly())
      tracker.addCopy({&yielded, Copy::Cause::ReadOnly, update, source});
    else if (tracker.isOutside(set))
      tracker.addCopy({&yielded, Copy::Cause::Repeated, update, yielded.get()});
    else if (!aliasing.empty())
      tracker.addCopy(
          {&yielded, Copy::Cause::UsedMeanwhile, update, {}, aliasing});

    for (Buffer *buffer : tracker.get(yielded).buffers)
      for (Buffer *origin : buffer->origins)
        noteUpdate(origin->update, update);
  }
}

void Walker::findExclusiveCarries(MutableArrayRef<Carry> carries,
                                  const CarryMap &byBuffer) {
  auto isSharedCarry = [&](Buffer *origin) {
    const Carry *carry = byBuffer.lookup(origin);
    return carry && !carry->isExclusive;
  };
  auto isShared = [&](const Carry &carry) {
    Block *block = carry.yielded->getOwner()->getBlock();
    auto isForeign = [&](Buffer *buffer) {
      return buffer->birth < tracker.getSpan(&block->front()).begin ||
             llvm::any_of(buffer->origins, isSharedCarry);
    };
    return !findAliasingOperands(*carry.yielded).empty() ||
           llvm::any_of(tracker.get(*carry.yielded).buffers, isForeign);
  };
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    for (Carry &carry : carries) {
      if (carry.isExclusive && isShared(carry)) {
        carry.isExclusive = false;
        hasChanged = true;
      }
    }
  }
}

/// Returns the buffers that `carry` may hold, directly or via other carries.
BufferSet Walker::collectSources(const Carry &carry, const CarryMap &byBuffer,
                                 bool mayBeInit) const {
  BufferSet sources = tracker.get(*carry.yielded);
  if (carry.init && mayBeInit)
    sources.merge(tracker.get(*carry.init));
  for (size_t i = 0; i < sources.buffers.size(); ++i) {
    for (Buffer *origin : sources.buffers[i]->origins) {
      const Carry *other = byBuffer.lookup(origin);
      if (!other)
        continue;
      sources.merge(tracker.get(*other->yielded));
      if (other->init)
        sources.merge(tracker.get(*other->init));
    }
  }
  sources.representative = nullptr;
  return sources;
}

static bool isKnownToRun(LoopLikeOpInterface loop) {
  std::optional<APInt> trips = loop.getStaticTripCount();
  return trips && !trips->isZero();
}

void Walker::visitLoop(LoopLikeOpInterface loop) {
  MutableArrayRef<OpOperand> inits = loop.getInitsMutable();
  auto yields = llvm::to_vector(
      llvm::make_pointer_range(*loop.getYieldedValuesMutable()));
  if (auto twoPart = dyn_cast<scf::WhileOp>(*loop)) {
    for (OpOperand &passed : twoPart.getConditionOp().getArgsMutable())
      yields.push_back(&passed);
    for (OpOperand &init : getTensorOperands(loop))
      makeContiguous(init);
  }

  SmallVector<Carry> carries;
  size_t number = 0;
  for (Region &region : loop->getRegions()) {
    visitRepeated(region.front(), [&] {
      for (BlockArgument argument :
           region.getArguments().drop_front(isa<scf::ForOp>(loop))) {
        OpOperand *init = number < inits.size() ? &inits[number] : nullptr;
        OpOperand *yielded = yields[number++];
        if (!isTensor(argument))
          continue;
        BufferSet own =
            tracker.allocateOrigin(argument, &region.front().front());
        own.isStrided = tracker.get(init ? *init : *yielded).isStrided;
        carries.push_back({argument, own.buffers.front(), init, yielded});
        tracker.define(argument, own);
      }
    });
  }

  auto keepsBuffer = [&](const Carry &carry) {
    return tracker.get(*carry.yielded).representative == carry.argument;
  };
  for (Carry &carry : carries)
    if (!keepsBuffer(carry))
      makeContiguous(*carry.yielded);
  makeCarriesWritable(carries);
  for (Carry &carry : carries)
    if (carry.init && carry.buffer->update)
      tracker.write(*carry.init, carry.buffer->update, keepsBuffer(carry));
  for (Carry &carry : carries)
    if (carry.init && !carry.buffer->update)
      carry.isExclusive = !tracker.findConflict(*carry.init, false);
  CarryMap byBuffer;
  for (const Carry &carry : carries)
    byBuffer[carry.buffer] = &carry;
  findExclusiveCarries(carries, byBuffer);

  SmallVector<std::pair<Value, BufferSet>> results;
  for (Carry &carry : carries) {
    if (carry.argument.getParentRegion() != &loop->getRegions().back())
      continue;
    Value result =
        loop->getResult(carry.argument.getArgNumber() - isa<scf::ForOp>(loop));
    BufferSet set = collectSources(carry, byBuffer, !isKnownToRun(loop));
    if (carry.init && keepsBuffer(carry))
      set = tracker.get(*carry.init);
    else if (carry.isExclusive)
      set = tracker.transfer(set, result, tracker.getSpan(loop).begin);
    results.emplace_back(result, set);
  }
  for (auto &[result, set] : results)
    tracker.define(result, set);
}
