//===- Kernels.h - The kernels that a program would be compiled to --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_PIPELINES_KERNELS_H
#define INDEXEDUPDATE_LIB_PIPELINES_KERNELS_H

#include "Codegen/Common/Plan.h"

namespace mlir::iu {

/// A kernel and its plan, in the user's terms.
struct KernelReport {
  /// Returns such a sentence as "map over [9, ?] uses split-loops, since ...".
  std::string summarize() const;

  /// "map", "scatter", "reduction", "check", "count" or "compaction".
  StringRef kind;
  /// The extent of each loop, or `ShapedType::kDynamic`.
  SmallVector<int64_t> extents;
  /// The `FileLineColLoc` of the op that the kernel comes from; several if they
  /// share its code, and none if it is unknown.
  SmallVector<Location, 1> sources;
  /// Those of the other ops that its body computes.
  SmallVector<Location> fused;
  Plan plan;
};

struct KernelReportOptions {
  bool isForCuda = false;
  bool checkPromises = false;
  int64_t grain = kDefaultGrain;
  std::string chip = "sm_80";
};

/// Compiles a clone of `module` until its kernels are emitted, and returns them
/// in that order.
FailureOr<SmallVector<KernelReport, 0>>
findKernels(ModuleOp module, const KernelReportOptions &options);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_PIPELINES_KERNELS_H
