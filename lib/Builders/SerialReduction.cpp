//===- SerialReduction.cpp - Reduction kernels as scalar loops ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/SerialReduction.h"

#include "Builders/LinalgBody.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;

using State = ReductionBody::State;

bool iu::isShortReduction(Operation *op) {
  constexpr uint64_t kMaxUnrolledTerms = 7;
  auto kernel = cast<KernelOpInterface>(op);
  uint64_t terms = 1;
  for (int64_t loop : kernel.getReducedLoops())
    terms = llvm::SaturatingMultiply<uint64_t>(
        terms, getConstantIntValue(kernel.getExtents()[loop]).value_or(0));
  return terms != 0 && terms <= kMaxUnrolledTerms;
}

namespace {
/// Builds the final state of one element of a fold or a contraction, with one
/// running state at a time.
class Reducer {
public:
  Reducer(IndexBuilder &b, const ReductionBody &body, const IRMapping &scope)
      : b(b), body(body), scope(scope),
        terms(b.product(body.getExtents(body.getReducedLoops()))),
        isUnrolled(isShortReduction(body.getOp())) {}

  State build();

private:
  using Step = function_ref<State(Value number, ValueRange running)>;

  State loop(Value begin, Value end, int64_t step, State init, Step visit);
  State mergeEach(Value begin, Value end, int64_t step,
                  function_ref<State(Value)> getState);
  State computeTerm(Value number);
  State foldLanes(Value first, Value end, int64_t stride, int64_t lanes);
  State contract();

  IndexBuilder &b;
  const ReductionBody &body;
  const IRMapping &scope;
  Value terms;
  bool isUnrolled;
};
} // namespace

State Reducer::loop(Value begin, Value end, int64_t step, State init,
                    Step visit) {
  if (!isUnrolled)
    return scf::ForOp::create(
               b, begin, end, b.index(step), init,
               [&](OpBuilder &, Location, Value number, ValueRange running) {
                 scf::YieldOp::create(b, visit(number, running));
               })
        .getResults();
  for (Value n = begin; isKnownTrue(b.lt(n, end)); n = b.add(n, step))
    init = visit(n, init);
  return init;
}

State Reducer::mergeEach(Value begin, Value end, int64_t step,
                         function_ref<State(Value)> getState) {
  return loop(begin, end, step, isUnrolled ? State() : body.buildNeutral(b),
              [&](Value number, ValueRange running) {
                State next = getState(number);
                return running.empty() ? next : body.merge(b, running, next);
              });
}

State Reducer::computeTerm(Value number) {
  IRMapping point = scope;
  body.bindNumber(b, body.getReducedLoops(), number, point);
  return body.compute(b, body.getTerm(), point);
}

/// Merges the terms `first`, `first + stride` and so on, below `end`. They are
/// one lane, or else two interleaved halves that are merged in the same way.
State Reducer::foldLanes(Value first, Value end, int64_t stride,
                         int64_t lanes) {
  if (stride == lanes)
    return mergeEach(first, end, stride,
                     [&](Value number) { return computeTerm(number); });
  return mergeEach(
      first, b.min(b.add(first, 2 * stride), end), stride,
      [&](Value half) { return foldLanes(half, end, 2 * stride, lanes); });
}

State Reducer::contract() {
  Value zero = arith::ConstantOp::create(
      b, b.getZeroAttr(body.getTerm().front().getType()));
  auto addProduct = [&](Value number, ValueRange sum) -> State {
    State term = computeTerm(number);
    Value next = math::FmaOp::create(b, term[0], term[1], sum.front());
    return {term.size() > 2 ? b.select(term[2], next, sum.front()) : next};
  };
  auto addBlock = [&](Value first, ValueRange total) -> State {
    Value end = b.min(b.add(first, ContractOp::kBlockTerms), terms);
    Value block = loop(first, end, 1, {zero}, addProduct).front();
    return {arith::AddFOp::create(b, total.front(), block)};
  };
  return loop(b.index(0), terms, ContractOp::kBlockTerms, {zero}, addBlock);
}

State Reducer::build() {
  auto fold = dyn_cast<FoldOp>(*body.getOp());
  if (!fold)
    return contract();
  return mergeEach(b.index(0), terms, FoldOp::kChunkTerms, [&](Value first) {
    return foldLanes(first, b.min(b.add(first, FoldOp::kChunkTerms), terms),
                     /*stride=*/1, int64_t(fold.getLanes().value_or(1)));
  });
}

Value iu::reduceSerially(IndexBuilder &b, const ReductionBody &body,
                         ValueRange coordinates, Value dest) {
  IRMapping scope;
  body.bind(body.getKeptLoops(), coordinates, scope);
  if (!isa<ScanOp>(*body.getOp()))
    return body.store(b, dest, Reducer(b, body, scope).build(), scope);

  // The loop carries a tensor behind the state.
  size_t size = body.getTerm().size();
  State inits = body.buildNeutral(b);
  if (isTensor(dest))
    inits.push_back(dest);
  auto visit = [&](Value step, ValueRange carried) {
    body.bindStep(b, step, scope);
    State next = body.merge(b, carried.take_front(size),
                            body.compute(b, body.getTerm(), scope));
    Value written =
        body.store(b, isTensor(dest) ? carried.back() : dest, next, scope);
    if (isTensor(dest))
      next.push_back(written);
    return next;
  };
  State results =
      b.forLoop(0, body.getExtents(body.getReducedLoops())[0], inits, visit);
  return isTensor(dest) ? results.back() : dest;
}

Value iu::reduceSerially(IndexBuilder &b, ReduceOp op) {
  KernelBody body(op);
  auto visit = [&](ValueRange ivs, ValueRange partial) -> State {
    return {op.combine(b, partial[0], body.computeYielded(b, ivs)[0])};
  };
  return b.forNest(op.getExtents(), b.index(0), visit).front();
}

Value iu::expandReduction(Operation *op) {
  IndexBuilder b(op);
  ReductionBody body(op);
  Value dest = body.getDest();
  if (isa<ScanOp>(op)) {
    auto scanLine = [&](ValueRange coordinates, ValueRange carried) -> State {
      return {reduceSerially(b, body, coordinates, carried.front())};
    };
    return b.forNest(body.getExtents(body.getKeptLoops()), dest, scanLine)[0];
  }

  auto buildElement = [&](ValueRange old) -> State {
    ArrayRef<unsigned> kept = body.getKeptLoops();
    IRMapping scope;
    body.bind(kept, buildLoopIndices(b, kept.size()), scope);
    State state = Reducer(b, body, scope).build();
    return {body.finish(b, old.front(), state, scope)};
  };
  return buildParallel(b, /*inputs=*/{}, dest, buildElement).front();
}
