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

/// Places the ops of a function. What an op that is not on the host holds goes
/// with it. Scalar ops and checks stay on the device if their operands come
/// from there, unless the host needs their results.
class Placement {
public:
  /// A loop whose work depends on run-time extents becomes a branch between one
  /// copy for a block and one for the host.
  static FailureOr<Placement> compute(func::FuncOp function,
                                      const Target &target);

  Place get(Operation *op) const { return places.lookup_or(op, Place::Host); }
  /// Returns whether the host uses `value`, and so has to wait for it.
  bool isFetched(Value value) const { return neededOnHost.contains(value); }

private:
  explicit Placement(const Target &target) : target(target) {}

  LogicalResult placeAccesses(Block &block);
  LogicalResult placeAccess(Operation *op);
  void needOnHost(ValueRange values);
  void placeScalars();

  Target target;
  /// Has no entry yet for the ops of `scalars`.
  DenseMap<Operation *, Place> places;
  /// The ops that could run anywhere, in order.
  SetVector<Operation *> scalars;
  DenseSet<Value> neededOnHost;
};

/// Returns how many threads the block that runs `ops` is to have.
int64_t countThreads(ArrayRef<Operation *> ops);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_PLACEMENT_H
