//===- Memory.h - The simulated device's memory ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TEST_SIMULATOR_MEMORY_H
#define INDEXEDUPDATE_TEST_SIMULATOR_MEMORY_H

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace simulator {

/// What real hardware would trap on, or silently get wrong.
struct Fault : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The bits of a register. What comes from uninitialized memory is *undefined*.
/// It may be moved about, but must not decide a branch or an address, or reach
/// the host.
struct Word {
  uint64_t bits = 0;
  bool isUndefined = false;
};

/// An allocation, or a block's or a thread's own memory.
class Bytes {
public:
  explicit Bytes(size_t size) : data(size, 0xA5), defined(size) {}
  /// All memory of the host, where an offset is an address.
  static Bytes &getHost();

  size_t size() const { return data.size(); }
  uint8_t *at(uint64_t offset) const;
  /// Throws unless the range lies within, and starts at a multiple of
  /// `alignment`.
  void verify(uint64_t offset, size_t size, size_t alignment = 1) const;

  bool isDefined(uint64_t offset, size_t size) const;
  Word load(uint64_t offset, size_t size) const;
  void store(uint64_t offset, size_t size, Word word);
  void write(uint64_t offset, const void *from, size_t size);
  /// Throws if any byte is undefined.
  void read(uint64_t offset, void *to, size_t size) const;
  void copy(uint64_t offset, const Bytes &from, uint64_t source, size_t size);

private:
  void define(uint64_t offset, size_t size, bool isDefined);

  mutable std::vector<uint8_t> data, defined;
  bool isHost = false;
};

struct Place {
  Bytes &bytes;
  uint64_t offset;
};

/// Global memory. Its addresses are none that the host could follow, and are
/// never reused.
class Memory {
public:
  uint64_t allocate(size_t size, int device);
  /// Allocates memory of the host that kernels may use too.
  void *allocatePinned(size_t size);
  bool isPinned(uint64_t address) const;
  void free(uint64_t address);
  /// Throws if no allocation is near `address`.
  Place find(uint64_t address);

  size_t countAllocations() const { return allocations.size(); }

  /// The device whose work is running. It may not use another's memory.
  int currentDevice = 0;
  bool sharesHost = false;

private:
  static constexpr int kPinned = -1;
  struct Allocation {
    Bytes bytes;
    int device;
  };

  std::map<uint64_t, Allocation> allocations;
  uint64_t next = uint64_t(1) << 60;
};

} // namespace simulator

#endif // INDEXEDUPDATE_TEST_SIMULATOR_MEMORY_H
