//===- States.cpp - The running states of a fold or a scan ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Dense/States.h"

#include "Analysis/Combiner.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;

using State = StateArray::State;

//===----------------------------------------------------------------------===//
// StateArray
//===----------------------------------------------------------------------===//

StateArray::StateArray(IndexBuilder &b, const ReductionBody &body,
                       function_ref<Value(Type)> allocate)
    : b(b), body(body),
      buffers(llvm::map_range(body.getTerm().getTypes(), allocate)) {}

StateArray::StateArray(IndexBuilder &b, const ReductionBody &body, int64_t size)
    : StateArray(b, body,
                 [&](Type type) { return allocateOnStack(b, size, type); }) {}

State StateArray::load(Value offset) const {
  return llvm::map_to_vector(buffers, [&](Value buffer) -> Value {
    return memref::LoadOp::create(b, buffer, offset);
  });
}

void StateArray::store(ValueRange state, Value offset) const {
  for (auto [scalar, buffer] : llvm::zip_equal(state, buffers))
    memref::StoreOp::create(b, scalar, buffer, offset);
}

void StateArray::clear(IndexBuilder::Operand count) const {
  State neutral = body.buildNeutral(b);
  forEachLane(b, count, [&](Value offset) { store(neutral, offset); });
}

State StateArray::merge(ValueRange state, Value offset) const {
  State next = body.merge(b, load(offset), state);
  store(next, offset);
  return next;
}

void StateArray::mergeInto(IndexBuilder::Operand count,
                           IndexBuilder::Operand first) const {
  forEachLane(b, count,
              [&](Value offset) { merge(load(b.add(offset, first)), offset); });
}

void StateArray::mergeLanes(Value count, int64_t lanes) const {
  if (lanes == 1)
    return;
  forEachLane(b, count, [&](Value offset) {
    auto states = llvm::map_to_vector<0>(llvm::seq(lanes), [&](int64_t lane) {
      return load(b.add(offset, b.mul(count, lane)));
    });
    for (int64_t half = lanes / 2; half != 0; half /= 2)
      for (int64_t lane : llvm::seq(half))
        states[lane] = body.merge(b, states[lane], states[lane + half]);
    store(states.front(), offset);
  });
}

//===----------------------------------------------------------------------===//
// FoldLoops
//===----------------------------------------------------------------------===//

FoldLoops::FoldLoops(const ReductionBody &body)
    : outer(body.dropUnitLoops(body.getKeptLoops())),
      reduced(body.dropUnitLoops(body.getReducedLoops())) {
  if (outer.empty())
    return;
  // A scan writes at each point, so its destination decides. Of loops that are
  // equally good, the last wins.
  bool isScan = isa<ScanOp>(*body.getOp());
  unsigned best =
      *llvm::min_element(llvm::reverse(outer), [&](unsigned x, unsigned y) {
        return !isScan && countStridedLoads(body, body.getTerm(), x) <
                              countStridedLoads(body, body.getTerm(), y);
      });
  unsigned lastReduced = body.getReducedLoops().back();
  bool takesTrailing = isScan || (best == outer.back() && best > lastReduced);
  auto isInner = [&](unsigned loop) {
    return takesTrailing ? loop > lastReduced : loop == best;
  };
  inner = llvm::filter_to_vector(outer, isInner);
  llvm::erase_if(outer, isInner);
}

std::optional<TransposedLoads>
FoldLoops::crossTerms(const ReductionBody &body) const {
  if (reduced.size() != 2)
    return std::nullopt;
  TransposedLoads loads(body, body.getTerm(), reduced.front(), reduced.back());
  return loads.determine(body.getTerm()) ? std::optional(loads) : std::nullopt;
}

std::optional<TransposedLoads>
FoldLoops::crossResults(const ReductionBody &body) const {
  if (reduced.size() != 1 || inner.size() != 1)
    return std::nullopt;
  return TransposedLoads(body, body.getTerm(), reduced.front(), inner.front());
}

cpu::FoldFacts FoldLoops::getFacts(const ReductionBody &body) const {
  cpu::FoldFacts facts;
  facts.points = getStaticProduct(body.getOp().getExtents());
  facts.terms = getStaticProduct(body.getExtents(reduced));
  facts.innerResults = getStaticProduct(body.getExtents(inner));
  facts.outerResults = getStaticProduct(body.getExtents(outer));
  if (auto fold = dyn_cast<FoldOp>(*body.getOp()))
    facts.lanes = fold.getLanes();

  Operation *step = body.getIntegerMerge();
  facts.isAssociative = step && isAssociative(step);

  ValueRange term = body.getTerm();
  facts.stateBytes = facts.widestBytes = 0;
  for (Type type : term.getTypes()) {
    facts.stateBytes += getBytes(type);
    facts.widestBytes = std::max(facts.widestBytes, getBytes(type));
  }
  unsigned last =
      reduced.empty() ? body.getReducedLoops().back() : reduced.back();
  for (Operation *load : findLoads(body, term, last)) {
    facts.widestBytes =
        std::max(facts.widestBytes, getBytes(load->getResult(0).getType()));
    facts.hasSharedLoad |=
        !inner.empty() &&
        inner.back() == body.dropUnitLoops(body.getKeptLoops()).back() &&
        load->getParentOp() == body.getOp() &&
        !body.getLoops(load->getResult(0)).test(inner.back());
  }
  facts.stridedAlongTerms = countStridedLoads(body, term, last);
  if (!inner.empty()) {
    facts.stridedAlongResults = countStridedLoads(body, term, inner.back());
    facts.isLastLoopReduced = last > inner.back();
    facts.numTermOps = llvm::count_if(body.getSlice(term), [&](Operation *op) {
      return body.getLoops(op->getResult(0)).test(inner.back());
    });
  }
  if (reduced.size() > 1)
    facts.rowTerms = getConstantIntValue(body.getExtents(last).front());
  if (std::optional<TransposedLoads> loads = crossTerms(body))
    facts.transposedForTerms = loads->getBytes();
  if (std::optional<TransposedLoads> loads = crossResults(body))
    facts.transposedForResults = loads->getBytes();
  return facts;
}

//===----------------------------------------------------------------------===//
// ResultBlocks
//===----------------------------------------------------------------------===//

ResultBlocks::ResultBlocks(IndexBuilder &b, const cpu::FoldPlan &plan,
                           Value numResults, Value numOthers, Value tasks)
    : numResults(numResults), count(b.min(numResults, 1)) {
  if (plan.hasOneBlock)
    return;
  constexpr int64_t kUnit = 16;
  Value wanted = b.ceilDiv(tasks, b.max(numOthers, 1));
  count = b.max(b.ceilDiv(numResults, plan.blockResults), 1);
  count = b.mul(b.ceilDiv(count, wanted), wanted);
  width = b.mul(b.ceilDiv(numResults, b.mul(count, kUnit)), kUnit);
  width = b.clamp(width, 1, plan.blockResults);
  count = b.ceilDiv(numResults, width);
}

PointRange ResultBlocks::getRange(IndexBuilder &b, Value number) const {
  if (!width)
    return {};
  Value begin = b.mul(number, width);
  return {begin, b.min(b.add(begin, width), numResults)};
}
