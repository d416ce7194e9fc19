//===- CInterface.cpp - The runtime's boundary with C ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CInterface.h"

#include <algorithm>

using namespace mlir::iu::runtime;

IuStatus mlir::iu::runtime::lendToC(Status status) {
  if (!status.failed())
    return {IuSuccess, ""};
  static thread_local std::string message;
  message = std::move(status.message);
  return {status.code, message.c_str()};
}

IuStatus iuCallEntryPoint(const char *name, const int64_t *signature,
                          EntryPoint entryPoint,
                          const DLTensor *const *arguments,
                          DLManagedTensor **const *results) {
  return runForC([&]() -> Status {
    Function function{name, Signature::decode(signature), entryPoint};
    size_t numArguments = function.signature.arguments.size();
    size_t numResults = function.signature.results.size();
    for (size_t i = 0; i < numResults; ++i)
      if (results[i])
        *results[i] = nullptr;
    if (std::count(arguments, arguments + numArguments, nullptr) != 0 ||
        std::count(results, results + numResults, nullptr) != 0)
      return {IuTypeError, "@" + function.name + " was given a null pointer"};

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
