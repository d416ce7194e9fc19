//===- ResultBuffers.h - Results in the caller's memory -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_ABI_RESULTBUFFERS_H
#define INDEXEDUPDATE_LIB_RUNTIME_ABI_RESULTBUFFERS_H

#include "Runtime/ABI/Function.h"

namespace mlir::iu::runtime {

/// The buffers that the caller of a function gives for its results.
class ResultBuffers {
public:
  ResultBuffers(const Function &function, const Argument *buffers)
      : function(function), types(function.signature.results),
        buffers(buffers) {}

  /// Fails unless the buffers are in row-major order, apart from one another,
  /// and on the host or on `device`, which is that of the arguments.
  Status verify(int device) const;

  bool hasAnyOnHost() const;

  /// Lets `call` compute results in the buffers that overlap no argument.
  void lend(Call &call, const Argument *arguments) const;

  /// Copies the results that were computed elsewhere. A failure sets the status
  /// of `call`.
  void deliver(Call &call, std::vector<Result> &results) const;

private:
  Status refuse(IuStatusCode code, size_t number,
                const std::string &fault) const;

  const Function &function;
  const std::vector<Parameter> &types;
  const Argument *buffers;
};

} // namespace mlir::iu::runtime

#endif // INDEXEDUPDATE_LIB_RUNTIME_ABI_RESULTBUFFERS_H
