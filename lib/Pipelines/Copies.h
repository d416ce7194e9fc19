//===- Copies.h - The copies that a program would make --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_PIPELINES_COPIES_H
#define INDEXEDUPDATE_LIB_PIPELINES_COPIES_H

#include "Analysis/InPlace/CopyReport.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::iu {

/// Returns the copies that compiling `module` would make, even those that
/// `inplace` forbids.
FailureOr<SmallVector<CopyReport, 0>> findCopies(ModuleOp module);

/// `iu-verify-inplace`: fails on the copies that `inplace` forbids. A pipeline
/// that does not bufferize would otherwise miss them.
std::unique_ptr<Pass> createVerifyInPlacePass();

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_PIPELINES_COPIES_H
