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

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

namespace mlir::iu::runtime {

/// How a call ended. The failures are named for the exception NumPy raises.
// NOLINTNEXTLINE(performance-enum-size): compiled code passes it as an i32.
enum class Status : int32_t { Success, IndexError, ValueError, MemoryError };

/// Memory that frees itself.
using Storage = std::shared_ptr<std::byte>;

/// Returns `bytes` bytes aligned to a cache line, or null.
Storage allocateStorage(size_t bytes);

/// Sets how many threads the calls that this thread makes may use.
void setThreadCount(int count);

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

  Status getStatus() const { return status; }
  const std::string &getMessage() const { return message; }
  void fail(Status newStatus, std::string newMessage);

  void *allocate(size_t bytes);
  void deallocate(void *address);
  /// Returns the allocation that starts at `address`, which then outlives the
  /// call, or null if the call did not make it.
  Storage share(void *address) const;

private:
  Call *outer;
  Status status = Status::Success;
  std::string message;
  std::unordered_map<void *, Storage> allocations;
};

} // namespace mlir::iu::runtime

// Compiled code calls these, on the thread of its `Call`.
extern "C" {
/// Records a failure, with a message in the format of `printf`.
void iuFail(mlir::iu::runtime::Status status, const char *format, ...);
mlir::iu::runtime::Status iuGetStatus();

// Upstream's lowering of memrefs fixes these two names.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
void *_mlir_memref_to_llvm_alloc(size_t bytes);
void _mlir_memref_to_llvm_free(void *address);
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
}

#endif // INDEXEDUPDATE_LIB_RUNTIME_RUNTIME_H
