//===- Staging.h - Terms that wait in shared memory -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One thread that loads and adds terms in order waits for memory at each. If a
// whole block loads them into shared memory, only the additions stay in order.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_STAGING_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_STAGING_H

#include "Codegen/CUDA/Team.h"

namespace mlir::iu::cuda {

/// A team works on at most 2^5 columns.
inline constexpr int64_t kMaxColumnsExponent = 5;

/// What one team works on: independent *columns*, each a sequence of *steps*.
struct Sheet {
  /// The columns that there is room for, of which the first `numColumns` exist.
  PowerOfTwo width;
  /// Neither is zero.
  Value numColumns, numSteps;
  /// Whether the terms of a column lie side by side, and not those of a step.
  bool areStepsAdjacent;
  /// The neighbouring columns of a step that a `TermReader` gives at once. They
  /// divide the width, the columns and the depth.
  int64_t lanes = 1;
};

using TermReader = function_ref<Values(Value step, Value column)>;
using StateWriter = function_ref<void(Value step, Value column, ValueRange)>;

/// Shared memory for *tiles*: some steps of all columns of a sheet. Threads
/// fill and drain a tile in the order of global memory.
class Tiles {
public:
  /// Each of `movers` threads moves `depth` tuples of a tile. The last `count`
  /// tiles are kept.
  Tiles(Team &team, const Sheet &sheet, TypeRange types, int64_t movers,
        int64_t depth, int64_t count);

  Value getStepsPerTile() const { return stepsPerTile; }
  Value countTiles() const;

  /// These do the part of one of the movers.
  void fill(Value tile, Value mover, TermReader read) const;
  void drain(Value tile, Value mover, StateWriter write) const;

  /// `step` counts from the start of the tile.
  Values load(Value tile, Value step, Value column) const;
  void store(ValueRange tuple, Value tile, Value step, Value column) const;

private:
  Value locate(Value tile, Value step, Value column) const;
  void forEachShare(Value mover, function_ref<void(Value, Value)> body) const;

  IndexBuilder &b;
  const Sheet &sheet;
  int64_t movers, depth, count, tileSize;
  Value stepsPerTile;
  TupleArray tuples;
};

/// Returns whether terms of these types are small enough to be staged.
bool canStage(TypeRange types);
/// Returns how many of them a thread may move for each tile.
int64_t chooseDepth(TypeRange types);

/// Merges the terms of each column into `state`, in order. The first warp
/// merges one tile, a column for each thread, while the other warps load the
/// next. Returns the final state of the column that has the thread's number.
/// With `write`, states have the types of terms, and it receives each of them.
Values mergeInOrder(Team &team, const Sheet &sheet, TypeRange termTypes,
                    TermReader read, ValueRange state,
                    function_ref<Values(ValueRange, ValueRange)> merge,
                    StateWriter write = nullptr);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_STAGING_H
