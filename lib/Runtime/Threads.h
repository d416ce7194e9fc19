//===- Threads.h - Tasks, and threads that belong to the host -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_THREADS_H
#define INDEXEDUPDATE_LIB_RUNTIME_THREADS_H

#include "Runtime/Runtime.h"

namespace mlir::iu::runtime {

/// The tasks of one kernel, which any thread may claim.
class TaskBatch {
public:
  using Task = void (*)(void *context, int64_t number);

  /// Offers tasks of this thread's call. All earlier ones must have finished.
  void start(int64_t count, Task newTask, void *newContext);
  bool hasUnclaimed() const { return unclaimed > 0; }
  /// Runs tasks until none is unclaimed. This is safe at any time.
  void help();
  /// Waits for the tasks that other threads have claimed.
  void wait() const;

private:
  /// These three may be read only while holding a claim to a task.
  const Call *call = nullptr;
  Task task = nullptr;
  void *context = nullptr;
  std::atomic<int64_t> unclaimed = 0, unfinished = 0;
};

/// While one lives, the calls of its thread run their tasks on the pool of a
/// framework. Two pools would fight for cores, since idle threads spin.
class BorrowedThreads {
public:
  /// A call may use `count` threads, its own among them.
  explicit BorrowedThreads(int64_t count);
  virtual ~BorrowedThreads();
  BorrowedThreads(const BorrowedThreads &) = delete;
  BorrowedThreads &operator=(const BorrowedThreads &) = delete;

  int64_t getCount() const { return count; }
  /// Asks up to `numHelpers` other threads to help, now or at any later time.
  virtual void recruit(const std::shared_ptr<TaskBatch> &batch,
                       int64_t numHelpers) = 0;

private:
  int64_t count;
  BorrowedThreads *outer;
};

} // namespace mlir::iu::runtime

#endif // INDEXEDUPDATE_LIB_RUNTIME_THREADS_H
