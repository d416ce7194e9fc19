//===- RowEntry.cpp - What a partition keeps of a row ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Scatter/RowEntry.h"

#include "Codegen/Common/Plan.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

RowEntry::RowEntry(ScatterOp op, const KernelBody &body,
                   ArrayRef<unsigned> loops, const TargetInfo &target)
    : op(op), body(body), indexLoops(op.getExtents().size()),
      windowLoops(op.getExtents().size()) {
  for (auto [loop, extent] : llvm::enumerate(op.getExtents()))
    if (!isOneInteger(extent))
      (llvm::is_contained(loops, loop) ? indexLoops : windowLoops).set(loop);
  findLoop(target);

  CombineOp combine = op.getCombineOp();
  for (Value condition : combine.getConditions())
    if (canKeep(condition))
      tested.insert(condition);
  DenseSet<Value> visited;
  for (Value input : getInputs(combine))
    if (!canTest(input) || !input.hasOneUse())
      collect(input, visited);

  // The coordinates alone suffice, and give an entry its smallest size.
  if (values.empty() || int64_t(values.size()) > target.maxPrecomputedValues) {
    values.clear();
    for (unsigned loop : loops)
      values.insert(body.getCoordinate(loop));
  }
}

bool RowEntry::belongsToRow(Value value) const {
  return !body.getLoops(value).anyCommon(windowLoops);
}

bool RowEntry::canKeep(Value value) {
  Type type = value.getType();
  bool isScalar = type.isIndex() ||
                  (type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 64);
  return isScalar && belongsToRow(value) &&
         (!invariance || invariance->isInvariant(value));
}

void RowEntry::findLoop(const TargetInfo &target) {
  for (Operation *loop = getEnclosingLoop(op); loop;
       loop = getEnclosingLoop(loop)) {
    LoopInvariance candidate(loop);
    // The partition is allocated in front of the loop.
    auto isKnownBefore = [&](unsigned index) {
      Value extent = op.getExtents()[index];
      return getConstantIntValue(extent) || candidate.isDefinedOutside(extent);
    };
    auto isFixed = [&](Value coordinate) {
      return !belongsToRow(coordinate) || candidate.isInvariant(coordinate);
    };
    if (!llvm::all_of(indexLoops.set_bits(), isKnownBefore) ||
        !llvm::all_of(op.getCombineOp().getPosition(), isFixed))
      return;
    std::optional<APInt> turns =
        cast<LoopLikeOpInterface>(loop).getStaticTripCount();
    if (invariance || !turns || turns->uge(target.minPartitionUses))
      invariance = std::move(candidate);
  }
}

void RowEntry::collect(Value value, DenseSet<Value> &visited) {
  if (!body.getLoops(value).anyCommon(indexLoops) ||
      !visited.insert(value).second)
    return;
  if (canKeep(value)) {
    values.insert(value);
    return;
  }
  for (Value input : getInputs(value.getDefiningOp()))
    collect(input, visited);
}

/// If `value` is an index, returns the extents and the buffers whose sizes it
/// is below whenever it matters.
std::optional<SmallVector<Value>> RowEntry::findBounds(Value value) const {
  ScatterOp scatter = op;
  if (auto coordinate = dyn_cast<BlockArgument>(value))
    return {{scatter.getExtents()[coordinate.getArgNumber()]}};
  if (!value.getType().isIndex())
    return std::nullopt;
  SmallVector<Value> bounds;
  for (Operation *user : value.getUsers()) {
    if (auto load = dyn_cast<memref::LoadOp>(user))
      bounds.push_back(load.getMemRef());
    else if (isa<CombineOp>(user))
      bounds.push_back(scatter.getDest());
    // A user that is not rebuilt from the entry does not count.
    else if (!user->hasOneUse() || !canTest(user->getResult(0)))
      return std::nullopt;
  }
  return bounds;
}

static StaticCount getStaticBound(Value bound) {
  return bound.getType().isIndex() ? getConstantIntValue(bound)
                                   : getStaticSize(bound);
}

static bool isOutside(Value value, Operation *op) {
  return !op->isAncestor(value.getParentBlock()->getParentOp());
}

Value RowEntry::assumeSmallSizes(IndexBuilder &b) {
  areSizesSmall = true;
  Value holds = b.boolean(true);
  for (Value value :
       llvm::make_filter_range(values, [&](Value x) { return fitsInWord(x); }))
    for (Value bound : findBounds(value).value_or(SmallVector<Value>()))
      holds = b.both(
          holds,
          b.le(bound.getType().isIndex() ? bound : b.product(b.getSizes(bound)),
               UINT32_MAX));
  return holds;
}

bool RowEntry::fitsInWord(Value value) const {
  std::optional<SmallVector<Value>> bounds = findBounds(value);
  return bounds && llvm::all_of(*bounds, [&](Value bound) {
           StaticCount count = getStaticBound(bound);
           return count ? llvm::isUInt<32>(*count)
                        : areSizesSmall && isOutside(bound, op);
         });
}

SmallVector<Type> RowEntry::getTypes() const {
  return llvm::map_to_vector(values, [&](Value value) {
    return fitsInWord(value) ? IntegerType::get(value.getContext(), 32)
                             : value.getType();
  });
}

SmallVector<Value> RowEntry::compute(IndexBuilder &b, IRMapping &scope) const {
  return llvm::map_to_vector(values, [&](Value value) {
    Value scalar = body.compute(b, value, scope);
    return fitsInWord(value)
               ? arith::IndexCastUIOp::create(b, b.getI32Type(), scalar)
               : scalar;
  });
}

void RowEntry::bind(IndexBuilder &b, ValueRange entry, IRMapping &scope) const {
  // A coordinate that is not in the entry is never used, but `KernelBody` asks
  // for it.
  for (unsigned loop : indexLoops.set_bits())
    scope.map(body.getCoordinate(loop), b.index(0));
  for (auto [value, scalar] : llvm::zip_equal(values, entry))
    scope.map(value, fitsInWord(value) ? arith::IndexCastUIOp::create(
                                             b, b.getIndexType(), scalar)
                                       : scalar);
}
