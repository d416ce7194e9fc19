//===- Function.cpp - Calling compiled code on arrays ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ABI/Function.h"

#include "Runtime/ABI/StridedArray.h"
#include "Runtime/CUDA/Session.h"
#include "Runtime/FloatMode.h"

#include <algorithm>
#include <array>
#include <cstring>

using namespace mlir::iu::runtime;

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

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

/// Returns a native copy that `call` owns, or null.
static std::byte *copyOnHost(Call &call, const Argument &argument,
                             const Parameter &type) {
  StridedArray array(argument, type);
  auto *copy = static_cast<std::byte *>(call.allocate(array.countBytes()));
  if (copy)
    array.copyTo(copy);
  return copy;
}

/// Returns the elements of an argument in row-major order, on the host, or
/// null.
static Storage gather(Call &call, Argument argument, const Parameter &type) {
  StridedArray array(argument, type);
  if (argument.device == kHost && array.isNative())
    return {Storage(), argument.data};

  Storage span, packed = allocateStorage(array.countBytes());
  if (argument.device != kHost && !array.isEmpty()) {
    auto [begin, end] = array.getBounds();
    size_t offset = reinterpret_cast<uintptr_t>(argument.data) - begin;
    span = allocateStorage(end - begin);
    if (!span)
      return nullptr;
    call.session->download(span.get(), argument.data - offset, end - begin);
    call.session->wait();
    argument.data = span.get() + offset;
  }
  if (packed && !call.status.failed())
    array.copyTo(packed.get());
  return packed;
}

/// Returns a copy on the device, or null.
static std::byte *copyToDevice(Call &call, const Argument &argument,
                               const Parameter &type) {
  StridedArray array(argument, type);
  size_t bytes = array.countBytes();
  auto *copy = static_cast<std::byte *>(call.allocate(bytes));
  if (!copy || bytes == 0)
    return copy;
  if (argument.device != kHost && array.isNative()) {
    call.session->copy(copy, argument.data, bytes);
    return copy;
  }
  Storage packed = gather(call, argument, type);
  if (!packed)
    return nullptr;
  // `packed` may be freed on return: the driver copies pageable memory first.
  call.session->upload(copy, packed.get(), bytes);
  return copy;
}

static void noteInterrupt(Call &call) {
  if (call.isInterrupted())
    call.status =
        Status::whileRunning(IuValueError, "the call was interrupted");
}

Status mlir::iu::runtime::transfer(const Argument &array, const Parameter &type,
                                   int device, Result &copy) {
  Call call;
  call.openDevice(device == kHost ? array.device : device, /*library=*/nullptr);
  if (call.status.failed())
    return call.status;
  Storage owner = device == kHost ? gather(call, array, type)
                                  : call.share(copyToDevice(call, array, type));
  noteInterrupt(call);
  call.session->wait();
  if (!owner && !call.status.failed())
    return Status::whileRunning(IuMemoryError,
                                "cannot allocate a copy of the array");
  copy = {owner.get(), type.shape, owner, std::nullopt, device};
  return call.status;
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

  /// Returns a descriptor's size in words. Any scalar also fits.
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

static size_t countBytes(const Result &result, const Parameter &type) {
  size_t bytes = type.getElementBytes();
  for (int64_t extent : result.shape)
    bytes *= extent;
  return bytes;
}

/// Gives `result` a copy of the elements that it points to, on `device`.
static bool takeCopy(Call &call, Result &result, const Parameter &type,
                     int device) {
  size_t bytes = countBytes(result, type);
  Storage copy =
      device == kHost ? allocateStorage(bytes) : call.session->allocate(bytes);
  if (!copy)
    return false;
  if (result.device == kHost)
    std::copy_n(result.data, bytes, copy.get());
  else if (device == kHost)
    call.session->download(copy.get(), result.data, bytes);
  else
    call.session->copy(copy.get(), result.data, bytes);
  result = {copy.get(), std::move(result.shape), copy, std::nullopt, device};
  return true;
}

/// Takes over a result: an allocation of the call, a donated argument, a
/// constant or a scalar. A tensor is to lie on `device`. Returns false if there
/// is no memory to copy it.
static bool receive(void *slot, const Parameter &type, Call &call,
                    const Signature &signature, const Argument *arguments,
                    int device, Result &result) {
  if (type.isScalar) {
    result.data = static_cast<std::byte *>(slot);
    if (type.element.code == kBoolCode)
      *result.data &= std::byte(1);
    return takeCopy(call, result, type, kHost);
  }

  auto *descriptor = static_cast<Descriptor *>(slot);
  result.data = descriptor->aligned;
  result.shape.assign(descriptor->getSizes(),
                      descriptor->getSizes() + type.shape.size());
  result.device = call.session ? call.session->getOrdinal() : kHost;
  if (result.device != device)
    return takeCopy(call, result, type, device);
  result.owner = call.share(descriptor->allocated);
  if (result.owner)
    return true;
  for (size_t i = 0; i < signature.arguments.size(); ++i)
    if (signature.arguments[i].isDonated &&
        arguments[i].data == descriptor->allocated)
      result.donor = i;
  return result.donor || takeCopy(call, result, type, device);
}

/// Finds the GPU that holds some of the arguments, if any does.
static Status findDevice(const Function &function, const Argument *arguments,
                         int &device) {
  for (size_t i = 0; i < function.signature.arguments.size(); ++i) {
    int own = arguments[i].device;
    if (own == kHost)
      continue;
    if (!function.kernels || (device != kHost && device != own))
      return {IuTypeError,
              "argument " + std::to_string(i) + " of @" + function.name +
                  (function.kernels
                       ? " is not on the same GPU as those before it"
                       : " is on a GPU, but the code is for the CPU")};
    device = own;
  }
  return {};
}

/// Returns false if there is no memory.
static bool passArgument(Call &call, const Signature &signature,
                         const Argument *arguments, size_t number, void *slot) {
  const Argument &argument = arguments[number];
  const Parameter &type = signature.arguments[number];
  std::byte *data = argument.data;
  Storage scalar;
  if (call.session && type.isScalar) {
    scalar = gather(call, argument, type);
    data = scalar.get();
  } else if (call.session) {
    // Kernels assume that buffers are 16-byte aligned.
    if (argument.device == kHost || !data ||
        reinterpret_cast<uintptr_t>(data) % 16 != 0 ||
        mustCopy(signature, arguments, number))
      data = copyToDevice(call, argument, type);
  } else if (mustCopy(signature, arguments, number)) {
    data = copyOnHost(call, argument, type);
  } else {
    pass(data, argument.shape, type, slot);
    return true;
  }
  if (data)
    pass(data, argument.shape, type, slot);
  return data;
}

Status Function::call(const Argument *arguments,
                      std::vector<Result> &results) const {
  if (Status status = verifyThreadCount(); status.failed())
    return status;

  // One array holds the pointers to the slots, and then the slots.
  size_t numArguments = signature.arguments.size();
  size_t numSlots = numArguments + signature.results.size();
  auto getType = [&](size_t slot) -> const Parameter & {
    return slot < numArguments ? signature.arguments[slot]
                               : signature.results[slot - numArguments];
  };
  size_t numWords = numSlots;
  for (size_t i = 0; i < numSlots; ++i)
    numWords += Descriptor::getNumWords(getType(i));
  std::array<void *, 128> few;
  std::vector<void *> many(numWords > few.size() ? numWords : 0);
  void **slots = many.empty() ? few.data() : many.data();
  for (size_t i = 0, next = numSlots; i < numSlots; ++i) {
    slots[i] = static_cast<void *>(&slots[next]);
    next += Descriptor::getNumWords(getType(i));
  }

  int device = kHost;
  if (Status status = findDevice(*this, arguments, device); status.failed())
    return status;
  DefaultFloatMode mode;
  Call call;
  if (kernels)
    call.openDevice(device == kHost ? 0 : device, kernels.get());
  auto lackMemory = [&](const char *what, size_t number) {
    if (!call.status.failed())
      call.status = Status::whileRunning(IuMemoryError,
                                         std::string("cannot allocate ") +
                                             what + std::to_string(number));
  };

  for (size_t i = 0; i < numArguments && !call.status.failed(); ++i)
    if (!passArgument(call, signature, arguments, i, slots[i]))
      lackMemory("a copy of argument ", i);
  if (!call.status.failed() && !call.isInterrupted())
    entryPoint(slots, slots + numArguments);
  noteInterrupt(call);
  // Detect a failed kernel before copying its undefined results.
  if (call.session && device == kHost)
    call.session->wait();

  results.resize(signature.results.size());
  for (Result &result : results)
    result.reset();
  for (size_t i = 0; i < results.size() && !call.status.failed(); ++i)
    if (!receive(slots[numArguments + i], signature.results[i], call, signature,
                 arguments, device, results[i]))
      lackMemory("result ", i);
  if (call.session)
    call.session->wait();
  return call.status;
}
