//===- ScanToLoops.cpp - CPU loops for a scan -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/SerialReduction.h"
#include "Codegen/CPU/Dense/States.h"
#include "Codegen/CPU/Kernels.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;

/// Gives each task whole lines, and keeps the state in registers.
static void emitLines(IndexBuilder &b, const ReductionBody &body, Value tasks) {
  SmallVector<Value> lines = body.getExtents(body.getKeptLoops());
  forEachTask(b, tasks, [&](Value task) {
    forEachPoint(b, lines, getShare(b, b.product(lines), task, tasks), task,
                 [&](ValueRange line, Value unused) {
                   reduceSerially(b, body, line, body.getDest());
                   return unused;
                 });
  });
}

/// Cuts one line into a piece for each task. A first pass totals the pieces,
/// and a second scans each from the total of those before it.
static void emitTwoPasses(IndexBuilder &b, const ReductionBody &body,
                          Value tasks, const TargetInfo &target) {
  using State = ReductionBody::State;
  Value numSteps = body.getExtents(body.getReducedLoops()).front();
  auto walk = [&](PointRange steps, ValueRange first, bool writes) {
    auto visit = [&](Value step, ValueRange state) {
      IRMapping scope = body.bindUnitLoops(b);
      body.bindStep(b, step, scope);
      State next = body.merge(b, state, body.compute(b, body.getTerm(), scope));
      if (writes)
        body.store(b, body.getDest(), next, scope);
      return next;
    };
    return b.forLoop(steps.begin, steps.end, first, visit);
  };
  StateArray totals(b, body, [&](Type type) {
    return memref::AllocOp::create(b, MemRefType::get({target.maxTasks}, type));
  });

  // The last piece's total is not needed.
  auto getPiece = [&](Value task) {
    return getShare(b, numSteps, task, tasks);
  };
  forEachTask(b, b.sub(tasks, 1), [&](Value task) {
    totals.store(walk(getPiece(task), body.buildNeutral(b), /*writes=*/false),
                 task);
  });
  forEachTask(b, tasks, [&](Value task) {
    State before = b.forLoop(0, task, body.buildNeutral(b),
                             [&](Value piece, ValueRange state) {
                               return body.merge(b, state, totals.load(piece));
                             });
    walk(getPiece(task), before, /*writes=*/true);
  });
  memref::DeallocOp::create(b, totals.getBuffers().front());
}

/// Advances a block of adjacent lines together.
static void emitBlocks(IndexBuilder &b, const ReductionBody &body,
                       const FoldLoops &loops, const cpu::FoldPlan &plan,
                       Value tasks) {
  Value numOuter = b.product(body.getExtents(loops.outer));
  ResultBlocks blocks(b, plan, b.product(body.getExtents(loops.inner)),
                      numOuter, tasks);
  SmallVector<Value> space = {numOuter, blocks.getCount()};
  Value numSteps = body.getExtents(body.getReducedLoops()).front();
  forEachTask(b, tasks, [&](Value task) {
    StateArray states(b, body, plan.blockResults);
    PointRange share = getShare(b, b.product(space), task, tasks);
    b.forLoop(share.begin, share.end, 1, [&](Value number) {
      SmallVector<Value> point = b.delinearize(number, space);
      IRMapping scope = body.bindUnitLoops(b);
      body.bindNumber(b, loops.outer, point[0], scope);
      PointRange block = blocks.getRange(b, point[1]);
      if (block)
        states.clear(b.sub(block.end, block.begin));
      else
        states.clear(plan.blockResults);
      b.forLoop(0, numSteps, 1, [&](Value step) {
        body.bindStep(b, step, scope);
        forEachInParallel(b, body, loops.inner, block, scope, body.getTerm(),
                          [&](IRMapping &at, Value offset) {
                            ReductionBody::State next = states.merge(
                                body.compute(b, body.getTerm(), at), offset);
                            body.store(b, body.getDest(), next, at);
                          });
      });
    });
  });
}

Plan iu::emitScan(ScanOp op, const TargetInfo &target) {
  IndexBuilder b(op);
  ReductionBody body(op);
  FoldLoops loops(body);
  cpu::FoldPlan plan = cpu::planScan(loops.getFacts(body), target);
  Value points = b.product(op.getExtents());
  b.ifThen(b.lt(0, points), [&] {
    if (plan.getFirst() == Strategy::TwoPasses)
      return emitTwoPasses(b, body, countTasks(b, points, target), target);
    Value tasks = body.getKeptLoops().empty() ? b.index(1)
                                              : countTasks(b, points, target);
    if (plan.getFirst() == Strategy::SplitLoops)
      emitLines(b, body, tasks);
    else
      emitBlocks(b, body, loops, plan, tasks);
  });
  return plan;
}
