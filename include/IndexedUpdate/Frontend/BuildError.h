//===- BuildError.h - A mistake in the program being built ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_FRONTEND_BUILDERROR_H
#define INDEXEDUPDATE_FRONTEND_BUILDERROR_H

#include "llvm/Support/Error.h"

namespace mlir::iu::frontend {

/// Why an operation does not apply to its operands. The message is meant for
/// the front end's user, and has no location.
class BuildError : public llvm::ErrorInfo<BuildError> {
public:
  /// As Python's `IndexError`, `TypeError` and `ValueError`.
  enum class Kind : uint8_t { Index, Type, Value };

  BuildError(Kind kind, const llvm::Twine &message)
      : kind(kind), text(message.str()) {}

  Kind getKind() const { return kind; }
  void log(llvm::raw_ostream &os) const override { os << text; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  // NOLINTNEXTLINE(readability-identifier-naming): required by ErrorInfo.
  static inline char ID;

private:
  Kind kind;
  std::string text;
};

} // namespace mlir::iu::frontend

#endif // INDEXEDUPDATE_FRONTEND_BUILDERROR_H
