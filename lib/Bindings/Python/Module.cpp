//===- Module.cpp - The module indexed_update._native ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `_native.pyi` declares the same names for the type checker.
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Commands.h"
#include "Bindings/Python/Dispatcher.h"
#include "Bindings/Python/Frameworks.h"
#include "Bindings/Python/Process.h"
#include "Bindings/Python/Program.h"
#include "Bindings/Python/Trace.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::python;

static void translateError(const std::exception_ptr &exception, void *) {
  try {
    std::rethrow_exception(exception);
  } catch (const TraceError &error) {
    PyObject *types[] = {PyExc_IndexError, PyExc_TypeError, PyExc_ValueError,
                         PyExc_RuntimeError};
    PyErr_SetString(types[error.kind], error.what());
  }
}

static std::vector<nb::object> toVector(const Leaves &leaves) {
  return {leaves.begin(), leaves.end()};
}

static void bindTree(nb::module_ &module) {
  nb::class_<Tree>(module, "Tree")
      .def("unflatten",
           [](const Tree &tree, const std::vector<nb::object> &leaves) {
             return tree.unflatten(leaves);
           })
      .def(
          "flatten_alike",
          [](const Tree &tree, nb::handle value) {
            Leaves leaves;
            return tree.flattenAlike(value, leaves)
                       ? std::optional(toVector(leaves))
                       : std::nullopt;
          },
          nb::arg().none());
  module.def(
      "flatten",
      [](nb::handle value) {
        Leaves leaves;
        Tree tree(value, leaves);
        return std::pair(toVector(leaves), std::move(tree));
      },
      nb::arg().none());
}

static Code compile(Trace &trace) {
  Code code = {callInterruptibly(trace, &Trace::compile), nullptr};
  if (runtime::Status status =
          code.module->lookup(trace.getName(), code.function);
      status.failed())
    throw TraceError(TraceError::TypeError, status.message);
  return code;
}

static std::string print(Trace &trace, const std::string &stage,
                         bool showsLocations) {
  waitForWork(nb::find(trace));
  return stage == "iu"
             ? trace.print(stage, showsLocations)
             : callInterruptibly(trace, &Trace::print, stage, showsLocations);
}

static nb::tuple buildLibrary(Trace &trace, const nb::bytes &path,
                              const nb::bytes &runtime, const std::string &cpu,
                              const std::string &prefix,
                              const std::vector<nb::bytes> &constants) {
  auto toString = [](const nb::bytes &bytes) {
    return std::string(bytes.c_str(), bytes.size());
  };
  LibraryRequest request = {toString(path), toString(runtime), cpu, prefix, {}};
  llvm::append_range(request.constants, llvm::map_range(constants, toString));
  auto [code, header] = callInterruptibly(trace, &Trace::buildLibrary, request);
  return nb::make_tuple(nb::bytes(code.data(), code.size()),
                        nb::bytes(header.data(), header.size()));
}

/// Returns an integer, or else the shape and the bytes of a constant.
static nb::object getNumber(const Sample &sample, unsigned variable) {
  const Number &number = sample.numbers.at(variable);
  if (number.bytes.empty())
    return nb::int_(number.integer);
  StringRef bytes = StringRef(number.bytes).split('\0').second;
  return nb::make_tuple(std::vector(number.shape.begin(), number.shape.end()),
                        nb::bytes(bytes.data(), bytes.size()));
}

static void bindSchemes(nb::module_ &module) {
  nb::class_<Sample>(module, "Sample")
      .def_ro("structure", &Sample::structure)
      .def("get_number", getNumber)
      .def("find_difference", &Sample::findDifference);
  nb::class_<Scheme>(module, "Scheme")
      .def(nb::init<const Sample &, bool>())
      .def("contains", &Scheme::contains)
      .def("widen", &Scheme::widen);
}

static void bindTrace(nb::module_ &module) {
  nb::class_<Trace> builder(module, "Builder");
  bindFunctionBuilder(module, builder);
  builder.def(nb::init<const std::string &>())
      .def("set_location", &Trace::setLocation)
      .def("finish", &Trace::finish)
      .def("scan", &Trace::scan)
      .def(
          "generalize",
          [](Trace &trace, const Scheme *scheme) {
            waitForWork(nb::find(trace));
            return trace.generalize(scheme);
          },
          nb::arg().none())
      .def("split_backward", &Trace::splitBackward)
      .def("target_cuda", &Trace::targetCuda)
      .def("place_results", &Trace::placeResults)
      .def("print", print)
      .def("compile", compile)
      .def("build_library", ::buildLibrary)
      .def("find_copies",
           [](Trace &trace) {
             return callInterruptibly(trace, &Trace::findCopies);
           })
      .def("find_kernels", [](Trace &trace) {
        return callInterruptibly(trace, &Trace::findKernels);
      });
}

/// NumPy cannot import bfloat16 through DLPack, so this gives it the bits.
static nb::object
viewBFloat16(const nb::ndarray<nb::ro, nb::device::cpu> &source) {
  if (source.dtype() != nb::dlpack::dtype{kDLBfloat, 16, 1})
    throw nb::type_error("expected a tensor of bfloat16");
  std::vector<size_t> shape(source.shape_ptr(),
                            source.shape_ptr() + source.ndim());
  return nb::cast(nb::ndarray<nb::numpy, const uint16_t>(
      static_cast<const uint16_t *>(source.data()), shape.size(), shape.data(),
      nb::cast(source), source.stride_ptr()));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's macro.
NB_MODULE(_native, module) {
  // Compiled functions often live in globals, until the interpreter is gone.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translateError);
  bindTree(module);
  bindSchemes(module);
  bindTrace(module);
  bindDeviceArray(module);
  bindRanks(module);
  bindOperands(module);
  bindGuards(module);
  bindProgram(module);
  bindDispatcher(module);
  bindProcess(module);
  bindCommands(module);
  bindOpenMP(module);
  bindXla(module);

  module.attr("version") = IU_VERSION;
  module.def("view_bfloat16", viewBFloat16);
  module.def("set_num_threads", [](int64_t count) {
    runtime::Status status =
        runtime::setThreadCount(count, "the number of threads");
    if (status.failed())
      throw TraceError(TraceError::ValueError, status.message);
  });
}
