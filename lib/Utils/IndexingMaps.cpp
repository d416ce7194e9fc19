//===- IndexingMaps.cpp - What linalg's verifier lets through -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Utils/IndexingMaps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

static WalkResult stopAtBadDivisor(AffineExpr expr) {
  if (!llvm::is_contained({AffineExprKind::CeilDiv, AffineExprKind::FloorDiv,
                           AffineExprKind::Mod},
                          expr.getKind()))
    return WalkResult::advance();
  auto divisor =
      dyn_cast<AffineConstantExpr>(cast<AffineBinaryOpExpr>(expr).getRHS());
  return success(divisor && divisor.getValue() > 0);
}

LogicalResult iu::verifyIndexingMaps(Operation *root) {
  WalkResult result = root->walk([](linalg::LinalgOp op) -> WalkResult {
    for (AffineMap map : op.getIndexingMapsArray())
      for (AffineExpr expr : map.getResults())
        if (expr.walk(stopAtBadDivisor).wasInterrupted())
          return op->emitOpError("expected positive divisors, but found ")
                 << AffineMapAttr::get(map);
    return success();
  });
  return failure(result.wasInterrupted());
}
