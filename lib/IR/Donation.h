//===- Donation.h - Which arguments a function may write ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_DONATION_H
#define INDEXEDUPDATE_LIB_IR_DONATION_H

#include "IndexedUpdate/IR/Dialect.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

inline bool isDonated(func::FuncOp function, unsigned argument) {
  return bool(function.getArgAttr(argument, IUDialect::kDonateAttrName));
}

/// Returns whether `function` may overwrite the argument. Only a public
/// function needs the argument to be donated.
inline bool isWritable(func::FuncOp function, unsigned argument) {
  if (function.isPublic())
    return isDonated(function, argument);
  auto stated = function.getArgAttrOfType<BoolAttr>(
      argument, bufferization::BufferizationDialect::kWritableAttrName);
  return !stated || stated.getValue();
}

/// Returns whether `tensor` is an argument that its function may not overwrite.
inline bool isBorrowed(Value tensor) {
  auto argument = dyn_cast<BlockArgument>(tensor);
  auto function =
      dyn_cast<func::FuncOp>(tensor.getParentBlock()->getParentOp());
  return argument && function && argument.getOwner()->isEntryBlock() &&
         !isWritable(function, argument.getArgNumber());
}

/// Sets `bufferization.writable` on the tensor arguments of a public function,
/// to true exactly for those that are donated.
inline void markWritableArguments(func::FuncOp function) {
  if (!function.isPublic())
    return;
  for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
    if (isa<TensorType>(type))
      function.setArgAttr(
          i, bufferization::BufferizationDialect::kWritableAttrName,
          BoolAttr::get(function.getContext(), isDonated(function, i)));
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_IR_DONATION_H
