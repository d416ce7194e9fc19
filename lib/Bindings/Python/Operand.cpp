//===- Operand.cpp - Arrays that enter and leave a call -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Operand.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/xxhash.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <nanobind/stl/vector.h>
#include <numpy/arrayobject.h>

using namespace mlir::iu;
using namespace mlir::iu::python;

/// Copying an array of up to this many elements costs about as much as a call,
/// which is cheaper than compiling a program for its layout.
static constexpr int64_t kMaxCopiedElements = 1024;

static PyArrayObject *asArray(nb::handle object) {
  return reinterpret_cast<PyArrayObject *>(object.ptr());
}

static nb::object stealOrRaise(PyObject *object) {
  if (!object)
    nb::raise_python_error();
  return nb::steal(object);
}

Operand::Operand(nb::object leaf, nb::handle convert, bool isDonated)
    : object(std::move(leaf)), isDonated(isDonated) {
  if (tryRead())
    return;
  object = convert(object, isDonated);
  if (!tryRead())
    throw nb::type_error("expected an array or a number");
}

bool Operand::tryRead() {
  if (!PyArray_CheckExact(object.ptr()) &&
      PyArray_IsScalar(object.ptr(), Generic)) {
    object = stealOrRaise(PyArray_FromScalar(object.ptr(), nullptr));
    isScalar = true;
  }

  PyObject *value = object.ptr();
  if (PyArray_CheckExact(value)) {
    PyArrayObject *array = asArray(object);
    int rank = PyArray_NDIM(array);
    type = PyArray_TYPE(array);
    layout.append(PyArray_DIMS(array), PyArray_DIMS(array) + rank);
    layout.append(PyArray_STRIDES(array), PyArray_STRIDES(array) + rank);
  } else if (PyBool_Check(value)) {
    type = kBool;
    number.boolean = value == Py_True;
  } else if (PyLong_CheckExact(value)) {
    int overflows = 0;
    type = kInt;
    number.integer = PyLong_AsLongLongAndOverflow(value, &overflows);
    return overflows == 0;
  } else if (PyFloat_CheckExact(value)) {
    type = kFloat;
    number.real = PyFloat_AsDouble(value);
  } else if (PyComplex_CheckExact(value)) {
    type = kComplex;
    number.parts[0] = PyComplex_RealAsDouble(value);
    number.parts[1] = PyComplex_ImagAsDouble(value);
  } else if (nb::isinstance<DeviceArray>(object)) {
    onDevice = nb::inst_ptr<DeviceArray>(object);
    type = reinterpret_cast<PyArray_Descr *>(onDevice->dtype.ptr())->type_num;
    llvm::append_range(layout, onDevice->result.shape);
    llvm::append_range(layout, onDevice->strides);
  } else if (nb::isinstance<Shard>(object)) {
    shard = object;
    object = nb::inst_ptr<Shard>(shard)->local;
    return tryRead();
  } else {
    return false;
  }
  return true;
}

bool Operand::isReadOnly() const {
  return onDevice ? onDevice->isReadOnly
                  : !PyArray_ISWRITEABLE(asArray(object));
}

/// Returns whether an array that is not C-contiguous is used where it lies.
bool Operand::isStrided() const {
  PyArrayObject *array = asArray(object);
  if (!PyArray_ISALIGNED(array) || PyArray_ISBYTESWAPPED(array) ||
      PyArray_SIZE(array) <= kMaxCopiedElements)
    return false;
  return llvm::all_of(llvm::seq(getRank()), [&](size_t axis) {
    return layout[axis] == 1 ||
           layout[getRank() + axis] % PyArray_ITEMSIZE(array) == 0;
  });
}

llvm::SmallVector<int64_t, 8> Operand::getLayout() const {
  llvm::SmallVector<int64_t, 8> strides(getRank(), mlir::ShapedType::kDynamic);
  for (size_t axis : llvm::reverse(llvm::seq(getRank()))) {
    int64_t stride = layout[getRank() + axis];
    if (layout[axis] == 1)
      continue;
    if (stride == 0)
      strides[axis] = 0;
    else if (stride == PyArray_ITEMSIZE(asArray(object)) &&
             !llvm::is_contained(strides, 1))
      strides[axis] = 1;
  }
  return strides;
}

unsigned Operand::getTraits() const {
  if (isScalar || type < 0)
    return kScalar;
  unsigned traits = isDonated && !isReadOnly() ? kWritable : 0;
  if (shard)
    return traits | kSharded;
  int64_t outer = INT64_MAX;
  for (size_t axis = 0; axis < getRank(); ++axis) {
    if (layout[axis] == 0)
      return isDonated && !isReadOnly() ? kWritable : 0;
    if (layout[axis] == 1)
      continue;
    int64_t stride = std::abs(layout[getRank() + axis]);
    if (stride > std::exchange(outer, stride))
      traits |= kPermuted;
    // A broadcast's elements share memory, so it is not writable.
    if (stride == 0)
      traits &= ~kWritable;
  }
  if (!onDevice && !PyArray_IS_C_CONTIGUOUS(asArray(object)) && isStrided())
    traits |= kStrided;
  return traits;
}

template <Operand::Trait Trait>
static bool hasTrait(const Operand &operand) {
  return (operand.getTraits() & Trait) != 0;
}

void Operand::addTo(CacheKey &key) const {
  unsigned traits = getTraits();
  key.add(type);
  key.add(int64_t(getDevice() + 1) << 32 | int64_t(getRank() << 8 | traits));
  for (int64_t extent : llvm::ArrayRef(layout).take_front(getRank()))
    key.add(extent);
  if (traits & kStrided)
    for (int64_t stride : getLayout())
      key.add(stride);
  if (shard) {
    const Shard &whole = *nb::inst_ptr<Shard>(shard);
    key.add(whole.rows);
    key.add(reinterpret_cast<intptr_t>(whole.communicator));
  }
}

runtime::Argument Operand::getArgument() {
  if (onDevice)
    return onDevice->getArgument();
  if (!PyArray_CheckExact(object.ptr()))
    return {reinterpret_cast<std::byte *>(&number), nullptr, nullptr};
  PyArrayObject *array = asArray(object);
  return {static_cast<std::byte *>(PyArray_DATA(array)), layout.data(),
          layout.data() + getRank(), isReadOnly(),
          PyArray_ISBYTESWAPPED(array)};
}

/// A result of rank 0 becomes a NumPy scalar.
static nb::object toNumPy(runtime::Result &result, nb::handle dtype,
                          llvm::ArrayRef<Operand> operands) {
  auto *descriptor = reinterpret_cast<PyArray_Descr *>(dtype.ptr());
  if (result.shape.empty())
    return stealOrRaise(PyArray_Scalar(result.data, descriptor, nullptr));

  nb::object base;
  if (result.donor) {
    base = operands[*result.donor].getObject();
    PyArrayObject *donor = asArray(base);
    if (PyArray_DESCR(donor) == descriptor &&
        llvm::equal(llvm::ArrayRef(PyArray_DIMS(donor), PyArray_NDIM(donor)),
                    result.shape))
      return base;
  } else {
    base = nb::capsule(new runtime::Storage(std::move(result.owner)),
                       [](void *owner) noexcept {
                         delete static_cast<runtime::Storage *>(owner);
                       });
  }

  dtype.inc_ref();
  nb::object array = stealOrRaise(PyArray_NewFromDescr(
      &PyArray_Type, descriptor, int(result.shape.size()), result.shape.data(),
      result.strides.empty() ? nullptr : result.strides.data(), result.data,
      NPY_ARRAY_WRITEABLE, nullptr));
  if (PyArray_SetBaseObject(asArray(array), base.release().ptr()) < 0)
    nb::raise_python_error();
  return array;
}

static nb::object toDeviceArray(runtime::Result &result, nb::handle dtype,
                                llvm::ArrayRef<Operand> operands) {
  if (result.donor) {
    const runtime::Result &donor =
        nb::inst_ptr<DeviceArray>(operands[*result.donor].getObject())->result;
    result.owner = donor.owner;
    result.history = donor.history;
  }
  return nb::cast(DeviceArray(std::move(result), nb::borrow(dtype)));
}

nb::object python::wrapResult(runtime::Result &result, nb::handle dtype,
                              llvm::ArrayRef<Operand> operands) {
  return result.device == runtime::kHost
             ? toNumPy(result, dtype, operands)
             : toDeviceArray(result, dtype, operands);
}

/// `device` is `kHost`, or the number of a GPU.
static nb::object transfer(nb::object array, nb::handle dtype, int device,
                           uintptr_t stream) {
  auto shape = nb::cast<std::vector<int64_t>>(array.attr("shape"));
  auto bits = uint8_t(8 * nb::cast<int>(dtype.attr("itemsize")));
  Operand operand(std::move(array), nb::none());
  runtime::Argument argument = operand.getArgument();
  runtime::Result copy;
  runtime::Status status;
  {
    nb::gil_scoped_release release;
    runtime::cuda::StreamScope scope(toStream(stream));
    status = runtime::transfer(
        argument, {{kDLUInt, bits, 1}, false, false, shape}, device, copy);
  }
  raiseIfFailed(status);
  return wrapResult(copy, dtype, {});
}

/// Returns a hash of the dtype, the shape and the elements of a NumPy array.
static nb::bytes digest(nb::handle object) {
  if (!PyArray_Check(object.ptr()))
    throw nb::type_error("expected a NumPy array");
  PyArrayObject *array = asArray(object);
  nb::object packed = PyArray_ISONESEGMENT(array)
                          ? nb::borrow(object)
                          : stealOrRaise(PyArray_NewCopy(array, NPY_CORDER));
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(
      {static_cast<const uint8_t *>(PyArray_DATA(asArray(packed))),
       size_t(PyArray_NBYTES(array))});
  llvm::SmallVector<uint64_t> words = {hash.low64, hash.high64,
                                       uint64_t(PyArray_TYPE(array))};
  words.append(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  return nb::bytes(words.data(), words.size_in_bytes());
}

void python::bindOperands(nb::module_ &module) {
  if (PyArray_ImportNumPyAPI() < 0)
    nb::raise_python_error();
  module.def("transfer", transfer);
  module.def("digest", digest);
  nb::class_<Operand>(module, "Operand")
      .def(nb::init<nb::object, nb::handle, bool>())
      .def_prop_ro("device", &Operand::getDevice)
      .def_prop_ro("value", &Operand::getValue)
      .def_prop_ro("is_scalar", hasTrait<Operand::kScalar>)
      .def_prop_ro("is_permuted", hasTrait<Operand::kPermuted>)
      .def_prop_ro("layout",
                   [](const Operand &operand) -> std::vector<int64_t> {
                     if (!hasTrait<Operand::kStrided>(operand))
                       return {};
                     llvm::SmallVector<int64_t, 8> strides =
                         operand.getLayout();
                     return {strides.begin(), strides.end()};
                   })
      .def_prop_ro("is_writable", hasTrait<Operand::kWritable>);
}
