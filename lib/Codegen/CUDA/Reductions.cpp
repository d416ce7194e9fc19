//===- Reductions.cpp - GPU strategies for iu.reduce and iu.compact -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Atomics.h"
#include "Codegen/CUDA/Kernels.h"
#include "Codegen/Common/KernelBody.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

using Values = IndexBuilder::Values;

/// A *tile* is the points that one warp counts and compacts.
static constexpr int64_t kTileSteps = 16, kTileSize = kTileSteps * kWarpSize;
static constexpr int64_t kMaxReduceBlocks = 1024;

//===----------------------------------------------------------------------===//
// Warps
//===----------------------------------------------------------------------===//

static Value buildWord(IndexBuilder &b, int32_t word) {
  return arith::ConstantIntOp::create(b, b.getI32Type(), word);
}

static Value widen(IndexBuilder &b, Value word) {
  return arith::IndexCastUIOp::create(b, b.getIndexType(), word);
}

/// Gives every lane the combination of the `value` of all.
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
/// The points of a reduction or a compaction, in row-major order.
class Points {
public:
  Points(IndexBuilder &b, Operation *op, ValueRange extents)
      : b(b), body(op), yielded(op->getRegion(0).front().back().getOperands()),
        extents(extents), count(b.product(extents)) {}

  /// Builds one of the values that the body yields.
  Value compute(unsigned which, Value number) {
    IRMapping scope;
    for (auto [loop, coordinate] :
         llvm::enumerate(b.delinearize(number, extents)))
      scope.map(body.getCoordinate(loop), coordinate);
    return body.compute(b, yielded[which], scope);
  }
  /// Builds the first of them as an `index`, which is 0 past the last point.
  Value computeFirst(Value number) {
    Value zero = b.index(0);
    return b.ifElse(
        b.lt(number, count), [&] { return b.toIndex(compute(0, number)); },
        zero);
  }

  Value getCount() const { return count; }
  Value countTiles() { return b.ceilDiv(count, kTileSize); }
  /// Gives each tile a warp. `body` takes the tile and the lane.
  void forEachTile(function_ref<void(Value, Value)> body) {
    Team(b).forEach(b.mul(countTiles(), kWarpSize), [&](Value thread) {
      Value tile = b.div(thread, kWarpSize);
      body(tile, b.rem(thread, kWarpSize));
    });
  }
  /// Takes a lane through its points of a tile, with a running `index`.
  Value foldTile(Value tile, Value lane, Value initial,
                 function_ref<Value(Value number, Value running)> body) {
    Value first = b.add(b.mul(tile, kTileSize), lane);
    auto step = [&](Value i, ValueRange running) -> Values {
      return {body(b.add(first, b.mul(i, kWarpSize)), running.front())};
    };
    return b.forLoop(0, kTileSteps, initial, step).front();
  }
  /// Returns a new buffer of each tile's sum, and adds all to `total`, if
  /// given.
  Value sumTiles(Value total);
  /// Reduces the points `first + n * stride`, and then across the warp.
  Value reduce(ReduceOp op, Value first, Value stride);

private:
  IndexBuilder &b;
  KernelBody body;
  ValueRange yielded, extents;
  Value count;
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
// In one block
//===----------------------------------------------------------------------===//

Value cuda::lowerInBlock(Team &team, ReduceOp op) {
  IndexBuilder &b = team.b;
  Points points(b, op, op.getExtents());
  if (Value lane = team.getLane(); lane && !isOneInteger(points.getCount())) {
    // No lane may leave, on seeing another warp's failure, while its own waits.
    gpu::BarrierOp::create(b);
    return points.reduce(op, lane, b.index(kWarpSize));
  }

  KernelBody body(op);
  auto step = [&](ValueRange ivs, ValueRange result) -> Values {
    return {op.combine(b, result.front(), body.computeYielded(b, ivs).front())};
  };
  return b.forNest(op.getExtents(), b.index(0), step).front();
}

void cuda::lowerInBlock(Team &team, CompactOp op) {
  IndexBuilder &b = team.b;
  KernelBody body(op);
  auto step = [&](ValueRange ivs, ValueRange next) -> Values {
    Values yielded = body.computeYielded(b, ivs);
    b.ifThen(yielded[0], [&] {
      memref::StoreOp::create(b, yielded[1], op.getDest(), next);
    });
    return {b.add(next.front(), b.toIndex(yielded[0]))};
  };
  team.forEach(1, [&](Value) { b.forNest(op.getExtents(), b.index(0), step); });
}

//===----------------------------------------------------------------------===//
// In grids
//===----------------------------------------------------------------------===//

void GridReductions::lower(IndexBuilder &b, ReduceOp op, Value slot) {
  Value address = buildAddress(b, slot);
  callRuntime(b, "iuCudaClear", {address, b.index(getElementBytes(slot))});
  Points points(b, op, op.getExtents());
  for (Operation *user : op->getUsers()) {
    auto compact = dyn_cast<CompactOp>(user);
    if (compact && compact.getCount() == op &&
        compact->getBlock() == op->getBlock() &&
        llvm::equal(compact.getExtents(), op.getExtents())) {
      counts[compact] = points.sumTiles(slot);
      return;
    }
  }

  auto body = [&](gpu::LaunchOp, Value first, Value stride) {
    Value result = points.reduce(op, first, stride);
    b.ifThen(b.eq(b.rem(first, kWarpSize), 0), [&] {
      buildReduction(b, op.getKind() == ReduceKind::Sum ? "add.u64" : "max.u64",
                     buildAddress(b, slot), result);
    });
  };
  buildStridedLaunch(b, points.getCount(), kMaxReduceBlocks, body);
}

void GridReductions::lower(IndexBuilder &b, CompactOp op) {
  Points points(b, op, op.getExtents());
  Value sums = counts.lookup(op), tiles = points.countTiles();
  counts.erase(op);
  if (!sums)
    sums = points.sumTiles(/*total=*/nullptr);
  callRuntime(b, "iuCudaScan", {buildAddress(b, sums), tiles});

  auto countBits = [&](Value word) {
    return widen(b, math::CtPopOp::create(b, word));
  };
  points.forEachTile([&](Value tile, Value lane) {
    Value one = buildWord(b, 1);
    Value shift = arith::IndexCastUIOp::create(b, b.getI32Type(), lane);
    Value lowerLanes = b.sub(arith::ShLIOp::create(b, one, shift), one);
    auto step = [&](Value number, Value next) {
      Value isKept = b.ne(points.computeFirst(number), 0);
      Value kept = NVVM::VoteSyncOp::create(b, b.getI32Type(), buildWord(b, -1),
                                            isKept, NVVM::VoteSyncKind::ballot);
      b.ifThen(isKept, [&] {
        Value place = b.add(next, countBits(b.both(kept, lowerLanes)));
        memref::StoreOp::create(b, points.compute(1, number), op.getDest(),
                                place);
      });
      return b.add(next, countBits(kept));
    };
    points.foldTile(tile, lane, memref::LoadOp::create(b, sums, tile), step);
  });
  memref::DeallocOp::create(b, sums);
}
