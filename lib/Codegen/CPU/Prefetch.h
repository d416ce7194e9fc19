//===- Prefetch.h - What the prefetching on the CPU shares ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_PREFETCH_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_PREFETCH_H

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/TargetInfo.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::iu {

/// Returns whether `buffer` may be too large to stay in a core's own cache.
bool mayMissCache(Value buffer, const TargetInfo &target);

/// Builds a test of whether a loop from `begin` to `end` has locality: whether,
/// in most of a sample of iterations, `getOffset` gives an element of `buffer`
/// within a page of the next iteration's.
Value sampleLocality(IndexBuilder &b, Value buffer, Value begin, Value end,
                     const TargetInfo &target,
                     function_ref<Value(Value)> getOffset);

/// Prefetches some way past `position`, along the last axis.
void prefetchSequential(IndexBuilder &b, Value buffer, ValueRange position,
                        bool isWrite, const TargetInfo &target);

/// Does so for the sequential vector loads and stores of `loop`.
void prefetchVectorLoop(scf::ForOp loop, const TargetInfo &target);

/// Prefetches an element into a core's L2 cache, which leaves L1 to the work
/// that comes first.
void prefetchForLater(IndexBuilder &b, Value buffer, ValueRange position);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_PREFETCH_H
