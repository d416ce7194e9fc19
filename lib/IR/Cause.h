//===- Cause.h - Why a check fails, for front ends ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_CAUSE_H
#define INDEXEDUPDATE_LIB_IR_CAUSE_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// A string on a `cf.assert` or an `iu.check`, which a failed call returns as
/// `Status::cause`. No pass depends on its value. Python uses it to choose the
/// type of the exception:
///
///   cf.assert %fits, "the result is too large" {iu.cause = "overflow"}
inline constexpr StringLiteral kCauseAttrName = "iu.cause";

/// A dense op's operands differ in an extent. The format arguments are both
/// sizes.
inline constexpr StringLiteral kOperandSizesCause = "operand_sizes";
/// An update's value does not fit its selection. The format arguments are the
/// value's extent and the selection's.
inline constexpr StringLiteral kValueSizeCause = "value_size";

/// Returns the cause of an assertion or a check, which is empty if it has none.
inline StringRef getCause(Operation *op) {
  auto cause = op->getAttrOfType<StringAttr>(kCauseAttrName);
  return cause ? cause.getValue() : "";
}

inline void setCause(Operation *op, StringRef cause) {
  if (!cause.empty())
    op->setAttr(kCauseAttrName, StringAttr::get(op->getContext(), cause));
}

/// Sets the cause of the check that defines `witness`, and returns `witness`.
/// Does nothing to a constant witness, whose check was folded away.
inline Value setCause(Value witness, StringRef cause) {
  if (!witness.getDefiningOp()->hasTrait<OpTrait::ConstantLike>())
    setCause(witness.getDefiningOp(), cause);
  return witness;
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_IR_CAUSE_H
