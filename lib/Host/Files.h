//===- Files.h - Arguments from files, results to files -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_HOST_FILES_H
#define INDEXEDUPDATE_LIB_HOST_FILES_H

#include "Host/Npy.h"

#include <functional>

namespace mlir::iu {

/// Reads `input`, the path of a `.npy` file or a literal, as a value of type
/// `wanted`. An error gives the reason alone, for the caller to put in context.
llvm::Expected<HostTensor> readInput(StringRef input, Type wanted,
                                     RowChoice rows = {});

struct OutputFile {
  /// May be "-" for standard output.
  StringRef path;
  std::function<void(llvm::raw_ostream &)> write;
};

/// No file appears or changes until all have been written in full.
llvm::Error writeFiles(ArrayRef<OutputFile> files);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_HOST_FILES_H
