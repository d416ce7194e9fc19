//===- StridedArray.cpp - Arguments of any layout -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ABI/StridedArray.h"

#include <cstring>
#include <utility>

using namespace mlir::iu::runtime;

static constexpr int64_t kPollBytes = 1 << 20;

bool StridedArray::hasNativeElements() const {
  return !argument.isSwapped &&
         (reinterpret_cast<uintptr_t>(argument.data) & (partBytes - 1)) == 0;
}

bool StridedArray::isNative() const {
  auto stride = int64_t(elementBytes);
  for (size_t axis = rank; axis-- > 0;)
    if ((argument.shape[axis] != 1 && argument.strides[axis] != stride) ||
        __builtin_mul_overflow(stride, argument.shape[axis], &stride))
      return isEmpty();
  return hasNativeElements();
}

bool StridedArray::isAddressable() const {
  for (size_t axis = 0; axis < rank; ++axis)
    if (argument.shape[axis] != 1 &&
        (argument.strides[axis] & (elementBytes - 1)) != 0)
      return false;
  return hasNativeElements();
}

bool StridedArray::hasLayout(const std::vector<int64_t> &layout) const {
  for (size_t axis = 0; axis < rank; ++axis)
    if (argument.shape[axis] != 1 && layout[axis] != kDynamic &&
        argument.strides[axis] != layout[axis] * int64_t(elementBytes))
      return false;
  return isAddressable();
}

bool StridedArray::mayOverlapItself() const {
  // Each axis must step over all that the axes with shorter steps span.
  auto getStep = [&](size_t axis) {
    auto stride = uint64_t(argument.strides[axis]);
    return argument.strides[axis] < 0 ? -stride : stride;
  };
  for (size_t axis = 0; axis < rank; ++axis) {
    uint64_t span = elementBytes;
    for (size_t inner = 0; inner < rank; ++inner)
      if (inner != axis && getStep(inner) <= getStep(axis))
        span += getStep(inner) * (argument.shape[inner] - 1);
    if (argument.shape[axis] > 1 && getStep(axis) < span)
      return !isEmpty();
  }
  return false;
}

std::pair<uintptr_t, uintptr_t> StridedArray::getBounds() const {
  auto begin = reinterpret_cast<uintptr_t>(argument.data);
  uintptr_t end = begin + elementBytes;
  for (size_t axis = 0; axis < rank; ++axis)
    (argument.strides[axis] < 0 ? begin : end) +=
        uintptr_t(argument.strides[axis]) * (argument.shape[axis] - 1);
  return {begin, end};
}

bool StridedArray::overlaps(const StridedArray &other) const {
  auto [begin, end] = getBounds();
  auto [otherBegin, otherEnd] = other.getBounds();
  return begin < otherEnd && otherBegin < end && !isEmpty() && !other.isEmpty();
}

/// With the size a constant, each element is one load and one store.
template <size_t Bytes>
static void packRow(const std::byte *from, int64_t stride, int64_t count,
                    std::byte *to) {
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + (i * Bytes), from + (i * stride), Bytes);
}

/// Polls if `begin` to `end` crosses a megabyte boundary.
static bool isInterrupted(const std::byte *begin, const std::byte *end) {
  if (reinterpret_cast<uintptr_t>(begin) / kPollBytes ==
      reinterpret_cast<uintptr_t>(end) / kPollBytes)
    return false;
  Call &call = Call::getCurrent();
  call.poll();
  return call.isInterrupted();
}

/// Copies the axes from `axis` on. Returns the end of what it wrote, or null if
/// it was interrupted.
std::byte *StridedArray::pack(const std::byte *from, size_t axis,
                              std::byte *to) const {
  int64_t count = rank == 0 ? 1 : argument.shape[axis];
  int64_t stride = rank == 0 ? int64_t(elementBytes) : argument.strides[axis];
  if (axis + 1 < rank) {
    for (int64_t i = 0; i < count && to; ++i)
      to = pack(from + (i * stride), axis + 1, to);
    return to;
  }

  // Indexed by log2 of the element size.
  static constexpr decltype(&packRow<1>) kPackers[] = {
      packRow<1>, packRow<2>, packRow<4>, packRow<8>, packRow<16>};
  for (int64_t first = 0; first < count; first += kPollBytes) {
    int64_t length = std::min(count - first, kPollBytes);
    const std::byte *source = from + (first * stride);
    if (stride == int64_t(elementBytes))
      std::memcpy(to, source, length * elementBytes);
    else
      kPackers[__builtin_ctzll(elementBytes)](source, stride, length, to);
    std::byte *begin = std::exchange(to, to + (length * elementBytes));
    if (isInterrupted(begin, to))
      return nullptr;
  }
  return to;
}

size_t StridedArray::countBytes() const {
  size_t bytes = isEmpty() ? 0 : elementBytes;
  for (size_t axis = 0; axis < rank; ++axis)
    if (__builtin_mul_overflow(bytes, argument.shape[axis], &bytes))
      return SIZE_MAX;
  return bytes;
}

void StridedArray::copyTo(std::byte *packed) const {
  if (isEmpty())
    return;
  std::byte *end = pack(argument.data, 0, packed);
  if (end && argument.isSwapped)
    for (std::byte *part = packed; part != end; part += partBytes)
      std::reverse(part, part + partBytes);
}
