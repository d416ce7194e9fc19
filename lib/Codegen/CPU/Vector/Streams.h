//===- Streams.h - Prefetching for consecutive accesses -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_STREAMS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_STREAMS_H

#include "Builders/IndexBuilder.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::iu {

/// Returns whether `buffer` may be too large to stay in a core's own cache.
bool mayMissCache(Value buffer);

/// Returns whether, in a sample of the numbers from `begin` to before `end`,
/// most have an offset in `buffer` that is close to that of the next.
Value isLocal(IndexBuilder &b, Value buffer, Value begin, Value end,
              function_ref<Value(Value)> getOffset);

/// Prefetches some way past `position`, along the last axis.
void prefetchStream(IndexBuilder &b, Value buffer, ValueRange position,
                    bool isWrite);

/// Prefetches ahead of the vector accesses of `loop` that walk through memory.
void prefetchStreams(scf::ForOp loop);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_STREAMS_H
