//===- Ops.h - Reads and updates ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_IR_OPS_H
#define INDEXEDUPDATE_IR_OPS_H

#include "IndexedUpdate/IR/Attributes.h"
#include "IndexedUpdate/IR/Dialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::iu {

/// Returns whether reads and updates take tensors of `type`.
bool isElementType(Type type);
/// Returns whether `type` is a float or a complex number, or a tensor of them.
bool isDifferentiable(Type type);

// Traits for the algebra of an update's combiner `f(old, value)`.
// NOLINTBEGIN(bugprone-crtp-constructor-accessibility): `Op` derives from them.

/// `f` adds or subtracts the value, so the update is its own derivative.
template <typename ConcreteType>
class AdditiveUpdate : public OpTrait::TraitBase<ConcreteType, AdditiveUpdate> {
};

/// `f` returns the lesser or the greater operand, so a derivative is split
/// evenly among the operands that tie.
template <typename ConcreteType>
class ExtremumUpdate : public OpTrait::TraitBase<ConcreteType, ExtremumUpdate> {
};

/// On integers `f` is associative and commutative, so two updates of the same
/// positions by `v` and `w` equal one by `f(v, w)`.
template <typename ConcreteType>
class MergeableUpdate
    : public OpTrait::TraitBase<ConcreteType, MergeableUpdate> {};

/// On floats `f` rounds, so `acc(f32)` can change the result.
template <typename ConcreteType>
class RoundingUpdate : public OpTrait::TraitBase<ConcreteType, RoundingUpdate> {
};
// NOLINTEND(bugprone-crtp-constructor-accessibility)

} // namespace mlir::iu

#include "IndexedUpdate/IR/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "IndexedUpdate/IR/Ops.h.inc"

#endif // INDEXEDUPDATE_IR_OPS_H
