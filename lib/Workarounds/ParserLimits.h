//===- ParserLimits.h - Text that MLIR's parser cannot survive ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_WORKAROUNDS_PARSERLIMITS_H
#define INDEXEDUPDATE_LIB_WORKAROUNDS_PARSERLIMITS_H

#include "mlir/Support/LLVM.h"

namespace llvm {
class MemoryBufferRef;
} // namespace llvm

namespace mlir::iu {

/// MLIR's parser recurses into brackets of every kind.
inline constexpr unsigned kMaxBracketDepth = 1024;
/// Given `%x#n`, or several `%x:n` whose sum overflows, MLIR's parser makes
/// room for `n` results that do not exist.
inline constexpr unsigned kMaxResultNumber = 65535;

/// Writes an error to `os` if MLIR's parser would run out of stack or memory on
/// the text of a program, or stall. Bytecode passes.
LogicalResult verifyTextLimits(llvm::MemoryBufferRef source, raw_ostream &os);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_WORKAROUNDS_PARSERLIMITS_H
