//===- Sandbox.h - A copy of a block, to differentiate --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_SANDBOX_H
#define INDEXEDUPDATE_LIB_AUTODIFF_SANDBOX_H

#include "Autodiff/Derivative.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::iu {

/// A copy of a block, at the builder's insertion point, whose derivative is
/// built in isolation and then spliced in. Its *results* are the outputs, and
/// after them the derivatives. An unfinished sandbox leaves nothing behind.
class Sandbox {
public:
  /// `arguments` stand for those of `source`. Each of `inputs` is one of its
  /// arguments or a value that it uses from above.
  Sandbox(TensorBuilder &b, Block &source, ValueRange arguments,
          ValueRange inputs, ValueRange outputs);
  ~Sandbox() { holder.erase(); }
  Sandbox(const Sandbox &) = delete;
  Sandbox &operator=(const Sandbox &) = delete;

  /// Decomposes ops until the rest have rules, for the outputs of `isOutput`.
  void simplify(function_ref<bool(unsigned)> isOutput);

  /// What is added to the results for derivatives.
  enum class Form : uint8_t {
    /// Their numbers, in the types of their values.
    Rounded,
    /// Their numbers.
    Numbers,
    /// Their numbers, and after all of those their masks.
    Masked
  };

  /// Adds the tangents of the float and complex outputs.
  LogicalResult pushForward(ArrayRef<Derivative> tangents, Form form);
  /// Adds the gradients of the inputs. There is a seed for each output, and
  /// `intos` is empty or has a value or null for each input.
  LogicalResult pullBack(ArrayRef<Derivative> seeds, Form form,
                         ArrayRef<Value> intos = {});

  /// Has the derivative use `known`, which equals an output, in place of it.
  void reuse(unsigned output, Value known);

  /// Splices in what the results of `isWanted` need, and returns the results,
  /// with null for the others. The forward part of `pullBack` goes before
  /// `forwardPoint`, if that is given.
  SmallVector<Value> finish(function_ref<bool(unsigned)> isWanted,
                            Operation *forwardPoint = nullptr);
  Value finishWithLastResult();

private:
  Block &getBlock() { return holder.getRegion().front(); }
  void addResult(Value result);

  TensorBuilder &b;
  scf::ExecuteRegionOp holder;
  /// What the arguments of the block, which are the inputs, stand for.
  SmallVector<Value> actuals;
  /// Parts the forward code from the backward code.
  Operation *divider = nullptr;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_SANDBOX_H
