//===- FunctionBuilder.cpp - The function, and its scalars ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frontend/Support.h"
#include "IR/Arithmetic.h"
#include "IR/Cause.h"
#include "IR/Layout.h"
#include "IR/SubscriptLayout.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::frontend;

ArrayRef<int64_t> frontend::getShape(Value array) {
  auto type = dyn_cast<RankedTensorType>(array.getType());
  return type ? type.getShape() : ArrayRef<int64_t>();
}

std::string frontend::formatTuple(ArrayRef<int64_t> shape) {
  std::string list = formatShape(shape);
  return "(" + list.substr(1, list.size() - 2) +
         (shape.size() == 1 ? ",)" : ")");
}

Value frontend::toTensor(FunctionBuilder &b, Value array) {
  if (isa<TensorType>(array.getType()))
    return array;
  return tensor::FromElementsOp::create(
      b, RankedTensorType::get({}, array.getType()), array);
}

Value frontend::toArray(FunctionBuilder &b, Value tensor) {
  if (!isa<TensorType>(tensor.getType()) || !getShape(tensor).empty())
    return tensor;
  return tensor::ExtractOp::create(b, tensor, ValueRange());
}

Value frontend::toIndex(FunctionBuilder &b, Value integer) {
  return b.createOrFold<arith::IndexCastOp>(b.getIndexType(), integer);
}

Values frontend::castToTypes(FunctionBuilder &b, ValueRange values,
                             TypeRange types) {
  Values cast;
  for (auto [value, type] : llvm::zip_first(values, types))
    cast.push_back(value.getType() == type
                       ? value
                       : tensor::CastOp::create(b, type, value));
  return cast;
}

FunctionBuilder::FunctionBuilder(ModuleOp module, StringRef name)
    : ImplicitLocOpBuilder(module.getLoc(), module.getContext()),
      module(module) {
  context->loadDialect<cf::ControlFlowDialect, complex::ComplexDialect,
                       func::FuncDialect, IUDialect, linalg::LinalgDialect,
                       math::MathDialect, scf::SCFDialect,
                       tensor::TensorDialect>();
  setInsertionPointToEnd(module.getBody());
  function = func::FuncOp::create(*this, name, getFunctionType({}, {}));
  setInsertionPointToStart(function.addEntryBlock());
}

Value FunctionBuilder::addArgument(Type element, ArrayRef<int64_t> shape,
                                   bool isDonated, StringRef name) {
  Type type = shape.empty() ? element : RankedTensorType::get(shape, element);
  unsigned number = function.getNumArguments();
  Location loc = getLoc();
  if (!name.empty())
    loc = NameLoc::get(getStringAttr(name), loc);
  (void)function.insertArgument(number, type, DictionaryAttr(), loc);
  if (isDonated && !shape.empty())
    function.setArgAttr(number, IUDialect::kDonateAttrName, getUnitAttr());
  return function.getArgument(number);
}

void FunctionBuilder::setLayout(Value argument, ArrayRef<int64_t> strides) {
  function.setArgAttr(cast<BlockArgument>(argument).getArgNumber(),
                      kLayoutAttrName,
                      getAttr<StridedLayoutAttr>(/*offset=*/0, strides));
}

void FunctionBuilder::setSharded(Value argument) {
  function.setArgAttr(cast<BlockArgument>(argument).getArgNumber(),
                      IUDialect::kShardedAttrName, getUnitAttr());
}

Value FunctionBuilder::allSum(Value array) {
  return AllSumOp::create(*this, array);
}

LogicalResult FunctionBuilder::finish(ValueRange results) {
  func::ReturnOp::create(*this, results);
  function.setType(
      getFunctionType(function.getArgumentTypes(), results.getTypes()));
  return verify(module);
}

Value FunctionBuilder::constant(DenseElementsAttr elements) {
  if (elements.getType().getRank() != 0)
    return arith::ConstantOp::create(*this, elements);
  auto value = elements.getSplatValue<Attribute>();
  if (auto parts = dyn_cast<ArrayAttr>(value))
    return complex::ConstantOp::create(*this, elements.getElementType(), parts);
  return arith::ConstantOp::create(*this, cast<TypedAttr>(value));
}

Value FunctionBuilder::divide(Value lhs, Value rhs, bool isUnsigned) {
  return buildQuotient(*this, lhs, rhs, isUnsigned);
}

Value FunctionBuilder::power(Value base, Value exponent, bool isUnsigned) {
  return buildPower(*this, base, exponent, isUnsigned);
}

void FunctionBuilder::require(Value condition, StringRef message,
                              StringRef cause) {
  setCause(cf::AssertOp::create(*this, condition, message), cause);
}

Value FunctionBuilder::getExtent(Value array, int64_t axis) {
  return arith::IndexCastOp::create(*this, getI64Type(),
                                    tensor::DimOp::create(*this, array, axis));
}

Value FunctionBuilder::getCoordinate(int64_t axis) {
  return arith::IndexCastOp::create(*this, getI64Type(),
                                    linalg::IndexOp::create(*this, axis));
}
