//===- Limits.h - The most that a program may ask for ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_LIMITS_H
#define INDEXEDUPDATE_LIB_IR_LIMITS_H

#include <cstdint>

namespace mlir::iu {

/// Twice NumPy's limit. Compile time grows faster than the rank.
inline constexpr int64_t kMaxRank = 128;

/// Passes recurse into regions, so deeper nesting could overflow the stack.
inline constexpr unsigned kMaxRegionDepth = 256;

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_IR_LIMITS_H
