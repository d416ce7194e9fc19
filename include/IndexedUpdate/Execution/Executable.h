//===- Executable.h - Compile a module and call it ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_EXECUTION_EXECUTABLE_H
#define INDEXEDUPDATE_EXECUTION_EXECUTABLE_H

#include "IndexedUpdate/Compiler/CompileOptions.h"
#include "IndexedUpdate/Conversion/Passes.h"
#include "IndexedUpdate/Execution/CallError.h"

#include <complex>
#include <type_traits>

namespace mlir::iu {

class JitModule;

struct TensorDeleter {
  void operator()(DLManagedTensor *tensor) const { tensor->deleter(tensor); }
};

/// A result, in row-major order.
using OwnedTensor = std::unique_ptr<DLManagedTensor, TensorDeleter>;

/// A module compiled for this machine. It needs neither the module nor its
/// context any longer, and many threads may call it at once.
class Executable {
public:
  /// Compiles a copy of `module`, whose context must have had
  /// `registerDialects`. Failures are reported as diagnostics.
  static FailureOr<Executable> compile(ModuleOp module,
                                       const CompileOptions &options = {});

  /// Calls a public function, and fails with a `CallError`. Arguments may have
  /// any strides, and a scalar is a tensor of rank 0. The elements of a donated
  /// argument may change, and a result may lie among them.
  llvm::Expected<SmallVector<OwnedTensor>>
  call(StringRef function, ArrayRef<DLTensor> arguments) const;

  /// Likewise, but writes the results into `buffers`. Each has its result's
  /// type and shape, is in row-major order, and overlaps no other. It may
  /// overlap an argument. On failure their elements are unspecified.
  llvm::Error callInto(StringRef function, ArrayRef<DLTensor> arguments,
                       ArrayRef<DLTensor> buffers) const;

private:
  std::shared_ptr<const JitModule> module;
};

/// Sets how many threads each later call may use. The default is
/// `IU_NUM_THREADS`, or `OMP_NUM_THREADS`, or else one for each core that the
/// process's affinity and CPU quota allow.
llvm::Error setNumThreads(int64_t count);

/// Sets the `cudaStream_t` of this thread's later calls of code for CUDA. Null
/// is the default stream. A call may return while its work is still queued
/// there.
void setCudaStream(void *stream);

/// Sets the MPI communicator of this thread's later calls. Pass
/// `MPI_Comm_c2f(comm)`. The default is `MPI_COMM_WORLD`.
void setCommunicator(int communicator);

/// Describes elements in row-major order. The result refers to `shape`.
template <typename T>
DLTensor makeTensor(T *data, ArrayRef<int64_t> shape) {
  using Element = std::remove_const_t<T>;
  constexpr bool isComplex = llvm::is_one_of<Element, std::complex<float>,
                                             std::complex<double>>::value;
  static_assert(std::is_arithmetic_v<Element> || isComplex);
  // Older DLPack headers have no `kDLBool`.
  uint8_t code = 6;
  if constexpr (isComplex)
    code = kDLComplex;
  else if constexpr (std::is_floating_point_v<Element>)
    code = kDLFloat;
  else if constexpr (!std::is_same_v<Element, bool>)
    code = std::is_signed_v<Element> ? kDLInt : kDLUInt;

  return {const_cast<Element *>(data),
          {kDLCPU, 0},
          int(shape.size()),
          {code, 8 * sizeof(T), 1},
          const_cast<int64_t *>(shape.data()),
          /*strides=*/nullptr,
          /*byte_offset=*/0};
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_EXECUTION_EXECUTABLE_H
