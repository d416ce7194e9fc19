//===- Gathers.h - What the importers share -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CONVERSION_GATHERS_H
#define INDEXEDUPDATE_LIB_CONVERSION_GATHERS_H

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace mlir::iu {

/// Returns whether `iu` ops can index `tensor` with the elements of `indices`.
inline bool canImport(Value tensor, Value indices) {
  auto getElement = [](Value value) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return type && !type.getEncoding() ? type.getElementType() : Type();
  };
  Type element = getElement(tensor), index = getElement(indices);
  return element && index && isElementType(element) &&
         (index.isIndex() ||
          (isElementType(index) && index.isInteger() && !index.isInteger(1)));
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CONVERSION_GATHERS_H
