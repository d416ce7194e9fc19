//===- Allocator.cpp - A cache of large buffers ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Touching fresh pages costs several times more than filling them, and malloc
// returns large blocks to the system as soon as they are freed. So their pages
// are kept for reuse, and are huge pages where the system has them. Free ranges
// split and merge, which lets a block of one size serve requests of another.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Runtime.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace mlir::iu::runtime;

static constexpr size_t kLineBytes = 64;
static constexpr size_t kHugePageBytes = size_t(2) << 20;
/// From this size on, blocks are cached.
static constexpr size_t kLargeBytes = size_t(128) << 10;
/// The most that the cache holds.
static constexpr size_t kCacheBytes = size_t(512) << 20;
/// Cached plus used bytes may exceed the peak of used bytes by a quarter, or by
/// this much if that is more.
static constexpr size_t kLeastSlackBytes = size_t(16) << 20;

static size_t roundUp(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

static std::byte *mapPages(size_t size) {
  size_t padding = size >= 2 * kHugePageBytes ? kHugePageBytes : 0;
  void *mapping = mmap(nullptr, size + padding, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return nullptr;
  auto *pages = static_cast<std::byte *>(mapping);
  if (padding == 0)
    return pages;
  size_t skipped = -reinterpret_cast<uintptr_t>(pages) % kHugePageBytes;
  if (skipped != 0)
    munmap(pages, skipped);
  pages += skipped;
  munmap(pages + size, padding - skipped);
#ifdef MADV_HUGEPAGE
  madvise(pages, size, MADV_HUGEPAGE);
#endif
  return pages;
}

namespace {
/// Hands out blocks of whole pages.
class PageCache {
public:
  std::byte *allocate(size_t size);
  void free(std::byte *block, size_t size);

  std::mutex mutex;

private:
  /// Cuts a block from the smallest range that has room, or returns null.
  std::byte *take(size_t size);
  /// Returns pages to the system, those of the smallest ranges first.
  void shrinkTo(size_t limit);
  auto findSmallest(size_t least) {
    // NOLINTNEXTLINE(llvm-use-ranges): the runtime does not use LLVM.
    return std::min_element(ranges.begin(), ranges.end(), [&](auto x, auto y) {
      return std::pair(x.second < least, x.second) <
             std::pair(y.second < least, y.second);
    });
  }

  /// The size of each free range, by its end. No two of them are adjacent.
  std::map<std::byte *, size_t> ranges;
  size_t cachedBytes = 0, usedBytes = 0, peakBytes = 0;
};
} // namespace

std::byte *PageCache::take(size_t size) {
  auto range = findSmallest(size);
  if (range == ranges.end() || range->second < size)
    return nullptr;
  std::byte *block = range->first - range->second;
  cachedBytes -= size;
  range->second -= size;
  if (range->second == 0)
    ranges.erase(range);
  return block;
}

void PageCache::shrinkTo(size_t limit) {
  while (cachedBytes > limit) {
    size_t size = findSmallest(0)->second;
    munmap(take(size), size);
  }
}

std::byte *PageCache::allocate(size_t size) {
  std::scoped_lock lock(mutex);
  size_t needed = usedBytes + size, peak = std::max(peakBytes, needed);
  std::byte *block = take(size);
  if (!block) {
    shrinkTo(peak - needed + std::max(peak / 4, kLeastSlackBytes));
    block = mapPages(size);
  }
  if (!block) {
    shrinkTo(0);
    block = mapPages(size);
  }
  if (block) {
    usedBytes = needed;
    peakBytes = peak;
  }
  return block;
}

void PageCache::free(std::byte *block, size_t size) {
  std::scoped_lock lock(mutex);
  usedBytes -= size;
  if (size > kCacheBytes) {
    munmap(block, size);
    return;
  }
  shrinkTo(kCacheBytes - size);
  cachedBytes += size;
  std::byte *end = block + size;
  if (auto before = ranges.extract(block))
    size += before.mapped();
  auto after = ranges.upper_bound(end);
  if (after != ranges.end() && after->first - after->second == end)
    after->second += size;
  else
    ranges.emplace(end, size);
}

/// The cache is never destroyed, so storage may be freed during exit.
static PageCache &getCache() {
  static auto *cache = [] {
    // No other thread may hold the lock while the process forks.
    auto unlock = [] { getCache().mutex.unlock(); };
    pthread_atfork([] { getCache().mutex.lock(); }, unlock, unlock);
    return new PageCache;
  }();
  return *cache;
}

/// Rounds up to whole pages, and by at most an eighth, so that a block still
/// serves a request that is a little larger.
static size_t getSizeClass(size_t bytes) {
  static const size_t pageBytes = sysconf(_SC_PAGESIZE);
  size_t unit = pageBytes;
  while (unit <= bytes / 16)
    unit *= 2;
  return roundUp(bytes, unit);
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
  // ASan would miss overflows into padding, and use-after-free in the cache.
  if (void *exact; posix_memalign(&exact, kLineBytes, bytes) == 0)
    return {static_cast<std::byte *>(exact), std::free};
  return nullptr;
#endif
  if (Storage small = bytes < kLargeBytes ? allocateSmall(bytes) : nullptr)
    return small;

  size_t size = getSizeClass(std::max(bytes, kLineBytes));
  std::byte *block = getCache().allocate(size);
  if (!block)
    return nullptr;
  return {block, [size](std::byte *freed) { getCache().free(freed, size); }};
}
