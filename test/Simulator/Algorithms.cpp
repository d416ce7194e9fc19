//===- Algorithms.cpp - A test double for CUB's library -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "State.h"

#include <algorithm>
#include <numeric>

using namespace simulator;

template <typename T>
static std::vector<T> readAll(Device &device, Address address, size_t count) {
  std::vector<T> elements(count);
  Place place = device.memory.find(address);
  place.bytes.read(place.offset, elements.data(), count * sizeof(T));
  return elements;
}

static bool isDefined(Device &device, Address address, size_t count) {
  Place place = device.memory.find(address);
  place.bytes.verify(place.offset, count);
  return place.bytes.isDefined(place.offset, count);
}

template <typename T>
static void writeAll(Device &device, Address address,
                     const std::vector<T> &all) {
  Place place = device.memory.find(address);
  place.bytes.write(place.offset, all.data(), all.size() * sizeof(T));
}

template <typename Key>
static void sortPairs(Device &device, Address keysIn, Address valuesIn,
                      Address keysOut, Address valuesOut, size_t count,
                      int bits) {
  std::vector<Key> keys = readAll<Key>(device, keysIn, count), sortedKeys;
  std::vector<uint32_t> values = readAll<uint32_t>(device, valuesIn, count),
                        sorted;
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  auto getDigits = [&](size_t i) { return uint64_t(keys[i]) << (64 - bits); };
  std::sort(order.begin(), order.end(), [&](size_t i, size_t j) {
    return std::pair(getDigits(i), i) < std::pair(getDigits(j), j);
  });
  for (size_t i : order) {
    sortedKeys.push_back(keys[i]);
    sorted.push_back(values[i]);
  }
  writeAll(device, keysOut, sortedKeys);
  writeAll(device, valuesOut, sorted);
}

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {

int iuCubGetCudaVersion() {
  const char *text = std::getenv("IU_SIMULATOR_CUB_VERSION");
  return text ? std::stoi(text) : 12000;
}

// After a failed check the input is undefined. So is the output then, which no
// kernel looks at.

const char *iuCubSort(Address scratch, size_t *scratchBytes, Address keys,
                      Address values, Address sortedKeys, Address sortedValues,
                      int64_t count, int keyBytes, int bits, void *stream) {
  *scratchBytes = 64;
  auto work = [=](Device &device) {
    ++device.counters.sorts;
    if (isDefined(device, keys, count * keyBytes))
      (keyBytes == 4 ? sortPairs<uint32_t>
                     : sortPairs<uint64_t>)(device, keys, values, sortedKeys,
                                            sortedValues, count, bits);
  };
  if (bits > 8 * keyBytes)
    return "too many bits";
  return scratch && enqueue(stream, work) ? lastFault.c_str() : nullptr;
}

const char *iuCubScan(Address scratch, size_t *scratchBytes, Address numbers,
                      int64_t count, void *stream) {
  *scratchBytes = 64;
  auto work = [=](Device &device) {
    if (!isDefined(device, numbers, count * sizeof(int64_t)))
      return;
    std::vector<int64_t> sums = readAll<int64_t>(device, numbers, count);
    std::exclusive_scan(sums.begin(), sums.end(), sums.begin(), int64_t(0));
    writeAll(device, numbers, sums);
  };
  return scratch && enqueue(stream, work) ? lastFault.c_str() : nullptr;
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
