//===- StablePartition.cpp - A counting sort on CPU threads ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Threads/StablePartition.h"

#include "Codegen/Common/TargetInfo.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;

using Values = IndexBuilder::Values;

static int64_t getScalarBytes(Type type) {
  return int64_t(llvm::PowerOf2Ceil(DataLayout().getTypeSize(type)));
}

static Value read(IndexBuilder &b, Value buffer, ValueRange position) {
  return memref::LoadOp::create(b, buffer, position);
}

static void write(IndexBuilder &b, Value value, Value buffer,
                  ValueRange position) {
  memref::StoreOp::create(b, value, buffer, position);
}

/// Adds `amount` to an element, and returns what that held before.
static Value fetchAndAdd(IndexBuilder &b, Value buffer, ValueRange position,
                         IndexBuilder::Operand amount) {
  Value old = read(b, buffer, position);
  write(b, b.add(old, amount), buffer, position);
  return old;
}

StablePartition::StablePartition(IndexBuilder &b, Value capacity,
                                 TypeRange types, const TargetInfo &target)
    : target(target) {
  // An entry is laid out as a struct, so that a bucket is one stream of writes.
  int64_t alignment = 1;
  SmallVector<int64_t> columns;
  for (Type type : types) {
    int64_t size = getScalarBytes(type);
    alignment = std::max(alignment, size);
    columns.push_back(llvm::divideCeilSigned(entryBytes, size));
    entryBytes = (columns.back() + 1) * size;
  }
  entryBytes = llvm::divideCeilSigned(entryBytes, alignment) * alignment;

  bytes = memref::AllocOp::create(
      b, MemRefType::get({ShapedType::kDynamic}, b.getI8Type()),
      b.mul(capacity, entryBytes));
  for (auto [type, column] : llvm::zip_equal(types, columns)) {
    auto rows = MemRefType::get(
        {ShapedType::kDynamic, entryBytes / getScalarBytes(type)}, type);
    fields.push_back(
        {memref::ViewOp::create(b, rows, bytes, b.index(0), capacity), column});
  }
  // A static size needs no run-time test, and the rows are touched only as far
  // as they are used.
  table = memref::AllocOp::create(
      b, MemRefType::get({target.maxTasks + 1, target.maxBuckets + 2},
                         b.getIndexType()));
  write(b, b.index(0), table, getCountPosition(b));
}

void StablePartition::deallocate(IndexBuilder &b) const {
  memref::DeallocOp::create(b, bytes);
  memref::DeallocOp::create(b, table);
}

SmallVector<Value> StablePartition::getStartPosition(IndexBuilder &b,
                                                     Value bucket) const {
  return {b.index(target.maxTasks), bucket};
}

SmallVector<Value> StablePartition::getCountPosition(IndexBuilder &b) const {
  return getStartPosition(b, b.index(target.maxBuckets + 1));
}

Value StablePartition::isEmpty(IndexBuilder &b) const {
  return b.eq(read(b, table, getCountPosition(b)), 0);
}

void StablePartition::fill(IndexBuilder &b, ValueRange extents,
                           PointRange range, Value numBuckets,
                           BucketBuilder getBucket,
                           EntryBuilder getEntry) const {
  Value numPoints = b.sub(range.end, range.begin);
  Value tasks = countTasks(b, b.mul(numPoints, target.pointsPerEntry), target);
  auto forEachOwnPoint = [&](Value task,
                             function_ref<void(Value, IRMapping &)> visit) {
    PointRange share = iu::getShare(b, numPoints, task, tasks);
    share = {b.add(share.begin, range.begin), b.add(share.end, range.begin)};
    forEachPoint(b, extents, share, task, [&](ValueRange point, Value unused) {
      IRMapping scope;
      visit(getBucket(point, scope), scope);
      return unused;
    });
  };

  // The points that are left out go to a last bucket, which saves a branch.
  Value width = b.add(numBuckets, 1);
  forEachTask(b, tasks, [&](Value task) {
    b.forLoop(0, width, 1, [&](Value bucket) {
      write(b, b.index(0), table, {task, bucket});
    });
    forEachOwnPoint(task, [&](Value bucket, IRMapping &) {
      fetchAndAdd(b, table, {task, bucket}, 1);
    });
  });

  // Turn each count into the place of that task's first entry in that bucket.
  b.forLoop(0, width, b.index(0), [&](Value bucket, ValueRange start) {
    write(b, start.front(), table, getStartPosition(b, bucket));
    return b.forLoop(0, tasks, start, [&](Value task, ValueRange next) {
      Value count = read(b, table, {task, bucket});
      write(b, next.front(), table, {task, bucket});
      return Values{b.add(next.front(), count)};
    });
  });

  forEachTask(b, tasks, [&](Value task) {
    forEachOwnPoint(task, [&](Value bucket, IRMapping &scope) {
      Value number = fetchAndAdd(b, table, {task, bucket}, 1);
      for (auto [field, scalar] : llvm::zip_equal(fields, getEntry(scope)))
        write(b, scalar, field.view, {number, b.index(field.column)});
      // There are more streams than the hardware follows.
      memref::PrefetchOp::create(
          b, bytes, b.add(b.mul(number, entryBytes), 2 * target.cacheLineBytes),
          /*isWrite=*/true, /*localityHint=*/3, /*isDataCache=*/true);
    });
  });
  write(b, numBuckets, table, getCountPosition(b));
}

PointRange StablePartition::getShare(IndexBuilder &b, Value task,
                                     Value tasks) const {
  Value numBuckets = read(b, table, getCountPosition(b));
  PointRange even = iu::getShare(
      b, read(b, table, getStartPosition(b, numBuckets)), task, tasks);
  // A bound moves to the end of the last bucket whose middle lies before it.
  auto visit = [&](Value bucket, ValueRange bounds) -> Values {
    Value end = read(b, table, getStartPosition(b, b.add(bucket, 1)));
    Value middle =
        b.div(b.add(read(b, table, getStartPosition(b, bucket)), end), 2);
    return {b.select(b.lt(middle, even.begin), end, bounds[0]),
            b.select(b.lt(middle, even.end), end, bounds[1])};
  };
  Values bounds = b.forLoop(0, numBuckets, {b.index(0), b.index(0)}, visit);
  return {bounds[0], bounds[1]};
}

SmallVector<Value> StablePartition::load(IndexBuilder &b, Value number) const {
  return llvm::map_to_vector(fields, [&](const Field &field) {
    return read(b, field.view, {number, b.index(field.column)});
  });
}
