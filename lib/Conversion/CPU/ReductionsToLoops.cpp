//===- ReductionsToLoops.cpp - CPU loops for reduce and compact -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/CPU/Kernels.h"
#include "Conversion/CPU/Tasks.h"
#include "Conversion/KernelBody.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::iu;

/// Combines the partial results of the first `tasks` tasks.
static Value combinePartials(IndexBuilder &b, Value buffer, Value tasks,
                             function_ref<Value(Value, Value)> combine) {
  auto visit = [&](Value task, ValueRange result) -> IndexBuilder::Values {
    return {combine(result.front(), memref::LoadOp::create(b, buffer, task))};
  };
  return b.forLoop(0, tasks, b.index(0), visit).front();
}

Value ReductionConverter::getPartialsBuffer(ReduceOp op, bool isKept) {
  // In the entry block, the stack does not grow with the loops around `op`.
  auto function = op->getParentOfType<FunctionOpInterface>();
  auto allocate = [&]() -> Value {
    OpBuilder builder(function.getFunctionBody());
    return memref::AllocaOp::create(builder, op.getLoc(),
                                    MemRefType::get({kMaxTasks}, op.getType()));
  };
  if (isKept)
    return allocate();
  Value &scratch = scratchOfFunction[function];
  if (!scratch)
    scratch = allocate();
  return scratch;
}

void ReductionConverter::convert(ReduceOp op) {
  IndexBuilder b(op);
  KernelBody body(op);
  auto reduceRange = [&](PointRange range) {
    return forEachPoint(b, op.getExtents(), range, b.index(0),
                        [&](ValueRange ivs, Value result) {
                          return op.combine(
                              b, result, body.computeYielded(b, ivs).front());
                        });
  };

  Value total = b.product(op.getExtents());
  bool hasStack = bool(op->getParentOfType<FunctionOpInterface>());
  Value tasks = countTasks(b, total, hasStack ? grain : 0);
  if (isOneInteger(tasks)) {
    op.replaceAllUsesWith(reduceRange({}));
    return op.erase();
  }

  SmallVector<Operation *> compactions;
  for (Operation *user : op->getUsers())
    if (auto compact = dyn_cast<CompactOp>(user))
      if (compact.getCount() == op)
        compactions.push_back(compact);
  Value buffer = getPartialsBuffer(op, /*isKept=*/!compactions.empty());
  for (Operation *compact : compactions)
    partialsOfCompaction[compact] = {buffer, tasks};

  forEachTask(b, tasks, [&](Value task) {
    memref::StoreOp::create(b, reduceRange(getShare(b, total, task, tasks)),
                            buffer, task);
  });
  op.replaceAllUsesWith(
      combinePartials(b, buffer, tasks, [&](Value lhs, Value rhs) {
        return op.combine(b, lhs, rhs);
      }));
  op.erase();
}

void ReductionConverter::convert(CompactOp op) {
  IndexBuilder b(op);
  KernelBody body(op);
  // Every value is stored, and the next one overwrites it unless its predicate
  // holds. The only branch left is taken until the output is full.
  auto compactRange = [&](PointRange range, Value begin, Value end) {
    forEachPoint(b, op.getExtents(), range, begin,
                 [&](ValueRange ivs, Value next) {
                   SmallVector<Value> yielded = body.computeYielded(b, ivs);
                   b.ifThen(b.lt(next, end), [&] {
                     memref::StoreOp::create(b, yielded[1], op.getDest(), next);
                   });
                   return b.add(next, b.toIndex(yielded[0]));
                 });
  };

  Partials partials = partialsOfCompaction.lookup(op);
  partialsOfCompaction.erase(op);
  if (!partials.buffer) {
    compactRange({}, b.index(0), op.getCount());
    return op.erase();
  }

  // The tasks take the same shares as when they counted.
  Value total = b.product(op.getExtents());
  forEachTask(b, partials.tasks, [&](Value task) {
    Value begin =
        combinePartials(b, partials.buffer, task,
                        [&](Value lhs, Value rhs) { return b.add(lhs, rhs); });
    Value count = memref::LoadOp::create(b, partials.buffer, task);
    compactRange(getShare(b, total, task, partials.tasks), begin,
                 b.add(begin, count));
  });
  op.erase();
}
