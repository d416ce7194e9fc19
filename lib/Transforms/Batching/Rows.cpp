//===- Rows.cpp - Builds dense ops on batches -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Batching/Rows.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

Value batching::mapRows(TensorBuilder &b, ValueRange arrays,
                        TensorBuilder::Body body, ValueRange shape) {
  SmallVector<Value> extents = shape;
  if (shape.empty())
    extents = b.getShape(*llvm::max_element(arrays, [](Value x, Value y) {
      return getStaticShape(x).size() < getStaticShape(y).size();
    }));
  AffineMap identity = b.getMultiDimIdentityMap(extents.size());
  auto inputs = llvm::map_to_vector(arrays, [&](Value array) {
    return TensorBuilder::Input{
        array, identity.getSliceMap(0, getStaticShape(array).size())};
  });
  return b.contract(extents, inputs, identity, body);
}

Value batching::reduceRows(TensorBuilder &b, Value vector, Value initial,
                           function_ref<Value(Value, Value)> combine) {
  Type type = initial.getType();
  Value init = b.castTo(initial, RankedTensorType::get({}, type));
  auto reduce = linalg::ReduceOp::create(
      b, vector, init, ArrayRef<int64_t>(int64_t(0)),
      [&](OpBuilder &, Location, ValueRange x) {
        linalg::YieldOp::create(b, combine(x[1], x[0]));
      });
  return b.castTo(reduce.getResult(0), type);
}

Value batching::isAnyTrue(TensorBuilder &b, Value vector) {
  return reduceRows(b, vector, b.boolean(false),
                    [&](Value x, Value y) { return b.either(x, y); });
}

Value batching::castIndices(TensorBuilder &b, Value array, Type element) {
  if (getElementTypeOrSelf(array) == element)
    return array;
  auto type = dyn_cast<RankedTensorType>(array.getType());
  return arith::IndexCastOp::create(b, type ? type.clone(element) : element,
                                    array);
}

Value batching::buildNumbers(TensorBuilder &b, ValueRange shape) {
  return b.generate(shape, [&](ValueRange position) {
    return castIndices(b, b.linearize(position, shape), b.getI64Type());
  });
}

Value batching::buildCoordinates(TensorBuilder &b, Value numbers,
                                 ValueRange shape, unsigned axis) {
  if (shape.size() == 1)
    return numbers;
  return b.map(numbers, [&](ValueRange x) {
    return castIndices(b, b.delinearize(b.toIndex(x[0]), shape)[axis],
                       b.getI64Type());
  });
}

Value batching::transpose(TensorBuilder &b, Value tensor,
                          ArrayRef<int64_t> permutation) {
  if (isIdentityPermutation(permutation))
    return tensor;
  Value empty = b.empty(applyPermutation(b.getShape(tensor), permutation),
                        getElementTypeOrSelf(tensor));
  return linalg::TransposeOp::create(b, tensor, empty, permutation)
      ->getResult(0);
}
