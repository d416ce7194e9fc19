//===- Guard.cpp - What a trace has assumed -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Guard.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/bit.h"

#include <utility>

using namespace mlir::iu::python;

//===----------------------------------------------------------------------===//
// Guard
//===----------------------------------------------------------------------===//

/// Returns whether the two objects behave alike in all but `is`. This runs no
/// code of the user's.
static bool isSame(PyObject *x, PyObject *y) {
  if (x == y)
    return true;
  if (!x || !y || Py_TYPE(x) != Py_TYPE(y))
    return false;
  if (PyFloat_CheckExact(x))
    return llvm::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(x)) ==
           llvm::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(y));
  if (PyMethod_Check(x))
    return PyMethod_GET_FUNCTION(x) == PyMethod_GET_FUNCTION(y) &&
           PyMethod_GET_SELF(x) == PyMethod_GET_SELF(y);
  if (PyTuple_CheckExact(x))
    return std::equal(&PyTuple_GET_ITEM(x, 0),
                      &PyTuple_GET_ITEM(x, 0) + PyTuple_GET_SIZE(x),
                      &PyTuple_GET_ITEM(y, 0),
                      &PyTuple_GET_ITEM(y, 0) + PyTuple_GET_SIZE(y), isSame);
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
    found = PyObject_CallOneArg(key.ptr(), holder.ptr());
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
  if (PyCell_Check(holder.ptr()) && kind == Kind::Attribute &&
      PyCell_GET(holder.ptr()) == expected.ptr())
    return true;
  return isSame(read().ptr(), expected.ptr());
}

int Guard::traverse(visitproc visit, void *arg) const {
  Py_VISIT(holder.ptr());
  Py_VISIT(key.ptr());
  Py_VISIT(expected.ptr());
  return 0;
}

//===----------------------------------------------------------------------===//
// Watching lines
//===----------------------------------------------------------------------===//

namespace {
/// A trace function, as for `sys.settrace`. It passes each event on to the one
/// before it, so that debuggers and coverage tools go on working.
class LineWatcher {
public:
  LineWatcher(nb::callable isWatched, nb::callable notify)
      : isWatched(std::move(isWatched)), notify(std::move(notify)),
        outer(std::exchange(innermost, this)),
        previous(PyThreadState_Get()->c_tracefunc),
        previousState(nb::borrow(PyThreadState_Get()->c_traceobj)) {
    PyEval_SetTrace(trace, previousState.ptr());
  }

  ~LineWatcher() {
    innermost = outer;
    if (isInstalled())
      PyEval_SetTrace(previous, previousState.ptr());
  }

  /// False once a debugger has installed its own trace function.
  static bool isInstalled() {
    return PyThreadState_Get()->c_tracefunc == trace;
  }

private:
  static int trace(PyObject *state, PyFrameObject *frame, int event,
                   PyObject *detail);
  void see(PyFrameObject *frame, int event);

  static inline thread_local LineWatcher *innermost = nullptr;

  nb::callable isWatched, notify;
  LineWatcher *outer;
  Py_tracefunc previous;
  nb::object previousState;
  /// For each code object, a reference to it and whether it is watched.
  llvm::DenseMap<PyObject *, std::pair<nb::object, bool>> verdicts;
};
} // namespace

int LineWatcher::trace(PyObject *state, PyFrameObject *frame, int event,
                       PyObject *detail) try {
  for (LineWatcher *watcher = innermost; watcher; watcher = watcher->outer) {
    watcher->see(frame, event);
    if (watcher->previous != trace)
      return watcher->previous ? watcher->previous(state, frame, event, detail)
                               : 0;
  }
  return 0;
} catch (nb::python_error &error) {
  error.restore();
  return -1;
}

void LineWatcher::see(PyFrameObject *frame, int event) {
  if (event != PyTrace_CALL && event != PyTrace_LINE && event != PyTrace_RETURN)
    return;
  nb::object code =
      nb::steal(reinterpret_cast<PyObject *>(PyFrame_GetCode(frame)));
  nb::handle handle(reinterpret_cast<PyObject *>(frame));
  auto known = verdicts.find(code.ptr());
  if (known == verdicts.end())
    known =
        verdicts
            .try_emplace(code.ptr(), code, nb::cast<bool>(isWatched(handle)))
            .first;
  if (known->second.second)
    notify(handle, event == PyTrace_CALL   ? "call"
                   : event == PyTrace_LINE ? "line"
                                           : "return");
}

void mlir::iu::python::bindGuards(nb::module_ &module) {
  nb::enum_<Guard::Kind>(module, "Read")
      .value("ITEM", Guard::Kind::Item)
      .value("ATTRIBUTE", Guard::Kind::Attribute)
      .value("CALL", Guard::Kind::Call);
  nb::class_<Guard>(module, "Guard")
      .def(nb::init<Guard::Kind, nb::object, nb::object>(), nb::arg(),
           nb::arg().none(), nb::arg().none())
      .def("holds", &Guard::holds);

  // Returns the function's result, and whether every line was seen.
  module.def("watch_lines", [](const nb::callable &function,
                               nb::callable isWatched, nb::callable notify) {
    LineWatcher watcher(std::move(isWatched), std::move(notify));
    nb::object result = function();
    return nb::make_tuple(result, LineWatcher::isInstalled());
  });
}
