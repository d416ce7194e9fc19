//===- Files.h - Arguments from files, results to files -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_HOST_FILES_H
#define INDEXEDUPDATE_LIB_HOST_FILES_H

#include "Host/HostTensor.h"

namespace mlir::iu {

/// Reads `input`, the path of a `.npy` file or a literal, as a value of type
/// `wanted`. An error gives the reason alone, for the caller to put in context.
llvm::Expected<HostTensor> readInput(StringRef input, Type wanted);

/// Writes each tensor to its path as a `.npy` file. No file appears or changes
/// until all have been written in full.
llvm::Error writeOutputs(ArrayRef<HostTensor> tensors,
                         ArrayRef<std::string> paths);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_HOST_FILES_H
