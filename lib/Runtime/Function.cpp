//===- Function.cpp - Calling compiled code on arrays ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Function.h"

#include <algorithm>
#include <cstring>

using namespace mlir::iu::runtime;

//===----------------------------------------------------------------------===//
// Layouts
//===----------------------------------------------------------------------===//

namespace {
/// An argument together with its type.
class StridedArray {
public:
  StridedArray(const Argument &argument, const Parameter &type)
      : argument(argument), rank(type.shape.size()),
        elementBytes(type.getElementBytes()),
        partBytes(elementBytes / (type.element.code == kDLComplex ? 2 : 1)) {}

  bool isEmpty() const {
    return std::count(argument.shape, argument.shape + rank, 0) != 0;
  }
  /// Returns whether compiled code can use the array where it lies.
  bool isNative() const;
  bool overlaps(const StridedArray &other) const;
  /// Returns a native copy that `call` owns, or null.
  std::byte *copy(Call &call) const;

private:
  /// Returns the address of the first byte, and that past the last.
  std::pair<uintptr_t, uintptr_t> getBounds() const;
  std::byte *pack(const std::byte *from, size_t axis, std::byte *to) const;

  const Argument &argument;
  size_t rank, elementBytes, partBytes;
};
} // namespace

bool StridedArray::isNative() const {
  auto stride = int64_t(elementBytes);
  for (size_t axis = rank; axis-- > 0;)
    if ((argument.shape[axis] != 1 && argument.strides[axis] != stride) ||
        __builtin_mul_overflow(stride, argument.shape[axis], &stride))
      return isEmpty();
  return !argument.isSwapped &&
         (reinterpret_cast<uintptr_t>(argument.data) & (partBytes - 1)) == 0;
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

/// Copies the axes from `axis` on, and returns the end of what it wrote.
std::byte *StridedArray::pack(const std::byte *from, size_t axis,
                              std::byte *to) const {
  int64_t count = rank == 0 ? 1 : argument.shape[axis];
  int64_t stride = rank == 0 ? int64_t(elementBytes) : argument.strides[axis];
  if (axis + 1 < rank) {
    for (int64_t i = 0; i < count; ++i)
      to = pack(from + (i * stride), axis + 1, to);
    return to;
  }

  // By the logarithm of the element's size.
  static constexpr decltype(&packRow<1>) kPackers[] = {
      packRow<1>, packRow<2>, packRow<4>, packRow<8>, packRow<16>};
  if (stride == int64_t(elementBytes))
    std::memcpy(to, from, count * elementBytes);
  else
    kPackers[__builtin_ctzll(elementBytes)](from, stride, count, to);
  return to + (count * elementBytes);
}

std::byte *StridedArray::copy(Call &call) const {
  size_t bytes = isEmpty() ? 0 : elementBytes;
  for (size_t axis = 0; axis < rank; ++axis)
    if (__builtin_mul_overflow(bytes, argument.shape[axis], &bytes))
      return nullptr;
  auto *packed = static_cast<std::byte *>(call.allocate(bytes));
  if (!packed || bytes == 0)
    return packed;

  pack(argument.data, 0, packed);
  if (argument.isSwapped)
    for (std::byte *part = packed; part != packed + bytes; part += partBytes)
      std::reverse(part, part + partBytes);
  return packed;
}

static bool mustCopy(const Signature &signature, const Argument *arguments,
                     size_t number) {
  StridedArray array(arguments[number], signature.arguments[number]);
  if (!array.isNative())
    return true;
  if (!signature.arguments[number].isDonated)
    return false;
  for (size_t i = 0; i < signature.arguments.size(); ++i)
    if (i != number && array.overlaps({arguments[i], signature.arguments[i]}))
      return true;
  return arguments[number].isReadOnly;
}

//===----------------------------------------------------------------------===//
// Memref descriptors
//===----------------------------------------------------------------------===//

namespace {
/// The start of a descriptor. Its sizes and then its strides follow.
struct Descriptor {
  std::byte *allocated;
  std::byte *aligned;
  int64_t offset;

  /// Returns the words that one takes. Any scalar fits in them too.
  static size_t getNumWords(const Parameter &type) {
    return (sizeof(Descriptor) / sizeof(int64_t)) + (2 * type.shape.size());
  }
  int64_t *getSizes() { return reinterpret_cast<int64_t *>(this + 1); }
};
} // namespace

static void pass(std::byte *data, const int64_t *shape, const Parameter &type,
                 void *slot) {
  if (type.isScalar) {
    std::memcpy(slot, data, type.getElementBytes());
    if (type.element.code == kBoolCode)
      *static_cast<bool *>(slot) = *data != std::byte(0);
    return;
  }
  int64_t *sizes = (new (slot) Descriptor{data, data, 0})->getSizes();
  size_t rank = type.shape.size();
  uint64_t stride = 1;
  for (size_t axis = rank; axis-- > 0; stride *= shape[axis]) {
    sizes[axis] = shape[axis];
    sizes[rank + axis] = int64_t(stride);
  }
}

/// Gives `result` a copy of the elements that it points to.
static bool takeCopy(Result &result, const Parameter &type) {
  size_t bytes = type.getElementBytes();
  for (int64_t extent : result.shape)
    bytes *= extent;
  result.owner = allocateStorage(bytes);
  if (!result.owner)
    return false;
  std::copy_n(result.data, bytes, result.owner.get());
  result.data = result.owner.get();
  return true;
}

/// Takes over a result: an allocation of the call, a donated argument, a
/// constant or a scalar. Returns false if there is no memory to copy it.
static bool receive(void *slot, const Parameter &type, const Call &call,
                    const Signature &signature, const Argument *arguments,
                    Result &result) {
  if (type.isScalar) {
    result.data = static_cast<std::byte *>(slot);
    if (type.element.code == kBoolCode)
      *result.data &= std::byte(1);
    return takeCopy(result, type);
  }

  auto *descriptor = static_cast<Descriptor *>(slot);
  result.data = descriptor->aligned;
  result.shape.assign(descriptor->getSizes(),
                      descriptor->getSizes() + type.shape.size());
  result.owner = call.share(descriptor->allocated);
  if (result.owner)
    return true;
  for (size_t i = 0; i < signature.arguments.size(); ++i)
    if (signature.arguments[i].isDonated &&
        arguments[i].data == descriptor->allocated)
      result.donor = i;
  return result.donor || takeCopy(result, type);
}

Status Function::call(const Argument *arguments,
                      std::vector<Result> &results) const {
  if (Status status = verifyThreadCount(); status.failed())
    return status;

  // One allocation holds the pointers to the slots, and then the slots.
  size_t numArguments = signature.arguments.size();
  size_t numSlots = numArguments + signature.results.size();
  auto getType = [&](size_t slot) -> const Parameter & {
    return slot < numArguments ? signature.arguments[slot]
                               : signature.results[slot - numArguments];
  };
  size_t numWords = numSlots;
  for (size_t i = 0; i < numSlots; ++i)
    numWords += Descriptor::getNumWords(getType(i));
  std::vector<void *> slots(numWords);
  for (size_t i = 0, next = numSlots; i < numSlots; ++i) {
    slots[i] = static_cast<void *>(&slots[next]);
    next += Descriptor::getNumWords(getType(i));
  }

  Call call;
  for (size_t i = 0; i < numArguments; ++i) {
    std::byte *data = arguments[i].data;
    if (mustCopy(signature, arguments, i)) {
      data = StridedArray(arguments[i], getType(i)).copy(call);
      if (!data)
        return {IuMemoryError, "error: cannot allocate a copy of argument " +
                                   std::to_string(i)};
    }
    pass(data, arguments[i].shape, getType(i), slots[i]);
  }

  entryPoint(slots.data(), slots.data() + numArguments);
  if (call.status.failed())
    return std::move(call.status);

  results.assign(signature.results.size(), {});
  for (size_t i = 0; i < results.size(); ++i)
    if (!receive(slots[numArguments + i], signature.results[i], call, signature,
                 arguments, results[i]))
      return {IuMemoryError,
              "error: cannot allocate result " + std::to_string(i)};
  return {};
}
