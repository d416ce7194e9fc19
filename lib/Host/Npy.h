//===- Npy.h - NumPy's file format ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_HOST_NPY_H
#define INDEXEDUPDATE_LIB_HOST_NPY_H

#include "Host/HostTensor.h"

namespace mlir::iu {

/// Some rows of an array: `first`, `first + step` and so on.
struct RowChoice {
  int64_t first = 0, step = 1;
};

/// Returns a copy of the chosen rows.
llvm::Expected<HostTensor> takeRows(const HostTensor &tensor, RowChoice rows);

/// Parses the contents of a `.npy` file as a value of type `wanted`. Integers
/// of another width or signedness are converted if all of them fit.
llvm::Expected<HostTensor> parseNpy(StringRef contents, Type wanted,
                                    RowChoice rows = {});

/// Writes `tensor` as a `.npy` file. `bf16` is two raw bytes, as `ml_dtypes`
/// writes it.
void writeNpy(const HostTensor &tensor, raw_ostream &os);
/// Writes only what comes before the elements.
void writeNpyHeader(Type type, ArrayRef<int64_t> shape, raw_ostream &os);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_HOST_NPY_H
