//===- Sweeps.h - Runs the rules over a block -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_SWEEPS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_SWEEPS_H

#include "Autodiff/ControlFlow.h"
#include "Autodiff/Derivative.h"
#include "Autodiff/MaskAnalysis.h"
#include "IndexedUpdate/Autodiff/DifferentiableOpInterface.h"

namespace mlir::iu {

/// A *sweep* runs the rules of a block's active ops, forward or backward. The
/// built-in rules use `Tangents` and `Adjoints`, and handle both layers. An
/// external rule sees only the numbers, through `ForwardSweep` or
/// `ReverseSweep`. For its masks, every result element is assumed to depend on
/// every operand element.
class Sweep {
public:
  Sweep(TensorBuilder &b, const Activity &activity,
        const MaskAnalysis &maskAnalysis)
      : b(b), activity(activity), maskAnalysis(maskAnalysis) {}

  /// Returns whether `layer` must be built for `value`. Always false for the
  /// results of an op that a rule has rebuilt, as the analyses predate the op.
  bool needs(Layer layer, Value value) const {
    return layer == Layer::Mask ? maskAnalysis.needsMask(value)
                                : activity.isActive(value);
  }
  /// Returns the layers that any of `values` needs.
  SmallVector<Layer, 2> getLayers(ValueRange values) const;

protected:
  TensorBuilder &b;
  const Activity &activity;
  const MaskAnalysis &maskAnalysis;
  /// The op whose rule is running.
  Operation *current = nullptr;
};

/// The forward-mode sweep, which puts each op's derivative right after it.
class Tangents final : public ForwardSweep, public Sweep {
public:
  using Sweep::Sweep;

  LogicalResult sweep(Block &block);

  /// Returns a layer of a tangent, building a splat if none is stored.
  Value get(Layer layer, Value value) { return widen(b, peek(layer, value)); }
  /// Like `get`, but leaves half precision as it is, for a rule that only moves
  /// elements.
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

/// The reverse-mode sweep of one block. The backward code uses forward values
/// even where they are out of scope, until `supplyResiduals` replaces them.
class Adjoints final : public ReverseSweep, public Sweep {
public:
  Adjoints(TensorBuilder &b, const Activity &activity,
           const MaskAnalysis &maskAnalysis,
           SmallVectorImpl<Reversal> &reversals)
      : Sweep(b, activity, maskAnalysis), reversals(reversals) {}

  /// Returns adjoints that are all zero, for a nested block.
  Adjoints nest() const { return {b, activity, maskAnalysis, reversals}; }
  /// Builds the backward code of `block`, from the adjoints of its yielded
  /// values.
  LogicalResult sweep(Block &block);
  /// Records the blocks for `supplyResiduals`. `backward` must be complete.
  void addReversal(Block &forward, Block &backward) {
    reversals.push_back({&forward, &backward});
  }

  /// A deferred update that adds to its argument in place, such as the `iu.add`
  /// for a read. The argument may be of half precision.
  using Addition = std::function<Value(Value)>;
  /// One layer of an adjoint: the sum of its dense terms (or null), and the
  /// deferred additions. The additions wait until the adjoint is needed, so
  /// that they update the dense sum instead of a new tensor of zeros.
  struct Sum {
    Value dense;
    SmallVector<std::pair<Location, Addition>, 0> additions;
    /// An upper bound on the number of update ops that the additions build.
    size_t numUpdates = 0;
  };

  /// Returns a layer of an adjoint, after applying its deferred additions.
  Value get(Layer layer, Value result);
  /// Like `get`, but leaves half precision as it is, for a rule that only moves
  /// elements.
  Value peek(Layer layer, Value result);
  /// Returns the mask of an adjoint, or null if it needs none.
  Value getMask(Value result);
  /// Returns the numbers of a complete adjoint, in the type of `value`.
  Value getRounded(Value value);

  // `add` and `addInPlace` ignore a layer that `operand` does not need.

  void add(Layer layer, Value operand, Value term);
  void addInPlace(Layer layer, Value operand, Addition addition,
                  size_t numUpdates = 1);

  /// Removes and returns all that has been added to a layer.
  Sum take(Layer layer, Value value);
  /// Removes and returns only the dense sum.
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
  /// For an external rule: adds `any(masks of the results)` to each element of
  /// the mask of `operand`. Returns that condition, or null if always true.
  Value passMasksTo(Value operand);

  SmallVectorImpl<Reversal> &reversals;
  DenseMap<std::pair<Value, Layer>, Sum> sums;
};

Value applyAdditions(TensorBuilder &b, const Adjoints::Sum &sum, Value base);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_SWEEPS_H
