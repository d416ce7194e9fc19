//===- IndexBuilder.cpp - Builds index arithmetic and loops ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

using namespace mlir;
using namespace mlir::iu;

bool iu::isKnownTrue(Value condition) {
  return matchPattern(condition, m_One());
}

int64_t iu::getElementBytes(Value buffer) {
  return int64_t(DataLayout().getTypeSize(getElementTypeOrSelf(buffer)));
}

Value IndexBuilder::index(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value IndexBuilder::boolean(bool value) {
  return arith::ConstantOp::create(*this, getBoolAttr(value));
}

Value IndexBuilder::materialize(Operand operand) {
  Term term = operand.term;
  return term.isValue() ? term.getValue() : index(term.getLiteral());
}

Value IndexBuilder::cmp(arith::CmpIPredicate predicate, Operand x, Operand y) {
  Value lhs = materialize(x);
  return createOrFold<arith::CmpIOp>(predicate, lhs, materialize(y));
}

Value IndexBuilder::product(ValueRange factors) {
  Value result = index(1);
  for (Value factor : factors)
    result = mul(factor, result);
  return result;
}

Value IndexBuilder::all(ValueRange conditions) {
  Value result = boolean(true);
  for (Value condition : conditions)
    result = both(condition, result);
  return result;
}

Value IndexBuilder::anyIsZero(ValueRange extents) {
  Value result = boolean(false);
  for (Value extent : extents)
    result = either(eq(extent, 0), result);
  return result;
}

Value IndexBuilder::select(Value condition, Operand ifTrue, Operand ifFalse) {
  Value lhs = materialize(ifTrue);
  return createOrFold<arith::SelectOp>(condition, lhs, materialize(ifFalse));
}

Value IndexBuilder::toIndex(Value integer) {
  if (integer.getType().isIndex())
    return integer;
  if (integer.getType().isInteger(1))
    return createOrFold<arith::IndexCastUIOp>(getIndexType(), integer);
  return createOrFold<arith::IndexCastOp>(getIndexType(), integer);
}

Value IndexBuilder::toValue(OpFoldResult number) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), number);
}

SmallVector<Value> IndexBuilder::toValues(ArrayRef<OpFoldResult> numbers) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), numbers);
}

Value IndexBuilder::getAddress(Value buffer) {
  return memref::ExtractAlignedPointerAsIndexOp::create(*this, buffer);
}

Value IndexBuilder::getSize(Value shaped, int64_t axis) {
  auto type = cast<ShapedType>(shaped.getType());
  if (!type.isDynamicDim(axis))
    return index(type.getDimSize(axis));
  if (isa<TensorType>(type))
    return createOrFold<tensor::DimOp>(shaped, axis);
  return createOrFold<memref::DimOp>(shaped, axis);
}

SmallVector<Value> IndexBuilder::getSizes(Value shaped) {
  return llvm::map_to_vector(
      llvm::seq(cast<ShapedType>(shaped.getType()).getRank()),
      [&](int64_t axis) { return getSize(shaped, axis); });
}

Value IndexBuilder::linearize(ValueRange coordinates, ValueRange extents) {
  Value number = index(0);
  for (auto [coordinate, extent] : llvm::zip_equal(coordinates, extents))
    number = add(coordinate, mul(extent, number));
  return number;
}

SmallVector<Value> IndexBuilder::delinearize(Value number, ValueRange extents) {
  SmallVector<Value> coordinates(extents.size());
  for (size_t i = extents.size(); i > 1; --i) {
    // If an extent is 0 the result is unused, but the division must not trap.
    Value extent = max(extents[i - 1], 1);
    coordinates[i - 1] = rem(number, extent);
    number = div(number, extent);
  }
  if (!extents.empty())
    coordinates.front() = number;
  return coordinates;
}

void IndexBuilder::forLoop(Operand begin, Operand end, Operand step,
                           function_ref<void(Value)> body) {
  Value lower = materialize(begin), upper = materialize(end);
  scf::ForOp::create(*this, lower, upper, materialize(step), ValueRange(),
                     [&](OpBuilder &, Location, Value iv, ValueRange) {
                       body(iv);
                       scf::YieldOp::create(*this);
                     });
}

IndexBuilder::Values
IndexBuilder::forLoop(Operand begin, Operand end, ValueRange inits,
                      function_ref<Values(Value, ValueRange)> body) {
  Value lower = materialize(begin), upper = materialize(end);
  auto loop = scf::ForOp::create(
      *this, lower, upper, index(1), inits,
      [&](OpBuilder &, Location, Value iv, ValueRange carried) {
        scf::YieldOp::create(*this, body(iv, carried));
      });
  return loop.getResults();
}

IndexBuilder::Values
IndexBuilder::forNest(ValueRange extents, ValueRange inits,
                      function_ref<Values(ValueRange, ValueRange)> body) {
  Values zeros(extents.size(), index(0)), ones(extents.size(), index(1));
  scf::LoopNest nest = scf::buildLoopNest(
      *this, getLoc(), zeros, extents, ones, inits,
      [&](OpBuilder &, Location, ValueRange ivs, ValueRange carried) {
        return body(ivs, carried);
      });
  return nest.results;
}

void IndexBuilder::ifThen(Value condition, function_ref<void()> thenBody,
                          function_ref<void()> elseBody) {
  if (isKnownTrue(condition))
    return thenBody();
  auto op = scf::IfOp::create(*this, condition, bool(elseBody));
  InsertionGuard restore(*this);
  setInsertionPointToStart(op.thenBlock());
  thenBody();
  if (elseBody) {
    setInsertionPointToStart(op.elseBlock());
    elseBody();
  }
}

Value IndexBuilder::ifElse(Value condition, function_ref<Value()> thenBody,
                           Value otherwise) {
  if (isKnownTrue(condition))
    return thenBody();
  return branch(
      condition, [&] { return Values{thenBody()}; },
      [&] { return Values{otherwise}; })[0];
}

ResultRange IndexBuilder::branch(Value condition,
                                 function_ref<Values()> thenBody,
                                 function_ref<Values()> elseBody) {
  auto op = scf::IfOp::create(
      *this, condition,
      [&](OpBuilder &, Location) { scf::YieldOp::create(*this, thenBody()); },
      [&](OpBuilder &, Location) { scf::YieldOp::create(*this, elseBody()); });
  return op.getResults();
}

void IndexBuilder::fillRegion(Region &region, TypeRange types,
                              function_ref<void(ValueRange)> body) {
  InsertionGuard restore(*this);
  SmallVector<Location> locs(types.size(), getLoc());
  body(createBlock(&region, region.end(), types, locs)->getArguments());
}

void IndexBuilder::fillKernel(Operation *kernel, size_t rank,
                              function_ref<void(ValueRange)> body) {
  fillRegion(kernel->getRegion(0), SmallVector<Type>(rank, getIndexType()),
             body);
}

Value IndexBuilder::reduce(ReduceKind kind, ValueRange extents,
                           function_ref<Value(ValueRange)> body) {
  auto op = ReduceOp::create(*this, kind, extents);
  fillKernel(op, extents.size(),
             [&](ValueRange ivs) { YieldOp::create(*this, body(ivs)); });
  return op;
}

Value IndexBuilder::check(Value condition, FailureKind kind,
                          const Twine &message, ValueRange formatArgs) {
  if (isKnownTrue(condition))
    return condition;
  return CheckOp::create(*this, condition, kind, message.str(), formatArgs);
}

void IndexBuilder::assertThat(Value condition, const Twine &message) {
  if (!isKnownTrue(condition))
    cf::AssertOp::create(*this, condition, message.str());
}
