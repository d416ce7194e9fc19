//===- UpstreamOps.cpp - What upstream's verifiers let through ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/UpstreamOps.h"

#include "Builders/IndexBuilder.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;

static WalkResult stopAtBadDivisor(AffineExpr expr) {
  if (!llvm::is_contained({AffineExprKind::CeilDiv, AffineExprKind::FloorDiv,
                           AffineExprKind::Mod},
                          expr.getKind()))
    return WalkResult::advance();
  auto divisor =
      dyn_cast<AffineConstantExpr>(cast<AffineBinaryOpExpr>(expr).getRHS());
  return success(divisor && divisor.getValue() > 0);
}

/// Upstream's verifier finds a bad divisor only if the shapes are static.
static LogicalResult verifyDivisors(linalg::LinalgOp op) {
  for (AffineMap map : op.getIndexingMapsArray())
    for (AffineExpr expr : map.getResults())
      if (expr.walk(stopAtBadDivisor).wasInterrupted())
        return op->emitOpError("expected positive divisors, but found ")
               << AffineMapAttr::get(map);
  return success();
}

/// Upstream compares only the low 32 bits of an axis.
static LogicalResult verifyGroups(Operation *op,
                                  ArrayRef<ReassociationIndices> groups) {
  int64_t expected = 0;
  for (const ReassociationIndices &group : groups)
    for (int64_t axis : group) {
      if (axis != expected)
        return op->emitOpError("expected axis ")
               << expected << " in the reassociation, but found " << axis;
      ++expected;
    }
  return success();
}

LogicalResult iu::verifyUpstreamOps(Operation *root) {
  WalkResult result = root->walk([](Operation *op) -> WalkResult {
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<linalg::LinalgOp>(verifyDivisors)
        .Case<memref::CollapseShapeOp, memref::ExpandShapeOp,
              tensor::CollapseShapeOp, tensor::ExpandShapeOp>([](auto op) {
          return verifyGroups(op, op.getReassociationIndices());
        })
        .Default(success());
  });
  return failure(result.wasInterrupted());
}

template <typename RankOpT, typename DimOpT>
static void clampAxis(DimOpT op) {
  auto type = cast<ShapedType>(op.getSource().getType());
  std::optional<int64_t> axis = op.getConstantIndex();
  if (type.hasRank() && axis && *axis >= 0 && *axis < type.getRank())
    return;
  IndexBuilder b(op);
  Value rank = b.createOrFold<RankOpT>(op.getSource());
  op.getIndexMutable().set(
      b.select(b.inRange(op.getIndex(), rank), op.getIndex(), 0));
}

void iu::clampAxes(Operation *root) {
  root->walk(clampAxis<memref::RankOp, memref::DimOp>);
  root->walk(clampAxis<tensor::RankOp, tensor::DimOp>);
}

Value iu::collapseBuffer(ImplicitLocOpBuilder &b, Value buffer,
                         ArrayRef<ReassociationIndices> groups) {
  auto source = cast<MemRefType>(buffer.getType());
  MemRefType type =
      memref::CollapseShapeOp::computeCollapsedType(source, groups);
  SmallVector<int64_t> shape(type.getShape());
  for (auto [extent, group] : llvm::zip_equal(shape, groups))
    if (llvm::any_of(group,
                     [&](int64_t axis) { return source.isDynamicDim(axis); }))
      extent = ShapedType::kDynamic;
  return memref::CollapseShapeOp::create(b, type.clone(shape), buffer, groups);
}
