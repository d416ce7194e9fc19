//===- Cgroups.h - The CPU quota of this process --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CGROUPS_H
#define INDEXEDUPDATE_LIB_RUNTIME_CGROUPS_H

#include <cstdint>
#include <optional>
#include <string>

namespace mlir::iu::runtime {

/// Returns the smallest CPU quota of this process's cgroup and its ancestors,
/// in cores, rounded up. Paths are read below `root`.
std::optional<int64_t> getCpuQuota(const std::string &root = "");

} // namespace mlir::iu::runtime

#endif // INDEXEDUPDATE_LIB_RUNTIME_CGROUPS_H
