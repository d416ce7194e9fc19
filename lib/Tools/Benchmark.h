//===- Benchmark.h - Timing a compiled function ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TOOLS_BENCHMARK_H
#define INDEXEDUPDATE_LIB_TOOLS_BENCHMARK_H

#include "Host/HostTensor.h"
#include "IndexedUpdate/Execution/Executable.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

struct Timing {
  double medianSeconds;
  double fastestSeconds;
  size_t numCalls;
};

/// Calls `function` for about a second, after one call to warm up. Every call
/// gets fresh copies of the donated arguments, made outside the clock.
llvm::Expected<Timing> benchmark(const Executable &executable,
                                 func::FuncOp function,
                                 ArrayRef<HostTensor> arguments);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TOOLS_BENCHMARK_H
