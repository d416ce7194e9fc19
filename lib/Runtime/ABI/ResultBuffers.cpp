//===- ResultBuffers.cpp - Results in the caller's memory -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ABI/ResultBuffers.h"

#include "Runtime/ABI/StridedArray.h"
#include "Runtime/CUDA/Session.h"

using namespace mlir::iu::runtime;

Status ResultBuffers::refuse(IuStatusCode code, size_t number,
                             const std::string &fault) const {
  return {code, "result buffer " + std::to_string(number) + " of @" +
                    function.name + " " + fault};
}

Status ResultBuffers::verify(int device) const {
  for (size_t i = 0; i < types.size(); ++i) {
    StridedArray buffer(buffers[i], types[i]);
    if (buffers[i].device != kHost && buffers[i].device != device)
      return refuse(IuTypeError, i, "is on a GPU that holds no argument");
    if (!buffer.isEmpty() && !buffer.isNative())
      return refuse(IuTypeError, i, "must be aligned and in row-major order");
    for (size_t j = 0; j < i; ++j)
      if (buffer.overlaps({buffers[j], types[j]}))
        return refuse(IuTypeError, i, "overlaps buffer " + std::to_string(j));
  }
  return {};
}

bool ResultBuffers::hasAnyOnHost() const {
  return buffers &&
         std::any_of(buffers, buffers + types.size(),
                     [](const Argument &one) { return one.device == kHost; });
}

void ResultBuffers::lend(Call &call, const Argument *arguments) const {
  const std::vector<Parameter> &parameters = function.signature.arguments;
  call.loans.resize(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    StridedArray buffer(buffers[i], types[i]);
    // Kernels assume that buffers are 16-byte aligned.
    bool isUsable =
        !function.kernels || (buffers[i].device != kHost &&
                              cuda::toAddress(buffers[i].data) % 16 == 0);
    bool isApart = isUsable && !buffer.isEmpty();
    for (size_t j = 0; j < parameters.size() && isApart; ++j)
      isApart = !buffer.overlaps({arguments[j], parameters[j]});
    if (isApart)
      call.loans[i] = {buffers[i].data, buffer.countBytes()};
  }
}

static std::string formatShape(const int64_t *shape, size_t rank) {
  std::string text;
  for (size_t axis = 0; axis < rank; ++axis)
    text += (axis ? ", " : "") + std::to_string(shape[axis]);
  return "[" + text + "]";
}

/// Copies the `bytes` bytes of `result`, in row-major order.
static void copyResult(Call &call, const Result &result, const Parameter &type,
                       std::byte *to, int device, size_t bytes) {
  if (!result.strides.empty()) {
    Argument view = {result.data, result.shape.data(), result.strides.data()};
    StridedArray(view, type).copyTo(to);
  } else if (result.device == kHost && device == kHost) {
    std::copy_n(result.data, bytes, to);
  } else if (device == kHost) {
    call.session->download(to, result.data, bytes);
  } else if (result.device == kHost) {
    call.session->upload(to, result.data, bytes);
  } else {
    call.session->copy(to, result.data, bytes);
  }
}

void ResultBuffers::deliver(Call &call, std::vector<Result> &results) const {
  auto getBytes = [&](size_t i) {
    return StridedArray(buffers[i], types[i]).countBytes();
  };
  std::vector<size_t> due;
  for (size_t i = 0; i < types.size(); ++i) {
    const Result &result = results[i];
    size_t rank = result.shape.size();
    if (!std::equal(result.shape.begin(), result.shape.end(),
                    buffers[i].shape)) {
      call.status = refuse(
          IuValueError, i,
          "has the shape " + formatShape(buffers[i].shape, rank) +
              ", but the result has " + formatShape(result.shape.data(), rank));
      return;
    }
    if (getBytes(i) != 0 &&
        (result.data != buffers[i].data || !result.strides.empty()))
      due.push_back(i);
  }

  // A result in a donated argument may lie where another is about to go.
  for (size_t i : due) {
    Result &result = results[i];
    if (!result.donor)
      continue;
    Storage copy = result.device == kHost ? allocateStorage(getBytes(i))
                                          : call.session->allocate(getBytes(i));
    if (!copy) {
      call.status = Status::whileRunning(
          IuMemoryError, "cannot allocate result " + std::to_string(i));
      return;
    }
    copyResult(call, result, types[i], copy.get(), result.device, getBytes(i));
    result = {copy.get(), std::move(result.shape), copy, std::nullopt,
              result.device};
  }
  for (size_t i : due)
    copyResult(call, results[i], types[i], buffers[i].data, buffers[i].device,
               getBytes(i));
}
