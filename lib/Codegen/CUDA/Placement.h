//===- Placement.h - What runs on the host, and what on the device --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_PLACEMENT_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_PLACEMENT_H

#include "Codegen/CUDA/Kernels.h"

namespace mlir::iu::cuda {

enum class Place : uint8_t {
  /// Allocation, views, and control flow around launches.
  Host,
  /// Within a launch of one block, which neighbouring ops share.
  Block,
  /// A kernel op that gets launches of its own.
  Grid,
};

/// Assigns a `Place` to each op of a function. The ops nested in a device op go
/// with it. Scalar ops and checks stay on the device if their operands come
/// from there, unless the host needs their results.
class Placement {
public:
  /// A loop whose work depends on run-time extents becomes a branch between one
  /// copy for a block and one for the host.
  static FailureOr<Placement> compute(func::FuncOp function,
                                      const TargetInfo &target);

  Place get(Operation *op) const { return places.lookup_or(op, Place::Host); }
  /// Returns whether `op` is in a loop that `compute` has made two copies of.
  bool isInVersionedLoop(Operation *op) const;
  /// Returns whether the host uses `value`, and so has to wait for it.
  bool isFetched(Value value) const { return neededOnHost.contains(value); }

private:
  explicit Placement(const TargetInfo &target) : target(target) {}

  LogicalResult placeAccesses(Block &block);
  LogicalResult placeAccess(Operation *op);
  void needOnHost(ValueRange values);
  void placeScalars();

  const TargetInfo &target;
  /// Has no entry yet for the ops of `scalars`.
  DenseMap<Operation *, Place> places;
  /// The ops that could run anywhere, in order.
  SetVector<Operation *> scalars;
  DenseSet<Value> neededOnHost;
  /// The branches between the two copies of a loop.
  DenseSet<Operation *> versionBranches;
};

/// Returns the number of threads for the block that runs `ops`.
int64_t countThreads(ArrayRef<Operation *> ops, const TargetInfo &target);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_PLACEMENT_H
