//===- Lines.cpp - Scans, sorts and groups along an axis ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frontend/Support.h"
#include "IndexedUpdate/IR/Ops.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::frontend;

Expected<Value> FunctionBuilder::cumsum(Value input, int64_t axis) {
  if (llvm::Error error = verifyAxes(input, axis))
    return error;
  return CumsumOp::create(*this, input, axis, /*reverse=*/false);
}

Expected<Value> FunctionBuilder::cumulate(Value input, int64_t axis,
                                          ScalarBody body) {
  if (llvm::Error error = verifyAxes(input, axis))
    return error;
  Type element = getElementTypeOrSelf(input);
  Expected<DetachedBlock> detached =
      buildBlock(*this, {element, element}, asBody(body));
  if (!detached)
    return detached.takeError();
  auto op = CumulateOp::create(*this, input, axis);
  attach(*this, std::move(*detached), op.getBody(),
         [&](ValueRange results) { YieldOp::create(*this, results); });
  return op;
}

static llvm::Error verifyOrdered(Value keys) {
  if (isa<ComplexType>(getElementTypeOrSelf(keys)))
    return makeError(BuildError::Kind::Type, "complex numbers have no order");
  return llvm::Error::success();
}

static llvm::Error verifyVector(Value keys) {
  if (getShape(keys).size() != 1)
    return makeValueError(
        "expected an array of one dimension, but found shape " +
        formatTuple(getShape(keys)));
  return verifyOrdered(keys);
}

Expected<Value> FunctionBuilder::argsort(Value keys, int64_t axis,
                                         bool isDescending, bool isUnsigned) {
  if (llvm::Error error = verifyAxes(keys, axis))
    return error;
  if (llvm::Error error = verifyOrdered(keys))
    return error;
  return ArgsortOp::create(*this, keys, axis, isDescending, isUnsigned);
}

Expected<Value> FunctionBuilder::searchSorted(Value keys, Value values,
                                              bool isRight, bool isUnsigned) {
  if (llvm::Error error = verifyVector(keys))
    return error;
  return toArray(*this,
                 SearchSortedOp::create(*this, keys, toTensor(*this, values),
                                        isRight, isUnsigned));
}

Expected<Values> FunctionBuilder::unique(Value keys, bool hasDistinctNaNs,
                                         bool isUnsigned) {
  if (llvm::Error error = verifyVector(keys))
    return error;
  return Values(
      UniqueOp::create(*this, keys, hasDistinctNaNs, isUnsigned).getResults());
}

Expected<Value> FunctionBuilder::repeat(Value counts) {
  if (llvm::Error error = verifyVector(counts))
    return error;
  return RepeatOp::create(*this, counts);
}
