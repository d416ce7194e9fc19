//===- Pool.cpp - The memory of a GPU -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Pool.h"

#include "Runtime/CUDA/Device.h"

#include <algorithm>
#include <utility>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

/// The shares of the device's memory that may lie unused: as blocks, and in the
/// driver's pool, which by default gives all back at each wait.
static constexpr size_t kBlockShare = 32, kPoolShare = 8;

/// Each block counts as at least 64 KB, which bounds their number.
static size_t charge(size_t bytes) { return std::max<size_t>(bytes, 1 << 16); }

StreamId cuda::identify(Stream stream) {
  constexpr uintptr_t kLegacy = 1, kPerThread = 2;
  // No handle is odd.
  static std::atomic<uintptr_t> lastOdd = kLegacy;
  static thread_local uintptr_t ofThisThread = lastOdd += 2;
  auto handle = reinterpret_cast<uintptr_t>(stream);
  return StreamId(handle == kPerThread ? ofThisThread
                                       : std::max(handle, kLegacy));
}

int Pool::open(size_t totalBytes) {
  budget = totalBytes / kBlockShare;
  uint64_t threshold = totalBytes / kPoolShare;
  PoolProperties properties;
  properties.device = device.ordinal;
  const Driver &driver = device.driver;
  if (int result = driver.createPool(
          &handle, reinterpret_cast<CUmemPoolProps_st *>(&properties)))
    return result;
  return driver.setPoolAttribute(handle, kReleaseThreshold, &threshold);
}

Storage Pool::wrap(Address address, size_t bytes, StreamId stream) {
  auto release = [this, bytes, stream](std::byte *block) {
    {
      std::scoped_lock lock(mutex);
      blocks.emplace(std::pair(stream, bytes), toAddress(block));
      blockBytes += charge(bytes);
    }
    if (stream == StreamId::Default && isOverBudget()) {
      ContextScope scope(device);
      freeBlocks(stream, /*stream=*/nullptr);
    }
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives an integer.
  return {reinterpret_cast<std::byte *>(address), release};
}

int Pool::allocate(size_t bytes, Stream stream, Storage &storage) {
  bytes = std::max<size_t>(bytes, 1);
  StreamId id = identify(stream);
  shrink(stream, /*mayWait=*/false);
  Address address = 0;
  {
    std::scoped_lock lock(mutex);
    if (auto found = blocks.find({id, bytes}); found != blocks.end()) {
      address = found->second;
      blocks.erase(found);
      blockBytes -= charge(bytes);
    }
  }
  auto request = [&] {
    return device.driver.allocate(&address, bytes, handle, stream);
  };
  int result = address ? 0 : request();
  if (result == kOutOfMemory && releaseAll() == 0)
    result = request();
  if (result == 0)
    storage = wrap(address, bytes, id);
  return result;
}

int Pool::allocateIdle(size_t bytes, Stream stream, Storage &storage) {
  bytes = std::max<size_t>(bytes, 1);
  Address address = 0;
  int result = device.driver.allocateNow(&address, bytes);
  if (result == 0)
    storage = wrap(address, bytes, identify(stream));
  return result;
}

void Pool::retire(std::shared_ptr<void> resource, size_t bytes) {
  std::scoped_lock lock(mutex);
  retired.push_back(std::move(resource));
  retiredBytes += charge(bytes);
}

bool Pool::isOverBudget() {
  std::scoped_lock lock(mutex);
  return blockBytes + retiredBytes > budget;
}

/// Errors are ignored: freeing fails once the driver has shut down at exit.
void Pool::freeBlocks(StreamId owner, Stream stream) {
  std::scoped_lock lock(mutex);
  for (auto block = blocks.lower_bound({owner, 0});
       block != blocks.end() && block->first.first == owner;
       block = blocks.erase(block)) {
    device.driver.free(block->second, stream);
    blockBytes -= charge(block->first.second);
  }
}

/// What other threads release after the wait has begun may still be in use, and
/// is left alone.
int Pool::freeAll() {
  device.timeline.collect();
  std::unique_lock lock(mutex);
  std::vector<std::shared_ptr<void>> resources = std::exchange(retired, {});
  retiredBytes = 0;
  lock.unlock();
  if (!resources.empty())
    device.driver.synchronizeAll();
  resources.clear();

  lock.lock();
  auto all = std::exchange(blocks, {});
  blockBytes = 0;
  lock.unlock();
  int result = device.driver.synchronizeAll();
  for (auto [key, address] : all)
    device.driver.free(address, device.sideStream);
  return result;
}

void Pool::shrink(Stream stream, bool mayWait) {
  if (!isOverBudget())
    return;
  freeBlocks(identify(stream), stream);
  if (mayWait && isOverBudget())
    freeAll();
}

int Pool::releaseAll() {
  const Driver &driver = device.driver;
  // The pool gives back only what it knows to be free.
  int result = driver.synchronizeAll();
  result = result != 0 ? result : freeAll();
  result = result != 0 ? result : driver.synchronizeAll();
  return result != 0 ? result : driver.trimPool(handle, 0);
}
