//===- Session.h - One call's work on the GPU -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_SESSION_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_SESSION_H

#include "Runtime/CUDA/Driver.h"
#include "Runtime/CUDA/Format.h"

#include <mutex>

namespace mlir::iu::runtime::cuda {

/// The kernels and constants of a compiled module, which each device loads when
/// it first needs them. Many threads may share this.
class KernelLibrary {
public:
  explicit KernelLibrary(const char *image)
      : image(KernelImage::decode(image)) {}
  ~KernelLibrary();

private:
  friend class Session;
  struct Loaded {
    Module module = nullptr;
    std::map<int64_t, Kernel> kernels;
    std::map<const void *, Storage> constants;
  };

  const KernelImage image;
  std::mutex mutex;
  std::map<const Device *, Loaded> loaded;
};

/// Sets the stream of this thread's later calls. Null is the default stream.
void setStream(void *stream);

/// Waits for all streams of a GPU. The next call reports any fault.
void waitForDevice(int ordinal);

/// Queues work on this thread's stream. Once `status` has failed, nothing more
/// is queued, so compiled code need not test it after each step.
class Session {
public:
  /// `library` may be null, if no kernel is to run.
  Session(const Device &device, KernelLibrary *library, Status &status);
  ~Session();

  int getOrdinal() const { return device.ordinal; }

  /// Returns device memory that is aligned to 256 bytes, or null.
  Storage allocate(size_t bytes);
  void upload(void *to, const void *from, size_t bytes);
  void copy(void *to, const void *from, size_t bytes);
  void clear(void *address, size_t bytes);
  /// `to` holds the bytes after the next `wait`.
  void download(void *to, const void *from, size_t bytes);
  /// Waits for all that is queued, and reports a check that failed.
  void wait();

  /// Overwrites `words[0]` with the address of the `Record`.
  void launch(int64_t kernel, int64_t blocks, int64_t threads, int64_t *words,
              int64_t count);
  /// Returns the device's copy of a global.
  void *getConstant(const void *global, size_t bytes);
  /// Calls an algorithm to size its scratch memory, and then to run.
  template <typename Run>
  void runAlgorithm(const char *action, Run run);

private:
  bool check(int result, const char *action);
  void fail(Status failure);
  KernelLibrary::Loaded *load();

  const Device &device;
  const Driver &driver;
  ContextScope scope;
  KernelLibrary *library;
  Status &status;
  Stream stream;
  /// The stream on which memory is freed. It outlives the session.
  std::shared_ptr<Stream> freeingStream;
  /// The `Record`, once a kernel needs it.
  Storage record;
  int64_t numLaunches = 0;
};

} // namespace mlir::iu::runtime::cuda

// Compiled code calls these, on the thread of its `Call`.
extern "C" {
void iuCudaLaunch(int64_t kernel, int64_t blocks, int64_t threads,
                  int64_t *words, int64_t count) noexcept;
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
