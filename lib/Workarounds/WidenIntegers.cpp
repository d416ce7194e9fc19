//===- WidenIntegers.cpp - Integers that upstream would misfold -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/WidenIntegers.h"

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
  Type narrow = result.getType();
  if (!isNarrow(result) || isa<BaseMemRefType>(narrow))
    return;
  ImplicitLocOpBuilder b(cast->getLoc(), cast->getContext());
  b.setInsertionPointAfter(cast);
  auto shaped = dyn_cast<ShapedType>(narrow);
  result.setType(shaped ? Type(shaped.clone(b.getI64Type())) : b.getI64Type());
  auto truncated = arith::TruncIOp::create(b, narrow, result);
  result.replaceAllUsesExcept(truncated, truncated);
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
  Type narrow = counter.getType();
  counter.setType(b.getI64Type());
  auto truncated = arith::TruncIOp::create(b, narrow, counter);
  counter.replaceAllUsesExcept(truncated, truncated);
}

void iu::widenIntegers(Operation *root) {
  root->walk([](Operation *op) {
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
      widenCast(op);
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      widenCounter(loop);
  });
}
