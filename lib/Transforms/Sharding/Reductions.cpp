//===- Reductions.cpp - Reductions along sharded rows ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each rank reduces its own rows. All then receive every partial result, and
// merge them alike, so they get the same bits.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Combiner.h"
#include "IR/Values.h"
#include "Transforms/Sharding/Partitioner.h"
#include "Transforms/Sparse/Keys.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

using Values = TensorBuilder::Values;

/// Unlike those of `TensorBuilder`, these tensors may have rank 0.
static Value fillLike(TensorBuilder &b, Value like, Value element) {
  return b.castTo(b.full(b.getShape(like), element),
                  withElement(like.getType(), element.getType()));
}

static Value mapTo(TensorBuilder &b, ValueRange tensors, Type element,
                   TensorBuilder::Body body) {
  return b.castTo(b.map(tensors, body),
                  withElement(tensors.front().getType(), element));
}

static Value convertTo(TensorBuilder &b, Value tensor, Type element) {
  if (getElementTypeOrSelf(tensor) == element)
    return tensor;
  return mapTo(b, tensor, element,
               [&](ValueRange x) { return b.convert(x.front(), element); });
}

static Values buildGeneric(TensorBuilder &b, ValueRange inputs,
                           ValueRange inits, ArrayRef<AffineMap> maps,
                           ArrayRef<utils::IteratorType> iterators,
                           function_ref<Values(ValueRange)> body) {
  auto generic = linalg::GenericOp::create(b, inits.getTypes(), inputs, inits,
                                           maps, iterators);
  SmallVector<Type> elements;
  for (Value operand : generic.getOperands())
    elements.push_back(getElementTypeOrSelf(operand));
  b.fillRegion(generic.getRegion(), elements, [&](ValueRange arguments) {
    linalg::YieldOp::create(b, body(arguments));
  });
  return generic.getResults();
}

/// Gives every rank the `partials` of all, and merges them into `inits` in rank
/// order. A partial may have further leading axes, which are reduced too.
static Values merge(TensorBuilder &b, ValueRange partials, ValueRange inits,
                    function_ref<Values(ValueRange)> body) {
  Value everyone = buildIota(b, buildNumRanks(b));
  Values lists;
  for (Value partial : partials)
    lists.push_back(SendOp::create(b, repeatForRanks(b, partial), everyone));
  AffineMap all = b.getMultiDimIdentityMap(getStaticShape(lists[0]).size());
  SmallVector<AffineMap> maps(lists.size(), all);
  size_t kept = getStaticShape(inits.front()).size();
  maps.append(inits.size(), AffineMap::getMinorIdentityMap(
                                all.getNumDims(), kept, b.getContext()));
  SmallVector<utils::IteratorType> iterators(all.getNumDims() - kept,
                                             utils::IteratorType::reduction);
  iterators.append(kept, utils::IteratorType::parallel);
  return buildGeneric(b, lists, inits, maps, iterators, body);
}

/// For an op such as `argmax`. Of equal elements, that at the first position
/// wins.
static Values pickAcrossRanks(TensorBuilder &b, linalg::LinalgOp op) {
  Value chosen = op.getBlock()->back().getOperand(0);
  Value condition = chosen.getDefiningOp<arith::SelectOp>().getCondition();
  auto beats = [&](Value x, Value y) {
    IRMapping mapping;
    mapping.map(op.getBlock()->getArguments().take_front(2), ValueRange{x, y});
    for (Operation &step : op.getBlock()->without_terminator()) {
      if (isa<linalg::IndexOp>(step))
        mapping.map(step.getResult(0), b.index(0));
      else
        b.clone(step, mapping);
      if (mapping.contains(condition))
        break;
    }
    return mapping.lookupOrDefault(condition);
  };
  return merge(b, b.clone(*op)->getResults(), op.getDpsInits(),
               [&](ValueRange x) -> Values {
                 Value best = x[2], place = x[3];
                 Value isEarlierTie =
                     b.both(b.logicalNot(beats(best, x[0])), b.lt(x[1], place));
                 Value wins = b.either(beats(x[0], best), isEarlierTie);
                 return {b.select(wins, x[0], best),
                         b.select(wins, x[1], place)};
               });
}

/// Reduces this rank's terms into `init`, in the type of that.
static Value reduceShard(TensorBuilder &b, linalg::LinalgOp op,
                         Operation *combiner, Value init) {
  return buildGeneric(
             b, op.getDpsInputs(), init, op.getIndexingMapsArray(),
             op.getIteratorTypesArray(),
             [&](ValueRange x) -> Values {
               IRMapping mapping;
               mapping.map(op.getBlock()->getArguments(), x);
               for (Operation &step : op.getBlock()->without_terminator())
                 if (&step != combiner)
                   b.clone(step, mapping);
               Value term = mapping.lookupOrDefault(getCombinedTerm(combiner));
               return {applyCombiner(b, combiner, x.back(),
                                     b.convert(term, x.back().getType()))};
             })
      .front();
}

/// Builds what the rounded `sum` of this rank's `f64` terms lacks.
static Value buildRemainder(TensorBuilder &b, linalg::LinalgOp op,
                            Operation *combiner, Value sum) {
  Type type = b.getF64Type();
  Value negated =
      mapTo(b, sum, type, [&](ValueRange x) { return b.negateNumber(x[0]); });
  Value rest = reduceShard(b, op, combiner, negated);
  rest = mapTo(b, rest, type, [&](ValueRange x) {
    Value isNaN =
        arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, x[0], x[0]);
    return b.select(isNaN, b.constant(type, -0.0), x[0]);
  });
  return StopGradientOp::create(b, rest);
}

SmallVector<Value> iu::reduceAcrossRanks(linalg::LinalgOp op) {
  TensorBuilder b(op);
  if (op->getNumResults() == 2)
    return pickAcrossRanks(b, op);

  // One process rounds a float sum once, so partial sums keep further bits.
  Operation *combiner = matchCombiner(op);
  Value init = op.getDpsInits().front();
  Type element = getElementTypeOrSelf(init);
  bool isFloatSum = isa<arith::AddFOp>(combiner);
  Type wide = isFloatSum ? b.getF64Type() : element;
  Value identity = isFloatSum || isa<ComplexType>(element)
                       ? b.constant(wide, -0.0)
                       : arith::ConstantOp::create(b, getIdentity(combiner));
  Value partial = reduceShard(b, op, combiner, fillLike(b, init, identity));
  auto combine = [&](ValueRange x) -> Values {
    return {applyCombiner(b, combiner, x[1], x[0])};
  };
  if (isFloatSum && element == wide) {
    Value rest = buildRemainder(b, op, combiner, partial);
    Value pair = b.empty(getListShape(b.index(2), b.getShape(init)), wide);
    pair = Access::trusted(SubscriptItem::index(0)).set(b, pair, partial);
    partial = Access::trusted(SubscriptItem::index(1)).set(b, pair, rest);
  }
  Value total = merge(b, partial, convertTo(b, init, wide), combine).front();
  return {convertTo(b, total, element)};
}
