//===- ForwardedResults.h - Results that are arguments --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_FORWARDEDRESULTS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_FORWARDEDRESULTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::iu {

/// A result that is always the buffer of a donated argument, or of any argument
/// of a private function.
struct ForwardedResult {
  func::FuncOp function;
  unsigned result;
  unsigned argument;
  Type type;
  DictionaryAttr attributes;
  bool hasCalls = false;
};

/// Removes each forwarded result from its function, and adds it to `dropped`.
/// Returns whether a caller changed, and so may now forward a result itself.
bool dropForwardedResults(ModuleOp module,
                          SmallVectorImpl<ForwardedResult> &dropped);

/// Puts back those of the `dropped` results that belong to public functions.
void restorePublicResults(ArrayRef<ForwardedResult> dropped);

/// Returns the calls of `function`, or nothing if it has any other use.
std::optional<SmallVector<func::CallOp>> getCalls(func::FuncOp function);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_FORWARDEDRESULTS_H
