//===- StablePartition.h - A counting sort on CPU threads -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_THREADS_STABLEPARTITION_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_THREADS_STABLEPARTITION_H

#include "Codegen/CPU/Threads/Tasks.h"

namespace mlir::iu {

/// Sorts points into *buckets*, and keeps their order within each. A point
/// becomes an *entry*: a few scalars. Each task counts its share of the points
/// by bucket, and then writes their entries, so its work shrinks as tasks are
/// added. The result does not depend on their number.
class StablePartition {
public:
  /// Builds the bucket of the point with the given coordinates. The number of
  /// buckets stands for "leave this point out".
  using BucketBuilder = function_ref<Value(ValueRange, IRMapping &)>;
  /// Builds the entry of a point, from the scope that its bucket has left.
  using EntryBuilder = function_ref<SmallVector<Value>(IRMapping &)>;

  /// Allocates room for `capacity` entries of `types`.
  StablePartition(IndexBuilder &b, Value capacity, TypeRange types,
                  const TargetInfo &target);
  void deallocate(IndexBuilder &b) const;

  /// Builds whether `fill` has yet to run.
  Value isEmpty(IndexBuilder &b) const;
  /// Replaces the entries with those of `range` of the space `extents`.
  void fill(IndexBuilder &b, ValueRange extents, PointRange range,
            Value numBuckets, BucketBuilder getBucket,
            EntryBuilder getEntry) const;

  /// Returns the entries that fall to `task`: whole buckets, as close to an
  /// even share as those allow.
  PointRange getShare(IndexBuilder &b, Value task, Value tasks) const;
  SmallVector<Value> load(IndexBuilder &b, Value number) const;

private:
  /// A scalar of an entry, as a column of a view of all entries.
  struct Field {
    Value view;
    int64_t column;
  };

  SmallVector<Value> getStartPosition(IndexBuilder &b, Value bucket) const;
  SmallVector<Value> getCountPosition(IndexBuilder &b) const;

  const TargetInfo &target;
  Value bytes;
  SmallVector<Field> fields;
  int64_t entryBytes = 0;
  /// Has a row for each task, with its count of each bucket. A last row has the
  /// first entry of each bucket, and ends in the number of buckets, which is 0
  /// before the first `fill`.
  Value table;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_THREADS_STABLEPARTITION_H
