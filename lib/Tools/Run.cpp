//===- Run.cpp - Run a program on files -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Run.h"

#include "Compiler/CodeGenerator.h"
#include "Compiler/SourceProgram.h"
#include "Host/Files.h"
#include "Host/Literal.h"
#include "Host/Npy.h"
#include "IndexedUpdate/Autodiff/Passes.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Reference/Reference.h"
#include "Runtime/CUDA/Device.h"
#include "Tools/Benchmark.h"
#include "Tools/CommandLine.h"
#include "Tools/Print.h"
#include "Tools/Ranks.h"
#include "Transforms/Sharding/Ranks.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace mlir::iu;

static LogicalResult report(llvm::Error error) {
  return report("iu-run", std::move(error));
}

static llvm::Error configureThreads(std::optional<int64_t> threads) {
  runtime::Status status = threads
                               ? runtime::setThreadCount(*threads, "--threads")
                               : runtime::verifyThreadCount();
  return status.failed() ? llvm::createStringError(status.message)
                         : llvm::Error::success();
}

static llvm::Expected<func::FuncOp> findEntry(ModuleOp module, StringRef name) {
  name.consume_front("@");
  SmallVector<func::FuncOp> candidates;
  SmallVector<std::string> names;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    names.push_back(("@" + function.getName()).str());
    if (name.empty() || function.getName() == name)
      candidates.push_back(function);
  }
  if (candidates.size() == 1)
    return candidates.front();
  if (names.empty())
    return makeError("the program has no public function");
  if (name.empty())
    return makeError("choose a function with --entry: {0}",
                     llvm::join(names, ", "));
  return makeError("the program has no public function @{0}, only {1}", name,
                   llvm::join(names, ", "));
}

static llvm::Error verifySignature(func::FuncOp function,
                                   const RunOptions &options) {
  for (auto [verb, types] : {std::pair("takes", function.getArgumentTypes()),
                             std::pair("returns", function.getResultTypes())})
    for (Type type : types)
      if (!isHostType(type))
        return makeError("@{0} {1} {2}, but expected ranked tensors and "
                         "scalars of signless integers, floats or complex "
                         "numbers",
                         function.getName(), verb, type);
  if (options.inputs.size() != function.getNumArguments())
    return makeError(
        "expected {0} --input for the arguments of @{1}, but found "
        "{2}",
        function.getNumArguments(), function.getName(), options.inputs.size());
  if (!options.outputs.empty() &&
      options.outputs.size() != function.getNumResults())
    return makeError("expected {0} --output for the results of @{1}, but found "
                     "{2}",
                     function.getNumResults(), function.getName(),
                     options.outputs.size());
  return llvm::Error::success();
}

/// Truncates a long literal for an error message.
static std::string shorten(StringRef input) {
  constexpr size_t kMaxLength = 200;
  StringRef start = input.split('\n').first.rtrim('\r').take_front(kMaxLength);
  return start.str() + (start == input ? "" : " (and more)");
}

/// Of a sharded argument, this reads only the rows of `shard`.
static llvm::Expected<SmallVector<HostTensor>>
readArguments(func::FuncOp function, const RunOptions &options,
              RowChoice shard = {}) {
  if (llvm::Error error = verifySignature(function, options))
    return error;
  SmallVector<HostTensor> arguments;
  for (auto [i, input, type] :
       llvm::enumerate(options.inputs, function.getArgumentTypes())) {
    llvm::Expected<HostTensor> argument =
        readInput(input, type, isSharded(function, i) ? shard : RowChoice());
    if (!argument)
      return makeError("cannot use '{0}' as argument {1} of @{2}, of type {3}: "
                       "{4}",
                       shorten(input), i, function.getName(), type,
                       llvm::toString(argument.takeError()));
    arguments.push_back(std::move(*argument));
  }
  return arguments;
}

static llvm::Error flushStandardOutput() {
  llvm::outs().flush();
  std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  if (error)
    return makeError("cannot write to standard output: {0}", error.message());
  return llvm::Error::success();
}

static llvm::Error deliver(llvm::Expected<SmallVector<HostTensor>> results,
                           const RunOptions &options) {
  if (!results)
    return results.takeError();
  if (!options.outputs.empty()) {
    SmallVector<OutputFile> files;
    for (auto [path, result] : llvm::zip_equal(options.outputs, *results))
      files.push_back(
          {path, [tensor = result](raw_ostream &os) { writeNpy(tensor, os); }});
    return writeFiles(files);
  }
  for (const HostTensor &result : *results) {
    printLiteral(result, llvm::outs());
    llvm::outs() << '\n';
  }
  return flushStandardOutput();
}

/// A result may lie in one of `arguments`, without keeping it alive.
static llvm::Expected<SmallVector<HostTensor>>
call(const Executable &executable, func::FuncOp function,
     ArrayRef<HostTensor> arguments) {
  auto results = executable.call(
      function.getName(),
      llvm::map_to_vector(arguments, std::mem_fn(&HostTensor::toDLPack)));
  if (!results)
    return results.takeError();
  SmallVector<HostTensor> adopted;
  for (auto [type, result] :
       llvm::zip_equal(function.getResultTypes(), *results))
    adopted.push_back(
        HostTensor::adopt(getElementTypeOrSelf(type), result.release()));
  return adopted;
}

using Deliver = function_ref<llvm::Error(
    llvm::Expected<SmallVector<HostTensor>>, const RunOptions &)>;

static llvm::Error runCompiled(const Executable &executable,
                               func::FuncOp function,
                               ArrayRef<HostTensor> arguments,
                               const RunOptions &options, Deliver deliver) {
  if (!options.bench)
    return deliver(call(executable, function, arguments), options);

  llvm::Expected<Timing> timing = benchmark(executable, function, arguments);
  if (!timing)
    return timing.takeError();
  if (!options.outputs.empty())
    if (llvm::Error error =
            deliver(call(executable, function, arguments), options))
      return error;
  llvm::outs() << llvm::formatv(
      "median {0:f6} ms, fastest {1:f6} ms, {2} calls\n",
      timing->medianSeconds * 1e3, timing->fastestSeconds * 1e3,
      timing->numCalls);
  return flushStandardOutput();
}

/// Runs a function that all ranks of `MPI_COMM_WORLD` call together.
static llvm::Error runOnRanks(const Executable &executable,
                              func::FuncOp function, const RunOptions &given) {
  if (llvm::Error error = verifySignature(function, given))
    return error;
  runtime::mpi::Communicator *ranks = nullptr;
  if (auto status = runtime::mpi::Communicator::get({}, ranks); !ranks)
    return llvm::createStringError(status.message);
  runtime::Signature signature = *getSignature(function);
  llvm::Expected<RunOptions> options = adaptToRank(*ranks, signature, given);
  if (!options)
    return options.takeError();
  auto arguments =
      readArguments(function, *options, {ranks->getRank(), ranks->getSize()});
  if (!arguments)
    return arguments.takeError();

  auto deliver = [&](llvm::Expected<SmallVector<HostTensor>> results,
                     const RunOptions &options) {
    llvm::Error error =
        results ? deliverFromRanks(*ranks, signature, *results, options.outputs)
                : results.takeError();
    return llvm::joinErrors(std::move(error), flushStandardOutput());
  };
  return runCompiled(executable, function, *arguments, *options, deliver);
}

LogicalResult iu::runProgram(const RunOptions &options) {
  if (options.bench && options.useReference)
    return ::report(makeError("--bench times compiled code, not --reference"));
  if (options.compile.grain < 0)
    return ::report(
        makeError("expected --grain to be at least 0, but found {0}",
                  options.compile.grain));
  if (options.printStage && !options.outputs.empty())
    return ::report(
        makeError("--print-stage runs nothing, so it has no --output"));
  if (options.printStage)
    return printProgram("iu-run", options.program, *options.printStage,
                        options.compile);
  if (failed(::report(configureThreads(options.threads))) ||
      llvm::any_of(options.outputs, [&](StringRef path) {
        return failed(::report(verifyOutput(path, options.program)));
      }))
    return failure();

  CompileOptions forDevice = options.compile;
  if (options.compile.target == Target::CUDA && !options.useReference) {
    runtime::cuda::Device *device = nullptr;
    if (runtime::Status status = runtime::cuda::Device::get(0, device); !device)
      return ::report(llvm::createStringError(status.message));
    forDevice.chips = {device->chooseChip()};
  }

  auto source = readProgram(options.program);
  if (!source)
    return ::report(source.takeError());
  SourceProgram program(std::move(*source), llvm::errs());
  ModuleOp module = program.getModule();
  if (!module)
    return failure();
  PassManager pm(module->getName());
  pm.addPass(createVerifyLimitsPass());
  if (options.useReference)
    pm.addPass(createAutodiffPass());
  if (failed(pm.run(module)))
    return failure();

  llvm::Expected<func::FuncOp> function = findEntry(module, options.entry);
  if (!function)
    return ::report(function.takeError());
  if (!options.useReference && isCollective(*function)) {
    FailureOr<Executable> executable = Executable::compile(module, forDevice);
    return failed(executable)
               ? failure()
               : ::report(runOnRanks(*executable, *function, options));
  }
  auto arguments = readArguments(*function, options);
  if (!arguments)
    return ::report(arguments.takeError());

  if (options.useReference)
    return ::report(
        deliver(evaluate(*function, *arguments, options.compile.checkPromises),
                options));
  FailureOr<Executable> executable = Executable::compile(module, forDevice);
  if (failed(executable))
    return failure();
  return ::report(
      runCompiled(*executable, *function, *arguments, options, deliver));
}
