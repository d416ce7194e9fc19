//===- Staging.cpp - Terms that wait in shared memory ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Staging.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

/// The bytes that a thread moves for each tile. Two tiles then fit in 32 KB.
static constexpr int64_t kMaxShareBytes = 64;

bool cuda::canStage(TypeRange types) {
  std::optional<int64_t> bytes = TupleArray::countBytes(types);
  return bytes > 0 && bytes <= kMaxShareBytes;
}

int64_t cuda::chooseDepth(TypeRange types) {
  return std::min<int64_t>(kMaxShareBytes / *TupleArray::countBytes(types), 8);
}

// A tile has room to pad each column, which spreads them over the banks.
Tiles::Tiles(Team &team, const Sheet &sheet, TypeRange types, int64_t movers,
             int64_t depth, int64_t count)
    : b(team.b), sheet(sheet), movers(movers), depth(depth), count(count),
      tileSize((movers * depth) + (1 << kMaxColumnsExponent)),
      stepsPerTile(sheet.width.div(b.index(movers * depth))),
      tuples(team, types, count * tileSize) {}

Value Tiles::countTiles() const {
  return b.ceilDiv(sheet.width.mul(sheet.numSteps), movers * depth);
}

Value Tiles::locate(Value tile, Value step, Value column) const {
  Value offset = sheet.areStepsAdjacent
                     ? b.add(b.mul(column, b.add(stepsPerTile, 1)), step)
                     : b.add(sheet.width.mul(step), column);
  return b.add(b.mul(b.rem(tile, count), tileSize), offset);
}

Values Tiles::load(Value tile, Value step, Value column) const {
  return tuples.load(locate(tile, step, column));
}

void Tiles::store(ValueRange tuple, Value tile, Value step,
                  Value column) const {
  tuples.store(tuple, locate(tile, step, column));
}

void Tiles::forEachShare(Value mover,
                         function_ref<void(Value, Value)> body) const {
  auto visit = [&](Value round, ValueRange) {
    Value slot = b.mul(b.add(b.mul(round, movers), mover), sheet.lanes);
    if (sheet.areStepsAdjacent) {
      Value column = b.div(sheet.width.mul(slot), movers * depth);
      body(b.sub(slot, b.mul(column, stepsPerTile)), column);
    } else {
      body(sheet.width.div(slot), sheet.width.rem(slot));
    }
    return Values();
  };
  buildUnrolledLoop(b, b.index(0), b.index(depth / sheet.lanes), b.index(1), {},
                    visit);
}

/// Past the edge of the sheet, this repeats the last term. A branch there would
/// keep the loads from overlapping.
void Tiles::fill(Value tile, Value mover, TermReader read) const {
  Value first = b.mul(tile, stepsPerTile);
  Value lastStep = b.sub(sheet.numSteps, 1);
  Value lastColumn = b.sub(sheet.numColumns, sheet.lanes);
  forEachShare(mover, [&](Value step, Value column) {
    Value nearest = b.min(b.add(first, step), lastStep);
    Values terms = read(nearest, b.min(column, lastColumn));
    size_t size = terms.size() / sheet.lanes;
    for (int64_t lane : llvm::seq(sheet.lanes))
      store(ArrayRef(terms).slice(lane * size, size), tile, step,
            b.add(column, lane));
  });
}

void Tiles::drain(Value tile, Value mover, StateWriter write) const {
  Value first = b.mul(tile, stepsPerTile);
  forEachShare(mover, [&](Value step, Value column) {
    Value own = b.add(first, step), exists = b.lt(own, sheet.numSteps);
    b.ifThen(b.both(exists, b.lt(column, sheet.numColumns)),
             [&] { write(own, column, load(tile, step, column)); });
  });
}

/// In round `n`, tile `n - 2` is drained, `n - 1` is merged and `n` is filled.
Values cuda::mergeInOrder(Team &team, const Sheet &sheet, TypeRange termTypes,
                          TermReader read, ValueRange state,
                          function_ref<Values(ValueRange, ValueRange)> merge,
                          StateWriter write) {
  IndexBuilder &b = team.b;
  Tiles tiles(team, sheet, termTypes, kBlockThreads - kWarpSize,
              chooseDepth(termTypes), /*count=*/2);
  Value numTiles = tiles.countTiles(), column = team.thread;

  auto mergeTile = [&](Value tile, ValueRange before) {
    Value full = tiles.getStepsPerTile();
    Value steps = b.min(b.sub(sheet.numSteps, b.mul(tile, full)), full);
    Value isDue = b.inRange(tile, numTiles);
    Value end =
        b.select(b.both(isDue, b.lt(column, sheet.numColumns)), steps, 0);
    auto visit = [&](Value step, ValueRange running) {
      Values next = merge(running, tiles.load(tile, step, column));
      if (write)
        tiles.store(next, tile, step, column);
      return next;
    };
    return buildUnrolledLoop(b, b.index(0), end, b.index(1), before, visit);
  };
  auto move = [&](Value round) {
    Value mover = b.sub(team.thread, kWarpSize);
    if (write)
      b.ifThen(b.le(2, round),
               [&] { tiles.drain(b.sub(round, 2), mover, write); });
    b.ifThen(b.lt(round, numTiles), [&] { tiles.fill(round, mover, read); });
  };
  auto runRound = [&](Value round, ValueRange before) {
    b.ifThen(b.le(kWarpSize, team.thread), [&] { move(round); });
    Values after = mergeTile(b.sub(round, 1), before);
    team.synchronize();
    return after;
  };
  return b.forLoop(0, b.add(numTiles, write ? 2 : 1), state, runRound);
}
