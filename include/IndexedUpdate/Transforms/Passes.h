//===- Passes.h - Passes on the iu dialect --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TRANSFORMS_PASSES_H
#define INDEXEDUPDATE_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::iu {

#define GEN_PASS_DECL
#include "IndexedUpdate/Transforms/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "IndexedUpdate/Transforms/Passes.h.inc"

} // namespace mlir::iu

#endif // INDEXEDUPDATE_TRANSFORMS_PASSES_H
