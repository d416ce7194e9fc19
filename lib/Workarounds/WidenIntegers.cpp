//===- WidenIntegers.cpp - Integers that upstream would misfold -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/WidenIntegers.h"

#include "IR/Values.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

static bool isNarrow(Value value) {
  auto type = dyn_cast<IntegerType>(getElementTypeOrSelf(value));
  return type && type.getWidth() < 64;
}

static void widenCast(Operation *cast) {
  Value result = cast->getResult(0);
  if (!isNarrow(result) || isBuffer(result))
    return;
  ImplicitLocOpBuilder b(cast->getLoc(), cast->getContext());
  b.setInsertionPointAfter(cast);
  widenInPlace<arith::TruncIOp>(b, result, b.getI64Type());
}

static void widenCounter(scf::ForOp loop) {
  Value counter = loop.getInductionVar();
  if (!isNarrow(counter))
    return;
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  for (OpOperand &bound :
       loop->getOpOperands().take_front(loop.getNumControlOperands()))
    bound.set(convertScalarToDtype(b, b.getLoc(), bound.get(), b.getI64Type(),
                                   loop.getUnsignedCmp()));
  loop.setUnsignedCmp(false);

  b.setInsertionPointToStart(loop.getBody());
  widenInPlace<arith::TruncIOp>(b, counter, b.getI64Type());
}

void iu::widenIntegers(Operation *root) {
  root->walk([](Operation *op) {
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
      widenCast(op);
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      widenCounter(loop);
  });
}
