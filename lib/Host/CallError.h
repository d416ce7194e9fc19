//===- CallError.h - A failure of the program that runs -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_HOST_CALLERROR_H
#define INDEXEDUPDATE_LIB_HOST_CALLERROR_H

#include "Runtime/Runtime.h"
#include "llvm/Support/Error.h"

namespace mlir::iu {

/// A check that failed while a program ran. The message starts with the
/// location of the op.
class CallError : public llvm::ErrorInfo<CallError> {
public:
  CallError(runtime::Status status, std::string report)
      : status(status), report(std::move(report)) {}

  runtime::Status getStatus() const { return status; }
  void log(llvm::raw_ostream &os) const override { os << report; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  // NOLINTNEXTLINE(readability-identifier-naming): required by ErrorInfo.
  static inline char ID;

private:
  runtime::Status status;
  std::string report;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_HOST_CALLERROR_H
