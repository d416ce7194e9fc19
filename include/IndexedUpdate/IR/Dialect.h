//===- Dialect.h - The iu dialect -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_IR_DIALECT_H
#define INDEXEDUPDATE_IR_DIALECT_H

#include "mlir/IR/Dialect.h"

#include "IndexedUpdate/IR/Dialect.h.inc"

#endif // INDEXEDUPDATE_IR_DIALECT_H
