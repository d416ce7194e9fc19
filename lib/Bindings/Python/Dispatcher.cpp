//===- Dispatcher.cpp - Calling compiled code from Python -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A cached call on NumPy arrays and numbers runs no Python code.
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Dispatcher.h"

#include "Bindings/Python/DeviceArray.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <nanobind/stl/vector.h>
#include <numpy/arrayobject.h>

using namespace mlir::iu;
using namespace mlir::iu::python;

/// Beyond this many programs for one function, the oldest is forgotten.
static constexpr size_t kMaxPrograms = 1024;

/// Whether this thread is tracing, so that calls are to be inlined.
static thread_local bool isTracing = false;

static PyArrayObject *asArray(nb::handle object) {
  return reinterpret_cast<PyArrayObject *>(object.ptr());
}

static nb::object stealOrRaise(PyObject *object) {
  if (!object)
    nb::raise_python_error();
  return nb::steal(object);
}

//===----------------------------------------------------------------------===//
// Arguments and results
//===----------------------------------------------------------------------===//

namespace {
/// An array or a Python number, as it was when the call began.
class Operand {
public:
  /// `convert` is called on anything else, and returns one of those.
  Operand(nb::object leaf, nb::handle convert);

  void addTo(CacheKey &key) const;
  runtime::Argument getArgument();
  const nb::object &getObject() const { return object; }

private:
  /// Python's numbers have no dtype of their own, and no NumPy type number.
  enum WeakType : int8_t { kInt = -1, kFloat = -2, kComplex = -3 };

  bool tryRead();
  size_t getRank() const { return layout.size() / 2; }

  nb::object object;
  const DeviceArray *onDevice = nullptr;
  int type = 0;
  /// The shape, and then the strides.
  llvm::SmallVector<int64_t, 8> layout;
  union {
    bool boolean;
    int64_t integer;
    double real;
    Py_complex complex;
  } number = {};
};
} // namespace

Operand::Operand(nb::object leaf, nb::handle convert)
    : object(std::move(leaf)) {
  if (tryRead())
    return;
  object = convert(object);
  if (!tryRead())
    throw nb::type_error("expected an array or a number");
}

bool Operand::tryRead() {
  if (!PyArray_CheckExact(object.ptr()) &&
      PyArray_IsScalar(object.ptr(), Generic))
    object = stealOrRaise(PyArray_FromScalar(object.ptr(), nullptr));

  PyObject *value = object.ptr();
  if (PyArray_CheckExact(value)) {
    PyArrayObject *array = asArray(object);
    int rank = PyArray_NDIM(array);
    type = PyArray_TYPE(array);
    layout.append(PyArray_DIMS(array), PyArray_DIMS(array) + rank);
    layout.append(PyArray_STRIDES(array), PyArray_STRIDES(array) + rank);
  } else if (PyBool_Check(value)) {
    type = NPY_BOOL;
    number.boolean = value == Py_True;
  } else if (PyLong_CheckExact(value)) {
    int overflows = 0;
    type = kInt;
    number.integer = PyLong_AsLongLongAndOverflow(value, &overflows);
    return overflows == 0;
  } else if (PyFloat_CheckExact(value)) {
    type = kFloat;
    number.real = PyFloat_AS_DOUBLE(value);
  } else if (PyComplex_CheckExact(value)) {
    type = kComplex;
    number.complex = PyComplex_AsCComplex(value);
  } else if (nb::isinstance<DeviceArray>(object)) {
    onDevice = nb::inst_ptr<DeviceArray>(object);
    type = reinterpret_cast<PyArray_Descr *>(onDevice->dtype.ptr())->type_num;
    llvm::append_range(layout, onDevice->result.shape);
    llvm::append_range(layout, onDevice->strides);
  } else {
    return false;
  }
  return true;
}

void Operand::addTo(CacheKey &key) const {
  key.add(type);
  key.add(int64_t(getRank()));
  for (int64_t extent : llvm::ArrayRef(layout).take_front(getRank()))
    key.add(extent);
}

runtime::Argument Operand::getArgument() {
  if (onDevice)
    return onDevice->getArgument();
  if (!PyArray_CheckExact(object.ptr()))
    return {reinterpret_cast<std::byte *>(&number), nullptr, nullptr};
  PyArrayObject *array = asArray(object);
  return {static_cast<std::byte *>(PyArray_DATA(array)), layout.data(),
          layout.data() + getRank(), !PyArray_ISWRITEABLE(array),
          PyArray_ISBYTESWAPPED(array)};
}

/// Wraps a result without copying it. One of rank 0 becomes a NumPy scalar.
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
      /*strides=*/nullptr, result.data, NPY_ARRAY_WRITEABLE, nullptr));
  if (PyArray_SetBaseObject(asArray(array), base.release().ptr()) < 0)
    nb::raise_python_error();
  return array;
}

/// Wraps a result that lies on a GPU.
static nb::object toDeviceArray(runtime::Result &result, nb::handle dtype,
                                llvm::ArrayRef<Operand> operands) {
  if (result.donor)
    result.owner =
        nb::inst_ptr<DeviceArray>(operands[*result.donor].getObject())
            ->result.owner;
  return nb::cast(DeviceArray(std::move(result), nb::borrow(dtype)));
}

/// `device` is `kHost`, or the number of a GPU.
static nb::object transfer(nb::object array, nb::handle dtype, int device) {
  auto shape = nb::cast<std::vector<int64_t>>(array.attr("shape"));
  auto bits = uint8_t(8 * nb::cast<int>(dtype.attr("itemsize")));
  Operand operand(std::move(array), nb::none());
  runtime::Argument argument = operand.getArgument();
  runtime::Result copy;
  runtime::Status status;
  {
    nb::gil_scoped_release release;
    status = runtime::transfer(
        argument, {{kDLUInt, bits, 1}, false, false, shape}, device, copy);
  }
  if (status.failed()) {
    if (PyErr_Occurred())
      nb::raise_python_error();
    PyErr_SetString(
        status.code == IuMemoryError ? PyExc_MemoryError : PyExc_RuntimeError,
        llvm::StringRef(status.message).split("error: ").second.str().c_str());
    nb::raise_python_error();
  }
  return device == runtime::kHost ? toNumPy(copy, dtype, {})
                                  : toDeviceArray(copy, dtype, {});
}

static nb::object run(const Program &program,
                      llvm::SmallVectorImpl<Operand> &operands) {
  for (nb::handle constant : program.constants)
    operands.emplace_back(nb::borrow(constant), nb::none());
  if (operands.size() != program.function->signature.arguments.size())
    throw nb::value_error("the arguments changed during the call");
  llvm::SmallVector<runtime::Argument, 8> arguments;
  for (Operand &operand : operands)
    arguments.push_back(operand.getArgument());

  std::vector<runtime::Result> results;
  runtime::Status status;
  {
    nb::gil_scoped_release release;
    status = program.function->call(arguments.data(), results);
  }
  if (status.failed()) {
    // A signal handler may have ended the call.
    if (PyErr_Occurred())
      nb::raise_python_error();
    nb::object error =
        program.explain(int(status.code), nb::bytes(status.message.data(),
                                                    status.message.size()));
    PyErr_SetObject(error.type().ptr(), error.ptr());
    nb::raise_python_error();
  }

  Leaves leaves;
  for (auto [i, result] : llvm::enumerate(results))
    leaves.push_back(result.device == runtime::kHost
                         ? toNumPy(result, program.resultDtypes[i], operands)
                         : program.wrap(toDeviceArray(
                               result, program.resultDtypes[i], operands)));
  return program.resultTree.unflatten(leaves);
}

//===----------------------------------------------------------------------===//
// Dispatcher
//===----------------------------------------------------------------------===//

namespace {
/// Finds the program for a call. The Python subclass supplies `_compile`, for
/// when there is none, and `_inline`, for a call during a trace.
class Dispatcher {
public:
  /// `statics` holds the positions and the names of static arguments.
  Dispatcher(nb::object statics, nb::object convert)
      : statics(std::move(statics)), convert(std::move(convert)),
        hasStatics(nb::len(this->statics) != 0) {}

  /// The type's `tp_call`. Going through nanobind would cost as much as a small
  /// function does.
  static PyObject *call(PyObject *self, PyObject *args, PyObject *kwargs);

  /// Shows the collector that a static argument may refer to its function.
  static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self))
      Py_VISIT(nb::inst_ptr<Dispatcher>(self)->programs.ptr());
    return 0;
  }

  nb::dict programs;

private:
  /// `kwargs` may be null.
  nb::object dispatch(nb::handle self, const nb::tuple &args,
                      nb::handle kwargs);
  bool isStatic(nb::handle which) const {
    return PySet_Contains(statics.ptr(), which.ptr()) == 1;
  }

  nb::object statics, convert;
  bool hasStatics;
  nb::bytes recentKey = nb::bytes("");
};
} // namespace

PyObject *Dispatcher::call(PyObject *self, PyObject *args,
                           PyObject *kwargs) try {
  if (!nb::inst_ready(self))
    throw nb::type_error("the function has not been initialized");
  return nb::inst_ptr<Dispatcher>(self)
      ->dispatch(self, nb::borrow<nb::tuple>(args), kwargs)
      .release()
      .ptr();
} catch (...) {
  // Let nanobind translate the exception, as it does for any of its functions.
  nb::object rethrow = nb::cpp_function(
      [error = std::current_exception()] { std::rethrow_exception(error); });
  return PyObject_CallNoArgs(rethrow.ptr());
}

nb::object Dispatcher::dispatch(nb::handle self, const nb::tuple &args,
                                nb::handle kwargs) {
  auto getNamed = [&] {
    return kwargs.is_valid() ? nb::borrow<nb::dict>(kwargs) : nb::dict();
  };
  if (isTracing)
    return self.attr("_inline")(args, getNamed());

  CacheKey key;
  Leaves leaves;
  auto add = [&](nb::handle argument, bool isStatic) {
    if (isStatic)
      key.addStatic(argument);
    else
      Tree::addTo(key, argument, leaves);
  };
  key.add(int64_t(args.size()));
  key.add(kwargs.is_valid() ? int64_t(nb::len(kwargs)) : 0);
  size_t position = 0;
  for (nb::handle argument : args)
    add(argument, hasStatics && isStatic(nb::int_(position++)));
  if (kwargs.is_valid()) {
    for (auto [name, argument] : getNamed()) {
      key.addStatic(name);
      add(argument, isStatic(name));
    }
  }
  llvm::SmallVector<Operand, 8> operands;
  for (nb::object &leaf : leaves)
    operands.emplace_back(std::move(leaf), convert).addTo(key);

  nb::object dictKey = key.toPython(recentKey);
  nb::object program =
      nb::borrow(PyDict_GetItemWithError(programs.ptr(), dictKey.ptr()));
  if (!program.is_valid()) {
    // `_compile` explains a static argument that cannot be hashed.
    PyErr_Clear();
    nb::list converted;
    for (const Operand &operand : operands)
      converted.append(operand.getObject());
    program = self.attr("_compile")(args, getNamed(), converted);
    if (programs.size() >= kMaxPrograms)
      nb::del(programs[nb::borrow(*nb::iter(programs))]);
    programs[dictKey] = program;
  }
  return run(nb::cast<const Program &>(program), operands);
}

void python::bindDispatcher(nb::module_ &module) {
  if (PyArray_ImportNumPyAPI() < 0)
    nb::raise_python_error();

  static const PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void *>(Dispatcher::traverse)},
      {Py_tp_call, reinterpret_cast<void *>(Dispatcher::call)},
      {}};
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(slots))
      .def(nb::init<nb::object, nb::object>())
      .def_ro("_programs", &Dispatcher::programs);
  module.def("transfer", transfer);
  module.def("set_tracing", [](bool value) { isTracing = value; });
}
