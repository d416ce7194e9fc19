//===- Run.cpp - Run a program on files -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Run.h"

#include "Execution/Benchmark.h"
#include "Host/Files.h"
#include "Host/Literal.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "Reference/Reference.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::iu;

/// More threads than this are a slip of the finger.
static constexpr int64_t kMaxThreads = 1024;

static LogicalResult report(llvm::Error error) {
  if (!error)
    return success();
  StringRef prefix = error.isA<CallError>() ? "" : "iu-run: error: ";
  llvm::errs() << prefix << llvm::toString(std::move(error)) << '\n';
  return failure();
}

static llvm::Error configureThreads(std::optional<int64_t> threads) {
  StringRef source = "--threads";
  std::string text = threads ? std::to_string(*threads) : "";
  if (!threads) {
    source = "IU_NUM_THREADS";
    text = llvm::sys::Process::GetEnv(source).value_or("");
    if (text.empty())
      return llvm::Error::success();
  }
  int64_t count;
  if (StringRef(text).getAsInteger(10, count) || count < 1 ||
      count > kMaxThreads)
    return makeError("expected {0} to be from 1 to {1}, but found '{2}'",
                     source, kMaxThreads, text);
  runtime::setThreadCount(int(count));
  return llvm::Error::success();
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
  for (Type type : llvm::concat<const Type>(function.getArgumentTypes(),
                                            function.getResultTypes()))
    if (!isHostType(type))
      return makeError("@{0} takes or returns {1}, which no .npy file holds",
                       function.getName(), type);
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

static llvm::Expected<SmallVector<HostTensor>>
readArguments(func::FuncOp function, const RunOptions &options) {
  if (llvm::Error error = verifySignature(function, options))
    return error;
  SmallVector<HostTensor> arguments;
  for (auto [i, input, type] :
       llvm::enumerate(options.inputs, function.getArgumentTypes())) {
    llvm::Expected<HostTensor> argument = readInput(input, type);
    if (!argument)
      return makeError("cannot use '{0}' as argument {1} of @{2}, of type {3}: "
                       "{4}",
                       input, i, function.getName(), type,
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
  if (!options.outputs.empty())
    return writeOutputs(*results, options.outputs);
  for (const HostTensor &result : *results) {
    printLiteral(result, llvm::outs());
    llvm::outs() << '\n';
  }
  return flushStandardOutput();
}

static llvm::Error runCompiled(const Executable &executable,
                               func::FuncOp function,
                               ArrayRef<HostTensor> arguments,
                               const RunOptions &options) {
  if (!options.bench)
    return deliver(executable.call(function.getName(), arguments), options);

  llvm::Expected<Timing> timing = benchmark(executable, function, arguments);
  if (!timing)
    return timing.takeError();
  if (!options.outputs.empty())
    if (llvm::Error error =
            deliver(executable.call(function.getName(), arguments), options))
      return error;
  llvm::outs() << llvm::formatv(
      "median {0:f6} ms, fastest {1:f6} ms, {2} calls\n",
      timing->medianSeconds * 1e3, timing->fastestSeconds * 1e3,
      timing->numCalls);
  return flushStandardOutput();
}

LogicalResult iu::runProgram(const RunOptions &options) {
  if (options.bench && options.useReference)
    return report(makeError("--bench times compiled code, not --reference"));
  if (options.compile.grain < 0)
    return report(makeError("expected --grain to be at least 0, but found {0}",
                            options.compile.grain));
  if (failed(report(configureThreads(options.threads))))
    return failure();

  auto file = llvm::MemoryBuffer::getFileOrSTDIN(options.program);
  if (!file)
    return report(makeError("cannot read '{0}': {1}", options.program,
                            file.getError().message()));
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*file), SMLoc());

  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  SourceMgrDiagnosticHandler diagnostics(sources, &context);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return failure();

  llvm::Expected<func::FuncOp> function = findEntry(*module, options.entry);
  if (!function)
    return report(function.takeError());
  auto arguments = readArguments(*function, options);
  if (!arguments)
    return report(arguments.takeError());

  if (options.useReference)
    return report(
        deliver(evaluate(*function, *arguments, options.compile.checkPromises),
                options));
  FailureOr<Executable> executable =
      Executable::compile(*module, options.compile);
  if (failed(executable))
    return failure();
  return report(runCompiled(*executable, *function, *arguments, options));
}
