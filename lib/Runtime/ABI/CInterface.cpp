//===- CInterface.cpp - The runtime's boundary with C ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ABI/CInterface.h"

#include "Runtime/CUDA/Session.h"

using namespace mlir::iu::runtime;

IuStatus mlir::iu::runtime::lendToC(const Status &status) {
  if (!status.failed())
    return {IuSuccess, ""};
  static thread_local std::string message;
  message = status.toString();
  return {status.code, message.c_str()};
}

/// A compiled library is never unloaded, and neither are its kernels.
static std::shared_ptr<cuda::KernelLibrary> getLibrary(const char *kernels) {
  static std::mutex mutex;
  static auto *libraries =
      new std::map<const char *, std::shared_ptr<cuda::KernelLibrary>>;
  std::scoped_lock lock(mutex);
  auto &library = (*libraries)[kernels];
  if (!library)
    library = std::make_shared<cuda::KernelLibrary>(kernels);
  return library;
}

void iuCudaSetStream(void *stream) { cuda::setStream(stream); }

IuStatus iuCallEntryPoint(const char *name, const int64_t *signature,
                          EntryPoint entryPoint,
                          const DLTensor *const *arguments,
                          DLManagedTensor **const *results) {
  return iuCallCudaEntryPoint(name, signature, entryPoint, arguments, results,
                              /*kernels=*/nullptr);
}

IuStatus iuCallCudaEntryPoint(const char *name, const int64_t *signature,
                              EntryPoint entryPoint,
                              const DLTensor *const *arguments,
                              DLManagedTensor **const *results,
                              const char *kernels) {
  return runForC([&]() -> Status {
    Function function{name, Signature::decode(signature), entryPoint,
                      kernels ? getLibrary(kernels) : nullptr};
    size_t numArguments = function.signature.arguments.size();
    size_t numResults = function.signature.results.size();
    for (size_t i = 0; i < numResults; ++i)
      if (results[i])
        *results[i] = nullptr;
    auto refuseNull = [&](const char *what, size_t number) {
      return Status{IuTypeError, "@" + function.name +
                                     " was given a null pointer for " + what +
                                     std::to_string(number)};
    };
    for (size_t i = 0; i < numArguments; ++i)
      if (!arguments[i])
        return refuseNull("argument ", i);
    for (size_t i = 0; i < numResults; ++i)
      if (!results[i])
        return refuseNull("result ", i);

    std::vector<DLTensor> tensors(numArguments);
    for (size_t i = 0; i < numArguments; ++i)
      tensors[i] = *arguments[i];
    std::vector<DLManagedTensor *> managed(numResults);
    Status status = function.call(tensors.data(), numArguments, managed.data());
    for (size_t i = 0; i < numResults; ++i)
      *results[i] = managed[i];
    return status;
  });
}
