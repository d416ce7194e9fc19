//===- TraceControlFlow.cpp - Traced loops and branches -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Trace.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu::python;

Trace::TracedBlock Trace::traceBlock(TypeRange arguments, const Body &body) {
  Location loc = b.getLoc();
  auto block = std::make_unique<Block>();
  block->addArguments(arguments, SmallVector<Location>(arguments.size(), loc));
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToEnd(block.get());
  Values results = body({block->args_begin(), block->args_end()});
  b.setLoc(loc);
  return {std::move(block), std::move(results)};
}

void Trace::attach(TracedBlock traced, Region &region,
                   function_ref<void(ValueRange)> terminate) {
  region.getBlocks().clear();
  region.push_back(traced.block.release());
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToEnd(&region.back());
  terminate(traced.results);
}

void Trace::yieldAs(ValueRange values, TypeRange types) {
  SmallVector<Value> yielded;
  for (auto [value, type] : llvm::zip_equal(values, types))
    yielded.push_back(value.getType() == type
                          ? value
                          : tensor::CastOp::create(b, type, value));
  scf::YieldOp::create(b, yielded);
}

/// Throws unless corresponding values may have one shape at run time.
static void verifyShapes(const Values &first, const Values &second,
                         StringRef firstSays, StringRef secondSays) {
  for (auto [x, y] : llvm::zip_equal(first, second))
    if (failed(verifyCompatibleShape(getShape(x), getShape(y))))
      throw TraceError(TraceError::TypeError,
                       firstSays + " shape " + formatTuple(getShape(x)) +
                           ", but " + secondSays + " shape " +
                           formatTuple(getShape(y)));
}

static void verifyCarried(const Values &initial, const Values &next) {
  verifyShapes(initial, next, "the loop starts with", "its body returns");
}

Value Trace::forgetExtents(Value array, const std::vector<int64_t> &axes) {
  if (axes.empty())
    return array;
  SmallVector<int64_t> shape(getShape(array));
  for (int64_t axis : axes)
    shape[axis] = ShapedType::kDynamic;
  return tensor::CastOp::create(
      b, cast<TensorType>(array.getType()).clone(shape), array);
}

Values Trace::forLoop(Value begin, Value end, const Values &initial,
                      const Body &body) {
  SmallVector<Type> types = {b.getIndexType()};
  llvm::append_range(types, ValueRange(initial).getTypes());
  TracedBlock traced = traceBlock(types, [&](Values arguments) {
    arguments[0] = arith::IndexCastOp::create(b, b.getI64Type(), arguments[0]);
    return body(std::move(arguments));
  });
  verifyCarried(initial, traced.results);

  Value lower = toIndex(begin), upper = toIndex(end);
  auto loop = scf::ForOp::create(b, lower, upper,
                                 arith::ConstantIndexOp::create(b, 1), initial);
  attach(std::move(traced), loop.getRegion(),
         [&](ValueRange next) { yieldAs(next, loop.getResultTypes()); });
  return {loop->result_begin(), loop->result_end()};
}

Values Trace::whileLoop(const Values &initial, const Body &condition,
                        const Body &body) {
  auto types = llvm::to_vector(ValueRange(initial).getTypes());
  TracedBlock after = traceBlock(types, body);
  verifyCarried(initial, after.results);
  TracedBlock before = traceBlock(types, condition);

  auto loop = scf::WhileOp::create(b, types, initial);
  attach(std::move(before), loop.getBefore(), [&](ValueRange goesOn) {
    scf::ConditionOp::create(b, goesOn.front(), loop.getBeforeArguments());
  });
  attach(std::move(after), loop.getAfter(),
         [&](ValueRange next) { yieldAs(next, types); });
  return {loop->result_begin(), loop->result_end()};
}

/// Returns the type that keeps the extents on which `x` and `y` agree.
static Type join(Value x, Value y) {
  if (x.getType() == y.getType())
    return x.getType();
  SmallVector<int64_t> shape;
  for (auto [first, second] : llvm::zip_equal(getShape(x), getShape(y)))
    shape.push_back(first == second ? first : ShapedType::kDynamic);
  return cast<TensorType>(x.getType()).clone(shape);
}

Values Trace::branch(Value condition, const Body &ifTrue, const Body &ifFalse) {
  TracedBlock first = traceBlock({}, ifTrue), second = traceBlock({}, ifFalse);
  verifyShapes(first.results, second.results, "the true branch returns",
               "the false branch returns");
  SmallVector<Type> types;
  for (auto [x, y] : llvm::zip_equal(first.results, second.results))
    types.push_back(join(x, y));

  auto op = scf::IfOp::create(b, types, condition);
  auto yield = [&](ValueRange results) { yieldAs(results, types); };
  attach(std::move(first), op.getThenRegion(), yield);
  attach(std::move(second), op.getElseRegion(), yield);
  return {op->result_begin(), op->result_end()};
}
