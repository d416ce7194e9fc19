//===- Attributes.cpp - Attributes of the iu dialect ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Attributes.h"

#include "IndexedUpdate/IR/Dialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;

#include "IndexedUpdate/IR/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "IndexedUpdate/IR/Attributes.cpp.inc"

void IUDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "IndexedUpdate/IR/Attributes.cpp.inc"
      >();
}
