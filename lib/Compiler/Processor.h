//===- Processor.h - What machine code is for -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_COMPILER_PROCESSOR_H
#define INDEXEDUPDATE_LIB_COMPILER_PROCESSOR_H

#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace mlir::iu {

/// By default, this machine.
struct Processor {
  llvm::Triple getTriple() const {
    return llvm::Triple(triple.empty() ? llvm::sys::getProcessTriple()
                                       : llvm::Triple::normalize(triple));
  }
  bool isLikeHost() const {
    return getTriple().getArch() == Processor().getTriple().getArch();
  }

  std::string triple = {};
  /// One of LLVM's names, or "native". For another architecture, the default is
  /// the least that it requires.
  std::string cpu = {};
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_COMPILER_PROCESSOR_H
