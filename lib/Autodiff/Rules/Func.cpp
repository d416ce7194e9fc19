//===- Func.cpp - Rules for calls -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A call is inlined, unless the callee is recursive. The derivative of a
// recursive function is another recursive function. In reverse mode, each call
// of the derivative runs the forward code again.
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Differentiator.h"
#include "Autodiff/Rules/Rules.h"
#include "IR/Values.h"
#include "Transforms/Common/Callees.h"

using namespace mlir;
using namespace mlir::iu;

/// Calls the derivative of the callee of `op`, building it on first use. The
/// derivative takes the operands of `op`, then `directions` (tangents or
/// seeds). It returns `layers[0]` of all `targets`, then any `layers[1]`. Its
/// name counts each direction's arrays and lists `wrt`: `f$vjp21.0` has one
/// seed with a mask and one without, and differentiates by argument 0.
static FailureOr<ValueRange> callDerivative(TensorBuilder &b, func::CallOp op,
                                            Mode mode, ArrayRef<int64_t> wrt,
                                            ArrayRef<Derivative> directions,
                                            ArrayRef<Layer> layers,
                                            ValueRange targets) {
  func::FuncOp callee = getCallee(op);
  if (!callee.getBody().hasOneBlock())
    return op.emitOpError("cannot be differentiated, as @")
           << callee.getName()
           << (callee.isExternal() ? " has no body" : " has several blocks");
  std::string name =
      (callee.getName() + (mode == Mode::Forward ? "$jvp" : "$vjp")).str();
  SmallVector<Value> operands = op.getOperands(), inputs;
  for (Derivative direction : directions) {
    size_t before = operands.size();
    for (Value array : {direction.numbers, direction.mask})
      if (array)
        operands.push_back(array);
    name += std::to_string(operands.size() - before);
  }
  for (int64_t number : wrt) {
    name += "." + std::to_string(number);
    inputs.push_back(callee.getArgument(number));
  }
  bool isMasked = llvm::is_contained(layers, Layer::Mask);
  if (isMasked)
    name += ".masked";
  SmallVector<Type> types;
  for (Layer layer : layers)
    for (Value target : targets)
      types.push_back(getLayerType(layer, target.getType()));

  if (!SymbolTable::lookupNearestSymbolFrom(callee, b.getStringAttr(name))) {
    TensorBuilder inner(callee);
    auto derivative = func::FuncOp::create(
        inner, name, b.getFunctionType(ValueRange(operands).getTypes(), types));
    derivative.setPrivate();
    inner.setInsertionPointToStart(derivative.addEntryBlock());
    auto ret = func::ReturnOp::create(inner);
    inner.setInsertionPoint(ret);

    unsigned next = op.getNumOperands();
    Differentiator differentiator(inner, callee.front(),
                                  derivative.getArguments().take_front(next),
                                  inputs, callee.front().back().getOperands());
    SmallVector<Derivative> given(directions);
    for (Derivative &direction : given)
      for (Value *array : {&direction.numbers, &direction.mask})
        if (*array)
          *array = derivative.getArgument(next++);
    differentiator.preprocess(
        [&](unsigned i) { return mode == Mode::Forward || given[i].numbers; });
    auto form =
        isMasked ? Differentiator::Form::Masked : Differentiator::Form::Numbers;
    if (failed(mode == Mode::Forward ? differentiator.pushForward(given, form)
                                     : differentiator.pullBack(given, form)))
      return failure();
    unsigned first = op.getNumResults();
    ret->setOperands(ArrayRef(differentiator.finish([&](unsigned i) {
                       return i >= first;
                     })).drop_front(first));
  }
  return ValueRange(
      func::CallOp::create(b, name, types, operands).getResults());
}

static SmallVector<int64_t> findOperands(func::CallOp op, IsActive isWanted) {
  return llvm::filter_to_vector(
      llvm::seq<int64_t>(op.getNumOperands()),
      [&](int64_t i) { return isWanted(op.getOperand(i)); });
}

static SmallVector<Value> getDifferentiableResults(func::CallOp op) {
  return llvm::filter_to_vector(ValueRange(op.getResults()), [](Value result) {
    return isDifferentiable(result.getType());
  });
}

namespace {
struct CallRule : Rule<CallRule, func::CallOp> {
  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          IsActive) const {
    func::FuncOp callee = getCallee(op);
    if (!callee.getBody().hasOneBlock() ||
        getReachableFunctions(callee).contains(callee))
      return failure();
    rewriter.replaceOp(op,
                       cloneBody(rewriter, callee.front(), op->getOperands()));
    return success();
  }

  static LogicalResult pushForward(func::CallOp op, TensorBuilder &b,
                                   Tangents &tangents) {
    SmallVector<int64_t> wrt =
        findOperands(op, [&](Value x) { return tangents.hasTangent(x); });
    auto directions = llvm::map_to_vector(wrt, [&](int64_t i) {
      return Derivative{tangents.get(Layer::Numbers, op.getOperand(i)),
                        tangents.getMask(op.getOperand(i))};
    });
    SmallVector<Value> targets = getDifferentiableResults(op);
    SmallVector<Layer, 2> layers = tangents.getLayers(targets);
    FailureOr<ValueRange> results =
        callDerivative(b, op, Mode::Forward, wrt, directions, layers, targets);
    if (failed(results))
      return failure();
    auto next = results->begin();
    for (Layer layer : layers)
      for (Value target : targets)
        tangents.set(layer, target, *next++);
    return success();
  }

  static LogicalResult pullBack(func::CallOp op, TensorBuilder &b,
                                Adjoints &adjoints) {
    SmallVector<int64_t> wrt =
        findOperands(op, [&](Value x) { return adjoints.isActive(x); });
    SmallVector<Derivative> seeds(op.getNumResults());
    for (auto [result, seed] : llvm::zip_equal(op.getResults(), seeds))
      if (adjoints.hasAdjoint(result))
        seed = {adjoints.get(Layer::Numbers, result), adjoints.getMask(result)};
    SmallVector<Value> targets =
        llvm::map_to_vector(wrt, [&](int64_t i) { return op.getOperand(i); });
    SmallVector<Layer, 2> layers = adjoints.getLayers(targets);
    FailureOr<ValueRange> results =
        callDerivative(b, op, Mode::Reverse, wrt, seeds, layers, targets);
    if (failed(results))
      return failure();
    auto next = results->begin();
    for (Layer layer : layers)
      for (Value target : targets)
        adjoints.add(layer, target, *next++);
    return success();
  }
};
} // namespace

void iu::registerFuncRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, func::FuncDialect *) {
    func::CallOp::attachInterface<CallRule>(*context);
  });
}
