//===- ControlFlow.cpp - Blocks, loops and branches -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frontend/Support.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::frontend;

Expected<DetachedBlock> frontend::buildBlock(FunctionBuilder &b,
                                             TypeRange arguments, Body body) {
  Location loc = b.getLoc();
  auto block = std::make_unique<Block>();
  block->addArguments(arguments, SmallVector<Location>(arguments.size(), loc));
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToEnd(block.get());
  Expected<Values> results = body(block->getArguments());
  b.setLoc(loc);
  if (!results)
    return results.takeError();
  return DetachedBlock{std::move(block), std::move(*results)};
}

void frontend::attach(FunctionBuilder &b, DetachedBlock detached,
                      Region &region,
                      function_ref<void(ValueRange)> terminate) {
  region.getBlocks().clear();
  region.push_back(detached.block.release());
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToEnd(&region.back());
  terminate(detached.results);
}

/// Moves `detached` into a region of an `scf` op that yields `types`.
static void attachWithYield(FunctionBuilder &b, DetachedBlock detached,
                            Region &region, TypeRange types) {
  attach(b, std::move(detached), region, [&](ValueRange results) {
    scf::YieldOp::create(b, castToTypes(b, results, types));
  });
}

/// Fails unless corresponding values have compatible shapes.
static llvm::Error verifyShapes(ValueRange first, ValueRange second,
                                StringRef firstSays, StringRef secondSays) {
  auto refuse = [&](const Twine &x, const Twine &y) {
    return makeError(BuildError::Kind::Type,
                     firstSays + " " + x + ", but " + secondSays + " " + y);
  };
  if (first.size() != second.size())
    return refuse(Twine(first.size()) + " values", Twine(second.size()));
  for (auto [x, y] : llvm::zip_equal(first, second))
    if (failed(verifyCompatibleShape(getShape(x), getShape(y))))
      return refuse("shape " + formatTuple(getShape(x)),
                    "shape " + formatTuple(getShape(y)));
  return llvm::Error::success();
}

/// Builds a block whose results are the next values of `initial`.
static Expected<DetachedBlock> buildLoopBody(FunctionBuilder &b,
                                             ValueRange initial,
                                             TypeRange arguments, Body body) {
  Expected<DetachedBlock> detached = buildBlock(b, arguments, body);
  if (!detached)
    return detached;
  if (llvm::Error error =
          verifyShapes(initial, detached->results, "the loop starts with",
                       "its body returns"))
    return error;
  return detached;
}

Value FunctionBuilder::forgetExtents(Value array, ArrayRef<int64_t> axes) {
  if (axes.empty())
    return array;
  SmallVector<int64_t> shape(getShape(array));
  for (int64_t axis : axes)
    shape[axis] = ShapedType::kDynamic;
  return tensor::CastOp::create(
      *this, cast<TensorType>(array.getType()).clone(shape), array);
}

Expected<Values> FunctionBuilder::forLoop(Value begin, Value end,
                                          ValueRange initial, Body body) {
  SmallVector<Type> types = {getIndexType()};
  llvm::append_range(types, initial.getTypes());
  Expected<DetachedBlock> detached =
      buildLoopBody(*this, initial, types, [&](Values arguments) {
        arguments[0] =
            arith::IndexCastOp::create(*this, getI64Type(), arguments[0]);
        return body(arguments);
      });
  if (!detached)
    return detached.takeError();

  Value lower = toIndex(*this, begin), upper = toIndex(*this, end);
  auto loop = scf::ForOp::create(
      *this, lower, upper, arith::ConstantIndexOp::create(*this, 1), initial);
  attachWithYield(*this, std::move(*detached), loop.getRegion(),
                  loop.getResultTypes());
  return Values(loop.getResults());
}

Expected<Values> FunctionBuilder::whileLoop(ValueRange initial,
                                            ScalarBody condition, Body body) {
  auto types = llvm::to_vector(initial.getTypes());
  Expected<DetachedBlock> after = buildLoopBody(*this, initial, types, body);
  if (!after)
    return after.takeError();
  Expected<DetachedBlock> before = buildBlock(*this, types, asBody(condition));
  if (!before)
    return before.takeError();

  auto loop = scf::WhileOp::create(*this, types, initial);
  attach(*this, std::move(*before), loop.getBefore(), [&](ValueRange goesOn) {
    scf::ConditionOp::create(*this, goesOn.front(), loop.getBeforeArguments());
  });
  attachWithYield(*this, std::move(*after), loop.getAfter(), types);
  return Values(loop.getResults());
}

/// Returns the type that keeps the extents on which `x` and `y` agree.
static Type join(Value x, Value y) {
  if (getShape(x) == getShape(y))
    return x.getType();
  SmallVector<int64_t> shape;
  for (auto [first, second] : llvm::zip_equal(getShape(x), getShape(y)))
    shape.push_back(first == second ? first : ShapedType::kDynamic);
  return cast<TensorType>(x.getType()).clone(shape);
}

Expected<Values> FunctionBuilder::branch(Value condition, Body ifTrue,
                                         Body ifFalse) {
  Expected<DetachedBlock> first = buildBlock(*this, {}, ifTrue);
  if (!first)
    return first.takeError();
  Expected<DetachedBlock> second = buildBlock(*this, {}, ifFalse);
  if (!second)
    return second.takeError();
  if (llvm::Error error =
          verifyShapes(first->results, second->results,
                       "the true branch returns", "the false branch returns"))
    return error;
  SmallVector<Type> types;
  for (auto [x, y] : llvm::zip_equal(first->results, second->results))
    types.push_back(join(x, y));

  auto op = scf::IfOp::create(*this, types, condition);
  attachWithYield(*this, std::move(*first), op.getThenRegion(), types);
  attachWithYield(*this, std::move(*second), op.getElseRegion(), types);
  return Values(op.getResults());
}
