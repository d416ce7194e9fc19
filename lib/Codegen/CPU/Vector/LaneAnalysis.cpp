//===- LaneAnalysis.cpp - Whether a loop can be vectorized ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Vector/LaneAnalysis.h"

#include "Analysis/Combiner.h"
#include "Analysis/VectorMath.h"
#include "IR/Values.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;

/// In simple ops: the work that repays a gather, and that of a division and of
/// a math function.
static constexpr int64_t kGatherWork = 3, kDivisionWork = 4, kMathWork = 32;

/// Returns whether `op` may run in lanes that are masked off. Upstream calls
/// the remainders pure, but they trap on zero.
static bool isSafeWhenMaskedOff(Operation *op) {
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return getConstantIntValue(op->getOperand(1)) > 0;
  return isPure(op);
}

/// Returns whether `op` may do so, and has a form for vectors too.
static bool hasVectorForm(Operation *op) {
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return (isa_and_present<arith::ArithDialect>(op->getDialect()) ||
          isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
              math::FloorOp, math::FmaOp, math::RoundEvenOp, math::RsqrtOp,
              math::SqrtOp, math::TruncOp>(op) ||
          isVectorMath(op)) &&
         isSafeWhenMaskedOff(op) &&
         llvm::all_of(op->getOperandTypes(), isScalar);
}

static int64_t getWork(Operation *op) {
  if (isVectorMath(op))
    return kMathWork;
  if (isa<arith::DivFOp, math::RsqrtOp, math::SqrtOp>(op))
    return kDivisionWork;
  return op->getNumOperands() != 0 && op->getOperand(0).getType().isFloat();
}

static std::optional<vector::CombiningKind>
matchReduction(scf::ParallelOp loop) {
  if (loop.getNumResults() != 1 || !loop.getResult(0).getType().isIndex())
    return std::nullopt;
  Block &block = loop.getBody()->getTerminator()->getRegion(0).front();
  Operation *step = matchCombiner(block.getArgument(0));
  if (!step || !llvm::hasNItems(block, 2) ||
      step->getOperand(1) != block.getArgument(1))
    return std::nullopt;
  if (isa<arith::AddIOp>(step))
    return vector::CombiningKind::ADD;
  if (isa<arith::MaxUIOp>(step))
    return vector::CombiningKind::MAXUI;
  return std::nullopt;
}

LogicalResult LaneAnalysis::run(scf::ParallelOp loop) {
  reduction = matchReduction(loop);
  if (loop.getNumLoops() != 1 || (loop.getNumResults() != 0 && !reduction) ||
      !isOneInteger(loop.getStep().front()))
    return failure();
  lanes[loop.getInductionVars().front()] = Lanes::Consecutive;
  if (failed(visit(*loop.getBody(), /*isConditional=*/false)))
    return failure();
  // Vectors drop the prefetches, which only a math function is worth.
  return success(widestAccess != 0 && work >= kGatherWork * numIrregular &&
                 (!hasPrefetches || work >= kMathWork));
}

int64_t LaneAnalysis::getNumLanes(const TargetInfo &target) const {
  // A math function takes as long for part of a vector as for all of it.
  int64_t numLanes =
      target.vectorBytes * 8 / std::min(widestAccess, narrowestMath);
  // The 64-bit accumulators of a reduction may take two vectors.
  return reduction ? std::min(numLanes, 2 * target.vectorBytes / 8) : numLanes;
}

LogicalResult LaneAnalysis::visit(Block &block, bool isConditional) {
  return success(llvm::all_of(block.without_terminator(), [&](Operation &op) {
    return succeeded(visit(&op, isConditional));
  }));
}

bool LaneAnalysis::isContiguous(MemRefType type, ValueRange position) const {
  // An axis of extent 1 may follow, as `keepdims` leaves one.
  while (position.size() > 1 && type.getLayout().isIdentity() &&
         type.getDimSize(position.size() - 1) == 1 &&
         isUniform(position.back()))
    position = position.drop_back();
  return !position.empty() && get(position.back()) == Lanes::Consecutive &&
         isUniform(position.drop_back());
}

LogicalResult LaneAnalysis::visitAccess(MemRefType type, ValueRange position) {
  Type element = type.getElementType();
  if (!element.isIntOrIndexOrFloat() || position.empty() ||
      !type.isLastDimUnitStride())
    return failure();
  unsigned bits = element.isIndex() ? IndexType::kInternalStorageBitWidth
                                    : element.getIntOrFloatBitWidth();
  // A walk through a strided buffer takes the place of its copy, after which
  // the loop would have been vectorized. No instruction gathers under 32 bits.
  bool walksStrides = bits >= 32 && !type.getLayout().isIdentity() &&
                      llvm::none_of(position, [&](Value coordinate) {
                        return get(coordinate) == Lanes::Varying;
                      });
  numIrregular += !isContiguous(type, position) && !walksStrides;
  widestAccess = std::max(widestAccess, bits);
  // Vectors pack their elements, so these must fill whole bytes in memory too.
  return success(llvm::is_contained({8U, 16U, 32U, 64U}, bits));
}

/// Accepts a loop that all lanes run alike, and in which each gathers, as a
/// binary search does. One lane alone would wait for each load in turn, so
/// these gathers repay themselves.
LogicalResult LaneAnalysis::visitLoop(scf::ForOp loop) {
  for (Value value : llvm::concat<Value>(ValueRange(loop.getRegionIterArgs()),
                                         ValueRange(loop.getResults()))) {
    if (!value.getType().isIntOrIndex())
      return failure();
    lanes[value] = Lanes::Varying;
  }
  int64_t before = numIrregular;
  if (!isUniform(
          {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()}) ||
      loop.getUnsignedCmp() || !onlyReads(loop.getRegion()) ||
      failed(visit(*loop.getBody(), /*isConditional=*/false)))
    return failure();
  work += kGatherWork * (numIrregular - before + 1);
  return success(numIrregular > before);
}

LogicalResult LaneAnalysis::visit(Operation *op, bool isConditional) {
  if (auto loop = dyn_cast<scf::ForOp>(op); loop && !isConditional)
    return visitLoop(loop);
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    // A branch that all lanes take alike stays a branch.
    isConditional |= !isUniform(branch.getCondition());
    for (Value result : op->getResults())
      lanes[result] = Lanes::Varying;
    return success(
        llvm::all_of(op->getResultTypes(),
                     [](Type type) { return type.isIntOrIndexOrFloat(); }) &&
        succeeded(visit(*branch.thenBlock(), isConditional)) &&
        (!branch.elseBlock() ||
         succeeded(visit(*branch.elseBlock(), isConditional))));
  }
  if (auto store = dyn_cast<memref::StoreOp>(op))
    return visitAccess(store.getMemRefType(), store.getIndices());
  if (op->getNumRegions() != 0)
    return failure();
  if (isa<memref::PrefetchOp>(op)) {
    hasPrefetches = true;
    return success();
  }

  auto load = dyn_cast<memref::LoadOp>(op);
  if (isUniform(op->getOperands()) && !(load && isConditional))
    return success(isSafeWhenMaskedOff(op) ||
                   (!isConditional && (load || isa<ConfineIndexOp>(op) ||
                                       isMemoryEffectFree(op))));
  if (load) {
    lanes[load] = Lanes::Varying;
    return visitAccess(load.getMemRefType(), load.getIndices());
  }
  if (auto confine = dyn_cast<ConfineIndexOp>(op)) {
    lanes[confine] = Lanes::Varying;
    return success(get(confine.getSize()) == Lanes::Uniform);
  }
  if (!hasVectorForm(op))
    return failure();

  work += getWork(op);
  if (isVectorMath(op))
    narrowestMath = std::min(
        narrowestMath, op->getResult(0).getType().getIntOrFloatBitWidth());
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
