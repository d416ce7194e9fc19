//===- BuildId.h - Which build of a binary is running ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_EXECUTION_BUILDID_H
#define INDEXEDUPDATE_LIB_EXECUTION_BUILDID_H

#include <cstdint>
#include <string>

namespace mlir::iu {

/// Returns the GNU build id of the binary that is loaded at `address`, or
/// nothing. It is read from memory, since the file may have been upgraded.
std::string findBuildIdAt(uintptr_t address);

template <typename Function>
std::string findBuildId(Function *function) {
  return findBuildIdAt(reinterpret_cast<uintptr_t>(function));
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_EXECUTION_BUILDID_H
