//===- Tensor.cpp - Rules for the tensor dialect --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `tensor.extract`, `tensor.insert` and the slice ops use the rules in
// Indexed.cpp.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "Autodiff/Rules/Rules.h"
#include "IR/Values.h"
#include "Transforms/Common/Composites.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

/// Clones `op`, which only moves elements, with `getArray(x)` in place of each
/// float or complex operand `x`.
static Value cloneOn(TensorBuilder &b, Operation *op,
                     function_ref<Value(Value)> getArray) {
  IRMapping mapping;
  for (Value operand : op->getOperands())
    if (isDifferentiable(operand.getType()))
      mapping.map(operand, getArray(operand));
  Operation *clone = b.clone(*op, mapping);
  Value result = clone->getResult(0);
  result.setType(cast<ShapedType>(result.getType())
                     .clone(getElementTypeOrSelf(clone->getOperand(0))));
  return result;
}

static LogicalResult cloneOnTangents(Operation *op, TensorBuilder &b,
                                     Tangents &tangents) {
  for (Layer layer : tangents.getLayers(op->getResults()))
    tangents.set(layer, op->getResult(0), cloneOn(b, op, [&](Value operand) {
                   return isTensor(operand) ? tangents.peek(layer, operand)
                                            : tangents.get(layer, operand);
                 }));
  return success();
}

/// Reshapes `array` from the shape of the result of `op` to that of its source.
static Value reshapeBack(TensorBuilder &b, Operation *op, Value array) {
  Value source = op->getOperand(0);
  Type element = getElementTypeOrSelf(array);
  Type type = cast<ShapedType>(source.getType()).clone(element);
  if (isa<tensor::CastOp>(op))
    return b.castTo(array, type);
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return b.castTo(tensor::CollapseShapeOp::create(
                        b, array, expand.getReassociationIndices()),
                    type);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return tensor::ExpandShapeOp::create(b, type, array,
                                         collapse.getReassociationIndices(),
                                         getAsOpFoldResult(b.getShape(source)));
  return b.reshapeLike(array, buildShapedLike(b, source, element));
}

namespace {
template <typename OpT>
struct ReshapeRule : Rule<ReshapeRule<OpT>, OpT> {
  static constexpr auto pushForward = cloneOnTangents;

  static LogicalResult pullBack(OpT op, TensorBuilder &b, Adjoints &adjoints) {
    Value source = op->getOperand(0);
    for (Layer layer : adjoints.getLayers(source)) {
      // If the result's adjoint is full, it has no mask to reshape.
      if (!adjoints.needs(layer, op)) {
        adjoints.add(layer, source, buildUniform(b, layer, source, 1));
        continue;
      }
      if (Value dense = adjoints.takeDense(layer, op))
        adjoints.add(layer, source, reshapeBack(b, op, dense));
      // Deferred additions stay deferred: reshape the sum, add, and reshape
      // back.
      Adjoints::Sum sum = adjoints.take(layer, op);
      auto add = [&b, op, sum](Value base) {
        Value reshaped = cloneOn(b, op, [&](Value) { return base; });
        return reshapeBack(b, op, applyAdditions(b, sum, reshaped));
      };
      if (!sum.additions.empty())
        adjoints.addInPlace(layer, source, add, sum.numUpdates);
    }
    return success();
  }
};

template <typename OpT>
struct SplatRule : Rule<SplatRule<OpT>, OpT> {
  static constexpr auto pushForward = cloneOnTangents;

  static LogicalResult pullBack(OpT op, TensorBuilder &b, Adjoints &adjoints) {
    for (Layer layer : adjoints.getLayers(op.getInput()))
      adjoints.add(layer, op.getInput(),
                   sumLike(b, adjoints.get(layer, op), op.getInput()));
    return success();
  }
};

template <typename OpT>
struct FromElementsRule : Rule<FromElementsRule<OpT>, OpT> {
  static constexpr auto pushForward = cloneOnTangents;

  static LogicalResult pullBack(OpT op, TensorBuilder &b, Adjoints &adjoints) {
    SmallVector<Value> shape = b.getShape(op);
    for (auto [number, element] : llvm::enumerate(op.getElements()))
      for (Layer layer : adjoints.getLayers(element))
        adjoints.add(
            layer, element,
            tensor::ExtractOp::create(b, adjoints.peek(layer, op),
                                      b.delinearize(b.index(number), shape)));
    return success();
  }
};

template <typename OpT>
struct CompositeRule
    : DifferentiableOpInterface::ExternalModel<CompositeRule<OpT>, OpT> {
  void getDependencies(Operation *op, AddDependency add) const {
    for (Value input : getInputs(op))
      add(input, op->getResult(0));
  }

  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          IsActive) const {
    TensorBuilder b(op);
    rewriter.replaceOp(op, expandComposite(b, op));
    return success();
  }
};
} // namespace

void iu::registerTensorRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    attachRule<ReshapeRule, tensor::CastOp, tensor::CollapseShapeOp,
               tensor::ExpandShapeOp, tensor::ReshapeOp>(context);
    attachRule<SplatRule, tensor::SplatOp>(context);
    attachRule<FromElementsRule, tensor::FromElementsOp>(context);
    attachRule<CompositeRule, tensor::ConcatOp, tensor::GenerateOp,
               tensor::PadOp>(context);
  });
}
