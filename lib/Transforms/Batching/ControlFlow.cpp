//===- ControlFlow.cpp - Batches loops and branches -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// If all rows agree on the condition or the bounds, the op stays as it is, and
// carries batches. Otherwise it is *divergent*: its blocks run on the rows that
// would run them, and the results are merged row by row.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Batching/Batcher.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

static Values prepend(Value first, ValueRange rest) {
  Values all = {first};
  llvm::append_range(all, rest);
  return all;
}

static Values buildIf(TensorBuilder &b, Value condition,
                      function_ref<Values()> ifTrue,
                      function_ref<Values()> ifFalse) {
  auto branch = scf::IfOp::create(
      b, condition,
      [&](OpBuilder &, Location) { scf::YieldOp::create(b, ifTrue()); },
      [&](OpBuilder &, Location) { scf::YieldOp::create(b, ifFalse()); });
  return branch.getResults();
}

/// Builds a block that ends in `scf.yield`, in which `rows` are active. Returns
/// what it yields, in the form of `targets`.
static Values runNested(Batcher &batcher, Value rows, Block &block,
                        ValueRange arguments, ValueRange targets) {
  Batcher inner = batcher.nest(rows);
  inner.run(block, arguments);
  return inner.getLike(block.back().getOperands(), targets);
}

/// Takes the rows `taken` from the batch `first`, and the other active rows
/// from `second`. The two may differ in shape only if one of them gives every
/// row.
static Value merge(Batcher &batcher, Value taken, Value first, Value second) {
  TensorBuilder &b = batcher.getBuilder();
  auto select = [&]() -> Values {
    Value merged = mapRows(b, {first, second, taken}, [&](ValueRange x) {
      return b.select(x[2], x[0], x[1]);
    });
    return {b.castTo(merged, first.getType())};
  };
  Value isAlike = b.boolean(true);
  for (int64_t axis : llvm::seq<int64_t>(1, getStaticShape(first).size()))
    isAlike =
        b.both(b.eq(b.getSize(first, axis), b.getSize(second, axis)), isAlike);
  if (isKnownTrue(isAlike))
    return select().front();

  auto choose = [&]() -> Values {
    Value isFirst = isAnyTrue(b, taken);
    batcher.require(
        mapRows(b, taken, [&](ValueRange x) { return b.eq(x[0], isFirst); }),
        "the extent of a result differs along the batch");
    return {b.select(isFirst, first, second)};
  };
  return buildIf(b, isAlike, select, choose).front();
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

/// Marks a tensor that stands for the result of a side that does not run. If
/// the branch is batched again, nothing is taken from it, not even its shape.
static constexpr StringLiteral kUnusedAttrName = "iu.unused";

static Value buildUnused(Batcher &batcher, Type row) {
  TensorBuilder &b = batcher.getBuilder();
  RankedTensorType type = batcher.getBatchType(row);
  Values shape = {batcher.getSize()};
  for (int64_t extent : type.getShape().drop_front())
    shape.push_back(b.index(ShapedType::isDynamic(extent) ? 0 : extent));
  Value zeros =
      b.castTo(b.full(shape, b.constant(type.getElementType(), 0)), type);
  zeros.getDefiningOp()->setAttr(kUnusedAttrName, b.getUnitAttr());
  return zeros;
}

static bool isUnused(Value source) {
  Operation *op = source.getDefiningOp();
  return op && op->hasAttr(kUnusedAttrName);
}

/// Builds a side of `op`, if any of `rows` takes it, and returns a batch for
/// each result. A tensor that `op` updates is updated in `rows`, and stays so
/// for the next side.
static Values runSide(Batcher &batcher, scf::IfOp op, Block &side, Value rows) {
  TensorBuilder &b = batcher.getBuilder();
  const Variation &variation = batcher.getVariation();
  Values results(op.getNumResults()), sources;
  SmallVector<OpResult> made;
  for (auto [result, source] :
       llvm::zip_equal(op->getOpResults(), side.back().getOperands())) {
    if (source.getParentBlock() != &side) {
      results[result.getResultNumber()] = batcher.getBatch(source);
      continue;
    }
    made.push_back(result);
    sources.push_back(source);
  }
  if (side.without_terminator().empty())
    return results;

  auto run = [&] {
    Batcher inner = batcher.nest(rows);
    inner.run(side, {});
    return Values(llvm::map_range(
        sources, [&](Value source) { return inner.getBatch(source); }));
  };
  auto skip = [&] {
    return Values(llvm::map_range(made, [&](OpResult result) {
      Value updated = variation.getUpdated(result);
      return updated ? batcher.get(updated)
                     : buildUnused(batcher, result.getType());
    }));
  };
  for (auto [result, batch] :
       llvm::zip_equal(made, buildIf(b, isAnyTrue(b, rows), run, skip))) {
    results[result.getResultNumber()] = batch;
    if (Value updated = variation.getUpdated(result))
      batcher.set(updated, batch);
  }
  return results;
}

/// Runs both sides, each on its own rows.
static Values batchDivergentIf(Batcher &batcher, scf::IfOp op) {
  const Variation &variation = batcher.getVariation();
  Values updated, originals;
  for (OpResult result : op->getOpResults()) {
    if (Value tensor = variation.getUpdated(result)) {
      updated.push_back(tensor);
      originals.push_back(batcher.get(tensor));
    }
  }

  Value condition = batcher.get(op.getCondition());
  Value taken = batcher.getActiveWhere(condition);
  Values first = runSide(batcher, op, *op.thenBlock(), taken);
  if (!op.elseBlock())
    return {};
  Values results = runSide(batcher, op, *op.elseBlock(),
                           batcher.getActiveWhere(condition, false));
  for (auto [source, batch, result] :
       llvm::zip_equal(op->getOpResults(), first, results))
    if (isUnused(op.elseYield().getOperand(source.getResultNumber())))
      result = batch;
    else if (!variation.getUpdated(source))
      result = merge(batcher, taken, batch, result);
  batcher.set(updated, originals);
  return results;
}

static Values batchIf(Batcher &batcher, scf::IfOp op) {
  if (batcher.isBatched(op.getCondition()))
    return batchDivergentIf(batcher, op);
  auto run = [&](Block *side) {
    return side ? runNested(batcher, batcher.getActive(), *side, {},
                            op.getResults())
                : Values();
  };
  return buildIf(
      batcher.getBuilder(), batcher.get(op.getCondition()),
      [&] { return run(op.thenBlock()); }, [&] { return run(op.elseBlock()); });
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// Gives the rows that are not `running` their `carried` values again in
/// `next`.
static void keepFinishedRows(Batcher &batcher, Operation *loop, Value running,
                             MutableArrayRef<Value> next, ValueRange carried) {
  for (auto [result, value, old] :
       llvm::zip_first(loop->getOpResults(), next, carried))
    if (!batcher.getVariation().onlyUpdates(result))
      value = merge(batcher, running, value, old);
}

/// Returns the number of iterations of each row, which is 0 unless it is
/// active.
static Value countIterations(Batcher &batcher, scf::ForOp op,
                             ValueRange bounds) {
  TensorBuilder &b = batcher.getBuilder();
  auto widen = [&](Value bound) {
    return op.getUnsignedCmp() && !bound.getType().isIndex()
               ? b.createOrFold<arith::IndexCastUIOp>(b.getIndexType(), bound)
               : b.toIndex(bound);
  };
  auto isLess = [&](Value x, Value y) {
    return op.getUnsignedCmp() ? b.inRange(x, y) : b.lt(x, y);
  };
  batcher.require(
      mapRows(b, bounds[2],
              [&](ValueRange x) { return isLess(b.index(0), widen(x[0])); }),
      "loop step is not positive");

  Value active = batcher.getActive();
  auto count = [&](ValueRange x) {
    Value lower = widen(x[1]), upper = widen(x[2]);
    Value step = b.createOrFold<arith::MaxUIOp>(widen(x[3]), b.index(1));
    Value total = b.add(b.div(b.sub(b.sub(upper, lower), 1), step), 1);
    total = b.createOrFold<arith::MinUIOp>(total, b.index(INT64_MAX));
    return b.select(b.both(isLess(lower, upper), x[0]), total, 0);
  };
  return mapRows(b, prepend(active ? active : b.boolean(true), bounds), count);
}

static Values batchFor(Batcher &batcher, scf::ForOp op) {
  TensorBuilder &b = batcher.getBuilder();
  Values inits = batcher.getLike(op.getInitArgs(), op.getResults());
  auto run = [&](Value rows, Value counter, ValueRange carried) {
    return runNested(batcher, rows, *op.getBody(), prepend(counter, carried),
                     op.getResults());
  };
  ValueRange sources = op->getOperands().take_front(op.getNumControlOperands());
  Values bounds = batcher.getLike(sources, sources);
  if (llvm::none_of(sources, [&](Value x) { return batcher.isBatched(x); })) {
    auto body = [&](OpBuilder &, Location, Value counter, ValueRange carried) {
      scf::YieldOp::create(b, run(batcher.getActive(), counter, carried));
    };
    return scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], inits, body,
                              op.getUnsignedCmp())
        .getResults();
  }

  // The loop goes on for as long as its longest row.
  Value counts = countIterations(batcher, op, bounds);
  Value longest = reduceRows(b, counts, b.index(0),
                             [&](Value x, Value y) { return b.max(x, y); });
  return b.forLoop(0, longest, inits, [&](Value turn, ValueRange carried) {
    Value running =
        mapRows(b, counts, [&](ValueRange x) { return b.lt(turn, x[0]); });
    Value counter = mapRows(b, {bounds[0], bounds[2]}, [&](ValueRange x) {
      return b.add(x[0], b.mul(castIndices(b, turn, x[1].getType()), x[1]));
    });
    Values next = run(running, counter, carried);
    keepFinishedRows(batcher, op, running, next, carried);
    return next;
  });
}

static Values batchWhile(Batcher &batcher, scf::WhileOp op) {
  TensorBuilder &b = batcher.getBuilder();
  scf::ConditionOp end = op.getConditionOp();
  bool isDivergent = batcher.isBatched(end.getCondition());
  // Returns what the test passes on, and then its condition or the rows that go
  // on.
  auto test = [&](Value rows, ValueRange arguments) {
    Batcher inner = batcher.nest(rows);
    inner.run(*op.getBeforeBody(), arguments);
    Values passed = inner.getLike(end.getArgs(), op.getResults());
    Value condition = inner.get(end.getCondition());
    passed.push_back(isDivergent ? inner.getActiveWhere(condition) : condition);
    return passed;
  };
  auto step = [&](Value rows, ValueRange arguments) {
    return runNested(batcher, rows, *op.getAfterBody(), arguments,
                     op.getBeforeArguments());
  };

  Value active = batcher.getActive();
  Values inits = batcher.getLike(op.getInits(), op.getBeforeArguments());
  if (!isDivergent) {
    auto types = llvm::map_to_vector(
        op.getResults(), [&](Value result) { return batcher.getType(result); });
    auto loop = scf::WhileOp::create(
        b, types, inits,
        [&](OpBuilder &, Location, ValueRange carried) {
          Values passed = test(active, carried);
          Value condition = passed.pop_back_val();
          scf::ConditionOp::create(b, condition, passed);
        },
        [&](OpBuilder &, Location, ValueRange carried) {
          scf::YieldOp::create(b, step(active, carried));
        });
    return loop.getResults();
  }

  // The test runs ahead of the loop and at the end of its body. The loop
  // carries the results, and the rows that go on.
  inits = test(active, inits);
  auto loop = scf::WhileOp::create(
      b, ValueRange(inits).getTypes(), inits,
      [&](OpBuilder &, Location, ValueRange carried) {
        scf::ConditionOp::create(b, isAnyTrue(b, carried.back()), carried);
      },
      [&](OpBuilder &, Location, ValueRange carried) {
        Value running = carried.back();
        Values next = test(running, step(running, carried.drop_back()));
        keepFinishedRows(batcher, op, running, next, carried);
        scf::YieldOp::create(b, next);
      });
  return loop.getResults().drop_back();
}

void batching::batchControlFlow(Batcher &batcher, Operation *op) {
  Values results;
  if (auto branch = dyn_cast<scf::IfOp>(op))
    results = batchIf(batcher, branch);
  else if (auto loop = dyn_cast<scf::ForOp>(op))
    results = batchFor(batcher, loop);
  else
    results = batchWhile(batcher, cast<scf::WhileOp>(op));
  batcher.set(op->getResults(), results);
}
