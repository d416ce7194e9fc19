//===- TraceDerivatives.cpp - Traces derivatives --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Trace.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::python;

static Values toValues(ValueRange range) {
  return {range.begin(), range.end()};
}

Outlined Trace::outline(const std::string &name, const Values &inputs,
                        const Body &body) {
  TracedBlock traced = traceBlock(ValueRange(inputs).getTypes(), body);
  Block *block = traced.block.get();
  OpBuilder detached(&context);
  auto callee = func::FuncOp::create(detached, b.getLoc(), name,
                                     b.getFunctionType({}, {}));
  callee.setPrivate();
  SymbolTable(*module).insert(callee, function->getIterator());
  attach(std::move(traced), callee.getBody(),
         [&](ValueRange results) { func::ReturnOp::create(b, results); });

  // What the block uses from outside becomes further arguments.
  Outlined outlined = {callee, inputs, inputs.size()};
  DenseMap<Value, Value> arguments;
  block->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      Value value = use.get();
      Region *region = value.getParentRegion();
      if (region && callee.getBody().isAncestor(region))
        continue;
      Value &argument = arguments[value];
      if (!argument) {
        argument = block->addArgument(value.getType(), value.getLoc());
        outlined.operands.push_back(value);
      }
      use.set(argument);
    }
  });
  callee.setType(b.getFunctionType(block->getArgumentTypes(),
                                   block->back().getOperandTypes()));
  return outlined;
}

Values Trace::call(const Outlined &outlined) {
  return toValues(
      func::CallOp::create(b, outlined.callee, outlined.operands).getResults());
}

Values Trace::replay(Trace &other, const Values &operands) {
  // Each trace has a context of its own.
  OwningOpRef<ModuleOp> copy = parseSourceString<ModuleOp>(
      other.print("iu", /*showsLocations=*/true), &context);
  if (!copy)
    throw TraceError(TraceError::RuntimeError, takeDiagnostics());
  SymbolTable source(*copy), target(*module);
  auto callee = source.lookup<func::FuncOp>(other.getName());
  callee.setPrivate();
  for (auto copied : copy->getOps<func::FuncOp>())
    if (target.lookup(copied.getName()))
      (void)source.renameToUnique(copied, {&target});
  module->getBody()->getOperations().splice(function->getIterator(),
                                            copy->getBody()->getOperations());
  return call({callee, operands, operands.size()});
}

Values Trace::castDirections(const Values &directions, TypeRange types,
                             StringRef what) {
  Values cast;
  for (auto [direction, type] : llvm::zip_first(directions, types)) {
    auto tensorType = dyn_cast<TensorType>(type);
    ArrayRef<int64_t> shape =
        tensorType ? tensorType.getShape() : ArrayRef<int64_t>();
    if (failed(verifyCompatibleShape(getShape(direction), shape)))
      throw TraceError(TraceError::ValueError,
                       "expected a " + what + " of shape " +
                           formatTuple(shape) + ", but found " +
                           formatTuple(getShape(direction)));
    cast.push_back(direction.getType() == type
                       ? direction
                       : tensor::CastOp::create(b, type, direction));
  }
  return cast;
}

Values Trace::pullBack(Outlined outlined, const Values &seeds) {
  TypeRange results = outlined.callee.getResultTypes();
  Values cast = castDirections(
      seeds, llvm::filter_to_vector(results, isDifferentiable), "cotangent");
  return toValues(
      VjpOp::create(b, outlined.callee.getName(), results, outlined.operands,
                    cast,
                    llvm::to_vector(llvm::seq<int64_t>(outlined.numInputs)))
          .getGradients());
}

Values Trace::pushForward(Outlined outlined, const Values &tangents) {
  Values cast =
      castDirections(tangents, outlined.callee.getArgumentTypes(), "tangent");
  return toValues(
      JvpOp::create(b, outlined.callee.getName(),
                    outlined.callee.getResultTypes(), outlined.operands, cast,
                    llvm::to_vector(llvm::seq<int64_t>(outlined.numInputs)))
          .getResults());
}

Value Trace::stopGradient(Value array) {
  return StopGradientOp::create(b, array);
}
