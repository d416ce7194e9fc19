//===- Batcher.cpp - Builds the ops of a block for a whole batch ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Batching/Batcher.h"

#include "IR/Cause.h"
#include "IR/Values.h"
#include "Transforms/Batching/Decompose.h"
#include "Transforms/Common/Callees.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

RankedTensorType Batcher::getBatchType(Type row) const {
  SmallVector<int64_t> shape = {
      getConstantIntValue(getSize()).value_or(ShapedType::kDynamic)};
  if (auto type = dyn_cast<RankedTensorType>(row))
    llvm::append_range(shape, type.getShape());
  return RankedTensorType::get(shape, getElementTypeOrSelf(row));
}

Type Batcher::getType(Value source) const {
  return isBatched(source) && !findRagged(source)
             ? getBatchType(source.getType())
             : source.getType();
}

Value Batcher::getBatch(Value source) {
  Value value = get(source);
  if (isBatched(source))
    return value;
  Value &batch = broadcasts[value];
  if (batch)
    return batch;
  Values shape = b.getShape(value);
  shape.insert(shape.begin(), getSize());
  AffineMap identity = b.getMultiDimIdentityMap(shape.size());
  Value built =
      value.getDefiningOp<tensor::EmptyOp>()
          ? b.empty(shape, getElementTypeOrSelf(value))
          : b.contract(shape, {{value, identity.dropResult(0)}}, identity,
                       [](ValueRange elements) { return elements.front(); });
  return batch = b.castTo(built, getBatchType(source.getType()));
}

Values Batcher::getLike(ValueRange sources, ValueRange targets) {
  Values values;
  for (auto [source, target] : llvm::zip_equal(sources, targets))
    values.push_back(isBatched(target) ? getBatch(source) : get(source));
  return values;
}

Values Batcher::getRowShape(Value source) {
  Values shape = b.getShape(get(source));
  return Values(ArrayRef(shape).take_back(getStaticShape(source).size()));
}

void Batcher::set(ValueRange sources, ValueRange values) {
  for (auto [source, value] : llvm::zip_equal(sources, values))
    function.values[source] = b.castTo(value, getType(source));
}

Operation *Batcher::clone(Operation *op) {
  IRMapping mapping;
  for (Value input : getInputs(op))
    mapping.map(input, get(input));
  Operation *copy = b.clone(*op, mapping);
  for (auto [source, result] :
       llvm::zip_equal(op->getResults(), copy->getResults()))
    result.setType(getType(source));
  set(op->getResults(), copy->getResults());
  return copy;
}

Points &Batcher::getPoints(IndexedOpInterface op,
                           ArrayRef<Points::Entry> entries) {
  auto known = llvm::find_if(
      points, [&](const Points &x) { return x.matches(op, entries); });
  return known != points.end() ? *known
                               : points.emplace_back(*this, op, entries);
}

//===----------------------------------------------------------------------===//
// Active rows
//===----------------------------------------------------------------------===//

Value Batcher::getActiveWhere(Value condition, bool outcome) {
  return mapRows(
      b, {condition, active ? active : b.boolean(true)},
      [&](ValueRange x) {
        return b.both(outcome ? x[0] : b.logicalNot(x[0]), x[1]);
      },
      getSize());
}

void Batcher::require(Value condition, StringRef message, StringRef cause) {
  if (isTensor(condition))
    condition = b.logicalNot(isAnyTrue(b, getActiveWhere(condition, false)));
  if (!isKnownTrue(condition))
    setCause(cf::AssertOp::create(b, condition, message), cause);
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

LogicalResult batching::refuseExtent(Operation *op) {
  InFlightDiagnostic error = emitError(
      op->getLoc(), "the extent of this result would differ along the batch");
  if (isa<IndexedOpInterface>(op))
    error << "; in the place of a batched mask or slice, select with a 'where' "
             "or take a window of fixed length";
  return error;
}

/// Returns whether a tensor can stack values of `type`.
static bool canStack(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return !tensor.getEncoding() && canStack(tensor.getElementType());
  return type.isIntOrIndexOrFloat() || isa<ComplexType>(type);
}

LogicalResult Batcher::batch(Operation *op) {
  std::optional<Ragged> first;
  bool usesBatch = false;
  for (Value input : getInputs(op)) {
    first = first ? first : findRagged(input);
    usesBatch |= isBatched(input);
  }
  if (first)
    return batchRaggedOp(*this, op, *first);
  if (!usesBatch) {
    clone(op);
    return success();
  }

  for (Value result : op->getResults())
    if (isBatched(result) && !canStack(result.getType()))
      return op->emitOpError("cannot be batched with a result of type ")
             << result.getType();
  if (auto indexed = dyn_cast<IndexedOpInterface>(op))
    return batchIndexedOp(*this, indexed);
  if (getCallee(op))
    return batchCall(*this, op);
  if (auto assertion = dyn_cast<cf::AssertOp>(op))
    require(get(assertion.getArg()), assertion.getMsg(), getCause(op));
  else if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
    batchControlFlow(*this, op);
  else
    return batchDenseOp(*this, op);
  return success();
}

/// Lets the rules of enclosing ops finish after an error.
void Batcher::setPlaceholders(ValueRange sources) {
  for (Value source : sources) {
    ragged.erase(source);
    set(source,
        UnrealizedConversionCastOp::create(b, getType(source), ValueRange())
            .getResults());
  }
}

void Batcher::run(Block &block, ValueRange arguments) {
  Location loc = b.getLoc();
  set(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator()) {
    b.setLoc(op.getLoc());
    if (!function.hasFailed && failed(batch(&op)))
      function.hasFailed = true;
    if (function.hasFailed)
      setPlaceholders(op.getResults());
  }
  b.setLoc(loc);

  for (Value yielded : block.back().getOperands()) {
    std::optional<Ragged> how = findRagged(yielded);
    if (how && !std::exchange(function.hasFailed, true))
      (void)refuseExtent(how->origin);
    if (how)
      setPlaceholders(yielded);
  }
}

FailureOr<Values> batching::batchFunction(TensorBuilder &b,
                                          func::FuncOp function,
                                          ValueRange arguments,
                                          ArrayRef<int64_t> batched,
                                          Value active) {
  if (!function.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(function.front().back()))
    return function.emitOpError("cannot be batched unless it has one block; "
                                "write control flow with 'scf'");
  // The copy is in the module, so that its calls find their callees.
  OwningOpRef<func::FuncOp> copy = function.clone();
  function->getBlock()->push_back(*copy);
  Block &body = copy->front();
  decompose(body, batched);

  Variation variation(body, batched);
  Batcher::Function state = {b, variation,
                             b.getShape(arguments[batched.front()]).front()};
  Batcher batcher(state, active);
  batcher.run(body, arguments);
  if (state.hasFailed)
    return failure();
  return Values(llvm::map_range(body.back().getOperands(), [&](Value result) {
    return batcher.getBatch(result);
  }));
}
