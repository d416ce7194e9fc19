//===- PrefetchLoops.cpp - Prefetching for a program's own loops ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/CPU/Prefetch.h"
#include "IR/Values.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {
#define GEN_PASS_DEF_PREFETCHLOOPSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// A longer body hides the latency of a miss by itself.
static constexpr size_t kMaxOps = 128;

namespace {
/// Evaluates positions as a later iteration of a loop would.
class Lookahead {
public:
  Lookahead(scf::ForOp loop, const TargetInfo &target);

  /// Prefetches before `access`, if its position comes from an array that the
  /// loop walks through.
  void prefetch(Operation *access, Value buffer, ValueRange position);

private:
  Value build(IndexBuilder &b, Value value);

  scf::ForOp loop;
  const TargetInfo &target;
  /// The values that vary with the counter and can be computed early, and those
  /// among them that come from a load.
  DenseSet<Value> predictable, loaded;
  IRMapping ahead;
  DenseSet<std::pair<Value, Value>> prefetched;
};
} // namespace

/// Returns whether `op` is cheap, and safe to speculate on any operands.
static bool isPlainArithmetic(Operation *op) {
  return isa<arith::AddIOp, arith::AndIOp, arith::CmpIOp, arith::ExtSIOp,
             arith::ExtUIOp, arith::IndexCastOp, arith::IndexCastUIOp,
             arith::MaxSIOp, arith::MinSIOp, arith::MulIOp, arith::SelectOp,
             arith::SubIOp, arith::TruncIOp>(op);
}

Lookahead::Lookahead(scf::ForOp loop, const TargetInfo &target)
    : loop(loop), target(target) {
  predictable.insert(loop.getInductionVar());
  auto isPredictable = [&](Value value) { return predictable.contains(value); };
  auto isLoaded = [&](Value value) { return loaded.contains(value); };
  for (Operation &op : *loop.getBody()) {
    bool isLoad = isa<memref::LoadOp>(op), isGuard = isa<GuardOp>(op);
    OperandRange inputs = op.getOperands().drop_back(isGuard ? 1 : 0);
    if (!(isLoad || isGuard || isPlainArithmetic(&op)) ||
        llvm::none_of(inputs, isPredictable) ||
        (isLoad && (llvm::any_of(inputs, isLoaded) ||
                    !loop.isDefinedOutsideOfLoop(inputs.front()))) ||
        !llvm::all_of(inputs, [&](Value input) {
          return isPredictable(input) || loop.isDefinedOutsideOfLoop(input);
        }))
      continue;
    predictable.insert(op.getResult(0));
    if (isLoad || llvm::any_of(inputs, isLoaded))
      loaded.insert(op.getResult(0));
  }
}

Value Lookahead::build(IndexBuilder &b, Value value) {
  if (!predictable.contains(value) || ahead.contains(value))
    return ahead.lookupOrDefault(value);
  if (auto guard = value.getDefiningOp<GuardOp>())
    return build(b, guard.getSource());

  Operation *op = value.getDefiningOp();
  if (!op) {
    Type type = value.getType();
    Value distance = arith::ConstantOp::create(
        b, b.getIntegerAttr(type, target.indirectPrefetchLines));
    ahead.map(value, b.add(value, b.mul(loop.getStep(), distance)));
    return ahead.lookup(value);
  }
  for (Value operand : op->getOperands())
    ahead.map(operand, build(b, operand));
  Operation *early = b.clone(*op, ahead);
  if (auto load = dyn_cast<memref::LoadOp>(early)) {
    // Clamp to the last element. The buffer is not empty, since the current
    // iteration has read it.
    IndexBuilder before(load);
    for (auto [coordinate, size] : llvm::zip_equal(
             load.getIndicesMutable(), before.getSizes(load.getMemRef())))
      coordinate.set(arith::MinUIOp::create(before, coordinate.get(),
                                            before.sub(size, 1)));
    if (mayMissCache(load.getMemRef(), target))
      prefetchSequential(before, load.getMemRef(), load.getIndices(),
                         /*isWrite=*/false, target);
  }
  return early->getResult(0);
}

void Lookahead::prefetch(Operation *access, Value buffer, ValueRange position) {
  auto isKnown = [&](Value value) {
    return predictable.contains(value) || loop.isDefinedOutsideOfLoop(value);
  };
  if (!loop.isDefinedOutsideOfLoop(buffer) || !mayMissCache(buffer, target) ||
      !llvm::all_of(position, isKnown) ||
      llvm::none_of(position, [&](Value x) { return loaded.contains(x); }))
    return;
  IndexBuilder b(access);
  SmallVector<Value> later =
      llvm::map_to_vector(position, [&](Value x) { return build(b, x); });
  if (prefetched.insert({buffer, later.back()}).second)
    memref::PrefetchOp::create(b, buffer, later, /*isWrite=*/false,
                               /*localityHint=*/2, /*isDataCache=*/true);
}

static void prefetchIn(scf::ForOp loop) {
  TargetInfo target;
  std::optional<APInt> count = loop.getStaticTripCount();
  if ((count && count->ule(target.indirectPrefetchLines)) ||
      llvm::hasNItemsOrMore(*loop.getBody(), kMaxOps))
    return;
  Lookahead lookahead(loop, target);
  for (Operation &op : *loop.getBody()) {
    if (auto load = dyn_cast<memref::LoadOp>(op))
      lookahead.prefetch(load, load.getMemRef(), load.getIndices());
    else if (auto scatter = dyn_cast<ScatterOp>(op);
             scatter && !isTensor(scatter.getDest()))
      lookahead.prefetch(scatter, scatter.getDest(),
                         scatter.getCombineOp().getPosition());
  }
}

namespace {
struct PrefetchLoopsPass : iu::impl::PrefetchLoopsPassBase<PrefetchLoopsPass> {
  void runOnOperation() override { getOperation()->walk(prefetchIn); }
};
} // namespace
