//===- Batches.cpp - Reference evaluation of iu.vmap ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reference/Evaluator.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

/// Returns a row of `batch`, as a value of `type`.
static llvm::Expected<Datum> getRow(const HostTensor &batch, int64_t row,
                                    Type type) {
  if (!isa<TensorType>(type))
    return batch.load(row);
  llvm::Expected<HostTensor> tensor = HostTensor::allocate(
      batch.getElementType(), batch.getShape().drop_front());
  if (!tensor)
    return tensor.takeError();
  int64_t count = tensor->getNumElements();
  for (int64_t i : llvm::seq(count))
    tensor->store(i, batch.load((row * count) + i));
  return *tensor;
}

static ArrayRef<int64_t> getShape(const Datum &datum) {
  const auto *tensor = std::get_if<HostTensor>(&datum);
  return tensor ? tensor->getShape() : ArrayRef<int64_t>();
}

/// Stacks what each of `rows` has for `result`.
static llvm::Expected<Datum> stack(ArrayRef<Data> rows, OpResult result) {
  auto type = cast<RankedTensorType>(result.getType());
  unsigned number = result.getResultNumber();
  Position shape = {int64_t(rows.size())};
  for (auto [axis, extent] : llvm::enumerate(type.getShape().drop_front()))
    shape.push_back(rows.empty() ? std::max<int64_t>(extent, 0)
                                 : getShape(rows.front()[number])[axis]);
  llvm::Expected<HostTensor> batch =
      HostTensor::allocate(type.getElementType(), shape);
  if (!batch)
    return batch.takeError();

  int64_t next = 0;
  for (const Data &row : rows) {
    const Datum &datum = row[number];
    if (getShape(datum) != ArrayRef(shape).drop_front())
      return failAt(result.getOwner(), IuValueError,
                    "the extent of a result differs along the batch");
    const auto *tensor = std::get_if<HostTensor>(&datum);
    for (int64_t i : llvm::seq(tensor ? tensor->getNumElements() : 1))
      batch->store(next++, tensor ? tensor->load(i) : std::get<Scalar>(datum));
  }
  return *batch;
}

llvm::Expected<Data> reference::evaluateVmap(Evaluator &e, VmapOp op) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      op, op.getCalleeAttr());
  Data given = e.get(op.getArguments());
  int64_t size = getShape(given[op.getBatched().front()]).front();
  for (int64_t number : op.getBatched())
    if (getShape(given[number]).front() != size)
      return failAt(op, IuValueError, "the batch axes differ in extent");

  SmallVector<Data> rows;
  for (int64_t row : llvm::seq(size)) {
    Data arguments = given;
    for (int64_t number : op.getBatched())
      if (llvm::Error error = getRow(std::get<HostTensor>(given[number]), row,
                                     callee.getArgumentTypes()[number])
                                  .moveInto(arguments[number]))
        return error;
    if (llvm::Error error =
            e.call(op, callee, arguments).moveInto(rows.emplace_back()))
      return error;
  }

  Data results;
  for (OpResult result : op->getOpResults())
    if (llvm::Error error =
            stack(rows, result).moveInto(results.emplace_back()))
      return error;
  return results;
}
