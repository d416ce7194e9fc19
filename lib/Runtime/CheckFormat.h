//===- CheckFormat.h - How compiled code describes a check ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The compiler stores each check as one C string of fields. Host code passes it
// to `iuFailCheck`, and a GPU kernel records its number.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CHECKFORMAT_H
#define INDEXEDUPDATE_LIB_RUNTIME_CHECKFORMAT_H

#include "IndexedUpdate/Runtime/Status.h"

#include <string_view>

namespace mlir::iu::runtime {

/// Ends each field but the message, which comes last.
inline constexpr char kFieldEnd = '\x1F';

/// Packs what is known of a check at compile time. `failure` has a location,
/// and a `{}` in its message for each format argument.
inline std::string encodeCheck(const Status &failure) {
  std::string text;
  for (std::string field :
       {std::to_string(failure.code), failure.location->file,
        std::to_string(failure.location->line),
        std::to_string(failure.location->column), failure.cause}) {
    for (char &c : field)
      if (c == kFieldEnd || c == '\0')
        c = '?';
    text += field + kFieldEnd;
  }
  return text + failure.message;
}

/// Unpacks a check that has failed. `takeArg` returns each of its format
/// arguments in turn, or `std::nullopt` for one that was not recorded.
template <typename TakeArg>
Status decodeCheck(std::string_view text, TakeArg takeArg) {
  auto takeUntil = [&](std::string_view end) {
    std::string field(text.substr(0, text.find(end)));
    text.remove_prefix(field.size() + end.size());
    return field;
  };
  auto takeField = [&] { return takeUntil({&kFieldEnd, 1}); };
  auto takeNumber = [&] { return unsigned(std::stoul(takeField())); };

  Status status;
  status.code = IuStatusCode(takeNumber());
  status.location = SourceLocation{takeField(), takeNumber(), takeNumber()};
  status.cause = takeField();
  while (text.find("{}") != std::string_view::npos) {
    std::optional<int64_t> formatArg = takeArg();
    status.message +=
        takeUntil("{}") + (formatArg ? std::to_string(*formatArg) : "?");
    if (formatArg)
      status.formatArgs.push_back(*formatArg);
  }
  status.message += text;
  return status;
}

} // namespace mlir::iu::runtime

#endif // INDEXEDUPDATE_LIB_RUNTIME_CHECKFORMAT_H
