//===- Passes.h - Passes into and out of the iu dialect -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_CONVERSION_PASSES_H
#define INDEXEDUPDATE_CONVERSION_PASSES_H

#include "IndexedUpdate/Codegen/Passes.h"

namespace mlir::iu {

#define GEN_PASS_DECL
#include "IndexedUpdate/Conversion/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "IndexedUpdate/Conversion/Passes.h.inc"

/// Registers the conversions between dialects, and code generation.
inline void registerIUConversionPasses() {
  registerIUDialectConversionPasses();
  registerIUCodegenPasses();
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_CONVERSION_PASSES_H
