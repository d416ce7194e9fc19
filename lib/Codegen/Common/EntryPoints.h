//===- EntryPoints.h - How a host calls compiled functions ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_COMMON_ENTRYPOINTS_H
#define INDEXEDUPDATE_LIB_CODEGEN_COMMON_ENTRYPOINTS_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace mlir::iu {

/// Returns the symbol that `iu-emit-entry-points` gives to `function`.
inline std::string getEntryPointName(llvm::StringRef function) {
  return "iu.entry." + function.str();
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_ENTRYPOINTS_H
