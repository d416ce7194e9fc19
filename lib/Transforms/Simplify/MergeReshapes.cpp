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

#include "Transforms/Simplify/Algebra.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

bool iu::isStaticReshape(Operation *op) {
  auto isStatic = [](Value tensor) {
    return cast<ShapedType>(tensor.getType()).hasStaticShape();
  };
  return isa_and_present<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op) &&
         isStatic(op->getOperand(0)) && isStatic(op->getResult(0));
}

void iu::mergeReshapes(Block *block) {
  // The root tensor of each reshape, and the first reshape of a root to each
  // type.
  DenseMap<Value, Value> sources;
  DenseMap<std::pair<Value, Type>, Value> known;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    if (!isStaticReshape(&op))
      continue;
    Value result = op.getResult(0);
    Value source = sources.lookup_or(op.getOperand(0), op.getOperand(0));
    known.try_emplace({source, source.getType()}, source);
    auto [first, isNew] = known.try_emplace({source, result.getType()}, result);
    if (isNew) {
      sources[result] = source;
      continue;
    }
    result.replaceAllUsesWith(first->second);
    op.erase();
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*block)))
    if (isStaticReshape(&op) && op.use_empty())
      op.erase();
}
