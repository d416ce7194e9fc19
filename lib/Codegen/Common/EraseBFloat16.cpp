//===- EraseBFloat16.cpp - Moving bf16 values as integers -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Codegen/Passes.h"
#include "Workarounds/Lowering.h"

namespace mlir::iu {
#define GEN_PASS_DEF_ERASEBFLOAT16PASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

namespace {
struct EraseBFloat16Pass : iu::impl::EraseBFloat16PassBase<EraseBFloat16Pass> {
  void runOnOperation() override { eraseBFloat16(getOperation()); }
};
} // namespace
