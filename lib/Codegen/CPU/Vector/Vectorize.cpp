//===- Vectorize.cpp - Vector code for innermost parallel loops -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Prefetch.h"
#include "Codegen/CPU/Threads/Tasks.h"
#include "Codegen/CPU/Vector/Narrow.h"
#include "Codegen/CPU/Vector/VectorBuilder.h"
#include "IR/Values.h"
#include "IndexedUpdate/Codegen/Passes.h"

namespace mlir::iu {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// A loop of up to this many iterations becomes one vector, however wide.
static constexpr int64_t kMaxSingleVector = 16;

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

/// Unrolls a loop that only copies the elements of a strided buffer one by one,
/// since the loop itself would cost more than they do.
static void unrollStridedCopy(scf::ParallelOp loop) {
  auto isStridedCopy = [](memref::StoreOp store) {
    auto load = store.getValue().getDefiningOp<memref::LoadOp>();
    return load && !load.getMemRefType().getLayout().isIdentity();
  };
  if (loop.getNumLoops() != 1 || loop.getNumResults() != 0 ||
      !isOneInteger(loop.getStep().front()) ||
      llvm::none_of(loop.getOps<memref::StoreOp>(), isStridedCopy))
    return;
  IndexBuilder b(loop);
  Value begin = loop.getLowerBound().front();
  Value count = b.max(b.sub(loop.getUpperBound().front(), begin), 0);
  forUnrolled(b, count, [&](Value offset) {
    cloneBody(b, *loop.getBody(), b.add(begin, offset));
  });
  loop.erase();
}

static void vectorize(scf::ParallelOp loop) {
  memref::StoreOp nontemporal = takeNontemporalStore(loop);
  narrowIndices(*loop.getBody());
  LaneAnalysis analysis;
  if (failed(analysis.run(loop)))
    return unrollStridedCopy(loop);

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
    // Most CPUs mask elements of under 32 bits one by one, so few are left.
    if (numLanes > target.vectorBytes / 4) {
      Value end = b.add(first, length);
      length = b.rem(length, quarter);
      Value last = b.sub(end, length);
      b.forLoop(std::exchange(first, last), last, quarter, [&](Value iv) {
        VectorBuilder(b, analysis, quarter).build(loop, iv, nullptr);
      });
      return b.ifThen(b.ne(length, 0), [&] { buildMasked(quarter); });
    }
    b.ifThen(b.ne(length, 0), [&] {
      b.ifThen(b.le(length, quarter), [&] { buildMasked(quarter); }, buildWide);
    });
  };

  Value begin = loop.getLowerBound().front();
  Value end = b.max(loop.getUpperBound().front(), begin);
  // One vector for a whole short loop lets LLVM keep a buffer in registers. An
  // enclosing loop may step through memory by such vectors.
  if (std::optional<int64_t> length = getConstantIntValue(b.sub(end, begin));
      length && *length <= std::max(numLanes, kMaxSingleVector)) {
    buildRemainder(begin, b.index(*length));
    auto outer = dyn_cast<scf::ForOp>(loop->getParentOp());
    if (outer && isConstantIntValue(outer.getStep(), *length))
      prefetchVectorLoop(outer, target);
    return IRRewriter(loop).replaceOp(loop, result ? ValueRange(result)
                                                   : ValueRange());
  }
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
    sums.push_back(arith::ConstantOp::create(
        b, b.getZeroAttr(VectorType::get(numLanes, result.getType()))));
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
