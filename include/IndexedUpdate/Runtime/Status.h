//===- Status.h - How a call ended ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_RUNTIME_STATUS_H
#define INDEXEDUPDATE_RUNTIME_STATUS_H

#include "IndexedUpdate-c/Types.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mlir::iu::runtime {

/// A position in a program's source. The file is empty if it is unknown.
struct SourceLocation {
  std::string file = {};
  unsigned line = 0, column = 0;
};

/// The outcome of a call, as data. Text is made of it only for a person to
/// read.
struct Status {
  /// Returns the failure of a call that was valid, and had begun to run.
  static Status whileRunning(IuStatusCode code, std::string message,
                             SourceLocation location = {}) {
    return {code, std::move(message), std::move(location)};
  }

  bool failed() const { return code != IuSuccess; }

  /// Returns `file:3:8: error: message`, less the parts that are unknown.
  std::string toString() const {
    if (!location)
      return message;
    if (location->file.empty())
      return "error: " + message;
    return location->file + ':' + std::to_string(location->line) + ':' +
           std::to_string(location->column) + ": error: " + message;
  }

  IuStatusCode code = IuSuccess;
  std::string message = {};
  /// Where the program failed. Unset if the request was refused before that.
  std::optional<SourceLocation> location = std::nullopt;
  /// The `iu.cause` of the check or `cf.assert` that failed, if it has one.
  std::string cause = {};
  /// The run-time numbers that the check has put into the message, in order.
  std::vector<int64_t> formatArgs = {};
};

} // namespace mlir::iu::runtime

#endif // INDEXEDUPDATE_RUNTIME_STATUS_H
