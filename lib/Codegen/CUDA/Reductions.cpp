//===- Reductions.cpp - GPU strategies for iu.reduce and iu.compact -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/KernelBody.h"
#include "Builders/SerialReduction.h"
#include "Codegen/CUDA/Atomics.h"
#include "Codegen/CUDA/Reuse.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

//===----------------------------------------------------------------------===//
// Warps
//===----------------------------------------------------------------------===//

static Value buildWord(IndexBuilder &b, int32_t word) {
  return arith::ConstantIntOp::create(b, b.getI32Type(), word);
}

static Value widen(IndexBuilder &b, Value word) {
  return arith::IndexCastUIOp::create(b, b.getIndexType(), word);
}

/// Reduces `value` across a warp, into every lane.
static Value reduceWarp(IndexBuilder &b, Value value,
                        function_ref<Value(Value, Value)> combine) {
  for (int32_t distance = kWarpSize / 2; distance > 0; distance /= 2) {
    auto exchange = [&](Value index) {
      Value word = arith::IndexCastUIOp::create(b, b.getI32Type(), index);
      Value all = buildWord(b, -1), offset = buildWord(b, distance);
      return widen(b, NVVM::ShflOp::create(b, word.getType(), all, word, offset,
                                           buildWord(b, kWarpSize - 1),
                                           NVVM::ShflKind::bfly, UnitAttr()));
    };
    constexpr int64_t kHigh = int64_t(1) << 32;
    Value low = exchange(value), high = exchange(b.div(value, kHigh));
    value = combine(value, b.add(b.mul(high, kHigh), low));
  }
  return value;
}

namespace {
/// The points of a reduction or a compaction, in row-major order. A *tile* is
/// the consecutive points that one warp counts and compacts.
class Points {
public:
  Points(ThreadMapper &mapper, Operation *op, ValueRange extents)
      : mapper(mapper), b(mapper.b), body(op),
        yielded(op->getRegion(0).front().back().getOperands()),
        extents(extents), count(b.product(extents)),
        tileSize(mapper.target.tilePointsPerLane * kWarpSize) {}

  /// Builds one of the values that the body yields.
  Value compute(unsigned which, Value number) {
    IRMapping scope;
    for (auto [loop, coordinate] :
         llvm::enumerate(b.delinearize(number, extents)))
      scope.map(body.getCoordinate(loop), coordinate);
    return body.compute(b, yielded[which], scope);
  }
  /// Builds the first yielded value as an `index`, or 0 past the end.
  Value computeFirst(Value number) {
    Value zero = b.index(0);
    return b.ifElse(
        b.lt(number, count), [&] { return b.toIndex(compute(0, number)); },
        zero);
  }

  Value getCount() const { return count; }
  Value countTiles() { return b.ceilDiv(count, tileSize); }
  /// Gives each tile a warp. `body` takes the tile and the lane.
  void forEachTile(function_ref<void(Value, Value)> body) {
    mapper.forEach(b.mul(countTiles(), kWarpSize), [&](Value thread) {
      Value tile = b.div(thread, kWarpSize);
      body(tile, b.rem(thread, kWarpSize));
    });
  }
  /// Loops over the points of a tile that belong to `lane`, carrying an
  /// `index`.
  Value foldTile(Value tile, Value lane, Value initial,
                 function_ref<Value(Value number, Value running)> body) {
    Value first = b.add(b.mul(tile, tileSize), lane);
    auto step = [&](Value i, ValueRange running) -> Values {
      return {body(b.add(first, b.mul(i, kWarpSize)), running.front())};
    };
    return b.forLoop(0, mapper.target.tilePointsPerLane, initial, step).front();
  }
  /// Returns a new buffer of each tile's sum, and adds all to `total`, if
  /// given.
  Value sumTiles(Value total);
  /// Reduces the points `first + n * stride`, and then across the warp.
  Value reduce(ReduceOp op, Value first, Value stride);

private:
  ThreadMapper &mapper;
  IndexBuilder &b;
  KernelBody body;
  ValueRange yielded, extents;
  Value count;
  int64_t tileSize;
};
} // namespace

Value Points::reduce(ReduceOp op, Value first, Value stride) {
  auto combine = [&](Value x, Value y) { return op.combine(b, x, y); };
  auto loop = scf::ForOp::create(
      b, first, count, stride, b.index(0),
      [&](OpBuilder &, Location, Value number, ValueRange result) {
        scf::YieldOp::create(b, combine(result[0], compute(0, number)));
      });
  return reduceWarp(b, loop.getResult(0), combine);
}

Value Points::sumTiles(Value total) {
  Value sums = buildScratch(b, countTiles(), b.getIndexType());
  forEachTile([&](Value tile, Value lane) {
    Value own = foldTile(tile, lane, b.index(0), [&](Value number, Value sum) {
      return b.add(sum, computeFirst(number));
    });
    Value sum =
        reduceWarp(b, own, [&](Value x, Value y) { return b.add(x, y); });
    b.ifThen(b.eq(lane, 0), [&] {
      memref::StoreOp::create(b, sum, sums, tile);
      if (total)
        buildReduction(b, "add.u64", buildAddress(b, total), sum);
    });
  });
  return sums;
}

//===----------------------------------------------------------------------===//
// Strategies
//===----------------------------------------------------------------------===//

/// Returns the compaction over the same points whose count is `op`, or null.
static CompactOp findCompaction(ReduceOp op) {
  for (Operation *user : op->getUsers())
    if (auto compact = dyn_cast<CompactOp>(user);
        compact && compact.getCount() == op &&
        compact->getBlock() == op->getBlock() &&
        llvm::equal(compact.getExtents(), op.getExtents()))
      return compact;
  return nullptr;
}

Plan cuda::ReductionEmitter::emit(ThreadMapper &mapper, ReduceOp op,
                                  Value output, Memo *memo) {
  IndexBuilder &b = mapper.b;
  CompactOp compact = findCompaction(op);
  Plan plan =
      planReduction({{/*serialReason=*/"", !mapper.isGrid(), mapper.hasTeams()},
                     getStaticProduct(op.getExtents()),
                     mapper.hasWarps(),
                     /*countsForCompaction=*/bool(compact)});
  mapper.strategy = plan.getFirst();
  auto clearOutput = [&] {
    callRuntime(b, "iuCudaClear",
                {buildAddress(b, output), b.index(getElementBytes(output))});
  };
  Points points(mapper, op, op.getExtents());
  auto reduceInGrid = [&](gpu::LaunchOp, Value first, Value stride) {
    Value result = points.reduce(op, first, stride);
    b.ifThen(b.eq(b.rem(first, kWarpSize), 0), [&] {
      buildReduction(b, op.getKind() == ReduceKind::Sum ? "add.u64" : "max.u64",
                     buildAddress(b, output), result);
    });
  };

  switch (plan.getFirst()) {
  case Strategy::OneThread:
    op.replaceAllUsesWith(reduceSerially(b, op));
    break;
  case Strategy::WarpReduction: {
    // Every warp computes the result. The barrier keeps a lane from exiting, on
    // another warp's failed check, while its own warp waits in a shuffle.
    Value lane = mapper.getLane();
    gpu::BarrierOp::create(b);
    op.replaceAllUsesWith(points.reduce(op, lane, b.index(kWarpSize)));
    break;
  }
  case Strategy::TileCounts:
    clearOutput();
    counts[compact] = points.sumTiles(output);
    break;
  case Strategy::GridReduction: {
    auto reduce = [&] {
      clearOutput();
      mapper.launchStrided(points.getCount(), mapper.target.maxReductionBlocks,
                           reduceInGrid);
    };
    if (memo) {
      memo->once(b, reduce);
      plan.notes.emplace_back("it runs only in the first turn of its loop");
    } else {
      reduce();
    }
    break;
  }
  default:
    llvm_unreachable("not a strategy for a reduction on the GPU");
  }
  return plan;
}

static void compactSerially(IndexBuilder &b, CompactOp op) {
  KernelBody body(op);
  auto step = [&](ValueRange ivs, ValueRange next) -> Values {
    Values yielded = body.computeYielded(b, ivs);
    b.ifThen(yielded[0], [&] {
      memref::StoreOp::create(b, yielded[1], op.getDest(), next);
    });
    return {b.add(next.front(), b.toIndex(yielded[0]))};
  };
  b.forNest(op.getExtents(), b.index(0), step);
}

namespace {
/// The lanes of a warp whose points a compaction keeps.
struct Ballot {
  Ballot(IndexBuilder &b, Value lane, Value isKept) {
    auto countBits = [&](Value word) {
      return widen(b, math::CtPopOp::create(b, word));
    };
    Value one = buildWord(b, 1);
    Value shift = arith::IndexCastUIOp::create(b, b.getI32Type(), lane);
    Value lowerLanes = b.sub(arith::ShLIOp::create(b, one, shift), one);
    Value kept = NVVM::VoteSyncOp::create(b, b.getI32Type(), buildWord(b, -1),
                                          isKept, NVVM::VoteSyncKind::ballot);
    before = countBits(b.both(kept, lowerLanes));
    all = countBits(kept);
  }

  /// How many there are below this lane, and in all.
  Value before, all;
};
} // namespace

/// There are no more points than threads.
static void compactInTeam(Team &team, Points &points, Value dest) {
  IndexBuilder &b = team.b;
  Value warp = b.div(team.thread, kWarpSize);
  Value lane = b.rem(team.thread, kWarpSize);
  Value isKept = b.ne(points.computeFirst(team.thread), 0);
  Ballot ballot(b, lane, isKept);
  TupleArray counts(team, b.getIndexType(), kBlockThreads / kWarpSize);
  b.ifThen(b.eq(lane, 0), [&] { counts.store(ballot.all, warp); });
  team.synchronize();
  b.ifThen(isKept, [&] {
    Values offset =
        b.forLoop(0, warp, ballot.before, [&](Value earlier, ValueRange sum) {
          return Values{b.add(sum[0], counts.load(earlier)[0])};
        });
    memref::StoreOp::create(b, points.compute(1, team.thread), dest, offset);
  });
}

/// `sums` has the count of each tile, and is freed.
static void compactTiles(IndexBuilder &b, Points &points, Value sums,
                         Value dest) {
  callRuntime(b, "iuCudaScan", {buildAddress(b, sums), points.countTiles()});
  points.forEachTile([&](Value tile, Value lane) {
    auto step = [&](Value number, Value next) {
      Value isKept = b.ne(points.computeFirst(number), 0);
      Ballot ballot(b, lane, isKept);
      b.ifThen(isKept, [&] {
        Value offset = b.add(next, ballot.before);
        memref::StoreOp::create(b, points.compute(1, number), dest, offset);
      });
      return b.add(next, ballot.all);
    };
    points.foldTile(tile, lane, memref::LoadOp::create(b, sums, tile), step);
  });
  memref::DeallocOp::create(b, sums);
}

Plan cuda::ReductionEmitter::emit(ThreadMapper &mapper, CompactOp op) {
  IndexBuilder &b = mapper.b;
  Value sums = counts.lookup(op);
  counts.erase(op);
  Plan plan = planCompaction(
      {/*serialReason=*/"", !mapper.isGrid(), mapper.hasTeams()});
  mapper.strategy = plan.getFirst();
  Points points(mapper, op, op.getExtents());
  if (plan.getFirst() == Strategy::OneThread)
    mapper.forEach(1, [&](Value) { compactSerially(b, op); });
  else if (plan.getFirst() == Strategy::ThreadPerPoint)
    mapper.forEachTeam(1, [&](Team &team, Value) {
      compactInTeam(team, points, op.getDest());
    });
  else
    compactTiles(b, points, sums ? sums : points.sumTiles(/*total=*/nullptr),
                 op.getDest());
  return plan;
}
