//===- Batch.cpp - iu.vmap as ops on whole batches ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Ops.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {
#define GEN_PASS_DEF_BATCHPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

namespace {
struct BatchPass : iu::impl::BatchPassBase<BatchPass> {
  void runOnOperation() override {
    getOperation().walk([&](VmapOp op) {
      op.emitOpError("has no batching rules");
      signalPassFailure();
    });
  }
};
} // namespace
