//===- Sweeps.h - Runs the rules over a block -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_SWEEPS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_SWEEPS_H

#include "Autodiff/Coverage.h"
#include "Autodiff/Derivative.h"
#include "Autodiff/Residuals.h"
#include "IndexedUpdate/Autodiff/DifferentiableOpInterface.h"

namespace mlir::iu {

/// What the two modes share. The rules of this project work layer by layer.
/// Those of others see numbers alone, in the types of their values, and their
/// ops are taken to connect each element of an operand to each of a result.
class Sweep {
public:
  Sweep(TensorBuilder &b, const Activity &activity, const Coverage &coverage)
      : b(b), activity(activity), coverage(coverage) {}

  /// Does not know the results of ops that a rule has replaced.
  bool needs(Layer layer, Value value) const {
    return layer == Layer::Mask ? coverage.needsMask(value)
                                : activity.isActive(value);
  }
  /// Returns the layers that any of `values` needs.
  SmallVector<Layer, 2> getLayers(ValueRange values) const;

protected:
  TensorBuilder &b;
  const Activity &activity;
  const Coverage &coverage;
  /// The op whose rule is running.
  Operation *current = nullptr;
};

/// Forward mode puts each op's derivative right after it.
class Tangents final : public ForwardSweep, public Sweep {
public:
  using Sweep::Sweep;

  LogicalResult sweep(Block &block);

  /// Returns a layer of a tangent, building it if it is uniform.
  Value get(Layer layer, Value value) { return widen(b, peek(layer, value)); }
  /// As `get`, for a rule that only moves numbers: they may be of half
  /// precision.
  Value peek(Layer layer, Value value);
  /// Returns the mask of a tangent, or null if it needs none.
  Value getMask(Value value) const { return tangents.lookup(value).mask; }
  void set(Layer layer, Value result, Value array);

  TensorBuilder &getBuilder() override { return b; }
  bool hasTangent(Value value) const override {
    return tangents.contains(value);
  }
  Value getTangent(Value value) override;
  void setTangent(Value result, Value tangent) override;

private:
  DenseMap<Value, Derivative> tangents;
};

/// The adjoints that one block of backward code works on. That code uses
/// forward values freely, even where they are out of scope; `supplyResiduals`
/// makes it valid afterwards.
class Adjoints final : public ReverseSweep, public Sweep {
public:
  Adjoints(TensorBuilder &b, const Activity &activity, const Coverage &coverage,
           SmallVectorImpl<Reversal> &reversals)
      : Sweep(b, activity, coverage), reversals(reversals) {}

  /// Returns adjoints that are all zero, for a nested block.
  Adjoints nest() const { return {b, activity, coverage, reversals}; }
  /// Builds the backward code of `block`, given the adjoints that it yields.
  LogicalResult sweep(Block &block);
  /// Call this once `backward` is complete.
  void addReversal(Block &forward, Block &backward) {
    reversals.push_back({&forward, &backward});
  }

  /// Takes a sum, whose numbers may be of half precision, and adds to it in
  /// place. It is called later.
  using Addition = std::function<Value(Value)>;
  /// A layer of an adjoint is a dense part, which may be null, and additions
  /// that wait for all of that, so that they seldom start from zeros.
  struct Sum {
    Value dense;
    SmallVector<std::pair<Location, Addition>, 0> additions;
    /// The most updates that the additions make.
    size_t numUpdates = 0;
  };

  /// Returns a layer of an adjoint, building it if it is uniform.
  Value get(Layer layer, Value result);
  /// As `get`, for a rule that only moves numbers: they may be of half
  /// precision.
  Value peek(Layer layer, Value result);
  /// Returns the mask of an adjoint, or null if it needs none.
  Value getMask(Value result);
  /// Returns the numbers of a complete adjoint, in the type of `value`.
  Value getRounded(Value value);

  // These two do nothing for a layer that is not needed.

  void add(Layer layer, Value operand, Value term);
  void addInPlace(Layer layer, Value operand, Addition addition,
                  size_t numUpdates = 1);

  /// Removes what has been added to a layer.
  Sum take(Layer layer, Value value);
  /// Removes the dense part alone.
  Value takeDense(Layer layer, Value value);
  bool hasDense(Layer layer, Value value) const;

  TensorBuilder &getBuilder() override { return b; }
  bool isActive(Value value) const override { return activity.isActive(value); }
  bool hasAdjoint(Value result) const override {
    return sums.contains({result, Layer::Numbers});
  }
  Value getAdjoint(Value result) override;
  void addToAdjoint(Value operand, Value term) override;
  void addToAdjointInPlace(Value operand, Addition addition) override;

private:
  /// Passes the masks of the current op's results on to `operand`. Returns
  /// whether any of their elements takes part, or null if that is certain.
  Value passMasksTo(Value operand);

  SmallVectorImpl<Reversal> &reversals;
  DenseMap<std::pair<Value, Layer>, Sum> sums;
};

/// Makes the additions of `sum`, to `base`.
Value applyAdditions(TensorBuilder &b, const Adjoints::Sum &sum, Value base);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_SWEEPS_H
