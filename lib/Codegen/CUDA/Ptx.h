//===- Ptx.h - Kernels to PTX ---------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_PTX_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_PTX_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::iu::cuda {

/// Between outlining and serialization, the reports of the kernels' checks are
/// string globals whose names start with this.
inline constexpr StringLiteral kReportPrefix = "iu.kernel_report.";
/// Marks a kernel until serialization, and gives its block size. NVVM's own
/// attributes are not allowed on a `func.func`.
inline constexpr StringLiteral kThreadsAttrName = "gpu.known_block_size";
/// The global that holds the kernels, as `Runtime/CUDA/Format.h` describes.
inline constexpr StringLiteral kKernelsSymbol = "iu.kernels";

/// Returns 80 for `sm_80`, or reports that the chip is not supported.
FailureOr<unsigned> parseChip(StringRef chip, Location loc);

/// Compiles a module of kernels in the LLVM dialect.
FailureOr<std::string> emitPtx(ModuleOp kernels, unsigned chip);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_PTX_H
