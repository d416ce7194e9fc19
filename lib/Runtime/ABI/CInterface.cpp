//===- CInterface.cpp - The runtime's boundary with C ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ABI/CInterface.h"

#include "Runtime/CUDA/Device.h"
#include "Runtime/CUDA/Session.h"
#include "Runtime/MPI/Collective.h"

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
  if (!kernels)
    return nullptr;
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

void iuMpiSetCommunicator(int fortran) { mpi::setCommunicator(fortran); }

void iuCudaReleaseMemory() { (void)cuda::Device::releaseUnusedMemory(); }

static Status refuseNull(const Function &function, const char *noun,
                         size_t number) {
  return function.refuse(
      {IuTypeError, "@" + function.name + " was given a null pointer for " +
                        noun + " " + std::to_string(number)});
}

/// Fills `tensors` from as many `pointers`.
static Status dereference(const Function &function, const char *noun,
                          const DLTensor *const *pointers,
                          std::vector<DLTensor> &tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!pointers[i])
      return refuseNull(function, noun, i);
    tensors[i] = *pointers[i];
  }
  return {};
}

IuStatus iuCallEntryPoint(const char *name, const int64_t *signature,
                          EntryPoint entryPoint, const char *kernels,
                          const DLTensor *const *arguments,
                          DLManagedTensor **const *results) {
  return runForC([&]() -> Status {
    Function function{name, Signature::decode(signature), entryPoint,
                      getLibrary(kernels)};
    size_t numResults = function.signature.results.size();
    for (size_t i = 0; i < numResults; ++i)
      if (results[i])
        *results[i] = nullptr;
    std::vector<DLTensor> tensors(function.signature.arguments.size());
    if (Status status = dereference(function, "argument", arguments, tensors);
        status.failed())
      return status;
    for (size_t i = 0; i < numResults; ++i)
      if (!results[i])
        return refuseNull(function, "result", i);

    std::vector<DLManagedTensor *> managed(numResults);
    Status status =
        function.call(tensors.data(), tensors.size(), managed.data());
    for (size_t i = 0; i < numResults; ++i)
      *results[i] = managed[i];
    return status;
  });
}

IuStatus iuCallEntryPointInto(const char *name, const int64_t *signature,
                              EntryPoint entryPoint, const char *kernels,
                              const DLTensor *const *arguments,
                              const DLTensor *const *buffers) {
  return runForC([&]() -> Status {
    Function function{name, Signature::decode(signature), entryPoint,
                      getLibrary(kernels)};
    std::vector<DLTensor> inputs(function.signature.arguments.size()),
        outputs(function.signature.results.size());
    Status status = dereference(function, "argument", arguments, inputs);
    if (!status.failed())
      status = dereference(function, "result buffer", buffers, outputs);
    return status.failed() ? status
                           : function.callInto(inputs.data(), inputs.size(),
                                               outputs.data(), outputs.size());
  });
}
