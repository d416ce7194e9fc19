//===- PrivateBins.h - A destination for each task ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_PRIVATEBINS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_PRIVATEBINS_H

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/TargetInfo.h"

namespace mlir::iu {

/// Lets each task of a scatter update a destination of its own, and merges them
/// at the end. That needs a combiner whose order cannot matter.
class PrivateBins {
public:
  static std::optional<PrivateBins> match(ScatterOp op);

  /// Builds `body` in each task, with its number and its destination.
  void emit(IndexBuilder &b, Value tasks, const TargetInfo &target,
            function_ref<void(Value, Value)> body) const;

private:
  PrivateBins(Value dest, Operation *step) : dest(dest), step(step) {}

  Value dest;
  Operation *step;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_PRIVATEBINS_H
