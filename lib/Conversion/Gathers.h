//===- Gathers.h - What the importers share -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CONVERSION_GATHERS_H
#define INDEXEDUPDATE_LIB_CONVERSION_GATHERS_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace mlir::iu {

/// Returns whether `iu` ops can index `tensor` with the elements of `indices`.
inline bool canImport(Value tensor, Value indices) {
  auto getElement = [](Value value) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return type && !type.getEncoding() ? type.getElementType() : Type();
  };
  auto isInteger = [](Type type) {
    return llvm::any_of(ArrayRef<unsigned>{8, 16, 32, 64}, [&](unsigned width) {
      return type.isSignlessInteger(width);
    });
  };

  Type element = getElement(tensor), index = getElement(indices);
  if (!element || !index || !(index.isIndex() || isInteger(index)))
    return false;
  if (auto complex = dyn_cast<ComplexType>(element))
    return isa<Float32Type, Float64Type>(complex.getElementType());
  return element.isSignlessInteger(1) || isInteger(element) ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element);
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CONVERSION_GATHERS_H
