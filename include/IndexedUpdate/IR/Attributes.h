//===- Attributes.h - Attributes of the iu dialect ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_IR_ATTRIBUTES_H
#define INDEXEDUPDATE_IR_ATTRIBUTES_H

#include "IndexedUpdate/IR/Subscript.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpImplementation.h"

#include "IndexedUpdate/IR/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "IndexedUpdate/IR/Attributes.h.inc"

#endif // INDEXEDUPDATE_IR_ATTRIBUTES_H
