//===- Memory.cpp - The simulated device's memory -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Memory.h"

#include <algorithm>
#include <cstring>

using namespace simulator;

void Bytes::verify(uint64_t offset, size_t size, size_t alignment) const {
  if (!isHost && (offset > data.size() || size > data.size() - offset))
    throw Fault("out-of-bounds access of " + std::to_string(size) +
                " bytes at offset " + std::to_string(int64_t(offset)) + " of " +
                std::to_string(data.size()));
  if (offset % alignment != 0)
    throw Fault("misaligned access of " + std::to_string(size) +
                " bytes at offset " + std::to_string(offset));
}

Bytes &Bytes::getHost() {
  static Bytes host(0);
  host.isHost = true;
  return host;
}

uint8_t *Bytes::at(uint64_t offset) const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): kernels compute addresses.
  return isHost ? reinterpret_cast<uint8_t *>(offset) : data.data() + offset;
}

bool Bytes::isDefined(uint64_t offset, size_t size) const {
  return isHost || size == 0 || !std::memchr(&defined[offset], 0, size);
}

void Bytes::define(uint64_t offset, size_t size, bool isDefined) {
  if (!isHost)
    std::fill_n(defined.data() + offset, size, isDefined);
}

Word Bytes::load(uint64_t offset, size_t size) const {
  Word word;
  std::memcpy(&word.bits, at(offset), size);
  word.isUndefined = !isDefined(offset, size);
  return word;
}

void Bytes::store(uint64_t offset, size_t size, Word word) {
  std::memcpy(at(offset), &word.bits, size);
  define(offset, size, !word.isUndefined);
}

void Bytes::write(uint64_t offset, const void *from, size_t size) {
  verify(offset, size);
  std::copy_n(static_cast<const uint8_t *>(from), size, at(offset));
  define(offset, size, true);
}

void Bytes::read(uint64_t offset, void *to, size_t size) const {
  verify(offset, size);
  if (!isDefined(offset, size))
    throw Fault("uninitialized memory is read");
  std::copy_n(at(offset), size, static_cast<uint8_t *>(to));
}

void Bytes::copy(uint64_t offset, const Bytes &from, uint64_t source,
                 size_t size) {
  from.verify(source, size);
  write(offset, from.at(source), size);
  if (!isHost && !from.isHost)
    std::copy_n(from.defined.data() + source, size, defined.data() + offset);
}

uint64_t Memory::allocate(size_t size, int device) {
  // The gap keeps a stray access from landing in a neighbour.
  constexpr uint64_t kGap = uint64_t(1) << 32;
  uint64_t address = next;
  allocations.emplace(address, Allocation{Bytes(size), device});
  next += ((size / kGap) + 2) * kGap;
  return address;
}

void *Memory::allocatePinned(size_t size) {
  Bytes bytes(size);
  bytes.write(0, std::vector<char>(size).data(), size);
  void *address = bytes.at(0);
  allocations.emplace(reinterpret_cast<uintptr_t>(address),
                      Allocation{std::move(bytes), kPinned});
  return address;
}

bool Memory::isPinned(uint64_t address) const {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return false;
  const auto &[start, allocation] = *std::prev(after);
  return allocation.device == kPinned &&
         address - start < allocation.bytes.size();
}

void Memory::free(uint64_t address) {
  if (allocations.erase(address) == 0)
    throw Fault("freed an address that is not allocated");
}

Place Memory::find(uint64_t address) {
  if (sharesHost && address >> 48 == 0)
    return {Bytes::getHost(), address};
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    throw Fault("out-of-bounds access, of no allocation");
  auto &[start, allocation] = *std::prev(after);
  if (allocation.device != kPinned && allocation.device != currentDevice)
    throw Fault("access of the memory of another device");
  return {allocation.bytes, address - start};
}
