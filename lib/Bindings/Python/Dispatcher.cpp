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

#include "Bindings/Python/Program.h"

using namespace mlir::iu;
using namespace mlir::iu::python;

/// Beyond this many programs for one function, the oldest is forgotten.
static constexpr size_t kMaxPrograms = 1024;

/// Whether this thread is tracing, so that calls are to be inlined.
static thread_local bool isTracing = false;

namespace {
/// Some of a function's arguments, by position and by name.
class ArgumentSet {
public:
  explicit ArgumentSet(nb::object members) : members(std::move(members)) {
    for (nb::handle member : this->members)
      if (nb::isinstance<nb::int_>(member))
        positions.push_back(nb::cast<size_t>(member));
  }

  bool contains(size_t position) const {
    return llvm::is_contained(positions, position);
  }
  bool contains(nb::handle name) const {
    return PySet_Contains(members.ptr(), name.ptr()) == 1;
  }

private:
  nb::object members;
  llvm::SmallVector<size_t> positions;
};

/// Finds the program for a call. The Python subclass supplies `_compile`, for
/// when there is none or it is stale, `_inline`, for a call during a trace, and
/// `_announce`, for arguments that are refused.
class Dispatcher {
public:
  /// The sets hold the positions and the names of arguments.
  Dispatcher(nb::object statics, nb::object donated, nb::object convert)
      : statics(std::move(statics)), donated(std::move(donated)),
        convert(std::move(convert)) {}

  /// The type's `tp_call`. Going through nanobind would cost as much as a small
  /// function does.
  static PyObject *call(PyObject *self, PyObject *args, PyObject *kwargs);

  /// For Python's cycle collector: a static argument may refer to `self`.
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

  ArgumentSet statics, donated;
  nb::object convert;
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
  llvm::SmallVector<Operand, 8> operands;
  auto add = [&](nb::handle argument, auto which) {
    if (statics.contains(which))
      return key.addStatic(argument);
    Tree::addTo(key, argument, leaves);
    for (nb::object &leaf : leaves) {
      // A range is passed as it is, so that a `for` can run over it.
      if (PyRange_Check(leaf.ptr()))
        key.addStatic(leaf);
      else
        operands.emplace_back(std::move(leaf), convert, donated.contains(which))
            .addTo(key);
    }
    leaves.clear();
  };
  key.add(int64_t(args.size()));
  key.add(kwargs.is_valid() ? int64_t(nb::len(kwargs)) : 0);
  size_t position = 0;
  try {
    for (nb::handle argument : args)
      add(argument, position++);
    if (kwargs.is_valid()) {
      for (auto [name, argument] : getNamed()) {
        key.addStatic(name);
        add(argument, name);
      }
    }
  } catch (const nb::python_error &error) {
    self.attr("_announce")(nb::make_tuple(args, getNamed()), error.value());
    throw;
  }

  nb::object dictKey = key.toPython(recentKey);
  nb::object program =
      nb::borrow(PyDict_GetItemWithError(programs.ptr(), dictKey.ptr()));
  if (!program.is_valid() ||
      !nb::inst_ptr<Program>(program)->prepare(operands, convert)) {
    // `_compile` explains a static argument that cannot be hashed.
    PyErr_Clear();
    nb::list given;
    for (const Operand &operand : operands)
      given.append(operand);
    program =
        self.attr("_compile")(args, getNamed(), given, program.is_valid());
    nb::cast<const Program &>(program).appendCaptured(operands, convert);
    if (programs.size() >= kMaxPrograms)
      nb::del(programs[nb::borrow(*nb::iter(programs))]);
    programs[dictKey] = program;
  }
  return nb::inst_ptr<Program>(program)->run(operands);
}

void python::bindDispatcher(nb::module_ &module) {
  static const PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void *>(Dispatcher::traverse)},
      {Py_tp_call, reinterpret_cast<void *>(Dispatcher::call)},
      {}};
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(slots))
      .def(nb::init<nb::object, nb::object, nb::object>())
      .def_ro("_programs", &Dispatcher::programs);
  module.def("set_tracing", [](bool value) { isTracing = value; });
}
