//===- Literal.h - Arrays as text -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_HOST_LITERAL_H
#define INDEXEDUPDATE_LIB_HOST_LITERAL_H

#include "Host/HostTensor.h"

namespace mlir::iu {

/// Parses nested lists, such as `[[1, 2], [3, 4]]`, or a single number, as a
/// value of type `wanted`. It may be spelled as in Python, or as NumPy prints
/// it.
llvm::Expected<HostTensor> parseLiteral(StringRef text, Type wanted);

/// Prints `tensor` so that `parseLiteral` gives the same values.
void printLiteral(const HostTensor &tensor, raw_ostream &os);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_HOST_LITERAL_H
