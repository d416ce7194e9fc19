//===- DeviceArray.cpp - An array on a GPU --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/DeviceArray.h"

#include "Runtime/ABI/StridedArray.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace mlir::iu;
using namespace mlir::iu::python;
namespace cuda = runtime::cuda;

void python::raiseIfFailed(const runtime::Status &status) {
  if (!status.failed())
    return;
  // A signal handler may have ended the work.
  if (!PyErr_Occurred())
    PyErr_SetString(status.code == IuMemoryError ? PyExc_MemoryError
                                                 : PyExc_RuntimeError,
                    status.message.c_str());
  nb::raise_python_error();
}

static cuda::Device &openDevice(int ordinal) {
  cuda::Device *device = nullptr;
  runtime::Status status;
  {
    nb::gil_scoped_release release;
    status = cuda::Device::get(ordinal, device);
  }
  raiseIfFailed(status);
  return *device;
}

DeviceArray::DeviceArray(runtime::Result source, nb::object type)
    : result(std::move(source)), dtype(std::move(type)),
      elementBytes(nb::cast<int64_t>(dtype.attr("itemsize"))),
      strides(result.shape.size()) {
  int64_t stride = elementBytes;
  for (size_t axis = strides.size(); axis-- > 0; stride *= result.shape[axis])
    strides[axis] = stride;
}

namespace {
/// DLPack 1's `DLManagedTensorVersioned`, which its older headers lack.
struct VersionedTensor {
  static constexpr uint64_t kReadOnly = 1;

  uint32_t major, minor;
  void *context;
  void (*deleter)(VersionedTensor *);
  uint64_t flags;
  // NOLINTNEXTLINE(readability-identifier-naming): as in `DLManagedTensor`.
  DLTensor dl_tensor;
};
} // namespace

/// Takes over the tensor of a capsule, which is then renamed to `usedName`.
template <typename Managed>
static DeviceArray takeTensor(const nb::capsule &capsule, const char *usedName,
                              const nb::callable &getDtype,
                              cuda::StreamId home) {
  auto *managed = static_cast<Managed *>(capsule.data());
  const DLTensor &tensor = managed->dl_tensor;
  if (tensor.device.device_type != runtime::kCudaDeviceType ||
      tensor.dtype.lanes != 1)
    throw nb::type_error("expected a tensor of numbers on a CUDA GPU");
  nb::object dtype = getDtype(tensor.dtype.code, tensor.dtype.bits);

  PyCapsule_SetName(capsule.ptr(), usedName);
  std::byte *data = static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
  runtime::Storage owner(data, [managed](std::byte *) {
    if (managed->deleter)
      managed->deleter(managed);
  });
  DeviceArray array({data,
                     {tensor.shape, tensor.shape + tensor.ndim},
                     owner,
                     std::nullopt,
                     tensor.device.device_id},
                    dtype);
  array.result.history = std::make_shared<cuda::History>(owner, home);
  for (int axis = 0; tensor.strides && axis < tensor.ndim; ++axis)
    array.strides[axis] = tensor.strides[axis] * array.elementBytes;
  return array;
}

/// A capsule that we exported is writable if its context points here.
static char writableMark;

/// Takes over a DLPack capsule. `getDtype` gets its type's code and bits.
/// Before DLPack 1 a capsule has no read-only flag, so it is read-only unless
/// `isWritable` or `writableMark` says otherwise. `ownersStream` is the stream
/// behind whose work the owner reuses the memory, if that is known.
static DeviceArray importCapsule(const nb::capsule &capsule,
                                 const nb::callable &getDtype,
                                 std::optional<bool> isWritable,
                                 std::optional<uintptr_t> ownersStream) {
  cuda::StreamId home = ownersStream ? cuda::identify(toStream(*ownersStream))
                                     : cuda::StreamId::None;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned")) {
    const auto *versioned = static_cast<VersionedTensor *>(capsule.data());
    if (versioned->major != 1)
      throw nb::type_error("expected a tensor of DLPack 1");
    DeviceArray array = takeTensor<VersionedTensor>(
        capsule, "used_dltensor_versioned", getDtype, home);
    array.isReadOnly = (versioned->flags & VersionedTensor::kReadOnly) != 0 ||
                       !isWritable.value_or(true);
    return array;
  }
  if (!PyCapsule_IsValid(capsule.ptr(), "dltensor"))
    throw nb::type_error("expected an unused DLPack capsule");
  DeviceArray array =
      takeTensor<DLManagedTensor>(capsule, "used_dltensor", getDtype, home);
  array.isReadOnly = !isWritable.value_or(PyCapsule_GetContext(capsule.ptr()) ==
                                          &writableMark);
  return array;
}

/// Returns the memory that `array` spans as a flat array, which kernels can
/// update in place, and where its first element lies in that.
static std::pair<DeviceArray, int64_t> getSpan(const DeviceArray &array) {
  constexpr uintptr_t kVectorBytes = 16;
  runtime::Argument argument = array.getArgument();
  runtime::Parameter type = {{kDLUInt, uint8_t(8 * array.elementBytes), 1},
                             false,
                             false,
                             array.result.shape};
  auto [begin, end] = runtime::StridedArray(argument, type).getBounds();
  begin -= begin % kVectorBytes;
  auto offset = int64_t(reinterpret_cast<uintptr_t>(argument.data) - begin);
  if (offset % array.elementBytes != 0)
    throw nb::value_error("cannot assign to a tensor that is not aligned");

  runtime::Result span = array.result;
  span.data -= offset;
  span.shape = {int64_t(end - begin) / array.elementBytes};
  return {DeviceArray(std::move(span), array.dtype),
          offset / array.elementBytes};
}

/// Has `stream` wait for the calls that use `array`. Returns memory that is not
/// reused while the work of a consumer on that stream, or on any, may be
/// queued.
static runtime::Storage lend(const runtime::Result &array,
                             std::optional<uintptr_t> stream, size_t bytes) {
  cuda::Device &device = openDevice(array.device);
  if (stream) {
    cuda::ContextScope scope(device);
    raiseIfFailed(device.driver.explain(
        device.timeline.waitFor(*array.history, /*writes=*/true,
                                toStream(*stream)),
        "order two streams"));
    if (cuda::identify(toStream(*stream)) == array.history->home)
      return array.owner;
  }
  return {array.data,
          [&device, kept = array.owner, bytes](std::byte *) mutable {
            device.pool.retire(std::move(kept), bytes);
          }};
}

static nb::object exportCapsule(const DeviceArray &array, uint8_t code,
                                std::optional<uintptr_t> stream) {
  size_t bytes = array.elementBytes;
  for (int64_t extent : array.result.shape)
    bytes *= extent;
  runtime::Result shared = array.result;
  shared.owner = lend(array.result, stream, bytes);
  DLManagedTensor *managed =
      runtime::exportResult(shared, {code, uint8_t(8 * array.elementBytes), 1});
  for (size_t axis = 0; axis < array.strides.size(); ++axis)
    managed->dl_tensor.strides[axis] = array.strides[axis] / array.elementBytes;
  // Frees the tensor, unless a consumer took it and renamed the capsule.
  auto destroy = [](PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, "dltensor"))
      return;
    auto *unused = static_cast<DLManagedTensor *>(
        PyCapsule_GetPointer(capsule, "dltensor"));
    unused->deleter(unused);
  };
  nb::object capsule = nb::steal(PyCapsule_New(managed, "dltensor", destroy));
  if (capsule.is_valid() && !array.isReadOnly)
    PyCapsule_SetContext(capsule.ptr(), &writableMark);
  return capsule;
}

static void waitForArray(const DeviceArray &array, uintptr_t stream) {
  runtime::Status status;
  {
    nb::gil_scoped_release release;
    cuda::StreamScope scope(toStream(stream));
    status = runtime::waitFor(array.getArgument());
  }
  raiseIfFailed(status);
}

static void releaseMemory() {
  runtime::Status status;
  {
    nb::gil_scoped_release release;
    status = cuda::Device::releaseUnusedMemory();
  }
  raiseIfFailed(status);
}

void python::bindDeviceArray(nb::module_ &module) {
  module.def("choose_chip",
             [](int ordinal) { return openDevice(ordinal).chooseChip(); });
  module.def("release_device_memory", releaseMemory);
  nb::class_<DeviceArray>(module, "DeviceArray")
      .def(nb::init<const DeviceArray &>())
      .def_static("_import", importCapsule, nb::arg(), nb::arg(),
                  nb::arg().none(), nb::arg().none())
      .def("_get_span", getSpan)
      .def_ro("_strides", &DeviceArray::strides)
      .def("_export", exportCapsule, nb::arg(), nb::arg().none())
      .def("_wait", waitForArray)
      .def_ro("dtype", &DeviceArray::dtype)
      .def_prop_ro("shape",
                   [](const DeviceArray &array) {
                     return nb::tuple(nb::cast(array.result.shape));
                   })
      .def("__dlpack_device__", [](const DeviceArray &array) {
        return std::pair(runtime::kCudaDeviceType, array.result.device);
      });
}
