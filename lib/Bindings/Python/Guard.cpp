//===- Guard.cpp - What a trace has assumed -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Guard.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/bit.h"

#include <utility>

using namespace mlir::iu::python;

static nb::handle methodType;

/// Returns whether the two objects behave alike in all but `is`. This runs no
/// code of the user's.
static bool isSame(PyObject *x, PyObject *y) {
  if (x == y)
    return true;
  if (!x || !y || Py_TYPE(x) != Py_TYPE(y))
    return false;
  if (PyFloat_CheckExact(x))
    return llvm::bit_cast<uint64_t>(PyFloat_AsDouble(x)) ==
           llvm::bit_cast<uint64_t>(PyFloat_AsDouble(y));
  // Each read of a method makes a new object, which is equal if its function
  // and its instance are the same.
  if (methodType.is(nb::handle(x).type()))
    return PyObject_RichCompareBool(x, y, Py_EQ) == 1;
  if (PyTuple_CheckExact(x))
    return PyTuple_Size(x) == PyTuple_Size(y) &&
           llvm::all_of(llvm::seq(PyTuple_Size(x)), [&](Py_ssize_t i) {
             return isSame(PyTuple_GetItem(x, i), PyTuple_GetItem(y, i));
           });
  return (PyLong_CheckExact(x) || PyUnicode_CheckExact(x) ||
          PyBytes_CheckExact(x)) &&
         PyObject_RichCompareBool(x, y, Py_EQ) == 1;
}

/// In a larger dict, a guard does not search for its key's `position`.
static constexpr Py_ssize_t kMaxSearchedItems = 4096;

Guard::Guard(Kind kind, nb::object holder, nb::object key)
    : kind(kind), holder(std::move(holder)), key(std::move(key)),
      expected(read()) {
  PyObject *dict = this->holder.ptr(), *name = nullptr;
  if (kind != Kind::Item || !PyDict_Check(dict) ||
      PyDict_Size(dict) > kMaxSearchedItems)
    return;
  for (Py_ssize_t at = 0, next = 0;
       !position && PyDict_Next(dict, &next, &name, nullptr); at = next)
    if (name == this->key.ptr())
      position = at;
}

nb::object Guard::read() const {
  PyObject *found = nullptr;
  if (kind == Kind::Call)
    found = PyObject_CallFunctionObjArgs(key.ptr(), holder.ptr(), nullptr);
  else if (kind == Kind::Attribute)
    found = PyObject_GetAttr(holder.ptr(), key.ptr());
  else if (PyDict_Check(holder.ptr()))
    found = Py_XNewRef(PyDict_GetItemWithError(holder.ptr(), key.ptr()));
  else
    found = PyObject_GetItem(holder.ptr(), key.ptr());

  // Leave an ordinary exception to the traced function, which will hit it too.
  if (!found && PyErr_Occurred()) {
    if (!PyErr_ExceptionMatches(PyExc_Exception))
      nb::raise_python_error();
    PyErr_Clear();
  }
  return nb::steal(found);
}

bool Guard::holds() const {
  PyObject *name = nullptr, *value = nullptr;
  if (std::optional<Py_ssize_t> next = position)
    if (PyDict_Next(holder.ptr(), &*next, &name, &value) && name == key.ptr() &&
        value == expected.ptr())
      return true;
  return isSame(read().ptr(), expected.ptr());
}

int Guard::traverse(visitproc visit, void *arg) const {
  Py_VISIT(holder.ptr());
  Py_VISIT(key.ptr());
  Py_VISIT(expected.ptr());
  return 0;
}

void mlir::iu::python::bindGuards(nb::module_ &module) {
  methodType =
      nb::object(nb::module_::import_("types").attr("MethodType")).release();
  nb::enum_<Guard::Kind>(module, "Read")
      .value("ITEM", Guard::Kind::Item)
      .value("ATTRIBUTE", Guard::Kind::Attribute)
      .value("CALL", Guard::Kind::Call);
  nb::class_<Guard>(module, "Guard")
      .def(nb::init<Guard::Kind, nb::object, nb::object>(), nb::arg(),
           nb::arg().none(), nb::arg().none())
      .def("holds", &Guard::holds);
}
