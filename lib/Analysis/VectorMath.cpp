//===- VectorMath.cpp - Math functions that have a vector routine ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/VectorMath.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::math;

StringRef iu::getVectorMathName(Operation *op) {
  if (isa<PowFOp>(op))
    return "pow";
  if (isa<AcosOp, AcoshOp, AsinOp, AsinhOp, Atan2Op, AtanOp, AtanhOp, CbrtOp,
          CosOp, CoshOp, ErfOp, ErfcOp, Exp2Op, ExpM1Op, ExpOp, Log10Op,
          Log1pOp, Log2Op, LogOp, SinOp, SinhOp, TanOp, TanhOp>(op))
    return op->getName().stripDialect();
  return "";
}
