//===- MemRefs.cpp - Ops on memrefs that MLIR lowers wrongly --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Workarounds/Lowering.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"

using namespace mlir;
using namespace mlir::iu;

/// Upstream lowers a copy that is not one `memcpy` to a call of a helper
/// library. As a linalg op it needs none.
static void rewriteStridedCopy(memref::CopyOp op) {
  auto isContiguous = [](Value buffer) {
    auto type = dyn_cast<MemRefType>(buffer.getType());
    return !type || type.getLayout().isIdentity() ||
           (type.hasStaticShape() && type.getNumElements() > 0 &&
            memref::isStaticShapeAndContiguousRowMajor(type));
  };
  if (llvm::all_of(op->getOperands(), isContiguous))
    return;
  OpBuilder builder(op);
  linalg::CopyOp::create(builder, op.getLoc(), op.getSource(), op.getTarget());
  op.erase();
}

/// Upstream's lowering crashes if one axis is split into two of dynamic size.
static void rewriteDynamicExpansion(memref::ExpandShapeOp op) {
  MemRefType type = op.getResultType();
  if (type.getNumDynamicDims() < 2)
    return;
  IndexBuilder b(op);
  auto source = memref::ExtractStridedMetadataOp::create(b, op.getSrc());
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape(), strides(sizes);
  auto [knownStrides, knownOffset] = type.getStridesAndOffset();
  auto prefer = [&](int64_t known, Value computed) -> OpFoldResult {
    if (ShapedType::isStatic(known))
      return b.getIndexAttr(known);
    return computed;
  };
  for (auto [group, innermost] :
       llvm::zip_equal(op.getReassociationIndices(), source.getStrides())) {
    Value stride = innermost;
    for (int64_t axis : llvm::reverse(group)) {
      strides[axis] = prefer(knownStrides[axis], stride);
      stride = b.mul(b.toValue(sizes[axis]), stride);
    }
  }
  op->replaceAllUsesWith(memref::ReinterpretCastOp::create(
      b, type, source.getBaseBuffer(), prefer(knownOffset, source.getOffset()),
      sizes, strides));
  op.erase();
}

/// Upstream mislowers an unranked result if the shape has a static length.
static void hideRank(memref::ReshapeOp op) {
  MemRefType shape = op.getShape().getType();
  if (op.getResult().getType().hasRank() || !shape.hasStaticShape())
    return;
  IndexBuilder b(op);
  op.getShapeMutable().set(memref::CastOp::create(
      b, shape.clone({ShapedType::kDynamic}), op.getShape()));
}

template <typename OpT>
static void rewriteBackwardAccess(OpT op) {
  MemRefType type = op.getMemRefType();
  auto layout = dyn_cast<StridedLayoutAttr>(type.getLayout());
  if (!layout || llvm::all_of(layout.getStrides(), [](int64_t stride) {
        return ShapedType::isStatic(stride) && stride >= 0;
      }))
    return;
  IndexBuilder b(op);
  auto source = memref::ExtractStridedMetadataOp::create(b, op.getMemRef());
  Value offset = b.toValue(source.getConstifiedMixedOffset());
  for (auto [x, stride] :
       llvm::zip_equal(op.getIndices(), source.getConstifiedMixedStrides()))
    offset = b.add(offset, b.mul(x, b.toValue(stride)));
  auto element = MemRefType::get(
      {}, type.getElementType(),
      b.getAttr<StridedLayoutAttr>(ShapedType::kDynamic, ArrayRef<int64_t>()),
      type.getMemorySpace());
  op.getMemrefMutable().set(memref::ReinterpretCastOp::create(
      b, element, op.getMemRef(), offset, ValueRange(), ValueRange()));
  op.getIndicesMutable().clear();
}

void iu::rewriteBackwardAccesses(Operation *root) {
  root->walk(rewriteBackwardAccess<memref::LoadOp>);
  root->walk(rewriteBackwardAccess<memref::StoreOp>);
}

void iu::rewriteMisloweredMemRefOps(Operation *root) {
  root->walk(hideRank);
  root->walk(rewriteStridedCopy);
  root->walk(rewriteDynamicExpansion);
}
