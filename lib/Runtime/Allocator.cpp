//===- Allocator.cpp - A cache of large buffers ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Touching fresh pages costs several times more than filling them, and malloc
// returns large blocks to the system as soon as they are freed. So large blocks
// are kept for reuse, and are backed by huge pages where the system has them.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Runtime.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <pthread.h>
#include <sys/mman.h>

using namespace mlir::iu::runtime;

static constexpr size_t kLineBytes = 64;
static constexpr size_t kHugePageBytes = size_t(2) << 20;
/// From this size on, blocks are cached.
static constexpr size_t kLargeBytes = size_t(128) << 10;
/// The most that the cache holds.
static constexpr size_t kCacheBytes = size_t(512) << 20;

namespace {
class BlockCache {
public:
  /// Returns the block of `size` bytes that was freed last, or null.
  void *take(size_t size);
  void give(void *address, size_t size);
  void clear();

  std::mutex mutex;

private:
  struct Block {
    void *address;
    size_t size;
  };

  void shrinkTo(size_t limit);

  /// Oldest first.
  std::deque<Block> blocks;
  size_t totalBytes = 0;
};
} // namespace

void *BlockCache::take(size_t size) {
  std::scoped_lock lock(mutex);
  auto found = std::find_if(blocks.rbegin(), blocks.rend(),
                            [&](Block block) { return block.size == size; });
  if (found == blocks.rend())
    return nullptr;
  void *address = found->address;
  blocks.erase(std::next(found).base());
  totalBytes -= size;
  return address;
}

void BlockCache::give(void *address, size_t size) {
  if (size > kCacheBytes)
    return std::free(address);
  std::scoped_lock lock(mutex);
  shrinkTo(kCacheBytes - size);
  blocks.push_back({address, size});
  totalBytes += size;
}

void BlockCache::clear() {
  std::scoped_lock lock(mutex);
  shrinkTo(0);
}

void BlockCache::shrinkTo(size_t limit) {
  for (; totalBytes > limit; blocks.pop_front()) {
    std::free(blocks.front().address);
    totalBytes -= blocks.front().size;
  }
}

/// The cache is never destroyed, so storage may be freed during exit.
static BlockCache &getCache() {
  static auto *cache = [] {
    // No other thread may hold the lock while the process forks.
    auto unlock = [] { getCache().mutex.unlock(); };
    pthread_atfork([] { getCache().mutex.lock(); }, unlock, unlock);
    return new BlockCache;
  }();
  return *cache;
}

static size_t roundUp(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

/// Rounds up by at most an eighth, so that similar sizes share blocks.
static size_t getSizeClass(size_t bytes) {
  size_t unit = kLineBytes;
  while (unit <= bytes / 16)
    unit *= 2;
  return roundUp(bytes, unit);
}

static void *allocateBlock(size_t size) {
  bool isHuge = size >= 2 * kHugePageBytes;
  void *address = nullptr;
  if (posix_memalign(&address, isHuge ? kHugePageBytes : kLineBytes, size) != 0)
    return nullptr;
#ifdef MADV_HUGEPAGE
  if (isHuge)
    madvise(address, size, MADV_HUGEPAGE);
#endif
  return address;
}

/// `posix_memalign` would bypass the quick paths of `malloc`.
static Storage allocateSmall(size_t bytes) {
  size_t size = bytes + kLineBytes;
  void *block = std::malloc(size), *aligned = block;
  if (!block)
    return nullptr;
  std::align(kLineBytes, bytes, aligned, size);
  return {static_cast<std::byte *>(aligned),
          [block](void *) { std::free(block); }};
}

Storage mlir::iu::runtime::allocateStorage(size_t bytes) {
  if (bytes > SIZE_MAX / 2)
    return nullptr;
#ifdef IU_SANITIZE
  // Slack would hide an access past the end, and the cache one after a release.
  if (void *exact = allocateBlock(bytes))
    return {static_cast<std::byte *>(exact), std::free};
  return nullptr;
#endif
  if (Storage small = bytes < kLargeBytes ? allocateSmall(bytes) : nullptr)
    return small;

  size_t size = getSizeClass(std::max(bytes, kLineBytes));
  void *address = getCache().take(size);
  if (!address)
    address = allocateBlock(size);
  if (!address) {
    getCache().clear();
    address = allocateBlock(size);
  }
  if (!address)
    return nullptr;
  return {static_cast<std::byte *>(address),
          [size](void *freed) { getCache().give(freed, size); }};
}
