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

#include "IndexedUpdate-c/Types.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace mlir::iu::runtime {

namespace cuda {
class KernelLibrary;
class Session;
} // namespace cuda

/// An `IuStatus` that owns its message.
struct Status {
  IuStatusCode code = IuSuccess;
  std::string message = {};

  bool failed() const { return code != IuSuccess; }
};

/// Memory that frees itself.
using Storage = std::shared_ptr<std::byte>;

/// Returns `bytes` bytes aligned to a cache line, or null.
Storage allocateStorage(size_t bytes);

/// Sets how many threads a call may use. `source` names the setting in errors.
Status setThreadCount(int64_t count, const char *source);
/// Fails if the count is left to `IU_NUM_THREADS`, and that makes no sense.
Status verifyThreadCount();

/// Sets the function that says whether the work of the thread that asks is to
/// stop. A compilation asks between passes, and a long call of code that is
/// compiled from now on asks a few times a second.
void setInterruptHandler(bool (*handler)());
bool hasInterruptHandler();
/// Asks that function, if there is one.
bool isInterruptRequested();

/// Returns whether this thread's stack has `bytes` to spare, or half of itself.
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

  /// Asks whether to stop, if it has been a while. Only the call's own thread
  /// may do so, but any may read the answer.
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

  Status status;
  std::unique_ptr<cuda::Session> session;

private:
  Call *outer;
  std::atomic<bool> interrupted = false;
  /// In milliseconds. The clock is first read by `poll`, so short calls do not.
  int64_t nextPoll = 0;
  std::map<void *, Storage> allocations;
  /// The newest allocation stays out of the map, since a small call has no
  /// other.
  Storage newest;
};

/// Names the call whose tasks this thread runs, if it has none of its own.
void setHelpedCall(const Call &call);

} // namespace mlir::iu::runtime

// Compiled code calls these, on the thread of its `Call`. A task may also call
// `iuGetStatus` and `iuPoll`.
extern "C" {
/// Records a failure, unless there has been one, with a message in the format
/// of `printf`.
void iuFail(IuStatusCode code, const char *format, ...) noexcept;
IuStatusCode iuGetStatus();
/// Lets the host interrupt the call, which then counts as failed.
void iuPoll() noexcept;
/// Returns whether the stack has room for one more level of recursion.
int64_t iuMayRecurse();

int64_t iuGetMaxThreads();
/// Runs `task` for each number below `count`, on as many threads as are free.
void iuRunTasks(int64_t count, void (*task)(void *context, int64_t number),
                void *context) noexcept;

// Upstream's lowering of memrefs fixes these two names.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
void *_mlir_memref_to_llvm_alloc(size_t bytes);
void _mlir_memref_to_llvm_free(void *address);
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
}

#endif // INDEXEDUPDATE_LIB_RUNTIME_RUNTIME_H
