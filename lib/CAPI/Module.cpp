//===- Module.cpp - Compile and call programs from C ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate-c/Module.h"

#include "Compiler/SourceProgram.h"
#include "Execution/JitModule.h"
#include "Runtime/ABI/CInterface.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace mlir::iu;
using runtime::runForC;
using runtime::Status;

struct IuModule {
  std::shared_ptr<const JitModule> compiled;
};

/// Names the first of `parameters` whose flag says that it is wrongly null.
static Status
refuseNull(const char *function,
           std::initializer_list<std::pair<const char *, bool>> parameters) {
  for (auto [name, isNull] : parameters)
    if (isNull)
      return {IuTypeError, std::string(function) +
                               " was given a null pointer for '" + name + "'"};
  return {};
}

IuStatus iuModuleCompile(const char *source, size_t size, const char *fileName,
                         uint32_t options, IuModule **module) {
  return runForC([&]() -> Status {
    if (module)
      *module = nullptr;
    if (Status status = refuseNull("iuModuleCompile",
                                   {{"source", !source}, {"module", !module}});
        status.failed())
      return status;
    if ((options & ~uint32_t(IuCheckPromises | IuTargetCuda)) != 0)
      return {IuValueError, "unknown options " + std::to_string(options)};

    std::string messages;
    llvm::raw_string_ostream os(messages);
    SourceProgram program(llvm::MemoryBuffer::getMemBufferCopy(
                              {source, size}, fileName ? fileName : "<source>"),
                          os);
    std::shared_ptr<const JitModule> compiled;
    CompileOptions compileOptions;
    compileOptions.checkPromises = options & IuCheckPromises;
    compileOptions.target = options & IuTargetCuda ? Target::CUDA : Target::CPU;
    if (program.getModule())
      compiled = JitModule::compile(program.getModule(), compileOptions);
    if (!compiled)
      return {IuCompileError, StringRef(messages).rtrim().str()};
    *module = new IuModule{std::move(compiled)};
    return {};
  });
}

void iuModuleDestroy(IuModule *module) { delete module; }

IuStatus iuModuleGetArity(const IuModule *module, const char *name,
                          size_t *numArguments, size_t *numResults) {
  return runForC([&]() -> Status {
    if (Status status =
            refuseNull("iuModuleGetArity", {{"module", !module},
                                            {"function", !name},
                                            {"numArguments", !numArguments},
                                            {"numResults", !numResults}});
        status.failed())
      return status;
    const runtime::Function *function = nullptr;
    Status status = module->compiled->lookup(name, function);
    if (function) {
      *numArguments = function->signature.arguments.size();
      *numResults = function->signature.results.size();
    }
    return status;
  });
}

IuStatus iuModuleCall(const IuModule *module, const char *name,
                      const DLTensor *arguments, size_t numArguments,
                      DLManagedTensor **results, size_t numResults) {
  return runForC([&]() -> Status {
    if (results)
      std::fill_n(results, numResults, nullptr);
    if (Status status = refuseNull(
            "iuModuleCall", {{"module", !module},
                             {"function", !name},
                             {"arguments", !arguments && numArguments != 0},
                             {"results", !results && numResults != 0}});
        status.failed())
      return status;

    const runtime::Function *function = nullptr;
    if (Status status = module->compiled->lookup(name, function); !function)
      return status;
    size_t expected = function->signature.results.size();
    if (numResults != expected)
      return {IuTypeError,
              "@" + function->name + " has " + std::to_string(expected) +
                  " results, but got room for " + std::to_string(numResults)};
    return function->call(arguments, numArguments, results);
  });
}

IuStatus iuModuleCallInto(const IuModule *module, const char *name,
                          const DLTensor *arguments, size_t numArguments,
                          const DLTensor *buffers, size_t numBuffers) {
  return runForC([&]() -> Status {
    if (Status status = refuseNull(
            "iuModuleCallInto", {{"module", !module},
                                 {"function", !name},
                                 {"arguments", !arguments && numArguments != 0},
                                 {"buffers", !buffers && numBuffers != 0}});
        status.failed())
      return status;
    const runtime::Function *function = nullptr;
    if (Status status = module->compiled->lookup(name, function); !function)
      return status;
    return function->callInto(arguments, numArguments, buffers, numBuffers);
  });
}

IuStatus iuSetNumThreads(int64_t count) {
  return runForC(
      [&] { return runtime::setThreadCount(count, "the number of threads"); });
}

void iuSetCommunicator(int communicator) { iuMpiSetCommunicator(communicator); }

void iuSetCudaStream(void *stream) { iuCudaSetStream(stream); }
