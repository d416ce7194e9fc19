//===- WidenIntegers.cpp - Integers that upstream would misfold -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/WidenIntegers.h"

#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::iu {
#define GEN_PASS_DEF_WIDENINTEGERSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

namespace {
struct WidenIntegersPass : iu::impl::WidenIntegersPassBase<WidenIntegersPass> {
  void runOnOperation() override { widenIntegers(getOperation()); }
};
} // namespace
