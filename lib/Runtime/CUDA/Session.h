//===- Session.h - One call's work on the GPU -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_SESSION_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_SESSION_H

#include "Runtime/CUDA/KernelLibrary.h"

#include <optional>

namespace mlir::iu::runtime::cuda {

/// Sets the stream of this thread's later calls, and returns the one before.
/// Null is the default stream.
void *setStream(void *stream);

/// Sets this thread's stream while this lives.
class StreamScope {
public:
  explicit StreamScope(void *stream) : outer(setStream(stream)) {}
  ~StreamScope() { setStream(outer); }
  StreamScope(const StreamScope &) = delete;
  StreamScope &operator=(const StreamScope &) = delete;

private:
  void *outer;
};

/// Queues work on this thread's stream. Once `status` has failed, nothing more
/// is queued, so compiled code need not test it after each step. While the
/// stream is being captured in a graph, whatever would wait fails.
class Session {
public:
  /// `library` may be null, if compiled code is not to run.
  Session(Device &device, KernelLibrary *library, Status &status);
  ~Session();

  int getOrdinal() const { return device.ordinal; }
  StreamId getStreamId() const { return identify(stream); }

  /// Returns device memory that is aligned to 256 bytes, or null.
  Storage allocate(size_t bytes);
  /// `from` may change once `finish` has returned, and at once if it is
  /// pageable.
  void upload(void *to, const void *from, size_t bytes);
  void copy(void *to, const void *from, size_t bytes);
  void clear(void *address, size_t bytes);
  /// `to` holds the bytes after the next `wait`, or after `finish`.
  void download(void *to, const void *from, size_t bytes);

  /// Queues the rest of the call behind the earlier uses of an array.
  void use(History &history, bool writes);
  /// Waits for all that is queued, and reports a check that failed.
  void wait();
  /// Does so only if a kernel that can fail has been launched since.
  void waitForChecks();
  /// Waits only if the host needs something of the device. Otherwise notes the
  /// call in the histories that it uses.
  void finish();

  /// Overwrites the first `kReservedWords` of `words`.
  void launch(KernelLibrary &kernels, int64_t number, int64_t blocks,
              int64_t threads, int64_t *words, int64_t count, bool mayFail);
  /// Returns the device's copy of a global.
  void *getConstant(const void *global, size_t bytes);
  /// Calls an algorithm to size its scratch memory, and then to run.
  template <typename Run>
  void runAlgorithm(const char *action, Run run);

  KernelLibrary *const library;

private:
  struct Captured;

  bool check(int result, const char *action);
  void fail(Status failure);
  void beginCapture();
  bool mayWait(const char *purpose);
  bool arm();

  Device &device;
  const Driver &driver;
  ContextScope scope;
  Status &status;
  Stream stream;

  Alarm alarm;
  /// Since the last wait: whether a kernel may have failed, whether the host's
  /// memory is in use, and whether anything has been queued.
  bool isArmed = false, usesHost = false, isBusy = false;
  std::vector<std::pair<History *, bool>> uses;

  /// Null unless the stream is being captured. The graph owns it.
  Captured *captured = nullptr;
  std::optional<int> outerCaptureMode;
};

} // namespace mlir::iu::runtime::cuda

// Compiled code calls these, on the thread of its `Call`.
extern "C" {
void iuCudaLaunch(int64_t kernel, int64_t blocks, int64_t threads,
                  int64_t *words, int64_t count, int64_t mayFail) noexcept;
void iuCudaFetch(void *to, const void *from, int64_t bytes) noexcept;
void iuCudaClear(void *address, int64_t bytes) noexcept;
void *iuCudaGetConstant(const void *global, int64_t bytes) noexcept;
/// No key is above `maxKey`.
void iuCudaSort(uint64_t keys, uint64_t values, uint64_t sortedKeys,
                uint64_t sortedValues, int64_t count, int64_t keyBytes,
                uint64_t maxKey) noexcept;
void iuCudaScan(uint64_t numbers, int64_t count) noexcept;
}

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_SESSION_H
