//===- CoreOps.h - The ops that lowering goes through ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_COREOPS_H
#define INDEXEDUPDATE_LIB_IR_COREOPS_H

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

#include "IR/CoreEnums.h.inc"

#define GET_OP_CLASSES
#include "IR/CoreOps.h.inc"

#endif // INDEXEDUPDATE_LIB_IR_COREOPS_H
