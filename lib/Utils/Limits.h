//===- Limits.h - The most that a program may ask for ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_UTILS_LIMITS_H
#define INDEXEDUPDATE_LIB_UTILS_LIMITS_H

#include "mlir/Support/LLVM.h"

namespace llvm {
class MemoryBufferRef;
} // namespace llvm

namespace mlir::iu {

/// Twice NumPy's limit. Compile time grows faster than the rank.
inline constexpr int64_t kMaxRank = 128;
/// Passes recurse into regions.
inline constexpr unsigned kMaxRegionDepth = 256;
/// MLIR's parser recurses into brackets of every kind.
inline constexpr unsigned kMaxBracketDepth = 1024;
/// Given `%x#n`, or several `%x:n` whose sum overflows, MLIR's parser makes
/// room for `n` results that do not exist.
inline constexpr unsigned kMaxResultNumber = 65535;

/// Writes an error to `os` if MLIR's parser would run out of stack or memory on
/// the text of a program, or stall. Bytecode passes.
LogicalResult verifyTextLimits(llvm::MemoryBufferRef source, raw_ostream &os);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_UTILS_LIMITS_H
