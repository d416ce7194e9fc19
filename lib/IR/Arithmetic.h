//===- Arithmetic.h - Division and powers, as the dialect defines them ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_ARITHMETIC_H
#define INDEXEDUPDATE_LIB_IR_ARITHMETIC_H

#include "mlir/IR/Builders.h"

namespace mlir::iu {

/// Build the scalar code of `iu.div` and `iu.pow`, for any number type.
Value buildQuotient(ImplicitLocOpBuilder &b, Value lhs, Value rhs,
                    bool isUnsigned);
Value buildPower(ImplicitLocOpBuilder &b, Value base, Value exponent,
                 bool isUnsigned);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_IR_ARITHMETIC_H
