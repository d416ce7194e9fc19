//===- Variables.h - The variables of a scheme, in IR ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_VARIABLES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_VARIABLES_H

#include "Transforms/Generalize/Scheme.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Finds the variables of a scheme in one of its programs, and brings their
/// values to where they are needed.
class Variables {
public:
  Variables(ModuleOp module, const Scheme &scheme);

  /// These return the variable of an extent, or of a number of an op, if any.
  std::optional<unsigned> find(Value tensor, unsigned axis) const;
  std::optional<unsigned> findNumber(Operation *op, unsigned number) const;
  int64_t getSampledExtent(Value tensor, unsigned axis) const {
    return sample.numbers[places.values.at(tensor) + axis].integer;
  }

  /// Makes each extent that is a variable dynamic.
  void hideExtents();
  /// Returns the value of `variable` in the function that `b` builds in. It is
  /// an extent of an argument, or else a new argument.
  Value getValue(ImplicitLocOpBuilder &b, unsigned variable, Type type);
  /// Gives the functions their new types, and asserts that the axes of their
  /// arguments agree where they have one variable.
  SmallVector<unsigned> finish();

private:
  Value addValue(func::FuncOp function, unsigned variable, Type type);
  void pass(Operation *call, unsigned variable, Type type);

  ModuleOp module;
  const Scheme &scheme;
  Sample::Places places;
  Sample sample;
  /// For each function and variable, an axis of an argument that has it.
  DenseMap<std::pair<Operation *, unsigned>, std::pair<Value, unsigned>> axes;
  DenseMap<std::pair<Operation *, unsigned>, Value> values;
  /// Each further such axis, and that first one.
  SmallVector<std::array<std::pair<Value, unsigned>, 2>> repeats;
  DenseMap<Attribute, SmallVector<Operation *>> calls;
  SmallVector<unsigned> parameters;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_VARIABLES_H
