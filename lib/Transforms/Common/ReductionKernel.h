//===- ReductionKernel.h - From a linalg op to a reduction kernel ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_REDUCTIONKERNEL_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_REDUCTIONKERNEL_H

#include "Builders/TensorBuilder.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {

/// Returns whether the body of `op` can be evaluated at any point, any number
/// of times and on any thread.
bool hasScalarBody(linalg::LinalgOp op);

/// Builds the `iu.fold` or `iu.contract` for one result of a linalg reduction
/// on tensors, whose indexing map must be a projected permutation.
class ReductionKernel {
public:
  using State = SmallVector<Value>;
  /// Builds the new element from that of the op's init, and the final state.
  using Finish = function_ref<Value(Value init, ValueRange state)>;

  ReductionKernel(TensorBuilder &b, linalg::LinalgOp op, OpResult result);

  /// Returns the extent of each loop of the linalg op.
  ArrayRef<Value> getLoopExtents() const { return loopExtents; }

  /// Builds an `OpT` with `attributes`. `body` is given a point of the linalg
  /// op, and ends the kernel's body with one of the methods below.
  template <typename OpT, typename... Attributes>
  OpT build(function_ref<void(ValueRange)> body, Attributes... attributes) {
    auto kernel = OpT::create(b, dest.getType(), dest, extents, reducedLoops,
                              attributes...);
    fill(kernel, body);
    return kernel;
  }

  /// Builds `values` of the linalg op's body, none of which may depend on an
  /// output, at `point`.
  State computeAt(ValueRange point, ValueRange values);

  void accumulate(ValueRange term, ValueRange neutral,
                  function_ref<State(ValueRange, ValueRange)> merge,
                  Finish finish);
  void multiplyAdd(Value lhs, Value rhs, Value condition, Finish finish);

private:
  void fill(Operation *kernel, function_ref<void(ValueRange)> body);
  void fillFinish(Region &region, TypeRange state, Finish finish);

  TensorBuilder &b;
  linalg::LinalgOp op;
  Value init, dest;
  SmallVector<Value> loopExtents, extents;
  SmallVector<int64_t> reducedLoops;
  /// For each loop of the kernel, that of the linalg op.
  SmallVector<unsigned> sourceLoops;
  /// The element of `init` in the kernel's body, if that is not `dest`.
  Value initElement;
};

/// Replaces `result` with that of `kernel`, or with its unrolled form if it has
/// only a few terms, which fusion can then treat as any elementwise op.
void replaceWithKernel(Value result, Operation *kernel);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_REDUCTIONKERNEL_H
