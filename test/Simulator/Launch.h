//===- Launch.h - Runs a kernel -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TEST_SIMULATOR_LAUNCH_H
#define INDEXEDUPDATE_TEST_SIMULATOR_LAUNCH_H

#include "Program.h"

#include <optional>
#include <random>

namespace simulator {

/// test/python/support/device.py has the same fields.
struct Counters {
  int64_t launches = 0, synchronizations = 0, allocations = 0;
  /// The pieces of 32 bytes of global memory, counted once for each instruction
  /// of a warp that touches them, and for each fill or copy on the device.
  int64_t sectors = 0;
  /// Instructions of single threads.
  int64_t globalAtomics = 0, sharedAtomics = 0;
  int64_t sorts = 0, driverCalls = 0;
};

/// One launch, fill or copy. test/python/support/device.py has the same fields.
struct LogEntry {
  std::string name;
  /// The instructions of the thread that runs most, and those of all.
  int64_t threads, longest, total;
  /// The sectors that each block reads, and those that it writes, each counted
  /// once for the block.
  int64_t sectors;
};

struct Device {
  void log(const LogEntry &entry);

  /// Absent until a test asks for it.
  std::optional<std::string> logText;
  Memory memory;
  Counters counters;
  /// Chooses the order of blocks, warps and lanes.
  std::mt19937_64 random;
  /// Whether the threads of a warp drift apart. Otherwise those at one
  /// instruction run it together, as the count of sectors assumes.
  bool splitsWarps = false;
};

void runKernel(Device &device, const Kernel &kernel, unsigned blocks,
               unsigned threads, const Bytes &parameters);

} // namespace simulator

#endif // INDEXEDUPDATE_TEST_SIMULATOR_LAUNCH_H
