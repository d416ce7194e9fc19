//===- CallError.h - The failure of a call --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_EXECUTION_CALLERROR_H
#define INDEXEDUPDATE_EXECUTION_CALLERROR_H

#include "IndexedUpdate-c/Types.h"
#include "llvm/Support/Error.h"

namespace mlir::iu {

/// Why a call failed. If an op failed, the message starts with its location.
class CallError : public llvm::ErrorInfo<CallError> {
public:
  CallError(IuStatusCode code, std::string report)
      : code(code), report(std::move(report)) {}

  IuStatusCode getCode() const { return code; }
  void log(llvm::raw_ostream &os) const override { os << report; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  // NOLINTNEXTLINE(readability-identifier-naming): required by ErrorInfo.
  static inline char ID;

private:
  IuStatusCode code;
  std::string report;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_EXECUTION_CALLERROR_H
