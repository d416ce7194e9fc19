//===- Evaluator.cpp - The reference evaluator's main loop ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reference/Evaluator.h"

#include "Reference/Reference.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

/// The stack space reserved for evaluating one call and its nested regions. The
/// evaluator recurses on the host's stack.
static constexpr size_t kCallBytes = size_t(2) << 20;

//===----------------------------------------------------------------------===//
// Helpers
//===----------------------------------------------------------------------===//

llvm::Error reference::failAt(Operation *op, IuStatusCode status,
                              const Twine &message) {
  // The body of a named `linalg` op has no location of its own.
  if (isa<UnknownLoc>(op->getLoc()) && isa<linalg::LinalgOp>(op->getParentOp()))
    op = op->getParentOp();
  runtime::SourceLocation place;
  if (auto loc = op->getLoc()->findInstanceOf<FileLineColLoc>())
    place = {loc.getFilename().str(), loc.getLine(), loc.getColumn()};
  return llvm::make_error<CallError>(
      runtime::Status::whileRunning(status, message.str(), place));
}

llvm::Error reference::unsupported(Operation *op) {
  return fail(op, IuValueError,
              "the reference evaluator does not support this '{0}'",
              op->getName());
}

Scalar reference::makeIndex(int64_t value) {
  return APInt(IndexType::kInternalStorageBitWidth, value, /*isSigned=*/true);
}

Scalar reference::makeZero(Type type) {
  if (isa<ComplexType>(type))
    return std::complex<double>();
  if (type.isFloat())
    return 0.0;
  return APInt::getZero(getIntegerWidth(type));
}

Scalar reference::toScalar(Attribute attr) {
  if (auto integer = dyn_cast<IntegerAttr>(attr))
    return integer.getValue();
  if (auto real = dyn_cast<FloatAttr>(attr))
    return real.getValueAsDouble();
  if (auto number = dyn_cast<complex::NumberAttr>(attr))
    return std::complex(number.getReal().convertToDouble(),
                        number.getImag().convertToDouble());
  auto pair = cast<ArrayAttr>(attr);
  return std::complex(std::get<double>(toScalar(pair[0])),
                      std::get<double>(toScalar(pair[1])));
}

llvm::Error
reference::forEachPosition(ArrayRef<int64_t> shape,
                           function_ref<llvm::Error(const Position &)> visit) {
  if (llvm::is_contained(shape, 0))
    return llvm::Error::success();
  Position position(shape.size(), 0);
  while (true) {
    if (llvm::Error error = visit(position))
      return error;
    size_t axis = shape.size();
    for (; axis > 0 && ++position[axis - 1] == shape[axis - 1]; --axis)
      position[axis - 1] = 0;
    if (axis == 0)
      return llvm::Error::success();
  }
}

int64_t reference::getNumber(ArrayRef<int64_t> position,
                             ArrayRef<int64_t> shape) {
  int64_t number = 0;
  for (auto [coordinate, extent] : llvm::zip_equal(position, shape))
    number = (number * extent) + coordinate;
  return number;
}

llvm::Expected<Data> reference::generate(
    Operation *op, ArrayRef<int64_t> shape,
    function_ref<llvm::Expected<Scalar>(const Position &)> getElement) {
  for (int64_t extent : shape)
    if (extent < 0)
      return fail(op, IuValueError, "extent {0} is negative", extent);
  llvm::Expected<HostTensor> tensor =
      HostTensor::allocate(getElementTypeOrSelf(op->getResult(0)), shape);
  if (!tensor)
    return failAt(op, IuMemoryError, llvm::toString(tensor.takeError()));

  int64_t next = 0;
  auto fill = [&](const Position &position) -> llvm::Error {
    llvm::Expected<Scalar> element = getElement(position);
    if (element)
      tensor->store(next++, *element);
    return element.takeError();
  };
  if (llvm::Error error = forEachPosition(shape, fill))
    return error;
  return Data{*tensor};
}

//===----------------------------------------------------------------------===//
// Constants and elementwise ops
//===----------------------------------------------------------------------===//

static llvm::Expected<Data> evaluateConstant(Operation *op) {
  Attribute value = op->getAttr("value");
  auto type = dyn_cast<TensorType>(op->getResult(0).getType());
  if (!type)
    return Data{toScalar(value)};
  auto dense = dyn_cast<DenseElementsAttr>(value);
  if (!dense)
    return unsupported(op);
  return generate(op, type.getShape(), [&](const Position &position) {
    return toScalar(
        dense.getValues<Attribute>()[getNumber(position, type.getShape())]);
  });
}

static llvm::Expected<Data> evaluateElementwise(Evaluator &e, Operation *op) {
  Data operands = e.get(op->getOperands());
  std::optional<ArrayRef<int64_t>> shape;
  for (const Datum &operand : operands) {
    const auto *tensor = std::get_if<HostTensor>(&operand);
    if (!tensor)
      continue;
    for (auto [seen, size] :
         llvm::zip(shape.value_or(tensor->getShape()), tensor->getShape()))
      if (seen != size)
        return fail(op, IuValueError,
                    "operands of sizes {0} and {1} do not match", seen, size);
    shape = tensor->getShape();
  }

  auto getElement = [&](const Position &position) {
    SmallVector<Scalar> scalars;
    for (const Datum &operand : operands) {
      const auto *tensor = std::get_if<HostTensor>(&operand);
      scalars.push_back(tensor ? tensor->load(getNumber(position, *shape))
                               : std::get<Scalar>(operand));
    }
    return evaluateScalarOp(op, scalars);
  };
  if (shape)
    return generate(op, *shape, getElement);
  llvm::Expected<Scalar> result = getElement({});
  if (!result)
    return result.takeError();
  return Data{*result};
}

//===----------------------------------------------------------------------===//
// Evaluator
//===----------------------------------------------------------------------===//

Data Evaluator::get(ValueRange range) const {
  return llvm::map_to_vector(range, [&](Value value) { return get(value); });
}

int64_t Evaluator::getInteger(OpFoldResult value) const {
  if (auto attr = dyn_cast<Attribute>(value))
    return cast<IntegerAttr>(attr).getInt();
  const Datum &datum = get(cast<Value>(value));
  const auto *tensor = std::get_if<HostTensor>(&datum);
  return std::get<APInt>(tensor ? tensor->load(0) : std::get<Scalar>(datum))
      .getSExtValue();
}

Position Evaluator::getIntegers(ArrayRef<OpFoldResult> range) const {
  return llvm::map_to_vector(
      range, [&](OpFoldResult value) { return getInteger(value); });
}

Position Evaluator::getIntegers(ValueRange range) const {
  return getIntegers(llvm::to_vector_of<OpFoldResult>(range));
}

llvm::Expected<Data> Evaluator::evaluate(Operation *op) {
  if (!llvm::all_of(op->getResultTypes(), isHostType))
    return unsupported(op);
  if (auto indexed = dyn_cast<IndexedOpInterface>(op))
    return evaluateIndexedOp(*this, indexed);
  if (auto cumsum = dyn_cast<CumsumOp>(op))
    return evaluateCumsum(*this, cumsum);
  if (auto cumulate = dyn_cast<CumulateOp>(op))
    return evaluateCumulate(*this, cumulate);
  if (isa<ArgsortOp, RepeatOp, SearchSortedOp, UniqueOp>(op))
    return evaluateOrdering(*this, op);
  if (auto vmap = dyn_cast<VmapOp>(op))
    return evaluateVmap(*this, vmap);
  // The evaluator is the only rank.
  if (isa<AllSumOp, StopGradientOp>(op))
    return get(op->getOperands());
  if (isa<arith::ConstantOp, complex::ConstantOp>(op))
    return evaluateConstant(op);
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && select.getCondition().getType().isInteger())
    return Data{get(getInteger(select.getCondition())
                        ? select.getTrueValue()
                        : select.getFalseValue())};

  Dialect *dialect = op->getDialect();
  if (isa_and_present<arith::ArithDialect, complex::ComplexDialect,
                      math::MathDialect>(dialect))
    return op->getNumResults() == 1 ? evaluateElementwise(*this, op)
                                    : unsupported(op);
  if (isa_and_present<tensor::TensorDialect>(dialect))
    return evaluateTensorOp(*this, op);
  if (isa_and_present<linalg::LinalgDialect>(dialect))
    return evaluateLinalgOp(*this, op);
  return evaluateControlFlow(*this, op);
}

llvm::Expected<Data> Evaluator::run(Region &region, ArrayRef<Datum> arguments) {
  if (!region.hasOneBlock())
    return fail(region.getParentOp(), IuValueError,
                "the reference evaluator needs a body of one block, but this "
                "'{0}' has {1}",
                region.getParentOp()->getName(), region.getBlocks().size());
  auto bind = [&](ValueRange range, ArrayRef<Datum> data) {
    for (auto [value, datum] : llvm::zip_equal(range, data))
      values.insert_or_assign(value, datum);
  };

  Block &block = region.front();
  bind(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator()) {
    llvm::Expected<Data> results = evaluate(&op);
    if (!results)
      return results;
    for (auto [type, datum] : llvm::zip_equal(op.getResultTypes(), *results))
      if (const auto *tensor = std::get_if<HostTensor>(&datum);
          tensor && !tensor->fits(type))
        return fail(&op, IuValueError, "cannot view a {0} as a {1}",
                    tensor->getType(), type);
    bind(op.getResults(), *results);
  }
  return get(block.getTerminator()->getOperands());
}

llvm::Expected<Data> Evaluator::call(Operation *op, func::FuncOp callee,
                                     ArrayRef<Datum> arguments) {
  if (!runtime::hasStackRoom(kCallBytes))
    return failAt(op, IuMemoryError,
                  "calls nest too deeply for the thread's stack");
  return Evaluator(checkPromises).run(callee.getBody(), arguments);
}

llvm::Expected<SmallVector<HostTensor>>
iu::evaluate(func::FuncOp function, ArrayRef<HostTensor> arguments,
             bool checkPromises) {
  Data inputs;
  for (auto [argument, type] :
       llvm::zip_equal(arguments, function.getArgumentTypes()))
    inputs.push_back(isa<TensorType>(type) ? Datum(argument)
                                           : Datum(argument.load(0)));
  llvm::Expected<Data> outputs =
      Evaluator(checkPromises).run(function.getBody(), inputs);
  if (!outputs)
    return outputs.takeError();

  SmallVector<HostTensor> results;
  for (auto [output, type] :
       llvm::zip_equal(*outputs, function.getResultTypes())) {
    if (const auto *tensor = std::get_if<HostTensor>(&output)) {
      results.push_back(*tensor);
      continue;
    }
    llvm::Expected<HostTensor> scalar = HostTensor::allocate(type, {});
    if (!scalar)
      return scalar.takeError();
    scalar->store(0, std::get<Scalar>(output));
    results.push_back(*scalar);
  }
  return results;
}
