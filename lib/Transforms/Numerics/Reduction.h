//===- Reduction.h - The terms and running value of a reduction -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_NUMERICS_REDUCTION_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_NUMERICS_REDUCTION_H

#include "Builders/TensorBuilder.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace mlir::iu {

/// Builds the pieces of a linalg op that folds terms into its one result:
///
///   ^bb0(%x: f32, %y: f32, %running: f32):
///     %term = arith.mulf %x, %y : f32
///     %next = arith.addf %running, %term : f32  // The combiner.
///     linalg.yield %next : f32
///
/// The running value is held as a *state* of one or more scalars. A wide sum
/// has an `f64` for each real or imaginary part, plus a second for the rounding
/// error if the part is itself `f64`. Other states are the plain value.
class Reduction {
public:
  using State = SmallVector<Value>;

  /// Matches an op on tensors whose running value only the combiner uses. The
  /// pieces are built with `b`.
  static std::optional<Reduction> match(TensorBuilder &b, linalg::LinalgOp op);

  Operation *getCombiner() const { return combiner; }
  /// Returns the value of the body that the combiner takes in.
  Value getTerm() const { return term; }
  /// Returns whether this is a float sum that needs a wider running value.
  bool isWide() const { return wide; }
  SmallVector<Type> getStateTypes() const;

  /// Returns the identity element of `merge`.
  State buildNeutral();
  /// Returns the state that holds one term, or the initial value.
  State toState(Value number);
  State merge(ValueRange running, ValueRange added);
  /// Rounds a state to the element type.
  Value fromState(ValueRange state);

  /// Builds a term from one element of each input.
  Value buildTerm(ValueRange elements);
  bool canLoadTerms();
  /// Builds a term by loading the inputs, if `canLoadTerms`. `position` indexes
  /// the result, and `reduced` has a coordinate for each reduced loop.
  Value loadTerm(ValueRange position, ValueRange reduced);

  /// Builds a parallel op that overwrites the init. `body` is given an element
  /// of each of `inputs`, which have the result's shape.
  Value buildResult(ValueRange inputs, TensorBuilder::Body body);

private:
  Reduction(TensorBuilder &b, linalg::LinalgOp op, Operation *combiner);

  TensorBuilder &b;
  linalg::LinalgOp op;
  Operation *combiner;
  Value term;
  /// The element type, and the type of its real part.
  Type type, partType;
  bool wide;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_NUMERICS_REDUCTION_H
