//===- Runtime.h - What compiled code calls -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The runtime does not depend on LLVM, so that compiled code can run without
// it.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_RUNTIME_H
#define INDEXEDUPDATE_LIB_RUNTIME_RUNTIME_H

#include "IndexedUpdate/Runtime/Status.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace mlir::iu::runtime {

namespace cuda {
struct History;
class KernelLibrary;
class Session;
} // namespace cuda

/// Memory that frees itself.
using Storage = std::shared_ptr<std::byte>;

/// Returns `bytes` bytes aligned to a cache line, or null.
Storage allocateStorage(size_t bytes);

/// Sets how many threads a call may use. `source` names the setting in errors.
Status setThreadCount(int64_t count, const char *source);
/// Fails if no count was set, and `IU_NUM_THREADS` is not a valid one.
Status verifyThreadCount();
/// Lowers the count to `cores`, unless the user has chosen one.
void limitDefaultThreadCount(int64_t cores);

/// Sets a function that returns whether the calling thread is to stop its work.
/// A compilation calls it between passes. Interruptible code
/// calls it a few times a second.
void setInterruptHandler(bool (*handler)());
/// Calls the interrupt handler, if there is one.
bool isInterruptRequested();

/// Returns whether this thread has `min(bytes, stack size / 2)` of stack left.
bool hasStackRoom(size_t bytes);

/// One call of compiled code, on the thread that constructs this. It owns what
/// the code allocates, so code that fails can return at once and leak nothing.
class Call {
public:
  Call();
  ~Call();
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;

  /// Returns the innermost call on this thread.
  static Call &getCurrent();

  /// Calls the interrupt handler, at most a few times a second. Only the call's
  /// own thread may poll, but any may use `isInterrupted`.
  void poll();
  bool isInterrupted() const { return interrupted; }

  /// From now on, allocations are on that GPU. A failure sets `status`.
  void openDevice(int ordinal, cuda::KernelLibrary *library);

  /// Returns null if there is no memory.
  void *allocate(size_t bytes) noexcept;
  void deallocate(void *address);
  /// Returns the allocation that starts at `address`, which then outlives the
  /// call, or null if the call did not make it.
  Storage share(void *address) const;

  /// Has the next allocation use the `loans` entry of a result, if it fits.
  void announceResult(size_t number);

  Status status;
  std::unique_ptr<cuda::Session> session;
  /// For each result, the memory in which the caller wants it, and its size.
  std::vector<std::pair<std::byte *, size_t>> loans;

private:
  Call *outer;
  std::atomic<bool> interrupted = false;
  /// In milliseconds. Zero until the first `poll` reads the clock.
  int64_t nextPoll = 0;
  std::map<void *, Storage> allocations;
  /// Kept out of `allocations`, so that a call with one buffer needs no map.
  Storage newest;
  std::pair<std::byte *, size_t> announced;
};

/// Tells a thread of the pool which call's tasks it is running.
void setHelpedCall(const Call &call);

} // namespace mlir::iu::runtime

// Compiled code calls these, on the thread of its `Call`. A task may also call
// `iuGetStatus` and `iuPoll`.
extern "C" {
/// Records a failure, unless there has been one. `check` comes from
/// `encodeCheck`, and an `int64_t` follows for each of its format arguments.
void iuFailCheck(const char *check, ...) noexcept;
/// Likewise, for a failure that has only a message, in the format of `printf`.
void iuFail(IuStatusCode code, const char *format, ...) noexcept;
IuStatusCode iuGetStatus();
/// Lets the host interrupt the call, which then counts as failed.
void iuPoll() noexcept;
/// Returns whether the stack has room for one more level of recursion.
int64_t iuMayRecurse();
/// Says that the next allocation is to hold the result of this number.
void iuAnnounceResult(int64_t number) noexcept;

int64_t iuGetMaxThreads();
/// Runs `task` for each number below `count`, on as many threads as are free.
void iuRunTasks(int64_t count, void (*task)(void *context, int64_t number),
                void *context) noexcept;

/// For each of `lines` lines of `length` unsigned keys, writes the positions
/// that sort it stably, of which only the first `kept` are specified. Unless
/// `sorted` is null, it receives the keys in that order. This can fail.
void iuSort(const void *keys, int64_t keyBytes, uint64_t *positions,
            uint64_t *sorted, int64_t lines, int64_t length, int64_t kept,
            int64_t tasks) noexcept;

// Upstream's lowering of memrefs fixes these two names.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
void *_mlir_memref_to_llvm_alloc(size_t bytes);
void _mlir_memref_to_llvm_free(void *address);
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
}

#endif // INDEXEDUPDATE_LIB_RUNTIME_RUNTIME_H
