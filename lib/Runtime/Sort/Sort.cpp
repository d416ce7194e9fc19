//===- Sort.cpp - A stable sort of positions by key -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A key and its position are packed into one word, with the key on top. No two
// words are equal, so Highway's unstable sort of the words is a stable sort of
// the keys, and the result does not depend on the number of tasks. If a key is
// too wide, its low bits are dropped, and keys that then tie are sorted again.
//
// A long line is first dealt into buckets by the top bits of its keys. Tasks
// share that work, and then each bucket is sorted in a core's cache.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Runtime.h"
#include "Runtime/Sort/SortWords.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

using namespace mlir::iu::runtime;

/// A line of at least so many keys is dealt into buckets before it is sorted.
static constexpr int64_t kMinDealtKeys = 4096;
/// More buckets than this would thrash the TLB and the write buffers.
static constexpr int kMaxBucketBits = 11;
/// A bucket should have about 2 to the power of this many keys.
static constexpr int kBucketSizeBits = 6;
/// A bucket of so many words can be copied to the stack.
static constexpr int64_t kMaxCountedWords = 4096;
/// So few words are sorted faster than vqsort starts.
static constexpr int64_t kMaxRankedWords = 12;
/// A selection collects at least so many candidates before it sorts them.
static constexpr int64_t kMinCandidates = 64;

static int getBitWidth(uint64_t number) {
  return number ? 64 - __builtin_clzll(number) : 0;
}

/// Puts each word behind those that are less, without a branch to mispredict.
static void sortByRank(uint64_t *begin, uint64_t *end) {
  uint64_t words[kMaxRankedWords];
  uint64_t *last = std::copy(begin, end, words);
  std::for_each(words, last, [&](uint64_t word) {
    begin[std::count_if(words, last, [&](uint64_t x) { return x < word; })] =
        word;
  });
}

/// Like `std::find_if`, but first skips whole blocks, which vectors can test.
template <typename Key>
static const Key *findBelow(const Key *begin, const Key *end, Key limit) {
  constexpr int64_t kBlock = 32;
  for (; end - begin >= kBlock; begin += kBlock) {
    Key hits = 0;
    for (int64_t i = 0; i < kBlock; ++i)
      hits |= begin[i] < limit ? ~Key() : Key();
    if (hits)
      break;
  }
  return std::find_if(begin, end, [&](Key key) { return key < limit; });
}

static bool shouldStop() {
  iuPoll();
  return iuGetStatus() != IuSuccess;
}

/// Divides the numbers below `total` evenly, and calls `body(task, begin,
/// end)`.
template <typename Body>
static void forEachShare(int64_t tasks, int64_t total, Body body) {
  auto run = [&](int64_t task) {
    auto getStart = [&](int64_t i) {
      return (total / tasks * i) + std::min(i, total % tasks);
    };
    body(task, getStart(task), getStart(task + 1));
  };
  auto call = [](void *context, int64_t task) {
    (*static_cast<decltype(run) *>(context))(task);
  };
  iuRunTasks(tasks, call, &run);
}

namespace {
struct KeyRange {
  void add(uint64_t key) {
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  }
  uint64_t least = UINT64_MAX, greatest = 0;
};

/// How a key and its position become one *word*.
struct Packing {
  Packing(KeyRange range, int64_t length)
      : least(range.least), positionBits(getBitWidth(length - 1)),
        keyBits(getBitWidth(range.greatest - range.least)),
        droppedBits(std::max(keyBits + positionBits - 64, 0)) {
    keyBits -= droppedBits;
  }
  uint64_t shorten(uint64_t key) const { return (key - least) >> droppedBits; }
  uint64_t pack(uint64_t key, uint64_t position) const {
    return shorten(key) << positionBits | position;
  }
  uint64_t getPosition(uint64_t word) const {
    return word & ((uint64_t(1) << positionBits) - 1);
  }

  uint64_t least;
  int positionBits, keyBits, droppedBits;
};

/// What one task needs to deal its share of a line into buckets.
struct Hand {
  KeyRange range;
  /// The task's count of each bucket, and then where its next word goes.
  int64_t cursors[1 << kMaxBucketBits];
};

template <typename Key>
class Line {
public:
  /// `sorted` may be null.
  Line(const Key *keys, uint64_t *output, uint64_t *sorted, int64_t length)
      : keys(keys), output(output), sorted(sorted), length(length) {}

  void sort() const;
  /// Sorts with `tasks` tasks, each of which has one of `hands`.
  void dealAndSort(Hand *hands, int64_t tasks) const;
  /// Finds the positions of the `count` least keys.
  void select(int64_t count) const;

private:
  /// These sort a part of the output, and leave positions in it.
  void sortPositions(uint64_t *begin, uint64_t *end) const;
  void sortPacked(uint64_t *begin, uint64_t *end, Packing packing) const;
  /// Replaces sorted words by their positions, and writes their keys.
  void unpack(uint64_t *begin, uint64_t *end, Packing packing) const;

  const Key *keys;
  uint64_t *output, *sorted;
  int64_t length;
};
} // namespace

template <typename Key>
void Line<Key>::unpack(uint64_t *begin, uint64_t *end, Packing packing) const {
  if (sorted)
    std::transform(begin, end, sorted + (begin - output),
                   [&](uint64_t word) -> uint64_t {
                     return packing.droppedBits == 0
                                ? packing.least + (word >> packing.positionBits)
                                : keys[packing.getPosition(word)];
                   });
  std::transform(begin, end, begin,
                 [&](uint64_t word) { return packing.getPosition(word); });
}

template <typename Key>
void Line<Key>::sortPositions(uint64_t *begin, uint64_t *end) const {
  KeyRange range;
  std::for_each(begin, end, [&](uint64_t i) { range.add(keys[i]); });
  Packing packing(range, length);
  std::transform(begin, end, begin,
                 [&](uint64_t i) { return packing.pack(keys[i], i); });
  sortPacked(begin, end, packing);
}

template <typename Key>
void Line<Key>::sortPacked(uint64_t *begin, uint64_t *end,
                           Packing packing) const {
  if (end - begin <= kMaxRankedWords)
    sortByRank(begin, end);
  else
    sortWords(begin, end - begin);
  if (packing.droppedBits == 0)
    return unpack(begin, end, packing);

  while (begin != end) {
    uint64_t *next = std::find_if(begin + 1, end, [&](uint64_t word) {
      return (word ^ *begin) >> packing.positionBits;
    });
    unpack(begin, next, packing);
    if (next - begin > 1)
      sortPositions(begin, next);
    begin = next;
  }
}

template <typename Key>
void Line<Key>::sort() const {
  std::iota(output, output + length, 0);
  sortPositions(output, output + length);
}

/// Sorts a bucket by counting, if its keys differ only in the last `bits` bits
/// and those are few. The words must be in the order of their positions.
static bool sortByCounting(uint64_t *begin, uint64_t *end, Packing packing,
                           int bits) {
  if (packing.droppedBits != 0 || bits > kMaxBucketBits ||
      end - begin > kMaxCountedWords || end - begin < (1 << bits) / 4)
    return false;
  uint64_t words[kMaxCountedWords];
  uint32_t cursors[1 << kMaxBucketBits];
  auto getCursor = [&](uint64_t word) -> uint32_t & {
    return cursors[(word >> packing.positionBits) & ((1U << bits) - 1)];
  };
  uint64_t *last = std::copy(begin, end, words);
  std::fill_n(cursors, 1 << bits, 0);
  std::for_each(words, last, [&](uint64_t word) { ++getCursor(word); });
  uint32_t start = 0;
  std::for_each(cursors, cursors + (1 << bits),
                [&](uint32_t &count) { start += std::exchange(count, start); });
  std::for_each(words, last,
                [&](uint64_t word) { begin[getCursor(word)++] = word; });
  return true;
}

template <typename Key>
void Line<Key>::dealAndSort(Hand *hands, int64_t tasks) const {
  forEachShare(tasks, length, [&](int64_t task, int64_t begin, int64_t end) {
    KeyRange own;
    std::for_each(keys + begin, keys + end, [&](Key key) { own.add(key); });
    hands[task].range = own;
  });
  KeyRange range;
  for (Hand *hand = hands; hand != hands + tasks; ++hand)
    range = {std::min(range.least, hand->range.least),
             std::max(range.greatest, hand->range.greatest)};

  // With a bucket for each key, dealing is all of the sort.
  Packing packing(range, length);
  bool isComplete = packing.keyBits <= kMaxBucketBits;
  int bucketBits = isComplete
                       ? packing.keyBits
                       : std::clamp(packing.positionBits - kBucketSizeBits, 1,
                                    kMaxBucketBits);
  int64_t numBuckets = int64_t(1) << bucketBits;
  auto forEachKey = [&](auto body) {
    forEachShare(tasks, length, [&](int64_t task, int64_t begin, int64_t end) {
      // The stores of `body` cannot alias these copies.
      auto [own, source, cursors] =
          std::tuple(packing, keys, hands[task].cursors);
      int shift = own.keyBits - bucketBits;
      for (int64_t i = begin; i < end; ++i)
        body(cursors[own.shorten(source[i]) >> shift], own.pack(source[i], i),
             i);
    });
  };

  for (Hand *hand = hands; hand != hands + tasks; ++hand)
    std::fill_n(hand->cursors, numBuckets, 0);
  forEachKey([](int64_t &count, uint64_t, uint64_t) { ++count; });
  for (int64_t bucket = 0, start = 0; bucket < numBuckets; ++bucket)
    for (Hand *hand = hands; hand != hands + tasks; ++hand)
      start += std::exchange(hand->cursors[bucket], start);
  bool isLastPass = isComplete && !sorted;
  forEachKey([=, words = output](int64_t &cursor, uint64_t word, uint64_t i) {
    words[cursor++] = isLastPass ? i : word;
  });
  if (isLastPass)
    return;

  const int64_t *ends = hands[tasks - 1].cursors;
  std::atomic<int64_t> next = 0;
  forEachShare(tasks, tasks, [&](int64_t, int64_t, int64_t) {
    for (int64_t bucket = next++; bucket < numBuckets && !shouldStop();
         bucket = next++) {
      uint64_t *begin = output + (bucket ? ends[bucket - 1] : 0);
      uint64_t *end = output + ends[bucket];
      if (isComplete ||
          sortByCounting(begin, end, packing, packing.keyBits - bucketBits))
        unpack(begin, end, packing);
      else
        sortPacked(begin, end, packing);
    }
  });
}

/// Only a key below the greatest of those found so far is a candidate.
template <typename Key>
void Line<Key>::select(int64_t count) const {
  int64_t capacity = std::min(count + std::max(count, kMinCandidates), length);
  std::iota(output, output + capacity, 0);
  sortPositions(output, output + capacity);
  for (const Key *key = keys + capacity, *end = keys + length; key != end;) {
    Key limit = keys[output[count - 1]];
    uint64_t *next = output + count;
    while (next != output + capacity &&
           (key = findBelow(key, end, limit)) != end)
      *next++ = key++ - keys;
    sortPositions(output, next);
  }
}

template <typename Key>
static void sortLines(const Key *keys, uint64_t *positions, uint64_t *sorted,
                      int64_t lines, int64_t length, int64_t kept,
                      int64_t tasks) {
  auto getLine = [&](int64_t line) {
    int64_t start = line * length;
    return Line<Key>(keys + start, positions + start,
                     sorted ? sorted + start : nullptr, length);
  };
  // Whole lines go to tasks, and all tasks work on each line that is left over.
  int64_t shared = kept < length || lines >= 4 * tasks ? 0 : lines % tasks;
  bool isDealt = kept == length && length >= kMinDealtKeys;
  std::vector<Hand> hands(isDealt || shared ? tasks : 0);
  for (int64_t line = lines - shared; line < lines && !shouldStop(); ++line)
    getLine(line).dealAndSort(hands.data(), tasks);

  int64_t whole = lines - shared;
  auto sortWhole = [&](int64_t task, int64_t begin, int64_t end) {
    for (int64_t line = begin, unpolled = 0; line < end; ++line) {
      unpolled += length;
      if (unpolled >= kMinDealtKeys) {
        if (shouldStop())
          return;
        unpolled = 0;
      }
      if (kept < length)
        getLine(line).select(kept);
      else if (isDealt)
        getLine(line).dealAndSort(&hands[task], /*tasks=*/1);
      else
        getLine(line).sort();
    }
  };
  forEachShare(std::min(tasks, whole), whole, sortWhole);
}

void iuSort(const void *keys, int64_t keyBytes, uint64_t *positions,
            uint64_t *sorted, int64_t lines, int64_t length, int64_t kept,
            int64_t tasks) noexcept try {
  if (kept == 0)
    return;
  if (keyBytes == sizeof(uint32_t))
    return sortLines(static_cast<const uint32_t *>(keys), positions, sorted,
                     lines, length, kept, tasks);
  sortLines(static_cast<const uint64_t *>(keys), positions, sorted, lines,
            length, kept, tasks);
} catch (const std::bad_alloc &) {
  iuFail(IuMemoryError, "there is no memory to sort with");
}
