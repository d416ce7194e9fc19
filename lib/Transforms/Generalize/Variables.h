//===- Variables.h - The variables of a scheme, in IR ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_VARIABLES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_VARIABLES_H

#include "Transforms/Generalize/Scheme.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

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
  /// Gives the functions their new types, and has each start by asserting which
  /// extents are equal, and that none is 0.
  SmallVector<unsigned> finish();

private:
  /// An axis of an argument, or a scalar argument.
  using Extent = std::pair<Value, unsigned>;

  void addPremise(Extent first, std::optional<Extent> other);
  Value addValue(func::FuncOp function, unsigned variable, Type type);
  void pass(Operation *call, unsigned variable, Type type);

  ModuleOp module;
  const Scheme &scheme;
  Sample::Places places;
  Sample sample;
  /// The variables that are extents.
  DenseSet<unsigned> extents;
  /// For each function and variable, the first argument that has it.
  llvm::MapVector<std::pair<Operation *, unsigned>, Extent> axes;
  /// Each further axis that has it, after that first one.
  SmallVector<std::pair<Extent, Extent>> repeats;
  DenseMap<std::pair<Operation *, unsigned>, Value> values;
  DenseMap<Attribute, SmallVector<Operation *>> calls;
  SmallVector<unsigned> parameters;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_VARIABLES_H
