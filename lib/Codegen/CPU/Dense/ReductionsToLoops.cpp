//===- ReductionsToLoops.cpp - CPU loops for reduce and compact -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/KernelBody.h"
#include "Codegen/CPU/Kernels.h"
#include "Codegen/CPU/Threads/Tasks.h"
#include "Codegen/CPU/Vector/Packer.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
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

Value ReductionEmitter::getPartialsBuffer(ReduceOp op, bool isKept) {
  // In the entry block, the stack does not grow with the loops around `op`.
  auto function = op->getParentOfType<FunctionOpInterface>();
  auto allocate = [&]() -> Value {
    OpBuilder builder(function.getFunctionBody());
    return memref::AllocaOp::create(
        builder, op.getLoc(), MemRefType::get({target.maxTasks}, op.getType()));
  };
  if (isKept)
    return allocate();
  Value &scratch = scratchOfFunction[function];
  if (!scratch)
    scratch = allocate();
  return scratch;
}

Plan ReductionEmitter::emit(ReduceOp op) {
  IndexBuilder b(op);
  KernelBody body(op);
  auto reduceRow = [&](PointRange row, ValueRange outer, Value init) {
    auto visit = [&](OpBuilder &, Location, ValueRange ivs, ValueRange) {
      auto reduce = scf::ReduceOp::create(
          b, body.computeYielded(
                 b, getCoordinates(op.getExtents(), outer, ivs.front())));
      Block &step = reduce.getReductions().front().front();
      b.setInsertionPointToStart(&step);
      scf::ReduceReturnOp::create(
          b, op.combine(b, step.getArgument(0), step.getArgument(1)));
    };
    return scf::ParallelOp::create(b, row.begin, row.end, b.index(1), init,
                                   visit)
        .getResult(0);
  };
  auto reduceRange = [&](PointRange range) {
    return forEachRow(b, op.getExtents(), range, b.index(0), reduceRow);
  };

  Plan plan = cpu::planReduction(
      {getStaticProduct(op.getExtents()),
       /*isInFunction=*/bool(op->getParentOfType<FunctionOpInterface>())},
      target);
  if (plan.getFirst() == Strategy::PlainLoops) {
    op.replaceAllUsesWith(reduceRange({}));
    return plan;
  }

  Value total = b.product(op.getExtents()),
        tasks = countTasks(b, total, target);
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
  return plan;
}

/// Compacts `points` into the range `output` of the destination, one at a time.
static void compactScalars(IndexBuilder &b, CompactOp op, PointRange points,
                           PointRange output) {
  // Every value is stored, and the next one overwrites it unless its predicate
  // holds. The only branch left is taken until the output is full.
  KernelBody body(op);
  forEachPoint(b, op.getExtents(), points, output.begin,
               [&](ValueRange ivs, Value next) {
                 SmallVector<Value> yielded = body.computeYielded(b, ivs);
                 b.ifThen(b.lt(next, output.end), [&] {
                   memref::StoreOp::create(b, yielded[1], op.getDest(), next);
                 });
                 return b.add(next, b.toIndex(yielded[0]));
               });
}

/// Likewise in a task, by packing a block at a time on its stack.
static void compactVectors(IndexBuilder &b, CompactOp op, PointRange points,
                           PointRange output, const TargetInfo &target) {
  int64_t blockSize = target.compactionBlockPoints;
  KernelBody body(op);
  Packer packer(b, blockSize);
  Value values = packer.allocate(op.getDest().getType().getElementType());
  auto fill = [&](ValueRange ivs, Value offset) {
    SmallVector<Value> yielded = body.computeYielded(b, ivs);
    packer.setFlag(offset, yielded[0]);
    memref::StoreOp::create(b, yielded[1], values, offset);
  };
  auto visit = [&](Value number, ValueRange next) -> IndexBuilder::Values {
    Value first = b.add(points.begin, b.mul(number, blockSize));
    Value size = b.min(b.sub(points.end, first), blockSize);
    parallelForEach(b, op.getExtents(), {first, b.add(first, size)}, fill);

    // Packing writes past its last element. Near the end of `output` that would
    // overwrite another task's elements, so the block is packed on the stack.
    Value room = b.sub(output.end, next.front());
    Value hasRoom = b.le(packer.getBufferSize(), room);
    Value end = b.ifElse(
        hasRoom,
        [&] {
          return packer.packInto(size, values, op.getDest(), next.front(),
                                 target);
        },
        next.front());
    auto packOnStack = [&] {
      Value count = b.min(packer.pack(size, values), room);
      parallelForEach(b, count, {}, [&](ValueRange, Value offset) {
        memref::StoreOp::create(b, memref::LoadOp::create(b, values, offset),
                                op.getDest(), b.add(offset, next.front()));
      });
      return b.add(next.front(), count);
    };
    return {b.ifElse(b.logicalNot(hasRoom), packOnStack, end)};
  };
  b.forLoop(0, b.ceilDiv(b.sub(points.end, points.begin), blockSize),
            output.begin, visit);
}

Plan ReductionEmitter::emit(CompactOp op) {
  IndexBuilder b(op);
  Partials partials = partialsOfCompaction.lookup(op);
  partialsOfCompaction.erase(op);
  auto type = cast<MemRefType>(op.getDest().getType());
  Plan plan = cpu::planCompaction(
      {/*hasPartialCounts=*/bool(partials.buffer),
       Packer::canPack(type.getElementType()) && type.isLastDimUnitStride()});
  if (plan.getFirst() == Strategy::PlainLoops) {
    compactScalars(b, op, {}, {b.index(0), op.getCount()});
    return plan;
  }

  // The tasks take the same shares as when they counted.
  Value total = b.product(op.getExtents());
  forEachTask(b, partials.tasks, [&](Value task) {
    Value begin =
        combinePartials(b, partials.buffer, task,
                        [&](Value lhs, Value rhs) { return b.add(lhs, rhs); });
    Value count = memref::LoadOp::create(b, partials.buffer, task);
    PointRange points = getShare(b, total, task, partials.tasks);
    PointRange output = {begin, b.add(begin, count)};
    if (plan.getFirst() == Strategy::PackVectors)
      compactVectors(b, op, points, output, target);
    else
      compactScalars(b, op, points, output);
  });
  return plan;
}
