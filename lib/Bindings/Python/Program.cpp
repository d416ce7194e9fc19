//===- Program.cpp - A traced function, ready to run ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Program.h"

#include "Runtime/ABI/StridedArray.h"
#include "Runtime/MPI/Collective.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

using namespace mlir::iu;
using namespace mlir::iu::python;

void Program::appendCaptured(llvm::SmallVectorImpl<Operand> &operands,
                             nb::handle convert) const {
  for (nb::handle array : captured)
    operands.emplace_back(nb::borrow(array), convert);
}

bool Program::prepare(llvm::SmallVectorImpl<Operand> &operands,
                      nb::handle convert) const {
  for (const Guard &guard : guards)
    if (!guard.holds())
      return false;
  if (captured.empty())
    return true;
  size_t numArguments = operands.size();
  appendCaptured(operands, convert);
  if (llvm::equal(llvm::drop_begin(operands, numArguments), capturedTypes,
                  std::mem_fn(&Operand::hasType)))
    return true;
  operands.truncate(numArguments);
  return false;
}

/// Raises if two arguments that the function assigns to share elements, since
/// writing one back would undo the writes to the other.
static void verifyApart(const Program &program,
                        llvm::ArrayRef<Operand> operands,
                        llvm::ArrayRef<runtime::Argument> arguments) {
  auto getArray = [&](size_t i) {
    return runtime::StridedArray(arguments[i],
                                 program.code.function->signature.arguments[i]);
  };
  llvm::ArrayRef<Program::Assignment> rest = program.assignments;
  while (!rest.empty()) {
    size_t first = rest.consume_front().first;
    for (size_t second : llvm::make_first_range(rest))
      if (getArray(first).overlaps(getArray(second)))
        program.handler.attr("verify_apart")(operands[first].getObject(),
                                             operands[second].getObject());
  }
}

/// Has the handler copy assigned elements into the caller's arrays.
static void writeBack(const Program &program, llvm::ArrayRef<Operand> operands,
                      llvm::ArrayRef<runtime::Result> results, Leaves &leaves) {
  nb::list given, found, donors;
  for (const Operand &operand : operands)
    given.append(operand.getObject());
  for (auto [result, leaf] : llvm::zip_equal(results, leaves)) {
    found.append(leaf);
    donors.append(result.donor);
  }
  nb::object kept = program.handler.attr("write_back")(given, found, donors);
  for (auto [i, leaf] : llvm::enumerate(leaves))
    leaf = kept[i];
}

static nb::object makeException(nb::handle handler,
                                const runtime::Status &status) {
  auto toBytes = [](const std::string &text) {
    return nb::bytes(text.data(), text.size());
  };
  nb::object location = nb::none();
  if (status.location)
    location =
        nb::make_tuple(toBytes(status.location->file), status.location->line);
  return handler.attr("make_exception")(int(status.code), status.cause.c_str(),
                                        toBytes(status.message),
                                        status.formatArgs, location);
}

static uint64_t identifyTables(llvm::ArrayRef<Operand> operands) {
  uint64_t hash = 0;
  for (const Operand &operand : operands)
    if (operand.getTraits() & Operand::kSharded)
      hash = runtime::mpi::hash(
          hash + nb::inst_ptr<Shard>(operand.getValue())->serial);
  return hash;
}

nb::object Program::run(llvm::MutableArrayRef<Operand> operands) const {
  if (operands.size() != code.function->signature.arguments.size())
    throw nb::value_error("the arguments changed during the call");
  llvm::SmallVector<runtime::Argument, 8> arguments;
  for (Operand &operand : operands)
    arguments.push_back(operand.getArgument());
  if (assignments.size() > 1)
    verifyApart(*this, operands, arguments);

  // The GIL protects `spareResults`. A concurrent call finds it empty.
  std::vector<runtime::Result> results = std::move(spareResults);
  llvm::scope_exit recycle([&] {
    for (runtime::Result &result : results)
      result.reset();
    spareResults = std::move(results);
  });
  std::optional<runtime::cuda::StreamScope> stream;
  if (code.function->kernels)
    stream.emplace(toStream(nb::cast<uintptr_t>(handler.attr("get_stream")())));
  const runtime::Signature &signature = code.function->signature;
  std::optional<runtime::mpi::CommunicatorScope> ranks;
  if (signature.isCollective)
    ranks.emplace(nb::cast<runtime::mpi::Communicator *>(handler.attr("ranks")),
                  identifyTables(operands));
  runtime::Status status;
  {
    nb::gil_scoped_release release;
    status = code.function->call(arguments.data(), results);
  }
  if (status.failed()) {
    // A signal handler may have ended the call.
    if (PyErr_Occurred())
      nb::raise_python_error();
    nb::object error = makeException(handler, status);
    PyErr_SetObject(error.type().ptr(), error.ptr());
    nb::raise_python_error();
  }

  Leaves leaves;
  for (auto [i, result] : llvm::enumerate(results)) {
    bool isOnDevice = result.device != runtime::kHost;
    nb::object leaf = wrapResult(result, resultDtypes[i], operands);
    leaves.push_back(isOnDevice ? handler.attr("wrap")(leaf) : std::move(leaf));
  }
  if (llvm::any_of(assignments, [&](const Assignment &assignment) {
        return results[assignment.second].donor != assignment.first;
      }))
    writeBack(*this, operands, results, leaves);
  for (size_t i = 0; signature.isCollective && i < leaves.size(); ++i)
    if (signature.results[i].shardedRows)
      leaves[i] = handler.attr("wrap_shard")(leaves[i], i);
  for (size_t i : numbers)
    leaves[i] = leaves[i].attr("item")();
  return resultTree.unflatten(
      llvm::ArrayRef(leaves).take_front(resultTree.getNumLeaves()));
}

/// For Python's cycle collector: a guard may refer to the function.
static int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self))
    return 0;
  for (const Guard &guard : nb::inst_ptr<Program>(self)->guards)
    if (int result = guard.traverse(visit, arg))
      return result;
  return 0;
}

void python::bindProgram(nb::module_ &module) {
  [[maybe_unused]] nb::class_<Code> code(module, "Code");
  static const PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void *>(traverse)}, {}};
  nb::class_<Program>(module, "Program", nb::type_slots(slots))
      .def("__init__",
           [](Program *self, Code code, nb::tuple captured,
              const std::vector<Operand> &capturedOperands,
              std::vector<Guard> guards,
              std::vector<Program::Assignment> assignments, Tree resultTree,
              nb::tuple resultDtypes, std::vector<size_t> numbers,
              nb::object handler) {
             new (self)
                 Program{std::move(code),
                         std::move(captured),
                         llvm::map_to_vector(capturedOperands,
                                             std::mem_fn(&Operand::getType)),
                         std::move(guards),
                         std::move(assignments),
                         std::move(resultTree),
                         std::move(resultDtypes),
                         std::move(numbers),
                         std::move(handler)};
           })
      .def("is_current", [](const Program &program) {
        return llvm::all_of(program.guards, std::mem_fn(&Guard::holds));
      });
}
