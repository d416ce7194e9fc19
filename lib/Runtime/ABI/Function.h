//===- Function.h - Calling compiled code on arrays -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Every way of embedding the compiler calls through here, so the rules for
// layouts, donation and ownership exist once.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_ABI_FUNCTION_H
#define INDEXEDUPDATE_LIB_RUNTIME_ABI_FUNCTION_H

#include "Runtime/Runtime.h"

#include <optional>
#include <vector>

namespace mlir::iu::runtime {

/// DLPack's code for booleans, which its older headers lack.
inline constexpr uint8_t kBoolCode = 6;
/// Stands for an extent that is known only at run time.
inline constexpr int64_t kDynamic = -1;

/// DLPack's `kDLCUDA`, which older headers call `kDLGPU`.
inline constexpr int kCudaDeviceType = 2;
/// The device number of the host.
inline constexpr int kHost = -1;

/// The type of an argument or a result.
struct Parameter {
  DLDataType element;
  /// Compiled code passes a scalar by value. Callers see an array of rank 0.
  bool isScalar;
  bool isDonated;
  std::vector<int64_t> shape;
  /// The strides of an argument's `iu.layout`, in elements: 1, 0 or `kDynamic`.
  /// Empty for row-major order.
  std::vector<int64_t> layout = {};
  /// For a shard, the rows of all ranks or `kDynamic`. Its own are not known.
  std::optional<int64_t> shardedRows = std::nullopt;

  size_t getElementBytes() const { return element.bits / 8; }
};

struct Signature {
  std::vector<Parameter> arguments, results;
  /// Whether all ranks of a communicator call the function together.
  bool isCollective = false;

  /// Serializes the signature, for a compiled library to embed.
  std::vector<int64_t> encode() const;
  static Signature decode(const int64_t *words);
};

/// An array that the caller lends. Its rank and element type are those of its
/// parameter.
struct Argument {
  std::byte *data;
  const int64_t *shape;
  /// In bytes.
  const int64_t *strides;
  bool isReadOnly = false;
  /// Whether the elements are in the other byte order.
  bool isSwapped = false;
  int device = kHost;
  /// For an array on a GPU, if the caller keeps one.
  cuda::History *history = nullptr;
};

/// An array in row-major order, or else a donated argument that has a layout.
struct Result {
  std::byte *data = nullptr;
  std::vector<int64_t> shape;
  /// Either the result owns its memory, or it lies in a donated argument.
  Storage owner;
  std::optional<size_t> donor;
  int device = kHost;
  /// In bytes. Empty for row-major order.
  std::vector<int64_t> strides = {};
  /// For a new array on a GPU, if an argument has one.
  std::shared_ptr<cuda::History> history = nullptr;

  /// Keeps the capacity of the shape, for a caller that reuses its results.
  void reset() {
    data = nullptr;
    shape.clear();
    owner.reset();
    donor.reset();
    device = kHost;
    strides.clear();
    history.reset();
  }
};

/// Each pointer leads to a memref descriptor or to a scalar.
using EntryPoint = void (*)(void **arguments, void **results);

struct Function {
  std::string name;
  Signature signature;
  EntryPoint entryPoint = nullptr;
  /// Null if the code is for the CPU.
  std::shared_ptr<cuda::KernelLibrary> kernels = nullptr;

  /// Calls the function on arguments of the right types. An argument is copied
  /// first if it does not have its parameter's layout, or if it is donated but
  /// is read-only, or overlaps itself or another. Code for CUDA takes every
  /// argument in row-major order, and leaves its tensors on the GPU if any
  /// argument is there. Its work may then still be queued. `buffers`, if given,
  /// receive the results. They are in row-major order, and do not overlap one
  /// another.
  Status call(const Argument *arguments, std::vector<Result> &results,
              const Argument *buffers = nullptr) const;

  /// Checks the types of the arguments, and calls the function on them.
  /// `results` has room for all, and is left alone on failure.
  Status call(const DLTensor *arguments, size_t numArguments,
              DLManagedTensor **results) const;

  /// Likewise, and writes the results into the caller's `buffers`.
  Status callInto(const DLTensor *arguments, size_t numArguments,
                  const DLTensor *buffers, size_t numBuffers) const;

  /// Ends a call that cannot start. Other ranks that make it get `reason` too.
  Status refuse(const Status &reason) const;
  /// As `call`, less what involves other ranks.
  Status run(const Argument *arguments, std::vector<Result> &results,
             const Argument *buffers) const;
};

/// Copies an array from the host to a GPU, or from a GPU to the host, and
/// waits.
Status transfer(const Argument &array, const Parameter &type, int device,
                Result &copy);

/// Waits until no call that the history of `array` knows of uses it, and until
/// the work on this thread's stream is done.
Status waitFor(const Argument &array);

/// Hands a result over in DLPack's form.
DLManagedTensor *exportResult(Result result, DLDataType element);

} // namespace mlir::iu::runtime

#endif // INDEXEDUPDATE_LIB_RUNTIME_ABI_FUNCTION_H
