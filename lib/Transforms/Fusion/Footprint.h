//===- Footprint.h - How fusion changes peak memory -----------------------===//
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

/// Returns whether the results of `op` occupy memory of their own, unlike those
/// of a view, a constant or a `tensor.empty`.
bool holdsElements(Operation *op);

/// Returns the bytes of a tensor, or 0 for a scalar. `?` extents count as
/// large.
double estimateBytes(Type type);

/// Tracks where the tensors of a module are allocated and last used. Fusion
/// moves a producer down to its reads, which keeps its inputs alive instead of
/// its result. Over a chain of producers, peak memory can grow a lot.
class Footprint {
public:
  using Time = InPlaceAnalysis::Time;

  Footprint(ModuleOp module, const InPlaceAnalysis &analysis);

  /// Returns whether moving `producer` down to `target` would keep more memory
  /// alive across other sizable allocations.
  bool growsByMoving(Operation *producer, Time target) const;
  /// Records that `producer` was fused at `target`, and so allocates nothing.
  void noteMove(Operation *producer, Time target);

private:
  void noteUses(ValueRange inputs, Time time);

  const InPlaceAnalysis &analysis;
  struct Allocation {
    double bytes;
    /// The axis of an argument that its size follows, if any.
    std::pair<Value, int64_t> scale;
  };
  /// What is allocated at each time, ignoring small allocations.
  std::multimap<Time, Allocation> allocations;
  DenseMap<Value, Time> lastUses;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_FOOTPRINT_H
