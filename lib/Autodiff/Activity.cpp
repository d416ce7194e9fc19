//===- Activity.cpp - Which values need derivatives -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Activity.h"

#include "IR/Values.h"
#include "IndexedUpdate/Autodiff/DifferentiableOpInterface.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;
using namespace mlir::iu;

using Graph = DenseMap<Value, SmallVector<Value, 2>>;

static DenseSet<Value> reach(const Graph &graph, SmallVector<Value> pending) {
  DenseSet<Value> reached;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (reached.insert(value).second)
      pending.append(graph.lookup(value));
  }
  return reached;
}

/// Visits the ops of `block`, and enters those that have derivative rules.
static LogicalResult visit(Block &block,
                           function_ref<LogicalResult(Operation *)> callback) {
  WalkResult result = block.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!op->hasTrait<OpTrait::IsTerminator>() && failed(callback(op)))
      return WalkResult::interrupt();
    return isa<DifferentiableOpInterface>(op) ? WalkResult::advance()
                                              : WalkResult::skip();
  });
  return failure(result.wasInterrupted());
}

Activity::Activity(Block &block, function_ref<bool(unsigned)> isOutput)
    : block(block) {
  Graph forward, backward;
  auto add = [&](Value from, Value to) {
    if (!isDifferentiable(from.getType()) || !isDifferentiable(to.getType()))
      return;
    forward[from].push_back(to);
    backward[to].push_back(from);
  };
  (void)visit(block, [&](Operation *op) {
    if (auto rules = dyn_cast<DifferentiableOpInterface>(op))
      rules.getDependencies(add);
    else
      for (Value input : getInputs(op))
        for (Value result : op->getResults())
          add(input, result);
    return success();
  });

  SmallVector<Value> outputs;
  for (auto [i, output] : llvm::enumerate(block.back().getOperands()))
    if (isOutput(i))
      outputs.push_back(output);
  varied = reach(forward, llvm::to_vector_of<Value>(block.getArguments()));
  active = reach(backward, outputs);
  llvm::set_intersect(active, varied);
}

bool Activity::isActive(Operation *op) const {
  return llvm::any_of(op->getResults(),
                      [&](Value result) { return isActive(result); });
}

bool Activity::takesVaried(Operation *op) const {
  return llvm::any_of(getInputs(op),
                      [&](Value input) { return varied.contains(input); });
}

bool Activity::mayLeak(Operation *op) const {
  return !isMemoryEffectFree(op) && takesVaried(op);
}

/// Returns whether derivative code, which uses `iu` ops, supports `type`.
static bool isSupported(Type type) {
  auto tensorType = dyn_cast<RankedTensorType>(type);
  return isElementType(tensorType && !tensorType.getEncoding()
                           ? tensorType.getElementType()
                           : type);
}

/// Returns whether `op` may carry a float into a type that has no derivative,
/// such as a vector or the integer result of a bitcast.
static bool hidesFloats(Operation *op) {
  auto isOpaque = [&](Type type) {
    if (isDifferentiable(type))
      return false;
    return isa<arith::BitcastOp, complex::BitcastOp, tensor::BitcastOp>(op) ||
           !(isa<TensorType>(type) ? getElementTypeOrSelf(type) : type)
                .isIntOrIndex();
  };
  return llvm::any_of(op->getResultTypes(), isOpaque);
}

LogicalResult Activity::verify(Operation *op) const {
  for (Value value :
       llvm::concat<Value>(ValueRange(op->getOperands()), op->getResults()))
    if (isActive(value) && !isSupported(value.getType()))
      return op->emitOpError("cannot be differentiated on values of type ")
             << value.getType();

  bool isLost =
      isa<DifferentiableOpInterface>(op)
          ? isa<MemoryEffectOpInterface>(op) &&
                hasEffect<MemoryEffects::Write>(op) && takesVaried(op)
          : isActive(op) || mayLeak(op) || (hidesFloats(op) && takesVaried(op));
  if (!isLost)
    return success();
  return op->emitOpError("has no derivative rule; pass its operands through "
                         "'iu.stop_gradient' to treat them as constants");
}

LogicalResult Activity::verify() const {
  return visit(block, [&](Operation *op) { return verify(op); });
}
