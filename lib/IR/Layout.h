//===- Layout.h - The strides that an argument may have -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_LAYOUT_H
#define INDEXEDUPDATE_LIB_IR_LAYOUT_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::iu {

/// Gives the strides with which a public function takes an argument in place.
inline constexpr StringLiteral kLayoutAttrName = "iu.layout";

/// Returns the `iu.layout` of an argument, or null.
inline StridedLayoutAttr getArgumentLayout(FunctionOpInterface function,
                                           unsigned argument) {
  return function.getArgAttrOfType<StridedLayoutAttr>(argument,
                                                      kLayoutAttrName);
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_IR_LAYOUT_H
