//===- Packing.cpp - The factors of a matrix product ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Dense/Packing.h"

#include "Codegen/CPU/Prefetch.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;

Factor::Factor(const ReductionBody &body, Value value, Value condition)
    : body(&body), inputs{value},
      termLoops(body.dropUnitLoops(body.getReducedLoops())) {
  if (condition)
    inputs.push_back(condition);
}

LoopSet Factor::getLoops() const {
  return body->getLoops(inputs.front()) | body->getLoops(inputs.back());
}

bool Factor::runsAlongTerms() const {
  return !termLoops.empty() &&
         (lineLoops.empty() ||
          countStridedLoads(*body, inputs, termLoops.back()) <
              countStridedLoads(*body, inputs, lineLoops.back()));
}

Value Factor::compute(IndexBuilder &b, IRMapping &scope) const {
  SmallVector<Value> x = body->compute(b, inputs, scope);
  if (!isConditional())
    return x[0];
  // The sign of a zero factor cannot change a sum that starts from +0.
  auto getZero = [&](double zero) {
    return arith::ConstantOp::create(b, b.getFloatAttr(x[0].getType(), zero));
  };
  Value element = arith::AddFOp::create(b, x[0], getZero(0.0));
  return b.select(x[1], element, getZero(-0.0).getResult());
}

void Factor::packByLine(IndexBuilder &b, const IRMapping &scope,
                        PointRange lines, int64_t count, PointRange terms,
                        Store store) const {
  b.forLoop(0, count, 1, [&](Value line) {
    IRMapping inLine = scope;
    body->bindNumber(b, lineLoops,
                     b.min(b.add(lines.begin, line), b.sub(lines.end, 1)),
                     inLine);
    forEachInParallel(
        b, *body, termLoops, terms, inLine, inputs,
        [&](IRMapping &at, Value term) { store(compute(b, at), line, term); });
  });
}

void Factor::prefetchLines(IndexBuilder &b, const IRMapping &scope,
                           PointRange lines, PointRange terms,
                           const TargetInfo &target) const {
  for (Operation *op : findLoads(*body, inputs, termLoops.back())) {
    auto load = cast<memref::LoadOp>(op);
    if (op->getParentOp() != body->getOp() ||
        !mayMissCache(load.getMemRef(), target))
      continue;
    int64_t step = target.cacheLineBytes / getElementBytes(load.getMemRef());
    b.forLoop(lines.begin, lines.end, 1, [&](Value line) {
      IRMapping at = scope;
      body->bindNumber(b, lineLoops, line, at);
      body->hoist(b, load.getOperands(), at);
      b.forLoop(terms.begin, terms.end, step, [&](Value term) {
        body->bindNumber(b, termLoops, term, at);
        prefetchForLater(b, body->compute(b, load.getMemRef(), at),
                         body->compute(b, load.getIndices(), at));
      });
    });
  }
}

void Factor::packByTerm(
    IndexBuilder &b, const IRMapping &scope, PointRange lines, int64_t width,
    PointRange terms,
    function_ref<void(Value, Value, Value, Value)> store) const {
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(inputs[0].getType()));
  Value count = b.sub(lines.end, lines.begin), whole = b.div(count, width);
  b.forLoop(0, b.sub(terms.end, terms.begin), 1, [&](Value term) {
    IRMapping inTerm = scope;
    body->bindNumber(b, termLoops, b.add(terms.begin, term), inTerm);
    body->hoist(b, inputs, inTerm);
    auto packPiece = [&](Value piece, bool isWhole) {
      Value first = b.add(lines.begin, b.mul(piece, width));
      forEachLane(b, width, [&](Value line) {
        Value number = b.add(line, first);
        auto computeElement = [&] {
          IRMapping at = inTerm;
          body->bindNumber(b, lineLoops, number, at);
          return compute(b, at);
        };
        Value isInside = isWhole ? b.boolean(true) : b.lt(number, lines.end);
        store(b.ifElse(isInside, computeElement, zero), piece, line, term);
      });
    };
    b.forLoop(0, whole, 1, [&](Value piece) { packPiece(piece, true); });
    b.ifThen(b.ne(b.rem(count, width), 0), [&] { packPiece(whole, false); });
  });
}
