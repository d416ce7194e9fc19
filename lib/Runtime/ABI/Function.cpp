//===- Function.cpp - Calling compiled code on arrays ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ABI/Function.h"

#include "Runtime/ABI/ResultBuffers.h"
#include "Runtime/ABI/StridedArray.h"
#include "Runtime/CUDA/Packing.h"
#include "Runtime/FloatMode.h"
#include "Runtime/MPI/Collective.h"

#include <algorithm>
#include <array>
#include <cstring>

using namespace mlir::iu::runtime;

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

/// Returns whether a donated argument is read-only or overlaps another.
static bool isUnsafeDonation(const Signature &signature,
                             const Argument *arguments, size_t number) {
  StridedArray array(arguments[number], signature.arguments[number]);
  for (size_t i = 0; i < signature.arguments.size(); ++i)
    if (i != number && array.overlaps({arguments[i], signature.arguments[i]}))
      return true;
  return arguments[number].isReadOnly;
}

/// Returns whether an argument must be copied to be passed in row-major order.
static bool mustCopy(const Signature &signature, const Argument *arguments,
                     size_t number) {
  StridedArray array(arguments[number], signature.arguments[number]);
  return !array.isNative() || (signature.arguments[number].isDonated &&
                               isUnsafeDonation(signature, arguments, number));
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

/// Returns a copy that `call` owns, or null. The copy has the layout of `type`,
/// and `strides` receives its strides in elements.
static std::byte *copyInLayout(Call &call, Argument argument,
                               const Parameter &type, int64_t *strides) {
  // The copy is in row-major order once the axis of stride 1 is last.
  std::vector<size_t> order;
  for (bool isContiguous : {false, true})
    for (size_t axis = 0; axis < type.layout.size(); ++axis)
      if ((type.layout[axis] == 1) == isContiguous)
        order.push_back(axis);
  std::vector<int64_t> extents(order.size()), steps(order.size());
  uint64_t stride = 1;
  for (size_t i = order.size(); i-- > 0; stride *= extents[i]) {
    size_t axis = order[i];
    bool isBroadcast = type.layout[axis] == 0;
    extents[i] = isBroadcast ? std::min<int64_t>(argument.shape[axis], 1)
                             : argument.shape[axis];
    steps[i] = argument.strides[axis];
    strides[axis] = isBroadcast ? 0 : int64_t(stride);
  }
  argument.shape = extents.data();
  argument.strides = steps.data();
  return copyOnHost(call, argument, type);
}

/// Returns a copy in row-major order on the device, or null.
static std::byte *copyToDevice(Call &call, const Argument &argument,
                               const Parameter &type) {
  StridedArray array(argument, type);
  size_t bytes = array.countBytes();
  auto *copy = static_cast<std::byte *>(call.allocate(bytes));
  if (!copy || bytes == 0)
    return copy;
  if (array.isNative()) {
    if (argument.device == kHost)
      call.session->upload(copy, argument.data, bytes);
    else
      call.session->copy(copy, argument.data, bytes);
  } else if (argument.device != kHost) {
    std::vector<cuda::Axis> axes(type.shape.size());
    for (size_t axis = 0; axis < axes.size(); ++axis)
      axes[axis] = {argument.shape[axis], argument.strides[axis]};
    cuda::pack(*call.session, copy, argument.data, axes,
               type.getElementBytes());
  } else if (Storage packed = allocateStorage(bytes)) {
    array.copyTo(packed.get());
    call.session->upload(copy, packed.get(), bytes);
  } else {
    return nullptr;
  }
  return copy;
}

/// Returns the elements of an argument on the device in row-major order, on the
/// host, or null.
static Storage copyToHost(Call &call, const Argument &argument,
                          const Parameter &type) {
  StridedArray array(argument, type);
  std::byte *packed =
      array.isNative() ? argument.data : copyToDevice(call, argument, type);
  Storage copy = allocateStorage(array.countBytes());
  if (!copy || (!packed && !array.isEmpty()))
    return nullptr;
  call.session->download(copy.get(), packed, array.countBytes());
  call.session->wait();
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
  if (array.history)
    call.session->use(*array.history, /*writes=*/false);
  Storage owner = device == kHost ? copyToHost(call, array, type)
                                  : call.share(copyToDevice(call, array, type));
  noteInterrupt(call);
  if (device != kHost)
    call.session->wait();
  if (!owner && !call.status.failed())
    return Status::whileRunning(IuMemoryError,
                                "cannot allocate a copy of the array");
  copy = {owner.get(), type.shape, owner, std::nullopt, device};
  if (device != kHost)
    copy.history =
        std::make_shared<cuda::History>(owner, call.session->getStreamId());
  return call.status;
}

Status mlir::iu::runtime::waitFor(const Argument &array) {
  Call call;
  call.openDevice(array.device, /*library=*/nullptr);
  if (call.status.failed())
    return call.status;
  call.session->use(*array.history, /*writes=*/true);
  call.session->wait();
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

/// Passes an argument on the host whose parameter has a layout. Returns false
/// if there is no memory.
static bool passInLayout(Call &call, const Signature &signature,
                         const Argument *arguments, size_t number, void *slot) {
  const Argument &argument = arguments[number];
  const Parameter &type = signature.arguments[number];
  pass(argument.data, argument.shape, type, slot);
  auto *descriptor = static_cast<Descriptor *>(slot);
  int64_t *strides = descriptor->getSizes() + type.shape.size();

  StridedArray array(argument, type);
  if (!array.hasLayout(type.layout) ||
      (type.isDonated && (array.mayOverlapItself() ||
                          isUnsafeDonation(signature, arguments, number)))) {
    descriptor->allocated = descriptor->aligned =
        copyInLayout(call, argument, type, strides);
    return descriptor->allocated;
  }
  for (size_t axis = 0; axis < type.shape.size(); ++axis)
    strides[axis] =
        type.layout[axis] != kDynamic
            ? type.layout[axis]
            : argument.strides[axis] / int64_t(type.getElementBytes());
  return true;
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

/// Completes a result on the host that may be an argument with a layout, or the
/// copy of one. Only the argument itself keeps its strides. Returns false if
/// there is no memory.
static bool receiveStrides(void *slot, const Parameter &type, Result &result) {
  size_t rank = type.shape.size();
  if (rank == 0)
    return true;
  const int64_t *strides = static_cast<Descriptor *>(slot)->getSizes() + rank;
  for (size_t axis = 0; axis < rank; ++axis)
    result.strides.push_back(
        int64_t(uint64_t(strides[axis]) * type.getElementBytes()));
  Argument view = {result.data, result.shape.data(), result.strides.data()};
  StridedArray array(view, type);
  if (array.isNative()) {
    result.strides.clear();
    return true;
  }
  if (result.donor)
    return true;
  Storage copy = allocateStorage(array.countBytes());
  if (!copy)
    return false;
  array.copyTo(copy.get());
  result = {copy.get(), std::move(result.shape), copy, std::nullopt};
  return true;
}

/// No copy can give an argument a stride of 0, so it must have those that its
/// layout states.
static Status verifyBroadcasts(const Function &function,
                               const Argument *arguments) {
  for (size_t i = 0; i < function.signature.arguments.size(); ++i) {
    const Parameter &type = function.signature.arguments[i];
    for (size_t axis = 0; axis < type.layout.size(); ++axis)
      if (type.layout[axis] == 0 && arguments[i].shape[axis] > 1 &&
          arguments[i].strides[axis] != 0 &&
          !StridedArray(arguments[i], type).isEmpty())
        return {IuTypeError,
                "argument " + std::to_string(i) + " of @" + function.name +
                    " must have a stride of 0 on axis " + std::to_string(axis)};
  }
  return {};
}

/// Finds the GPU that holds some of the arguments, if any does.
static Status findDevice(const Function &function, const Argument *arguments,
                         int &device) {
  for (size_t i = 0; i < function.signature.arguments.size(); ++i) {
    int own = arguments[i].device;
    if (own == kHost || own == device)
      continue;
    std::string which =
        "argument " + std::to_string(i) + " of @" + function.name + " is on ";
    if (!function.kernels)
      return {IuTypeError, which + "a GPU, but the code is for the CPU"};
    if (device != kHost)
      return {IuTypeError, which + "GPU " + std::to_string(own) +
                               ", but an earlier one is on GPU " +
                               std::to_string(device)};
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
  if (argument.history)
    call.session->use(*argument.history, /*writes=*/type.isDonated);
  if (call.session && type.isScalar) {
    StridedArray array(argument, type);
    bool isOnHost = argument.device == kHost;
    scalar = isOnHost ? allocateStorage(array.countBytes())
                      : copyToHost(call, argument, type);
    if (scalar && isOnHost)
      array.copyTo(scalar.get());
    data = scalar.get();
  } else if (call.session) {
    // Kernels assume that buffers are 16-byte aligned.
    if (argument.device == kHost || !data ||
        reinterpret_cast<uintptr_t>(data) % 16 != 0 ||
        mustCopy(signature, arguments, number))
      data = copyToDevice(call, argument, type);
  } else if (!type.layout.empty()) {
    return passInLayout(call, signature, arguments, number, slot);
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

/// Ends a call's work on the GPU. New arrays get histories if an argument has
/// one.
static void finishOnDevice(cuda::Session &session, const Argument *arguments,
                           size_t numArguments, std::vector<Result> &results) {
  bool keepsHistories =
      std::any_of(arguments, arguments + numArguments,
                  [](const Argument &argument) { return argument.history; });
  for (Result &result : results) {
    if (!keepsHistories || result.device == kHost || !result.owner)
      continue;
    result.history =
        std::make_shared<cuda::History>(result.owner, session.getStreamId());
    session.use(*result.history, /*writes=*/true);
  }
  session.finish();
}

Status Function::call(const Argument *arguments, std::vector<Result> &results,
                      const Argument *buffers) const {
  if (!signature.isCollective)
    return run(arguments, results, buffers);
  mpi::Collective collective;
  Status status = collective.open(*this, arguments);
  return collective.close(status.failed() ? status
                                          : run(arguments, results, buffers));
}

Status Function::refuse(const Status &reason) const {
  return signature.isCollective ? mpi::Collective().close(reason) : reason;
}

Status Function::run(const Argument *arguments, std::vector<Result> &results,
                     const Argument *buffers) const {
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
  if (kernels && buffers && numArguments == 0 && !signature.results.empty())
    device = buffers[0].device;
  bool hasLayouts = false;
  for (const Parameter &type : signature.arguments)
    hasLayouts |= !kernels && !type.layout.empty();
  if (hasLayouts)
    if (Status status = verifyBroadcasts(*this, arguments); status.failed())
      return status;
  ResultBuffers given(*this, buffers);
  if (buffers)
    if (Status status = given.verify(device); status.failed())
      return status;
  DefaultFloatMode mode;
  Call call;
  if (kernels)
    call.openDevice(device == kHost ? 0 : device, kernels.get());
  if (buffers)
    given.lend(call, arguments);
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
  if (call.session && (device == kHost || given.hasAnyOnHost()))
    call.session->waitForChecks();

  results.resize(signature.results.size());
  for (Result &result : results)
    result.reset();
  for (size_t i = 0; i < results.size() && !call.status.failed(); ++i) {
    void *slot = slots[numArguments + i];
    const Parameter &type = signature.results[i];
    if (!receive(slot, type, call, signature, arguments, device, results[i]) ||
        (hasLayouts && !receiveStrides(slot, type, results[i])))
      lackMemory("result ", i);
  }
  if (buffers && !call.status.failed())
    given.deliver(call, results);
  if (hasLayouts && !call.status.failed())
    noteInterrupt(call);
  if (call.session)
    finishOnDevice(*call.session, arguments, numArguments, results);
  return call.status;
}
