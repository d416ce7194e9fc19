//===- MapToTiles.cpp - CPU loops for a map that transposes ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A map that reads along one loop and writes along another works on tiles of
// the two. Its vectors run along the destination's rows, unless those are too
// short. Whatever crosses the vectors passes through a buffer of the task.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Dense/Transposition.h"
#include "Codegen/CPU/Kernels.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
/// The loops that number the rows and the columns of a tile.
struct TileLoops {
  unsigned row, column;
  /// Whether the destination is contiguous down the columns.
  bool crossesDest;
};

class TileEmitter {
public:
  TileEmitter(ScatterOp op, const KernelBody &body, TileLoops loops,
              const TargetInfo &target);

  Plan run();

private:
  Value getExtent(unsigned loop) { return op.getExtents()[loop]; }
  PointRange getRange(unsigned loop, Value number, int64_t size);
  Address locate(IRMapping &scope);
  void emitTile(const IRMapping &scope, PointRange rows, PointRange columns);

  IndexBuilder b;
  ScatterOp op;
  const KernelBody &body;
  TileLoops loops;
  const TargetInfo &target;
  SmallVector<Value> inputs;
  TransposedLoads loads;
  cpu::TilePlan plan;
  /// The new elements of a tile, if they cross the destination.
  Value results;
};
} // namespace

static std::optional<TileLoops>
findTileLoops(ScatterOp op, const KernelBody &body, const TargetInfo &target) {
  CombineOp combine = op.getCombineOp();
  if (!op.getIndexLoops().empty() || op.getOrderedLoop() ||
      !combine.getConditions().empty() || !onlyReads(combine.getBody()))
    return std::nullopt;
  auto loops = llvm::seq<unsigned>(op.getExtents().size());
  auto written = llvm::find_if(loops, [&](unsigned loop) {
    return isContiguousAlong(body, op.getDest(), combine.getPosition(), loop);
  });
  if (written == loops.end())
    return std::nullopt;

  auto getExtent = [&](unsigned loop) {
    return getConstantIntValue(op.getExtents()[loop]);
  };
  for (unsigned read : llvm::reverse(loops)) {
    if (!cpu::shouldTile(getStaticProduct(op.getExtents()), getExtent(read),
                         getExtent(*written), target) ||
        TransposedLoads(body, getInputs(combine), read, *written).getBytes() ==
            0)
      continue;
    if (cpu::fillsVectors(getExtent(*written)))
      return TileLoops{read, *written, /*crossesDest=*/false};
    return TileLoops{*written, read, /*crossesDest=*/true};
  }
  return std::nullopt;
}

TileEmitter::TileEmitter(ScatterOp op, const KernelBody &body, TileLoops loops,
                         const TargetInfo &target)
    : b(op), op(op), body(body), loops(loops), target(target),
      inputs(getInputs(op.getCombineOp())),
      loads(body, inputs, loops.row, loops.column),
      plan(cpu::planTiles(
          {getStaticProduct(op.getExtents()),
           getConstantIntValue(getExtent(loops.row)),
           getConstantIntValue(getExtent(loops.column)),
           loads.getBytes() +
               (loops.crossesDest ? getElementBytes(op.getDest()) : 0)},
          target)) {}

/// Returns the part of `loop` that the tile `number` covers.
PointRange TileEmitter::getRange(unsigned loop, Value number, int64_t size) {
  Value extent = getExtent(loop);
  if (isKnownTrue(b.le(extent, size)))
    return {b.index(0), extent};
  Value begin = b.mul(number, size);
  return {begin, b.min(b.add(begin, size), extent)};
}

Address TileEmitter::locate(IRMapping &scope) {
  return {op.getDest(),
          body.compute(b, op.getCombineOp().getPosition(), scope)};
}

void TileEmitter::emitTile(const IRMapping &scope, PointRange rows,
                           PointRange columns) {
  Value height = b.sub(rows.end, rows.begin),
        width = b.sub(columns.end, columns.begin);
  Value rowCoordinate = body.getCoordinate(loops.row),
        columnCoordinate = body.getCoordinate(loops.column);
  bool hasWholeRows = isKnownTrue(b.le(getExtent(loops.column), plan.width));
  loads.fill(b, scope, rows, columns,
             hasWholeRows ? NextTile::Below : NextTile::Right, target);
  b.forLoop(0, height, 1, [&](Value row) {
    IRMapping point = scope;
    point.map(rowCoordinate, b.add(row, rows.begin));
    body.hoist(b, inputs, point);
    Value first = b.mul(row, plan.pitch);
    forEachLane(b, width, [&](Value column) {
      point.map(columnCoordinate, b.add(column, columns.begin));
      Value offset = b.add(column, first);
      loads.bind(b, offset, point);
      Address at = locate(point);
      Value old = memref::LoadOp::create(b, at.buffer, at.position);
      if (results)
        at = {results, {offset}};
      memref::StoreOp::create(b, body.computeCombined(b, old, point), at.buffer,
                              at.position);
    });
  });
  if (!results)
    return;

  // For this copy, rows and columns change places.
  auto inResults = [&](Value column, Value row) -> Address {
    return {results, {b.add(b.mul(row, plan.pitch), column)}};
  };
  auto inDest = [&](Value column, Value row) {
    IRMapping point = scope;
    point.map(rowCoordinate, b.add(row, rows.begin));
    point.map(columnCoordinate, b.add(column, columns.begin));
    return locate(point);
  };
  transposeTile(b, /*height=*/width, /*width=*/height, inResults, inDest,
                /*later=*/nullptr, target);
}

Plan TileEmitter::run() {
  auto outer = llvm::filter_to_vector(
      llvm::seq<unsigned>(op.getExtents().size()),
      [&](unsigned loop) { return loop != loops.row && loop != loops.column; });
  SmallVector<Value> space = llvm::map_to_vector(
      outer, [&](unsigned loop) { return getExtent(loop); });
  space.push_back(b.ceilDiv(getExtent(loops.row), plan.height));
  space.push_back(b.ceilDiv(getExtent(loops.column), plan.width));

  b.ifThen(b.logicalNot(b.anyIsZero(op.getExtents())), [&] {
    Value tasks = countTasks(b, b.product(op.getExtents()), target);
    IRMapping scope;
    body.hoist(b, inputs, scope);
    forEachAllocatingTask(b, tasks, [&](Value task) {
      loads.allocate(b, plan.height, plan.pitch);
      if (loops.crossesDest)
        results = allocateInTask(b, plan.height * plan.pitch,
                                 op.getDest().getType().getElementType());
      PointRange share = getShare(b, b.product(space), task, tasks);
      b.forLoop(share.begin, share.end, 1, [&](Value number) {
        SmallVector<Value> tile = b.delinearize(number, space);
        PointRange columns =
            getRange(loops.column, tile.pop_back_val(), plan.width);
        PointRange rows = getRange(loops.row, tile.pop_back_val(), plan.height);
        for (auto [loop, coordinate] : llvm::zip_equal(outer, tile))
          scope.map(body.getCoordinate(loop), coordinate);
        body.hoist(b, inputs, scope);
        emitTile(scope, rows, columns);
      });
    });
  });
  return plan;
}

std::optional<Plan> iu::emitTiles(ScatterOp op, const TargetInfo &target) {
  KernelBody body(op);
  std::optional<TileLoops> loops = findTileLoops(op, body, target);
  if (!loops)
    return std::nullopt;
  return TileEmitter(op, body, *loops, target).run();
}
