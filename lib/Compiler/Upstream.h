//===- Upstream.h - Upstream's other dialects and passes ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_COMPILER_UPSTREAM_H
#define INDEXEDUPDATE_LIB_COMPILER_UPSTREAM_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::iu {

// These register what the tools offer beyond that which the pipelines need.
// Upstream.cpp has all of MLIR. The Python package links definitions of its own
// in place of that file, since it would double in size.

void registerUpstreamDialects(DialectRegistry &registry);
void registerUpstreamPasses();

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_COMPILER_UPSTREAM_H
