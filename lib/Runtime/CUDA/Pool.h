//===- Pool.h - The memory of a GPU ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_POOL_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_POOL_H

#include "Runtime/CUDA/Driver.h"

#include <mutex>

namespace mlir::iu::runtime::cuda {

class Device;

/// Tells streams apart, as their handles do not: the default stream has two,
/// and the streams that each thread has by default share one.
// NOLINTNEXTLINE(performance-enum-size): any handle is a value too.
enum class StreamId : uintptr_t { None, Default };
StreamId identify(Stream stream);

/// Allocates from a stream-ordered pool of our own, so that no setting of other
/// libraries changes. A block that is released is kept for the next request of
/// its size on its stream, so a warm call does not ask the driver.
///
/// A caller may destroy its stream once a call has returned. So a block goes
/// back to the driver only during a call on its stream, or after a wait for the
/// whole device. The default stream always exists.
class Pool {
public:
  explicit Pool(Device &device) : device(device) {}
  /// These return a `CUresult`. The device's context must be current.
  int open(size_t totalBytes);
  int allocate(size_t bytes, Stream stream, Storage &storage);
  /// Gives memory that any stream may use at once, and that is later kept for
  /// `stream`. This can be done while that is being captured.
  int allocateIdle(size_t bytes, Stream stream, Storage &storage);

  /// Keeps something that unknown streams may still use until the next wait for
  /// the whole device.
  void retire(std::shared_ptr<void> resource, size_t bytes);

  /// If more is kept than the budget allows, frees the blocks of `stream`,
  /// which must exist. With `mayWait`, it then frees all if that was not
  /// enough.
  void shrink(Stream stream, bool mayWait);
  /// Waits for the device, and gives all unused memory back to the system.
  int releaseAll();

private:
  Storage wrap(Address address, size_t bytes, StreamId stream);
  /// Frees the blocks of `owner`, whose handle is `stream`.
  void freeBlocks(StreamId owner, Stream stream);
  int freeAll();
  bool isOverBudget();

  Device &device;
  MemoryPool handle = nullptr;
  size_t budget = 0;

  std::mutex mutex;
  std::multimap<std::pair<StreamId, size_t>, Address> blocks;
  std::vector<std::shared_ptr<void>> retired;
  size_t blockBytes = 0, retiredBytes = 0;
};

} // namespace mlir::iu::runtime::cuda

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_POOL_H
