//===- Reference.h - A slow, plain evaluator ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The evaluator is an independent definition of what programs mean, against
// which the compiler is tested. It has its own index rules and arithmetic on
// purpose, and must not use the compiler's.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_REFERENCE_REFERENCE_H
#define INDEXEDUPDATE_LIB_REFERENCE_REFERENCE_H

#include "Host/HostTensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Evaluates `function` on `arguments`, which must match its type and are not
/// modified. A failure of the program is returned as a `CallError`.
llvm::Expected<SmallVector<HostTensor>> evaluate(func::FuncOp function,
                                                 ArrayRef<HostTensor> arguments,
                                                 bool checkPromises);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_REFERENCE_REFERENCE_H
