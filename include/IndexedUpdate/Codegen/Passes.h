//===- Passes.h - Code generation for CPUs and GPUs -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_CODEGEN_PASSES_H
#define INDEXEDUPDATE_CODEGEN_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::iu {

/// The default for the fewest elements that are worth a thread.
inline constexpr int64_t kDefaultGrain = 1 << 15;

/// What compiled code does when a check fails.
enum class OnFailure : uint8_t {
  /// Prints the report to standard error and aborts. Needs only libc.
  Abort,
  /// Becomes a `cf.assert`, whose message lacks the run-time format arguments.
  Assert,
  /// Hands the report to the IndexedUpdate runtime and returns.
  Status,
};

/// Returns the command-line spellings of `OnFailure`.
llvm::cl::ValuesClass getOnFailureValues();

#define GEN_PASS_DECL
#include "IndexedUpdate/Codegen/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "IndexedUpdate/Codegen/Passes.h.inc"

} // namespace mlir::iu

#endif // INDEXEDUPDATE_CODEGEN_PASSES_H
