//===- Reuse.h - Work on indices that is done only once -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_REUSE_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_REUSE_H

#include "Codegen/CUDA/Keys.h"
#include "Codegen/CUDA/Placement.h"

#include <deque>

namespace mlir::iu::cuda {

/// Work that gives the same result throughout a stretch of a function. It is
/// done where it is first needed, and so after the checks that it relies on.
class Memo {
public:
  /// Builds `work` so that it runs only the first time in the stretch.
  void once(IndexBuilder &b, function_ref<void()> work);

  /// For a sort. Returns buffers that last as long as the stretch. Only the
  /// first call has `allocate` build them, for so many rows and keys.
  Values
  getBuffers(function_ref<Values(IndexBuilder &, Value, Value)> allocate);

private:
  friend class Reuse;

  /// Unused ops that mark the ends of the stretch, since its own are replaced.
  /// The operands of the first are the numbers of rows and of keys.
  Operation *begin = nullptr, *end = nullptr;
  Values buffers;
  /// On the host's stack.
  Value isDone;
};

/// Finds the scatters that have the same keys, as the layers of a graph network
/// do, and the scatters and checks whose indices no turn of a loop changes.
class Reuse {
public:
  Reuse(func::FuncOp function, const Placement &placement);

  /// Returns null if `op` shares no work.
  Memo *find(Operation *op) const { return memoOfOp.lookup(op); }

private:
  void add(Operation *first, Operation *last, ArrayRef<Operation *> ops,
           ValueRange rowExtents = {}, ValueRange keyExtents = {});

  std::deque<Memo> memos;
  DenseMap<Operation *, Memo *> memoOfOp;
};

/// Erases each `iu.check` of a condition that has been checked before.
void eraseRepeatedChecks(func::FuncOp function);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_REUSE_H
