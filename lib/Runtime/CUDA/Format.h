//===- Format.h - What compiler and runtime agree on ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_FORMAT_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_FORMAT_H

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace mlir::iu::runtime::cuda {

inline constexpr size_t kMaxFormatArgs = 31;

/// A kernel's first parameters are the addresses of its call's failure flag, or
/// null, and of its `Record`.
inline constexpr size_t kReservedWords = 2;

/// Where the kernels of a call note a failed check.
struct Record {
  /// 1 + the check's index in `reports`, or 0.
  int64_t failure;
  int64_t formatArgs[kMaxFormatArgs];
};

/// The device's part of a compiled module.
struct KernelImage {
  /// By chip: 80 is sm_80.
  std::map<unsigned, std::string> ptx;
  /// By the kernels' numbers.
  std::vector<std::string> names;
  /// The checks of the kernels, each from `encodeCheck`.
  std::vector<std::string> reports;

  /// Encodes (key, value) pairs of C strings, ended by an empty string. A key
  /// is a chip's number, 0 for a report, or 1 for a name.
  std::string encode() const {
    std::string text;
    auto add = [&](unsigned key, const std::string &value) {
      text += std::to_string(key) + '\0';
      // A report ends at a null character, as it does on the CPU.
      text.append(value, 0, value.find('\0')) += '\0';
    };
    for (const auto &[chip, code] : ptx)
      add(chip, code);
    for (const std::string &report : reports)
      add(0, report);
    for (const std::string &name : names)
      add(1, name);
    return text + '\0';
  }

  static KernelImage decode(const char *text) {
    auto take = [&] {
      std::string next = text;
      text += next.size() + 1;
      return next;
    };
    KernelImage image;
    while (*text) {
      unsigned key = std::stoul(take());
      if (key > 1)
        image.ptx[key] = take();
      else
        (key == 0 ? image.reports : image.names).push_back(take());
    }
    return image;
  }
};

} // namespace mlir::iu::runtime::cuda

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_FORMAT_H
