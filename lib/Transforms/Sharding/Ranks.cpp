//===- Ranks.cpp - Builds what every rank computes alike ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sharding/Ranks.h"

#include "Builders/LinalgBody.h"
#include "IR/Values.h"
#include "Transforms/Common/Callees.h"
#include "Transforms/Sparse/Keys.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"

using namespace mlir;
using namespace mlir::iu;

bool iu::isCollective(func::FuncOp function) {
  auto sumsOverRanks = [](func::FuncOp reached) {
    return containsOp(reached, llvm::IsaPred<AllSumOp>);
  };
  return llvm::any_of(llvm::seq(function.getNumArguments()),
                      [&](unsigned i) { return isSharded(function, i); }) ||
         sumsOverRanks(function) ||
         llvm::any_of(getReachableFunctions(function), sumsOverRanks);
}

/// Returns the line of all ranks, after adding it to the module if need be.
static shard::GridOp getGrid(TensorBuilder &b) {
  auto module = b.getBlock()->getParent()->getParentOfType<ModuleOp>();
  if (auto grid = module.lookupSymbol<shard::GridOp>(kGridName))
    return grid;
  auto top = OpBuilder::atBlockBegin(module.getBody());
  return shard::GridOp::create(top, module.getLoc(), kGridName,
                               ArrayRef(ShapedType::kDynamic));
}

Value iu::buildRank(TensorBuilder &b) {
  return shard::ProcessLinearIndexOp::create(b, getGrid(b));
}

Value iu::buildNumRanks(TensorBuilder &b) {
  return shard::GridShapeOp::create(b, getGrid(b)).getResult().front();
}

/// Returns an `i64` that depends on all bits of a scalar.
static Value buildBits(TensorBuilder &b, Value scalar) {
  Type type = scalar.getType(), word = b.getI64Type();
  if (isa<ComplexType>(type))
    return b.add(buildBits(b, complex::ReOp::create(b, scalar)),
                 b.mul(buildBits(b, complex::ImOp::create(b, scalar)),
                       b.constant(word, 3)));
  if (type.isIndex())
    return toStored(b, scalar);
  if (type.isFloat())
    scalar = arith::BitcastOp::create(
        b, b.getIntegerType(type.getIntOrFloatBitWidth()), scalar);
  return convertScalarToDtype(b, b.getLoc(), scalar, word,
                              /*isUnsignedCast=*/true);
}

void iu::requireSame(TensorBuilder &b, Value array) {
  if (isDifferentiable(array.getType()))
    array = StopGradientOp::create(b, array);
  SmallVector<Value> shape = b.getShape(array);
  TensorBuilder::Input input = {array, b.getMultiDimIdentityMap(shape.size())};
  auto hash = [&](ValueRange element) {
    // Without the shift, two changes of sign would cancel.
    Value bits = buildBits(b, element.front());
    bits = arith::XOrIOp::create(
        b, bits,
        arith::ShRUIOp::create(b, bits, b.constant(bits.getType(), 32)));
    Value number = b.linearize(buildLoopIndices(b, shape.size()), shape);
    return b.mul(bits, toStored(b, b.add(b.mul(number, 2), 1)));
  };
  AffineMap none = AffineMap::get(shape.size(), 0, b.getContext());
  RequireSameOp::create(b, b.contract(shape, input, none, hash));
}

Value iu::repeatForRanks(TensorBuilder &b, Value array) {
  SmallVector<Value> shape = getListShape(buildNumRanks(b), b.getShape(array));
  AffineMap all = b.getMultiDimIdentityMap(shape.size());
  return b.contract(shape, TensorBuilder::Input{array, all.dropResult(0)}, all,
                    [](ValueRange element) { return element.front(); });
}

Access iu::selectNumbers(TensorBuilder &b, Value numbers, ValueRange extents) {
  if (extents.size() == 1)
    return Access::trusted(SubscriptItem::index(numbers));
  SmallVector<SubscriptItem> items;
  for (size_t axis : llvm::seq(extents.size()))
    items.push_back(
        SubscriptItem::index(mapIndices(b, numbers, [&](ValueRange number) {
          return b.delinearize(number.front(), extents)[axis];
        })));
  return Access::trusted(items);
}

Access iu::selectPlaces(TensorBuilder &b, Value shard, Value places,
                        size_t rowRank) {
  SmallVector<Value> shape = b.getShape(shard);
  return selectNumbers(b, places, ArrayRef(shape).drop_back(rowRank));
}
