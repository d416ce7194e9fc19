//===- WidenIntegers.h - Integers that upstream would misfold -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_WORKAROUNDS_WIDENINTEGERS_H
#define INDEXEDUPDATE_LIB_WORKAROUNDS_WIDENINTEGERS_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// Has each cast from `index` to a narrow integer go through `i64`, and each
/// `scf.for` count in `i64`. See `iu-widen-integers` for upstream's faults.
void widenIntegers(Operation *root);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_WORKAROUNDS_WIDENINTEGERS_H
