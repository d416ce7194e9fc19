//===- Access.h - A selection, apart from any op --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_ACCESS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_ACCESS_H

#include "Builders/TensorBuilder.h"
#include "IndexedUpdate/IR/Ops.h"

namespace mlir::iu {

/// The positions that a read or an update selects, for building others that
/// select the same from tensors of the same shape.
struct Access {
  /// Uniqueness that can be proved becomes a flag.
  static Access get(IndexedOpInterface op);
  /// `op` may also be `tensor.extract`, `tensor.insert` or their slice forms.
  static Access get(IndexBuilder &b, Operation *op);
  /// Returns an access that needs no checks, and counts nothing from the end.
  static Access trusted(ArrayRef<SubscriptItem> items) {
    return {items, OobMode::Unchecked, Flags::Absolute};
  }

  /// Returns a scalar, if the selection has rank 0.
  Value read(TensorBuilder &b, Value tensor, Attribute fill = {}) const;
  Value set(TensorBuilder &b, Value tensor, Value value) const {
    return SetOp::create(b, tensor, subscript, value, oob, flags);
  }
  /// Builds the update `name`, which is any but `iu.apply`.
  Value update(TensorBuilder &b, OperationName name, Value tensor,
               Value value) const;

  Subscript subscript;
  OobMode oob;
  /// Of `unique`, `sorted` and `absolute`.
  Flags flags;
  bool mayRepeat = false;
};

/// Returns the tensor that `op` updates, if it is an update, `tensor.insert` or
/// `tensor.insert_slice`, and otherwise null.
Value getUpdatedTensor(Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_ACCESS_H
