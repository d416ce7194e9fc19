//===- MergeReshapes.cpp - One value for each shape of a tensor -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A write through a reshaped view is a reshape, an update and a reshape back,
// and each read of the view reshapes again. The other rules compare SSA values,
// so equal reshapes must be one value. Unlike CSE, merging them never causes a
// copy, since they already share a buffer.
//
//===----------------------------------------------------------------------===//

#include "Analysis/ExtentAnalysis.h"
#include "Transforms/Simplify/Algebra.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

bool iu::regroupsAxes(Operation *op) {
  return isa_and_present<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op);
}

/// Returns whether two reshapes of one tensor to one type have one shape. A
/// collapse cannot fail, so its size leaves one extent no choice.
static bool agree(Value known, Value result) {
  ArrayRef<int64_t> shape = cast<ShapedType>(result.getType()).getShape();
  return (result.getDefiningOp<tensor::CollapseShapeOp>() &&
          !llvm::is_contained(shape, 0) &&
          llvm::count(shape, ShapedType::kDynamic) == 1) ||
         ExtentAnalysis().haveSameShape(known, result);
}

void iu::mergeReshapes(Block *block) {
  // The root tensor of each reshape, and the first reshape of a root to each
  // type.
  DenseMap<Value, Value> sources;
  DenseMap<std::pair<Value, Type>, Value> known;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    if (!regroupsAxes(&op))
      continue;
    Value result = op.getResult(0);
    Value source = sources.lookup_or(op.getOperand(0), op.getOperand(0));
    known.try_emplace({source, source.getType()}, source);
    auto [first, isNew] = known.try_emplace({source, result.getType()}, result);
    if (isNew || !agree(first->second, result)) {
      sources[result] = source;
      continue;
    }
    result.replaceAllUsesWith(first->second);
    op.erase();
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*block)))
    if (regroupsAxes(&op) && op.use_empty())
      op.erase();
}
