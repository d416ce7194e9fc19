//===- Vectorize.cpp - Vector code for innermost parallel loops -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Combiner.h"
#include "Builders/IndexBuilder.h"
#include "Codegen/CPU/Prefetch.h"
#include "Codegen/CPU/Vector/Narrow.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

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
  int64_t getNumLanes(const TargetInfo &target) const {
    int64_t numLanes = target.vectorBytes * 8 / widestAccess;
    // The 64-bit accumulators of a reduction may take two vectors.
    return reduction ? std::min(numLanes, 2 * target.vectorBytes / 8)
                     : numLanes;
  }
  /// Returns how the loop reduces, if it does. Zero is neutral in each kind.
  std::optional<vector::CombiningKind> getReduction() const {
    return reduction;
  }

private:
  LogicalResult visit(Block &block, bool isConditional);
  LogicalResult visit(Operation *op, bool isConditional);
  LogicalResult visitAccess(MemRefType type, ValueRange position);

  DenseMap<Value, Lanes> lanes;
  unsigned widestAccess = 0;
  std::optional<vector::CombiningKind> reduction;
};

/// Builds the loop's body for one vector of iterations.
class VectorBuilder {
public:
  VectorBuilder(IndexBuilder &b, const LaneAnalysis &analysis, int64_t numLanes)
      : b(b), analysis(analysis), numLanes(numLanes) {}

  /// Returns the terms of the reduction, if there is one. `mask` may be null.
  Value build(scf::ParallelOp loop, Value firstIv, Value mask);
  /// Has `store`, which must be aligned, keep its `nontemporal` hint.
  void keepNontemporal(memref::StoreOp store) { nontemporal = store; }

private:
  void build(Block &block, Value mask);
  void buildLoad(memref::LoadOp op, Value mask);
  void buildStore(memref::StoreOp op, Value mask);
  void buildConfine(ConfineIndexOp op, Value mask);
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
  memref::StoreOp nontemporal;
  /// The first lane of uniform and consecutive values, and all of varying ones.
  IRMapping scalars, vectors;
};
} // namespace

//===----------------------------------------------------------------------===//
// LaneAnalysis
//===----------------------------------------------------------------------===//

/// Returns whether `op` may run in lanes that are masked off. Upstream calls
/// the remainders pure, but they trap on zero.
static bool isSafeWhenMaskedOff(Operation *op) {
  return isPure(op) && !isa<arith::RemSIOp, arith::RemUIOp>(op);
}

/// Returns whether `op` may do so, and is an instruction on vectors too.
static bool hasVectorForm(Operation *op) {
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return (isa_and_present<arith::ArithDialect>(op->getDialect()) ||
          isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
              math::FloorOp, math::FmaOp, math::RoundEvenOp, math::SqrtOp,
              math::TruncOp>(op)) &&
         isSafeWhenMaskedOff(op) &&
         llvm::all_of(op->getOperandTypes(), isScalar);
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

  if (isUniform(op))
    return success(
        isSafeWhenMaskedOff(op) ||
        (!isConditional &&
         (isa<memref::LoadOp, ConfineIndexOp>(op) || isMemoryEffectFree(op))));
  if (auto load = dyn_cast<memref::LoadOp>(op)) {
    lanes[load] = Lanes::Varying;
    return visitAccess(load.getMemRefType(), load.getIndices());
  }
  if (auto confine = dyn_cast<ConfineIndexOp>(op)) {
    lanes[confine] = Lanes::Varying;
    return success(get(confine.getSize()) == Lanes::Uniform);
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

static Value getZero(IndexBuilder &b, Type type) {
  return arith::ConstantOp::create(b, b.getZeroAttr(type));
}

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
    loaded = vector::MaskedLoadOp::create(b, type, buffer, position, mask,
                                          getZero(b, type));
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
  else if (op == nontemporal)
    vector::StoreOp::create(b, stored, buffer, position, /*nontemporal=*/true,
                            llvm::Align(numLanes * getElementBytes(buffer)));
  else
    vector::StoreOp::create(b, stored, buffer, position);
}

void VectorBuilder::buildConfine(ConfineIndexOp op, Value mask) {
  Value source = getVector(op.getSource());
  if (mask)
    source = b.select(mask, source, getZero(b, source.getType()));
  vectors.map(op.getResult(),
              ConfineIndexOp::create(b, source,
                                     scalars.lookupOrDefault(op.getSize()),
                                     scalars.lookupOrDefault(op.getFlag())));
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
    } else if (auto confine = dyn_cast<ConfineIndexOp>(op)) {
      buildConfine(confine, mask);
    } else {
      buildElementwise(&op);
    }
  }
}

Value VectorBuilder::build(scf::ParallelOp loop, Value firstIv, Value mask) {
  scalars.map(loop.getInductionVars().front(), firstIv);
  build(*loop.getBody(), mask);
  if (!analysis.getReduction())
    return nullptr;
  Value terms = getVector(loop.getBody()->getTerminator()->getOperand(0));
  return mask ? b.select(mask, terms, getZero(b, terms.getType())) : terms;
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Returns how many iterations come before the first in which `store` is
/// aligned for a vector.
static Value countMisaligned(IndexBuilder &b, scf::ParallelOp loop,
                             memref::StoreOp store, int64_t numLanes) {
  IRMapping first;
  first.map(loop.getInductionVars(), loop.getLowerBound());
  // Clones that the address does not need are left for DCE.
  for (Operation &op : loop.getBody()->without_terminator())
    if (op.isBeforeInBlock(store) && wouldOpBeTriviallyDead(&op))
      b.clone(op, first);

  Value buffer = first.lookupOrDefault(store.getMemRef());
  auto layout = memref::ExtractStridedMetadataOp::create(b, buffer);
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
  Value number =
      b.add(b.div(base, getElementBytes(buffer)), layout.getOffset());
  for (auto [x, stride] :
       llvm::zip_equal(store.getIndices(), layout.getStrides()))
    number = b.add(number, b.mul(first.lookupOrDefault(x), stride));
  return b.rem(b.sub(0, number), numLanes);
}

/// Returns the `nontemporal` store of `loop`, if any, and clears the hint: on a
/// scalar store it would keep LLVM from vectorizing the loop.
static memref::StoreOp takeNontemporalStore(scf::ParallelOp loop) {
  memref::StoreOp nontemporal;
  loop.walk([&](memref::StoreOp store) {
    if (store.getNontemporal() && store->getParentOp() == loop)
      nontemporal = store;
    store.setNontemporal(false);
  });
  return nontemporal;
}

static void vectorize(scf::ParallelOp loop) {
  memref::StoreOp nontemporal = takeNontemporalStore(loop);
  narrowIndices(*loop.getBody());
  LaneAnalysis analysis;
  if (failed(analysis.run(loop)))
    return;

  IndexBuilder b(loop);
  TargetInfo target;
  int64_t numLanes = analysis.getNumLanes(target);
  std::optional<vector::CombiningKind> reduction = analysis.getReduction();
  Value result = reduction ? loop.getInitVals().front() : nullptr;
  auto reduce = [&](Value terms) -> Value {
    return terms ? vector::ReductionOp::create(b, *reduction, terms, result)
                 : Value();
  };

  // A remainder takes a narrower vector if its length is static, and otherwise
  // a masked one.
  auto buildRemainder = [&](Value first, Value length) {
    if (std::optional<int64_t> known = getConstantIntValue(length)) {
      if (*known != 0)
        result = reduce(
            VectorBuilder(b, analysis, *known).build(loop, first, nullptr));
      return;
    }
    auto buildMasked = [&](int64_t lanes) {
      Value mask = vector::CreateMaskOp::create(
          b, VectorType::get(lanes, b.getI1Type()), length);
      return reduce(VectorBuilder(b, analysis, lanes).build(loop, first, mask));
    };
    auto buildWide = [&] { return buildMasked(numLanes); };
    if (reduction) {
      result = b.ifElse(b.ne(length, 0), buildWide, result);
      return;
    }
    // Masked-off lanes still fetch their cache line, so a very short remainder
    // takes a narrower vector.
    int64_t quarter = numLanes / 4;
    b.ifThen(b.ne(length, 0), [&] {
      b.ifThen(b.le(length, quarter), [&] { buildMasked(quarter); }, buildWide);
    });
  };

  Value begin = loop.getLowerBound().front();
  Value end = b.max(loop.getUpperBound().front(), begin);
  if (nontemporal) {
    Value head = b.ifElse(
        b.lt(begin, end),
        [&] {
          return b.min(countMisaligned(b, loop, nontemporal, numLanes),
                       b.sub(end, begin));
        },
        b.index(0));
    buildRemainder(begin, head);
    begin = b.add(begin, head);
  }

  Value rest = b.rem(b.sub(end, begin), numLanes);
  Value restBegin = b.sub(end, rest);
  SmallVector<Value> sums;
  if (reduction)
    sums.push_back(getZero(b, VectorType::get(numLanes, result.getType())));
  auto whole = scf::ForOp::create(
      b, begin, restBegin, b.index(numLanes), sums,
      [&](OpBuilder &, Location loc, Value iv, ValueRange carried) {
        VectorBuilder builder(b, analysis, numLanes);
        builder.keepNontemporal(nontemporal);
        SmallVector<Value> next;
        if (Value terms = builder.build(loop, iv, nullptr))
          next.push_back(vector::makeArithReduction(b, loc, *reduction,
                                                    carried.front(), terms));
        scf::YieldOp::create(b, next);
      });
  prefetchVectorLoop(whole, target);
  if (reduction)
    result = reduce(whole.getResult(0));
  buildRemainder(restBegin, rest);
  if (reduction)
    loop.getResult(0).replaceAllUsesWith(result);
  loop.erase();
}

namespace {
struct VectorizePass : iu::impl::VectorizePassBase<VectorizePass> {
  void runOnOperation() override { getOperation()->walk(vectorize); }
};
} // namespace
