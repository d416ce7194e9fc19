//===- Variables.cpp - The variables of a scheme, in IR -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Generalize/Variables.h"

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

Variables::Variables(ModuleOp module, const Scheme &scheme)
    : module(module), scheme(scheme),
      sample(Sample::scan(module, /*tellsLines=*/false, &places)) {
  module.walk([&](Operation *op) {
    if (isa<func::CallOp, JvpOp, VjpOp, VmapOp>(op))
      calls[op->getAttrOfType<FlatSymbolRefAttr>("callee").getAttr()].push_back(
          op);
  });
  for (auto function : module.getOps<func::FuncOp>())
    for (Value argument : function.getArguments())
      if (auto type = dyn_cast<RankedTensorType>(argument.getType()))
        for (unsigned axis : llvm::seq(type.getRank()))
          if (std::optional<unsigned> variable = find(argument, axis))
            if (auto [first, isNew] =
                    axes.try_emplace({function, *variable}, argument, axis);
                !isNew)
              repeats.push_back({first->second, {argument, axis}});
}

std::optional<unsigned> Variables::find(Value tensor, unsigned axis) const {
  auto first = places.values.find(tensor);
  return first == places.values.end()
             ? std::nullopt
             : scheme.getVariable(first->second + axis);
}

std::optional<unsigned> Variables::findNumber(Operation *op,
                                              unsigned number) const {
  auto first = places.ops.find(op);
  return first == places.ops.end() ? std::nullopt
                                   : scheme.getVariable(first->second + number);
}

void Variables::hideExtents() {
  for (Value tensor : llvm::make_first_range(places.values)) {
    auto type = cast<RankedTensorType>(tensor.getType());
    SmallVector<int64_t> shape(type.getShape());
    for (auto [axis, extent] : llvm::enumerate(shape))
      if (std::optional<unsigned> variable = find(tensor, axis)) {
        extents.insert(*variable);
        extent = ShapedType::kDynamic;
      }
    tensor.setType(type.clone(shape));
  }
}

/// Appends the value of `variable` to the arguments of a call.
void Variables::pass(Operation *call, unsigned variable, Type type) {
  ImplicitLocOpBuilder b(call->getLoc(), call);
  Value value = getValue(b, variable, type);
  if (auto vjp = dyn_cast<VjpOp>(call))
    return vjp.getArgumentsMutable().append(value);
  auto jvp = dyn_cast<JvpOp>(call);
  call->insertOperands(jvp ? jvp.getArguments().size() : call->getNumOperands(),
                       value);
}

Value Variables::addValue(func::FuncOp function, unsigned variable, Type type) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  if (auto [array, axis] = axes.lookup({function, variable}); array)
    return tensor::DimOp::create(b, array, axis);
  unsigned number = function.getNumArguments();
  (void)function.insertArgument(number, type, DictionaryAttr(), b.getLoc());
  Value value = values[{function, variable}] = function.getArgument(number);
  axes[{function, variable}] = {value, 0};
  if (function.isPublic())
    parameters.push_back(variable);
  for (Operation *call : calls.lookup(function.getSymNameAttr()))
    pass(call, variable, type);
  return value;
}

Value Variables::getValue(ImplicitLocOpBuilder &b, unsigned variable,
                          Type type) {
  auto function =
      b.getInsertionBlock()->getParent()->getParentOfType<func::FuncOp>();
  Value value = values.lookup({function, variable});
  if (!value) {
    value = addValue(function, variable,
                     type.isIntOrIndex() ? b.getI64Type() : type);
    values[{function, variable}] = value;
  }
  if (value.getType() == type)
    return value;
  if (type.isIndex() || value.getType().isIndex())
    return arith::IndexCastOp::create(b, type, value);
  if (type.isInteger())
    return arith::TruncIOp::create(b, type, value);
  return tensor::CastOp::create(b, type, value);
}

/// Asserts that `first` is equal to `other`, or else is positive.
void Variables::addPremise(Extent first, std::optional<Extent> other) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(first.first.getLoc(),
                                              first.first.getParentBlock());
  auto build = [&](Extent x) -> Value {
    if (isa<TensorType>(x.first.getType()))
      return tensor::DimOp::create(b, x.first, x.second);
    return arith::IndexCastOp::create(b, b.getIndexType(), x.first);
  };
  Value lhs = build(first),
        rhs = other ? build(*other) : arith::ConstantIndexOp::create(b, 0);
  auto predicate = other ? arith::CmpIPredicate::eq : arith::CmpIPredicate::sgt;
  cf::AssertOp::create(b, arith::CmpIOp::create(b, predicate, lhs, rhs),
                       "the program was not compiled for these extents");
}

SmallVector<unsigned> Variables::finish() {
  for (auto [key, argument] : llvm::reverse(axes))
    if (extents.contains(key.second))
      addPremise(argument, std::nullopt);
  for (auto [first, other] : llvm::reverse(repeats))
    addPremise(first, other);
  for (auto function : module.getOps<func::FuncOp>())
    function.walk([&](func::ReturnOp op) {
      function.setType(FunctionType::get(module.getContext(),
                                         function.front().getArgumentTypes(),
                                         op.getOperandTypes()));
    });
  return parameters;
}
