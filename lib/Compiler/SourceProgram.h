//===- SourceProgram.h - A parsed program and its context -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_COMPILER_SOURCEPROGRAM_H
#define INDEXEDUPDATE_LIB_COMPILER_SOURCEPROGRAM_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::iu {

/// Returns `source` as MLIR's parser needs it, without a byte-order mark. If
/// the parser could not take it, writes why to `messages` and returns null.
std::unique_ptr<llvm::MemoryBuffer>
prepareSource(std::unique_ptr<llvm::MemoryBuffer> source,
              llvm::raw_ostream &messages);

/// Parses text or bytecode. For as long as it lives, diagnostics about the
/// program go to `messages`.
class SourceProgram {
public:
  SourceProgram(std::unique_ptr<llvm::MemoryBuffer> source,
                llvm::raw_ostream &messages);

  /// Returns null if the source is not a valid program.
  ModuleOp getModule() const { return *module; }

private:
  llvm::SourceMgr sources;
  MLIRContext context;
  SourceMgrDiagnosticHandler diagnostics;
  OwningOpRef<ModuleOp> module;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_COMPILER_SOURCEPROGRAM_H
