//===- Rules.cpp - What the rules share -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Rules/Rules.h"

using namespace mlir;
using namespace mlir::iu;

Value iu::buildIsTie(TensorBuilder &b, Value candidate, Value extremum) {
  auto compare = [&](arith::CmpFPredicate predicate, Value x, Value y) {
    return arith::CmpFOp::create(b, predicate, x, y).getResult();
  };
  Value isEqual = compare(arith::CmpFPredicate::OEQ, candidate, extremum);
  Value isNaN = compare(arith::CmpFPredicate::UNO, candidate, candidate);
  Value areNaN =
      b.both(isNaN, compare(arith::CmpFPredicate::UNO, extremum, extremum));
  return b.either(isEqual, areNaN);
}

Value iu::buildTie(TensorBuilder &b, Value candidate, Value extremum) {
  return arith::ExtUIOp::create(b, b.getI64Type(),
                                buildIsTie(b, candidate, extremum));
}

Value iu::buildShare(TensorBuilder &b, Value derivative, Value tie,
                     Value count) {
  Value one = b.constant(count.getType(), 1), ties = b.le(one, tie);
  if (isMask(derivative))
    return b.both(ties, derivative);
  Value divisor =
      arith::SIToFPOp::create(b, derivative.getType(), b.max(count, one));
  return applyMask(b, arith::DivFOp::create(b, derivative, divisor), ties);
}

void iu::registerDerivativeRules(DialectRegistry &registry) {
  registerFuncRules(registry);
  registerIndexedRules(registry);
  registerLinalgRules(registry);
  registerRankRules(registry);
  registerScalarRules(registry);
  registerScanRules(registry);
  registerSCFRules(registry);
  registerTensorRules(registry);
}
