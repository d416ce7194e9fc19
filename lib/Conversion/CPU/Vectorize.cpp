//===- Vectorize.cpp - Vector code for innermost parallel loops -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Conversion/Passes.h"
#include "Utils/IndexBuilder.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "IndexedUpdate/Conversion/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static constexpr unsigned kVectorBits = 512;

namespace {
/// How a value differs from one lane to the next.
enum class Lanes : uint8_t { Uniform, Consecutive, Varying };

/// Decides whether a loop can be vectorized, and classifies its values.
class LaneAnalysis {
public:
  LogicalResult run(scf::ParallelOp loop);

  Lanes get(Value value) const { return lanes.lookup(value); }
  bool isUniform(Operation *op) const {
    return llvm::all_of(op->getOperands(), [&](Value operand) {
      return get(operand) == Lanes::Uniform;
    });
  }
  int64_t getNumLanes() const { return kVectorBits / widestAccess; }

private:
  LogicalResult visit(Block &block, bool isConditional);
  LogicalResult visit(Operation *op, bool isConditional);
  LogicalResult visitAccess(MemRefType type, ValueRange position);

  DenseMap<Value, Lanes> lanes;
  unsigned widestAccess = 0;
};

/// Builds the loop's body for one vector of iterations.
class VectorBuilder {
public:
  VectorBuilder(IndexBuilder &b, const LaneAnalysis &analysis, int64_t numLanes)
      : b(b), analysis(analysis), numLanes(numLanes) {}

  /// `mask` may be null.
  void build(scf::ParallelOp loop, Value firstIv, Value mask) {
    scalars.map(loop.getInductionVars().front(), firstIv);
    build(*loop.getBody(), mask);
  }

private:
  void build(Block &block, Value mask);
  void buildLoad(memref::LoadOp op, Value mask);
  void buildStore(memref::StoreOp op, Value mask);
  void buildElementwise(Operation *op);

  VectorType widen(Type type) const { return VectorType::get(numLanes, type); }
  Value getVector(Value value);
  SmallVector<Value> getFirstLane(ValueRange values) const {
    return llvm::map_to_vector(
        values, [&](Value value) { return scalars.lookupOrDefault(value); });
  }

  IndexBuilder &b;
  const LaneAnalysis &analysis;
  int64_t numLanes;
  /// The first lane of uniform and consecutive values, and all of varying ones.
  IRMapping scalars, vectors;
};
} // namespace

//===----------------------------------------------------------------------===//
// LaneAnalysis
//===----------------------------------------------------------------------===//

/// Returns whether `op` may run in lanes that are masked off. Upstream calls
/// the remainders pure, but they trap on zero.
static bool isHarmless(Operation *op) {
  return isPure(op) && !isa<arith::RemSIOp, arith::RemUIOp>(op);
}

/// Returns whether `op` is a harmless instruction on vectors too.
static bool hasVectorForm(Operation *op) {
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return (isa_and_present<arith::ArithDialect>(op->getDialect()) ||
          isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
              math::FloorOp, math::FmaOp, math::RoundEvenOp, math::SqrtOp,
              math::TruncOp>(op)) &&
         isHarmless(op) && llvm::all_of(op->getOperandTypes(), isScalar);
}

LogicalResult LaneAnalysis::run(scf::ParallelOp loop) {
  if (loop.getNumLoops() != 1 || loop.getNumResults() != 0 ||
      !isOneInteger(loop.getStep().front()))
    return failure();
  lanes[loop.getInductionVars().front()] = Lanes::Consecutive;
  return success(succeeded(visit(*loop.getBody(), /*isConditional=*/false)) &&
                 widestAccess != 0);
}

LogicalResult LaneAnalysis::visit(Block &block, bool isConditional) {
  return success(llvm::all_of(block.without_terminator(), [&](Operation &op) {
    return succeeded(visit(&op, isConditional));
  }));
}

LogicalResult LaneAnalysis::visitAccess(MemRefType type, ValueRange position) {
  Type element = type.getElementType();
  if (!element.isIntOrIndexOrFloat() || position.empty() ||
      !type.isLastDimUnitStride() || get(position.back()) != Lanes::Consecutive)
    return failure();
  unsigned bits = element.isIndex() ? IndexType::kInternalStorageBitWidth
                                    : element.getIntOrFloatBitWidth();
  widestAccess = std::max(widestAccess, bits);
  // Vectors pack their elements, so these must fill whole bytes in memory too.
  return success(llvm::is_contained({8U, 16U, 32U, 64U}, bits) &&
                 llvm::all_of(position.drop_back(), [&](Value coordinate) {
                   return get(coordinate) == Lanes::Uniform;
                 }));
}

LogicalResult LaneAnalysis::visit(Operation *op, bool isConditional) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return success(!branch.elseBlock() &&
                   succeeded(visit(*branch.thenBlock(), true)));
  if (auto store = dyn_cast<memref::StoreOp>(op))
    return visitAccess(store.getMemRefType(), store.getIndices());
  if (op->getNumRegions() != 0)
    return failure();

  auto load = dyn_cast<memref::LoadOp>(op);
  if (isUniform(op))
    return success(isHarmless(op) ||
                   (!isConditional && (load || isMemoryEffectFree(op))));
  if (load) {
    lanes[load] = Lanes::Varying;
    return visitAccess(load.getMemRefType(), load.getIndices());
  }
  if (!hasVectorForm(op))
    return failure();

  auto isOffset = [&](unsigned base) {
    return get(op->getOperand(base)) == Lanes::Consecutive &&
           get(op->getOperand(1 - base)) == Lanes::Uniform;
  };
  bool isConsecutive = (isa<arith::AddIOp, arith::SubIOp>(op) && isOffset(0)) ||
                       (isa<arith::AddIOp>(op) && isOffset(1));
  for (Value result : op->getResults())
    lanes[result] = isConsecutive ? Lanes::Consecutive : Lanes::Varying;
  return success();
}

//===----------------------------------------------------------------------===//
// VectorBuilder
//===----------------------------------------------------------------------===//

Value VectorBuilder::getVector(Value value) {
  if (analysis.get(value) == Lanes::Varying)
    return vectors.lookup(value);
  VectorType type = widen(value.getType());
  Value splat =
      vector::BroadcastOp::create(b, type, scalars.lookupOrDefault(value));
  if (analysis.get(value) == Lanes::Uniform)
    return splat;
  return arith::AddIOp::create(b, splat, vector::StepOp::create(b, type));
}

void VectorBuilder::buildLoad(memref::LoadOp op, Value mask) {
  VectorType type = widen(op.getType());
  Value buffer = scalars.lookupOrDefault(op.getMemRef());
  SmallVector<Value> position = getFirstLane(op.getIndices());
  Value loaded;
  if (mask)
    loaded = vector::MaskedLoadOp::create(
        b, type, buffer, position, mask,
        arith::ConstantOp::create(b, b.getZeroAttr(type)));
  else
    loaded = vector::LoadOp::create(b, type, buffer, position);
  vectors.map(op.getResult(), loaded);
}

void VectorBuilder::buildStore(memref::StoreOp op, Value mask) {
  Value buffer = scalars.lookupOrDefault(op.getMemRef());
  SmallVector<Value> position = getFirstLane(op.getIndices());
  Value stored = getVector(op.getValue());
  if (mask)
    vector::MaskedStoreOp::create(b, buffer, position, mask, stored);
  else
    vector::StoreOp::create(b, stored, buffer, position);
}

void VectorBuilder::buildElementwise(Operation *op) {
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, getVector(operand));
  Operation *wide = b.clone(*op, operands);
  for (Value result : wide->getResults())
    result.setType(widen(result.getType()));
  vectors.map(op->getResults(), wide->getResults());
}

void VectorBuilder::build(Block &block, Value mask) {
  for (Operation &op : block.without_terminator()) {
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      Value condition = getVector(branch.getCondition());
      build(*branch.thenBlock(), mask ? b.both(mask, condition) : condition);
    } else if (auto store = dyn_cast<memref::StoreOp>(op)) {
      buildStore(store, mask);
    } else if (analysis.isUniform(&op) ||
               analysis.get(op.getResult(0)) == Lanes::Consecutive) {
      b.clone(op, scalars);
    } else if (auto load = dyn_cast<memref::LoadOp>(op)) {
      buildLoad(load, mask);
    } else {
      buildElementwise(&op);
    }
  }
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

static void vectorize(scf::ParallelOp loop) {
  LaneAnalysis analysis;
  if (failed(analysis.run(loop)))
    return;

  IndexBuilder b(loop);
  int64_t numLanes = analysis.getNumLanes();
  Value begin = loop.getLowerBound().front();
  Value end = b.max(loop.getUpperBound().front(), begin);
  Value rest = b.rem(b.sub(end, begin), numLanes);
  Value restBegin = b.sub(end, rest);
  b.forLoop(begin, restBegin, numLanes, [&](Value iv) {
    VectorBuilder(b, analysis, numLanes).build(loop, iv, nullptr);
  });

  // What is left takes one narrower vector if its length is known, and
  // otherwise one under a mask.
  std::optional<int64_t> staticRest = getConstantIntValue(rest);
  if (!staticRest) {
    b.ifThen(b.ne(rest, 0), [&] {
      Value mask = vector::CreateMaskOp::create(
          b, VectorType::get(numLanes, b.getI1Type()), rest);
      VectorBuilder(b, analysis, numLanes).build(loop, restBegin, mask);
    });
  } else if (*staticRest != 0) {
    VectorBuilder(b, analysis, *staticRest).build(loop, restBegin, nullptr);
  }
  loop.erase();
}

namespace {
struct VectorizePass : iu::impl::VectorizePassBase<VectorizePass> {
  void runOnOperation() override { getOperation()->walk(vectorize); }
};
} // namespace
