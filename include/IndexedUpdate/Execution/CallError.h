//===- CallError.h - The failure of a call --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_EXECUTION_CALLERROR_H
#define INDEXEDUPDATE_EXECUTION_CALLERROR_H

#include "IndexedUpdate/Runtime/Status.h"
#include "llvm/Support/Error.h"

namespace mlir::iu {

/// Why a call failed. If an op failed, `message()` starts with its location.
class CallError : public llvm::ErrorInfo<CallError> {
public:
  explicit CallError(runtime::Status status) : status(std::move(status)) {}
  CallError(IuStatusCode code, std::string message)
      : status{code, std::move(message)} {}

  IuStatusCode getCode() const { return status.code; }
  /// Returns the location, the message and the rest, each by itself.
  const runtime::Status &getStatus() const { return status; }

  void log(llvm::raw_ostream &os) const override { os << status.toString(); }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  // NOLINTNEXTLINE(readability-identifier-naming): required by ErrorInfo.
  static inline char ID;

private:
  runtime::Status status;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_EXECUTION_CALLERROR_H
