//===- VectorBuilder.cpp - A loop's body for a vector of lanes ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Vector/VectorBuilder.h"

#include "Analysis/VectorMath.h"

using namespace mlir;
using namespace mlir::iu;

Value VectorBuilder::splat(Type type, int64_t number) {
  Attribute element = type.isFloat()
                          ? Attribute(b.getFloatAttr(type, double(number)))
                          : b.getIntegerAttr(type, number);
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(widen(type), element));
}

Value VectorBuilder::getVector(Value value) {
  if (analysis.get(value) == Lanes::Varying)
    return vectors.lookup(value);
  VectorType type = widen(value.getType());
  Value first =
      vector::BroadcastOp::create(b, type, scalars.lookupOrDefault(value));
  if (analysis.get(value) == Lanes::Uniform)
    return first;
  return arith::AddIOp::create(b, first, vector::StepOp::create(b, type));
}

VectorBuilder::Addresses VectorBuilder::buildAddresses(Value buffer,
                                                       ValueRange position) {
  // Offsets of 32 bits let one instruction gather twice the lanes.
  auto type = cast<MemRefType>(buffer.getType());
  bool isSmall = type.hasStaticShape() && type.getLayout().isIdentity() &&
                 llvm::isInt<32>(type.getNumElements() * numLanes);
  Type word = b.getIntegerType(isSmall ? 32 : 64);
  auto toWords = [&](Value indices) -> Value {
    return arith::IndexCastOp::create(b, widen(word), indices);
  };
  VectorType indices = widen(b.getIndexType());
  auto layout = memref::ExtractStridedMetadataOp::create(b, buffer);

  Addresses addresses{{}, splat(word, 0)};
  for (auto [x, stride] : llvm::zip_equal(position, layout.getStrides())) {
    Lanes lanes = analysis.get(x);
    addresses.base.push_back(
        lanes == Lanes::Varying ? b.index(0) : scalars.lookupOrDefault(x));
    if (lanes == Lanes::Uniform)
      continue;
    Value steps =
        toWords(lanes == Lanes::Varying ? getVector(x)
                                        : vector::StepOp::create(b, indices));
    Value scale = toWords(vector::BroadcastOp::create(b, indices, stride));
    addresses.offsets = b.add(b.mul(steps, scale), addresses.offsets);
  }
  return addresses;
}

void VectorBuilder::buildLoad(memref::LoadOp op, Value mask) {
  VectorType type = widen(op.getType());
  Value buffer = scalars.lookupOrDefault(op.getMemRef());
  Value loaded;
  if (!analysis.isContiguous(op.getMemRefType(), op.getIndices())) {
    auto [base, offsets] = buildAddresses(buffer, op.getIndices());
    Value lanes = mask ? mask : splat(b.getI1Type(), -1);
    loaded = vector::GatherOp::create(b, type, buffer, base, offsets, lanes,
                                      splat(op.getType(), 0));
  } else if (mask) {
    loaded = vector::MaskedLoadOp::create(b, type, buffer,
                                          getFirstLane(op.getIndices()), mask,
                                          splat(op.getType(), 0));
  } else {
    loaded =
        vector::LoadOp::create(b, type, buffer, getFirstLane(op.getIndices()));
  }
  vectors.map(op.getResult(), loaded);
}

void VectorBuilder::buildStore(memref::StoreOp op, Value mask) {
  Value buffer = scalars.lookupOrDefault(op.getMemRef());
  Value stored = getVector(op.getValue());
  if (!analysis.isContiguous(op.getMemRefType(), op.getIndices())) {
    auto [base, offsets] = buildAddresses(buffer, op.getIndices());
    vector::ScatterOp::create(b, /*resultType=*/Type(), buffer, base, offsets,
                              mask ? mask : splat(b.getI1Type(), -1), stored);
    return;
  }
  SmallVector<Value> position = getFirstLane(op.getIndices());
  if (mask)
    vector::MaskedStoreOp::create(b, buffer, position, mask, stored);
  else if (op == nontemporal)
    vector::StoreOp::create(b, stored, buffer, position, /*nontemporal=*/true,
                            llvm::Align(numLanes * getElementBytes(buffer)));
  else
    vector::StoreOp::create(b, stored, buffer, position);
}

void VectorBuilder::buildConfine(ConfineIndexOp op, Value mask) {
  Value source = getVector(op.getSource());
  if (mask)
    source = b.select(mask, source, splat(op.getType(), 0));
  vectors.map(op.getResult(),
              ConfineIndexOp::create(b, source,
                                     scalars.lookupOrDefault(op.getSize()),
                                     scalars.lookupOrDefault(op.getFlag())));
}

void VectorBuilder::buildElementwise(Operation *op, Value mask) {
  IRMapping operands;
  for (Value operand : op->getOperands()) {
    Value lanes = getVector(operand);
    // An idle lane must not send a math function down its slow path, as the
    // logarithm of 0 would.
    if (mask && isVectorMath(op))
      lanes = b.select(mask, lanes, splat(operand.getType(), 1));
    operands.map(operand, lanes);
  }
  Operation *wide = b.clone(*op, operands);
  for (Value result : wide->getResults())
    result.setType(widen(result.getType()));
  vectors.map(op->getResults(), wide->getResults());
}

SmallVector<Value> VectorBuilder::buildAndYield(Region &region, Value mask) {
  build(region.front(), mask);
  return llvm::map_to_vector(region.front().back().getOperands(),
                             [&](Value value) { return getVector(value); });
}

void VectorBuilder::buildBranch(scf::IfOp op, Value mask) {
  if (analysis.isUniform(op.getCondition())) {
    auto types = llvm::map_to_vector(
        op.getResultTypes(), [&](Type type) -> Type { return widen(type); });
    auto branch =
        scf::IfOp::create(b, types, scalars.lookupOrDefault(op.getCondition()));
    for (auto [from, to] :
         llvm::zip_equal(op->getRegions(), branch->getRegions()))
      if (!from.empty())
        b.fillRegion(to, {}, [&, &from = from](ValueRange) {
          scf::YieldOp::create(b, buildAndYield(from, mask));
        });
    return vectors.map(op.getResults(), branch.getResults());
  }

  Value condition = getVector(op.getCondition());
  auto buildWhere = [&](Region &region, Value lanes) {
    return buildAndYield(region, mask ? b.both(mask, lanes) : lanes);
  };
  SmallVector<Value> chosen = buildWhere(op.getThenRegion(), condition);
  if (!op.elseBlock())
    return;
  Value rest = arith::XOrIOp::create(b, condition, splat(b.getI1Type(), -1));
  for (auto [result, first, second] : llvm::zip_equal(
           op.getResults(), chosen, buildWhere(op.getElseRegion(), rest)))
    vectors.map(Value(result), b.select(condition, first, second));
}

void VectorBuilder::buildLoop(scf::ForOp op, Value mask) {
  SmallVector<Value> bounds =
      getFirstLane({op.getLowerBound(), op.getUpperBound(), op.getStep()});
  auto inits = llvm::map_to_vector(
      op.getInitArgs(), [&](Value value) { return getVector(value); });
  auto loop = scf::ForOp::create(
      b, bounds[0], bounds[1], bounds[2], inits,
      [&](OpBuilder &, Location, Value iv, ValueRange carried) {
        scalars.map(op.getInductionVar(), iv);
        vectors.map(op.getRegionIterArgs(), carried);
        scf::YieldOp::create(b, buildAndYield(op.getRegion(), mask));
      });
  vectors.map(op.getResults(), loop.getResults());
}

void VectorBuilder::build(Block &block, Value mask) {
  for (Operation &op : block.without_terminator()) {
    if (isa<memref::PrefetchOp>(op))
      continue;
    if (auto branch = dyn_cast<scf::IfOp>(op))
      buildBranch(branch, mask);
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      buildLoop(loop, mask);
    else if (auto store = dyn_cast<memref::StoreOp>(op))
      buildStore(store, mask);
    else if (op.getNumResults() == 0 ||
             analysis.get(op.getResult(0)) != Lanes::Varying)
      b.clone(op, scalars);
    else if (auto load = dyn_cast<memref::LoadOp>(op))
      buildLoad(load, mask);
    else if (auto confine = dyn_cast<ConfineIndexOp>(op))
      buildConfine(confine, mask);
    else
      buildElementwise(&op, mask);
  }
}

Value VectorBuilder::build(scf::ParallelOp loop, Value firstIv, Value mask) {
  scalars.map(loop.getInductionVars().front(), firstIv);
  build(*loop.getBody(), mask);
  if (!analysis.getReduction())
    return nullptr;
  Value term = loop.getBody()->getTerminator()->getOperand(0);
  Value terms = getVector(term);
  return mask ? b.select(mask, terms, splat(term.getType(), 0)) : terms;
}
