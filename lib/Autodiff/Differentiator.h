//===- Differentiator.h - Differentiates a copy of a block ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_DIFFERENTIATOR_H
#define INDEXEDUPDATE_LIB_AUTODIFF_DIFFERENTIATOR_H

#include "Autodiff/Derivative.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::iu {

/// Differentiates a block. The constructor clones the block into a temporary
/// op, and `pushForward` or `pullBack` adds the derivative code. `finish` moves
/// the needed ops to the builder's insertion point, and the destructor erases
/// the rest. The *results* are the outputs, followed by the derivatives.
class Differentiator {
public:
  /// `arguments` replace those of `source`. The derivative is that of `outputs`
  /// with respect to `inputs`, each of which is an argument of `source` or a
  /// value that it captures.
  Differentiator(TensorBuilder &b, Block &source, ValueRange arguments,
                 ValueRange inputs, ValueRange outputs);
  ~Differentiator() { holder.erase(); }
  Differentiator(const Differentiator &) = delete;
  Differentiator &operator=(const Differentiator &) = delete;

  void preprocess(function_ref<bool(unsigned)> isOutput);

  /// How derivatives appear among the results.
  enum class Form : uint8_t {
    /// Only the numbers, rounded to the type of the primal value.
    Rounded,
    /// Only the numbers, in `f32` for half precision.
    Numbers,
    /// The numbers of all derivatives, followed by their masks.
    Masked
  };

  /// Adds the tangents of the float and complex outputs.
  LogicalResult pushForward(ArrayRef<Derivative> tangents, Form form);
  /// Adds the gradients of the inputs, given a seed for each output. `intos`
  /// may give, for each input, a value to add its gradient to, or null.
  LogicalResult pullBack(ArrayRef<Derivative> seeds, Form form,
                         ArrayRef<Value> intos = {});

  /// Makes the derivative code use `known` instead of recomputing `output`.
  void reuse(unsigned output, Value known);

  /// Moves out the ops that the wanted results need, and returns the results,
  /// with null for those not wanted. The forward part of `pullBack` goes before
  /// `forwardPoint`, if that is given.
  SmallVector<Value> finish(function_ref<bool(unsigned)> isWanted,
                            Operation *forwardPoint = nullptr);
  Value finishWithLastResult();

private:
  Block &getBlock() { return holder.getRegion().front(); }
  void addResult(Value result);

  scf::ExecuteRegionOp holder;
  /// The values that `finish` puts in place of the clone's arguments.
  SmallVector<Value> actuals;
  /// A temporary op between the forward code and the backward code.
  Operation *separator = nullptr;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_DIFFERENTIATOR_H
