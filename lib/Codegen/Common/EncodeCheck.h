//===- EncodeCheck.h - An iu.check as the runtime reads it ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_COMMON_ENCODECHECK_H
#define INDEXEDUPDATE_LIB_CODEGEN_COMMON_ENCODECHECK_H

#include "IR/Cause.h"
#include "IR/CoreOps.h"
#include "Runtime/CheckFormat.h"

namespace mlir::iu {

/// Returns the kind, the location, the cause and the message of `op`, in the
/// form that `runtime::decodeCheck` takes.
inline std::string encodeCheck(CheckOp op) {
  auto failure = runtime::Status::whileRunning(IuStatusCode(op.getKind()),
                                               op.getMessage().str());
  if (auto loc = op.getLoc()->findInstanceOf<FileLineColLoc>())
    failure.location = {loc.getFilename().str(), loc.getLine(),
                        loc.getColumn()};
  failure.cause = getCause(op);
  return runtime::encodeCheck(failure);
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_ENCODECHECK_H
