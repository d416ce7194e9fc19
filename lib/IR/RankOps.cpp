//===- RankOps.cpp - The ops that move rows among ranks -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/CoreOps.h"
#include "IR/Values.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

static ArrayRef<int64_t> getShape(Value shaped) {
  return cast<ShapedType>(shaped.getType()).getShape();
}

/// Verifies that `spread` has a row of `list` for each of `owners`. The last
/// `rowRank` axes of `list` are those of a row.
static LogicalResult verifyRows(Operation *op, Value spread, Value owners,
                                Value list, int64_t rowRank) {
  SmallVector<int64_t> expected(getShape(owners));
  bool hasRows = rowRank >= 0 && size_t(rowRank) < getShape(list).size();
  if (hasRows)
    llvm::append_range(expected, getShape(list).take_back(rowRank));
  if (hasRows && succeeded(verifyCompatibleShape(getShape(spread), expected)) &&
      getElementTypeOrSelf(spread) == getElementTypeOrSelf(list))
    return success();
  return op->emitOpError("expected a row of ")
         << list.getType() << " for each of " << owners.getType()
         << ", but found " << spread.getType();
}

LogicalResult FetchOp::verify() {
  return verifyRows(*this, getResult(), getOwners(), getShard(), getRowRank());
}

void SendOp::build(OpBuilder &builder, OperationState &state, Value rows,
                   Value owners, bool back) {
  SmallVector<int64_t> shape = {ShapedType::kDynamic};
  if (back)
    shape.assign(getShape(owners));
  llvm::append_range(
      shape, getShape(rows).drop_front(back ? 1 : getShape(owners).size()));
  build(builder, state,
        RankedTensorType::get(shape, getElementTypeOrSelf(rows)), rows, owners,
        back);
}

LogicalResult SendOp::verify() {
  Value spread = getRows(), list = getResult();
  if (getBack())
    std::swap(spread, list);
  return verifyRows(*this, spread, getOwners(), list,
                    int64_t(getShape(list).size()) - 1);
}

void ExchangeOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  // The other ranks wait for this one, even if it uses no result.
  effects.emplace_back(MemoryEffects::Write::get());
  for (OpOperand &operand : getOperation()->getOpOperands()) {
    if (!isBuffer(operand.get()))
      continue;
    if (isDpsInit(&operand))
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
    else
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
  }
}

LogicalResult ExchangeOp::verify() {
  if (getNumOperands() != 4 * getSources().size())
    return emitOpError("expected a destination and two counts for each source");
  for (auto [source, dest] : llvm::zip_equal(getSources(), getDests()))
    if (getShape(source).empty() || getShape(dest).empty() ||
        getElementTypeOrSelf(source) != getElementTypeOrSelf(dest) ||
        failed(verifyCompatibleShape(getShape(source).drop_front(),
                                     getShape(dest).drop_front())))
      return emitOpError("expected lists of like rows, but found ")
             << source.getType() << " and " << dest.getType();
  for (Value counts : llvm::concat<Value>(getSent(), getReceived()))
    if (getShape(counts).size() != 1 ||
        !getElementTypeOrSelf(counts).isInteger(64))
      return emitOpError("expected counts in a vector of i64, but found ")
             << counts.getType();
  return success();
}
