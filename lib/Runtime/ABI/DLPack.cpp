//===- DLPack.cpp - Calling compiled code on DLPack tensors ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ABI/Function.h"

#include <algorithm>

using namespace mlir::iu::runtime;

/// Spells a type as MLIR does.
static std::string formatElement(DLDataType type) {
  std::string bits = std::to_string(type.bits);
  if (type.lanes != 1)
    return "vector<" + std::to_string(type.lanes) + "x" +
           formatElement({type.code, type.bits, 1}) + ">";
  switch (type.code) {
  case kDLInt:
    return "i" + bits;
  case kDLUInt:
    return "ui" + bits;
  case kDLFloat:
    return "f" + bits;
  case kDLBfloat:
    return "bf" + bits;
  case kDLComplex:
    return "complex<f" + std::to_string(type.bits / 2) + ">";
  default:
    return type.code == kBoolCode && type.bits == 8
               ? "i1"
               : "<code " + std::to_string(type.code) + ", " + bits + " bits>";
  }
}

static std::string formatTensor(DLDataType element, const int64_t *shape,
                                size_t rank) {
  std::string text = "tensor<";
  for (size_t axis = 0; axis < rank; ++axis)
    text += (shape[axis] == kDynamic ? "?" : std::to_string(shape[axis])) + "x";
  return text + formatElement(element) + ">";
}

/// Says what is wrong with `tensor` as a value of `type`, if anything.
static std::optional<std::string> findFault(const DLTensor &tensor,
                                            const Parameter &type) {
  if (tensor.device.device_type != kDLCPU &&
      tensor.device.device_type != kCudaDeviceType)
    return "must be on the CPU or a CUDA GPU, but is on a device of type " +
           std::to_string(tensor.device.device_type);
  if (tensor.ndim < 0)
    return "has a negative rank";
  if (tensor.ndim > 0 && !tensor.shape)
    return "has no shape";
  const int64_t *begin = tensor.shape, *end = begin + tensor.ndim;
  if (std::any_of(begin, end, [](int64_t extent) { return extent < 0; }))
    return "has a negative extent";
  if (!tensor.data && std::count(begin, end, 0) == 0)
    return "has no data";

  auto fits = [](int64_t found, int64_t wanted) {
    return wanted == kDynamic || found == wanted;
  };
  if (tensor.dtype.code == type.element.code &&
      tensor.dtype.bits == type.element.bits && tensor.dtype.lanes == 1 &&
      std::equal(begin, end, type.shape.begin(), type.shape.end(), fits))
    return std::nullopt;
  return "is " +
         formatTensor(type.element, type.shape.data(), type.shape.size()) +
         ", but got " + formatTensor(tensor.dtype, begin, tensor.ndim);
}

/// Returns the strides of row-major order, for elements of size `unit`.
static std::vector<int64_t> getDenseStrides(const int64_t *shape, size_t rank,
                                            uint64_t unit) {
  std::vector<int64_t> strides(rank);
  for (size_t axis = rank; axis-- > 0; unit *= shape[axis])
    strides[axis] = int64_t(unit);
  return strides;
}

static std::vector<int64_t> getByteStrides(const DLTensor &tensor) {
  uint64_t bytes = tensor.dtype.bits / 8;
  if (!tensor.strides)
    return getDenseStrides(tensor.shape, tensor.ndim, bytes);
  std::vector<int64_t> strides(tensor.strides, tensor.strides + tensor.ndim);
  for (int64_t &stride : strides)
    stride = int64_t(stride * bytes);
  return strides;
}

namespace {
/// A `DLManagedTensor` that the caller owns, with the result that it describes.
struct ExportedResult {
  ExportedResult(Result source, DLDataType element)
      : result(std::move(source)),
        strides(getDenseStrides(result.shape.data(), result.shape.size(), 1)) {
    for (size_t axis = 0; axis < result.strides.size(); ++axis)
      strides[axis] = result.strides[axis] / (element.bits / 8);
    managed.dl_tensor = {
        result.data,
        result.device == kHost
            ? DLDevice{kDLCPU, 0}
            : DLDevice{DLDeviceType(kCudaDeviceType), result.device},
        int(strides.size()),
        element,
        result.shape.data(),
        strides.data(),
        0};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensor *self) {
      delete static_cast<ExportedResult *>(self->manager_ctx);
    };
  }

  Result result;
  std::vector<int64_t> strides;
  DLManagedTensor managed;
};
} // namespace

DLManagedTensor *mlir::iu::runtime::exportResult(Result result,
                                                 DLDataType element) {
  return &(new ExportedResult(std::move(result), element))->managed;
}

namespace {
/// DLPack tensors, in the form that `Function` takes.
struct Arrays {
  /// Checks the tensors against `types`. `noun` names one in messages.
  Status read(const Function &function, const std::string &noun,
              const std::vector<Parameter> &types, const DLTensor *tensors,
              size_t count);

  std::vector<std::vector<int64_t>> strides;
  std::vector<Argument> list;
};
} // namespace

Status Arrays::read(const Function &function, const std::string &noun,
                    const std::vector<Parameter> &types,
                    const DLTensor *tensors, size_t count) {
  if (count != types.size())
    return {IuTypeError, "@" + function.name + " takes " +
                             std::to_string(types.size()) + " " + noun +
                             "s, but got " + std::to_string(count)};
  strides.resize(count);
  list.resize(count);
  for (size_t i = 0; i < count; ++i) {
    const DLTensor &tensor = tensors[i];
    if (auto fault = findFault(tensor, types[i]))
      return {IuTypeError, noun + " " + std::to_string(i) + " of @" +
                               function.name + " " + *fault};
    strides[i] = getByteStrides(tensor);
    list[i] = {static_cast<std::byte *>(tensor.data) + tensor.byte_offset,
               tensor.shape, strides[i].data()};
    if (tensor.device.device_type != kDLCPU)
      list[i].device = tensor.device.device_id;
  }
  return {};
}

Status Function::callInto(const DLTensor *tensors, size_t numArguments,
                          const DLTensor *given, size_t numBuffers) const {
  Arrays arguments, buffers;
  Status status = arguments.read(*this, "argument", signature.arguments,
                                 tensors, numArguments);
  if (!status.failed())
    status = buffers.read(*this, "result buffer", signature.results, given,
                          numBuffers);
  std::vector<Result> results;
  return status.failed()
             ? refuse(status)
             : call(arguments.list.data(), results, buffers.list.data());
}

Status Function::call(const DLTensor *tensors, size_t numArguments,
                      DLManagedTensor **managed) const {
  Arrays arguments;
  if (Status status = arguments.read(*this, "argument", signature.arguments,
                                     tensors, numArguments);
      status.failed())
    return refuse(status);

  std::vector<Result> results;
  if (Status status = call(arguments.list.data(), results); status.failed())
    return status;

  std::vector<std::unique_ptr<ExportedResult>> exported(results.size());
  for (size_t i = 0; i < results.size(); ++i)
    exported[i] = std::make_unique<ExportedResult>(
        std::move(results[i]), signature.results[i].element);
  for (size_t i = 0; i < results.size(); ++i)
    managed[i] = &exported[i].release()->managed;
  return {};
}
