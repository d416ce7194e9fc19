//===- Executable.cpp - Compile a module and call it ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Execution/Executable.h"

#include "Execution/JitModule.h"
#include "Runtime/CUDA/Session.h"
#include "Runtime/MPI/Collective.h"

using namespace mlir;
using namespace mlir::iu;

static llvm::Error toError(runtime::Status status) {
  if (!status.failed())
    return llvm::Error::success();
  return llvm::make_error<CallError>(std::move(status));
}

FailureOr<Executable> Executable::compile(ModuleOp module,
                                          const CompileOptions &options) {
  Executable executable;
  executable.module = JitModule::compile(module, options);
  if (!executable.module)
    return failure();
  return executable;
}

llvm::Expected<SmallVector<OwnedTensor>>
Executable::call(StringRef name, ArrayRef<DLTensor> arguments) const {
  const runtime::Function *function = nullptr;
  if (llvm::Error error = toError(module->lookup(name, function)))
    return error;
  SmallVector<DLManagedTensor *> results(function->signature.results.size());
  if (llvm::Error error = toError(
          function->call(arguments.data(), arguments.size(), results.data())))
    return error;
  return SmallVector<OwnedTensor>(results.begin(), results.end());
}

llvm::Error Executable::callInto(StringRef name, ArrayRef<DLTensor> arguments,
                                 ArrayRef<DLTensor> buffers) const {
  const runtime::Function *function = nullptr;
  if (llvm::Error error = toError(module->lookup(name, function)))
    return error;
  return toError(function->callInto(arguments.data(), arguments.size(),
                                    buffers.data(), buffers.size()));
}

llvm::Error iu::setNumThreads(int64_t count) {
  return toError(runtime::setThreadCount(count, "the number of threads"));
}

void iu::setCommunicator(int communicator) {
  runtime::mpi::setCommunicator(communicator);
}

void iu::setCudaStream(void *stream) { runtime::cuda::setStream(stream); }
