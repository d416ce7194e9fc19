//===- Footprint.h - What fusion keeps in memory --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_FOOTPRINT_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_FOOTPRINT_H

#include "Analysis/InPlace/InPlaceAnalysis.h"

#include <map>

namespace mlir::iu {

/// Returns whether the result of `op` lies in the memory of its first operand.
bool isView(Operation *op);

/// Returns whether the results of `op` take memory that a free would give back.
bool holdsElements(Operation *op);

/// Returns the size of a tensor, in which dynamic extents are large, or 0 for a
/// scalar.
double estimateBytes(Type type);

/// Where the tensors of a module are allocated, and where they are last used.
/// Fusion moves a producer down to its reads, and so keeps its inputs alive in
/// the place of its result. Over a chain of producers, that adds up.
class Footprint {
public:
  using Position = InPlaceAnalysis::Position;

  Footprint(ModuleOp module, const InPlaceAnalysis &analysis);

  /// Returns whether moving `producer` down to `target` would keep more memory
  /// alive while other tensors of some size are allocated.
  bool growsByMoving(Operation *producer, Position target) const;
  /// Notes that `producer` has moved there, and stores nothing any more.
  void noteMove(Operation *producer, Position target);

private:
  void noteUses(ValueRange inputs, Position position);

  const InPlaceAnalysis &analysis;
  /// The bytes that are allocated at each position, unless they are few.
  std::map<Position, double> allocations;
  DenseMap<Value, Position> lastUses;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_FOOTPRINT_H
