//===- Transposition.h - Tiles that are transposed in vectors ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_TRANSPOSITION_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_TRANSPOSITION_H

#include "Codegen/CPU/Dense/DenseNest.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::iu {

/// Transposes each square in `rows`, which are vectors that hold one or more
/// squares side by side.
SmallVector<Value> transposeVectors(IndexBuilder &b, SmallVector<Value> rows);

/// Returns whether a vector of the elements of `buffer` at `position` can be
/// accessed for successive iterations of `loop`.
bool isContiguousAlong(const KernelBody &body, Value buffer,
                       ValueRange position, unsigned loop);

/// An element in memory.
struct Address {
  Value buffer;
  SmallVector<Value> position;
};

/// Builds the address of a tile's element.
using Locator = function_ref<Address(Value row, Value column)>;

/// Copies a tile whose columns are contiguous in `from`, and whose rows are in
/// `to`. Unless it is null, `later` gives an address to prefetch for each
/// element.
void transposeTile(IndexBuilder &b, Value height, Value width, Locator from,
                   Locator to, Locator later, const TargetInfo &target);

/// Where a task goes after a tile.
enum class NextTile : uint8_t { Below, Right };

/// Brings tiles of the loads that cross a kernel's vectors into buffers of a
/// task. A row of a tile runs along the loop of the vectors, and a load
/// *crosses* them if it is contiguous down the columns instead.
class TransposedLoads {
public:
  /// Finds those that `values` need.
  TransposedLoads(const KernelBody &body, ValueRange values, unsigned rowLoop,
                  unsigned columnLoop);

  /// Returns the bytes that they load for one point, which are 0 if none does.
  int64_t getBytes() const;
  /// Returns whether `values` need nothing else that varies in a tile.
  bool determine(ValueRange values) const;

  /// Uses `allocateInTask`, for rows that lie `rowPitch` apart.
  void allocate(IndexBuilder &b, int64_t height, int64_t rowPitch);
  /// Copies a tile. `scope` has the coordinates of the other loops.
  void fill(IndexBuilder &b, const IRMapping &scope, PointRange rows,
            PointRange columns, NextTile next, const TargetInfo &target) const;
  /// Gives the loads in `scope` their values at an offset in the tile.
  void bind(IndexBuilder &b, Value offset, IRMapping &scope) const;

private:
  /// The loads of one address.
  struct Group {
    SmallVector<memref::LoadOp, 2> loads;
    Value tile;
  };

  const KernelBody &body;
  unsigned rowLoop, columnLoop;
  int64_t pitch = 0;
  SmallVector<Group, 2> groups;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_TRANSPOSITION_H
