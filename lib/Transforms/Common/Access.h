//===- Access.h - A subscript with its oob mode and flags -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_ACCESS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_ACCESS_H

#include "Builders/TensorBuilder.h"
#include "IndexedUpdate/IR/Ops.h"

namespace mlir::iu {

/// A subscript with its `oob` mode and flags. It builds reads and updates that
/// select the same positions from any tensor of the same shape.
struct Access {
  /// Returns the access of `op`, adding `unique` if that can be proved.
  static Access get(IndexedOpInterface op);
  /// `op` may also be `tensor.extract`, `tensor.insert` or their slice forms.
  static Access get(IndexBuilder &b, Operation *op);
  /// Returns an access that needs no checks, and counts nothing from the end.
  static Access trusted(ArrayRef<SubscriptItem> items) {
    return {items, OobMode::Unchecked, Flags::Absolute};
  }

  /// Builds an `iu.at`, whose result is a scalar if the selection has rank 0.
  Value read(TensorBuilder &b, Value tensor, Attribute fill = {}) const;
  Value set(TensorBuilder &b, Value tensor, Value value) const {
    return SetOp::create(b, tensor, subscript, value, oob, flags);
  }
  Value add(TensorBuilder &b, Value tensor, Value value) const {
    return AddOp::create(b, tensor, subscript, value, oob, flags);
  }
  /// Builds the update op called `name`, which must not be `iu.apply`.
  Value update(TensorBuilder &b, OperationName name, Value tensor,
               Value value) const;

  Subscript subscript;
  OobMode oob;
  /// The flags of the ops that are built. `get` keeps only `unique`, `sorted`
  /// and `absolute`.
  Flags flags;
  bool mayRepeat = false;
};

/// Returns the tensor that `op` updates, if it is an update, `tensor.insert` or
/// `tensor.insert_slice`, and otherwise null.
Value getUpdatedTensor(Operation *op);

/// Returns the value that such an op writes, which an `iu.apply` may lack.
Value getWrittenValue(Operation *update);

/// Replaces the items and the index operands of `op`.
void setSubscript(IndexedOpInterface op, const Subscript &subscript);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_ACCESS_H
