//===- WidenIntegers.h - Integers that upstream would misfold ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_LEGALIZE_WIDENINTEGERS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_LEGALIZE_WIDENINTEGERS_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// Does what `iu-widen-integers` does to the ops under `root`.
void widenIntegers(Operation *root);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_LEGALIZE_WIDENINTEGERS_H
