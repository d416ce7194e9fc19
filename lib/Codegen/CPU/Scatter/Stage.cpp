//===- Stage.cpp - Values computed a block ahead of their use -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Scatter/Stage.h"

#include "Codegen/CPU/Vector/Packer.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

/// More values than this would crowd the stack and the cache.
static constexpr size_t kMaxStaged = 8;
/// What it takes to load an index and to add the extent if it is negative.
static constexpr size_t kPlainOps = 5;

Stage::Stage(ScatterOp op, const KernelBody &body,
             ArrayRef<unsigned> indexLoops, ArrayRef<unsigned> windowLoops)
    : op(op), body(body) {
  auto variesWith = [&](Value value, ArrayRef<unsigned> loops) {
    LoopSet set = body.getLoops(value);
    return llvm::any_of(loops, [&](unsigned loop) { return set.test(loop); });
  };
  auto stageInputs = [&](Operation *user) {
    for (Value input : getInputs(user)) {
      if (!variesWith(input, indexLoops) || variesWith(input, windowLoops))
        continue;
      Operation *source = input.getDefiningOp();
      if (source && source->getNumResults() == 1 &&
          input.getType().isIntOrIndexOrFloat())
        staged.insert(input);
      else
        isPartial = true;
    }
  };
  stageInputs(op.getCombineOp());
  for (Operation *user : body.getSlice(getInputs(op.getCombineOp())))
    if (variesWith(user->getResult(0), windowLoops))
      stageInputs(user);
}

bool Stage::isWorthwhile(bool isTight) const {
  // A load at a computed position would leave the filling loop scalar.
  size_t numOps = 0;
  for (Operation *step : body.getSlice(staged.getArrayRef())) {
    if (body.getLoops(step->getResult(0)).none())
      continue;
    auto load = dyn_cast<memref::LoadOp>(step);
    if (step->getNumRegions() != 0 ||
        (load && llvm::any_of(load.getIndices(), [&](Value index) {
           return isa<OpResult>(index) && body.getLoops(index).any();
         })))
      return false;
    ++numOps;
  }
  return staged.size() <= kMaxStaged &&
         (isTight || numOps > kPlainOps + staged.size());
}

/// A position along a short axis is kept in half the bytes, which lets LLVM
/// compute it in twice the lanes.
Type Stage::getStoredType(Value value) {
  CombineOp combine = op.getCombineOp();
  auto type = cast<MemRefType>(op.getDest().getType());
  if (value.hasOneUse() && llvm::is_contained(combine.getPosition(), value) &&
      type.hasStaticShape() && llvm::isInt<32>(type.getNumElements()))
    return IntegerType::get(op.getContext(), 32);
  return value.getType();
}

static Value convertIndex(IndexBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return arith::IndexCastUIOp::create(b, type, value);
}

bool Stage::canBePacked() const {
  return !isPartial && llvm::all_of(staged, [](Value value) {
    return Packer::canPack(value.getType());
  });
}

void Stage::allocate(function_ref<Value(Type)> make) {
  for (Value value : staged)
    buffers.push_back(make(getStoredType(value)));
}

void Stage::store(IndexBuilder &b, Value slot, IRMapping &scope) const {
  for (auto [buffer, value] : llvm::zip_equal(buffers, staged))
    memref::StoreOp::create(b,
                            convertIndex(b, body.compute(b, value, scope),
                                         getElementTypeOrSelf(buffer)),
                            buffer, slot);
}

void Stage::load(IndexBuilder &b, Value slot, IRMapping &scope) const {
  for (auto [buffer, value] : llvm::zip_equal(buffers, staged))
    scope.map(value, convertIndex(b, memref::LoadOp::create(b, buffer, slot),
                                  value.getType()));
}
