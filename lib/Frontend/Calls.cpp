//===- Calls.cpp - Private functions, and their derivatives ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frontend/Support.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::frontend;

Expected<Closure> FunctionBuilder::buildClosure(StringRef name, TypeRange types,
                                                Body body) {
  Expected<DetachedBlock> detached = buildBlock(*this, types, body);
  if (!detached)
    return detached.takeError();
  Block *entry = detached->block.get();
  auto callee = func::FuncOp::create(getLoc(), name, getFunctionType({}, {}));
  callee.setPrivate();
  SymbolTable(module).insert(callee, function->getIterator());
  attach(*this, std::move(*detached), callee.getBody(),
         [&](ValueRange results) { func::ReturnOp::create(*this, results); });

  // Captured values become further arguments. Upstream's utility for this does
  // not see a value of an enclosing block that is still detached.
  Closure closure = {callee, /*operands=*/{}, types.size()};
  DenseMap<Value, Value> arguments;
  entry->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      Value value = use.get();
      Region *region = value.getParentRegion();
      if (region && callee.getBody().isAncestor(region))
        continue;
      Value &argument = arguments[value];
      if (!argument) {
        argument = entry->addArgument(value.getType(), value.getLoc());
        closure.operands.push_back(value);
      }
      use.set(argument);
    }
  });
  callee.setType(getFunctionType(entry->getArgumentTypes(),
                                 entry->back().getOperandTypes()));
  return closure;
}

Expected<Closure> FunctionBuilder::outline(StringRef name, ValueRange inputs,
                                           Body body) {
  Expected<Closure> closure = buildClosure(name, inputs.getTypes(), body);
  if (closure)
    closure->operands.insert(closure->operands.begin(), inputs.begin(),
                             inputs.end());
  return closure;
}

func::FuncOp FunctionBuilder::import(OwningOpRef<ModuleOp> other,
                                     StringRef name) {
  SymbolTable source(*other), target(module);
  auto callee = source.lookup<func::FuncOp>(name);
  callee.setPrivate();
  for (auto imported : other->getOps<func::FuncOp>())
    if (target.lookup(imported.getName()))
      (void)source.renameToUnique(imported, {&target});
  module.getBody()->getOperations().splice(function->getIterator(),
                                           other->getBody()->getOperations());
  return callee;
}

Values FunctionBuilder::call(const Closure &closure) {
  func::FuncOp callee = closure.callee;
  return func::CallOp::create(
             *this, callee,
             castToTypes(*this, closure.operands, callee.getArgumentTypes()))
      .getResults();
}

Expected<Values> FunctionBuilder::vmap(StringRef name, ValueRange batches,
                                       Body body) {
  if (batches.empty())
    return makeValueError("expected at least one array to map over");
  int64_t size = ShapedType::kDynamic;
  SmallVector<Type> rows;
  for (Value batch : batches) {
    ArrayRef<int64_t> shape = getShape(batch);
    if (shape.empty())
      return makeValueError("expected an array with an axis to map over");
    if (failed(verifyCompatibleDims({size, shape.front()})))
      return makeValueError("expected batch axes of one extent, but found " +
                            Twine(size) + " and " + Twine(shape.front()));
    size = std::max(size, shape.front());
    Type element = getElementTypeOrSelf(batch);
    rows.push_back(shape.size() == 1
                       ? element
                       : RankedTensorType::get(shape.drop_front(), element));
  }
  Expected<Closure> closure = buildClosure(name, rows, body);
  if (!closure)
    return closure.takeError();

  SmallVector<Type> types;
  for (Value row : closure->callee.front().back().getOperands()) {
    SmallVector<int64_t> shape = {size};
    llvm::append_range(shape, getShape(row));
    types.push_back(RankedTensorType::get(shape, getElementTypeOrSelf(row)));
  }
  Values operands = batches;
  operands.append(closure->operands);
  return Values(
      VmapOp::create(*this, types, closure->callee.getName(), operands,
                     llvm::to_vector(llvm::seq<int64_t>(batches.size())))
          .getResults());
}

/// Casts seeds or tangents, which `what` names, to the first of `types`.
static Expected<Values> castDirections(FunctionBuilder &b,
                                       ValueRange directions, TypeRange types,
                                       StringRef what) {
  if (directions.size() > types.size())
    return makeValueError("expected at most " + Twine(types.size()) + " " +
                          what + "s, but found " + Twine(directions.size()));
  for (auto [direction, type] : llvm::zip_first(directions, types)) {
    auto tensorType = dyn_cast<TensorType>(type);
    ArrayRef<int64_t> shape =
        tensorType ? tensorType.getShape() : ArrayRef<int64_t>();
    if (failed(verifyCompatibleShape(getShape(direction), shape)))
      return makeValueError("expected a " + what + " of shape " +
                            formatTuple(shape) + ", but found " +
                            formatTuple(getShape(direction)));
  }
  return castToTypes(b, directions, types);
}

Expected<Values> FunctionBuilder::pullBack(Closure closure, ValueRange seeds) {
  TypeRange results = closure.callee.getResultTypes();
  Expected<Values> cast = castDirections(
      *this, seeds, llvm::filter_to_vector(results, isDifferentiable),
      "cotangent");
  if (!cast)
    return cast;
  auto wrt = llvm::to_vector(llvm::seq<int64_t>(closure.numInputs));
  return Values(VjpOp::create(*this, closure.callee.getName(), results,
                              closure.operands, *cast, wrt)
                    .getGradients());
}

Expected<Values> FunctionBuilder::pushForward(Closure closure,
                                              ValueRange tangents) {
  Expected<Values> cast = castDirections(
      *this, tangents, closure.callee.getArgumentTypes(), "tangent");
  if (!cast)
    return cast;
  auto wrt = llvm::to_vector(llvm::seq<int64_t>(closure.numInputs));
  return Values(JvpOp::create(*this, closure.callee.getName(),
                              closure.callee.getResultTypes(), closure.operands,
                              *cast, wrt)
                    .getResults());
}

Value FunctionBuilder::stopGradient(Value array) {
  return StopGradientOp::create(*this, array);
}
