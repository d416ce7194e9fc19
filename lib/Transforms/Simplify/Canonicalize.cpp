//===- Canonicalize.cpp - The canonicalizer of the pipelines --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/Canonicalize.h"

#include "IndexedUpdate/Transforms/Passes.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CANONICALIZEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

namespace {
struct CanonicalizePass : iu::impl::CanonicalizePassBase<CanonicalizePass> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    canonicalizer.emplace(context, isBufferized);
    return success();
  }

  void runOnOperation() override {
    if (canonicalizer)
      canonicalizer->run(getOperation());
  }

  std::optional<Canonicalizer> canonicalizer;
};
} // namespace
