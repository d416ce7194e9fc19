//===- PrecomputedValues.cpp - Buffers for a block of a scatter's rows ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Scatter/PrecomputedValues.h"

#include "Codegen/CPU/Vector/Packer.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

PrecomputedValues::PrecomputedValues(ScatterOp op, const KernelBody &body,
                                     ArrayRef<unsigned> indexLoops,
                                     ArrayRef<unsigned> windowLoops)
    : op(op), body(body) {
  auto addInputs = [&](Operation *user) {
    for (Value input : getInputs(user)) {
      if (!body.variesWith(input, indexLoops) ||
          body.variesWith(input, windowLoops))
        continue;
      Operation *source = input.getDefiningOp();
      if (source && source->getNumResults() == 1 &&
          input.getType().isIntOrIndexOrFloat())
        values.insert(input);
      else
        isPartial = true;
    }
  };
  addInputs(op.getCombineOp());
  for (Operation *user : body.getSlice(getInputs(op.getCombineOp())))
    if (body.variesWith(user->getResult(0), windowLoops))
      addInputs(user);
}

std::optional<int64_t> PrecomputedValues::countVectorOps() const {
  int64_t numOps = 0;
  for (Operation *step : body.getSlice(values.getArrayRef())) {
    if (body.getLoops(step->getResult(0)).none())
      continue;
    // Gathers would be no faster than the loads of a scalar loop.
    auto load = dyn_cast<memref::LoadOp>(step);
    if (step->getNumRegions() != 0 ||
        (load && llvm::any_of(load.getIndices(), [&](Value index) {
           return isa<OpResult>(index) && body.getLoops(index).any();
         })))
      return std::nullopt;
    ++numOps;
  }
  return numOps;
}

/// A position that fits in 32 bits is stored so, which doubles the lanes that
/// compute it.
Type PrecomputedValues::getStoredType(Value value) {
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

bool PrecomputedValues::canBePacked() const {
  return !isPartial && llvm::all_of(values, [](Value value) {
    return Packer::canPack(value.getType());
  });
}

void PrecomputedValues::allocate(function_ref<Value(Type)> make) {
  for (Value value : values)
    buffers.push_back(make(getStoredType(value)));
}

void PrecomputedValues::store(IndexBuilder &b, Value offset,
                              IRMapping &scope) const {
  for (auto [buffer, value] : llvm::zip_equal(buffers, values))
    memref::StoreOp::create(b,
                            convertIndex(b, body.compute(b, value, scope),
                                         getElementTypeOrSelf(buffer)),
                            buffer, offset);
}

void PrecomputedValues::load(IndexBuilder &b, Value offset,
                             IRMapping &scope) const {
  for (auto [buffer, value] : llvm::zip_equal(buffers, values))
    scope.map(value, convertIndex(b, memref::LoadOp::create(b, buffer, offset),
                                  value.getType()));
}
