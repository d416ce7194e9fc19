//===- VerifyLimits.cpp - Refusal of programs too large to compile --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/Limits.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Workarounds/UpstreamOps.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/CheckedArithmetic.h"

namespace mlir::iu {
#define GEN_PASS_DEF_VERIFYLIMITSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static LogicalResult verifyType(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!type || !type.hasRank())
    return success();
  if (type.getRank() > kMaxRank)
    return emitError(value.getLoc(), "expected a rank of at most ")
           << kMaxRank << ", but found " << type.getRank();

  // Skip extents of 0: the product of the others may be a stride, and must fit.
  std::optional<int64_t> product = 1;
  for (int64_t extent : type.getShape())
    if (product && extent > 0)
      product = llvm::checkedMul(*product, extent);
  if (!product)
    return emitError(value.getLoc(), "expected static extents whose product is "
                                     "below 2^63, but found ")
           << type;
  return success();
}

/// Verifies `op`, which is nested `depth` regions deep, and the ops inside it.
static LogicalResult verifyLimits(Operation *op, unsigned depth) {
  auto areValid = [](ValueRange values) {
    return llvm::all_of(
        values, [](Value value) { return succeeded(verifyType(value)); });
  };
  if (depth > kMaxRegionDepth)
    return emitError(op->getLoc(), "expected regions nested at most ")
           << kMaxRegionDepth << " deep";
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      if (!areValid(block.getArguments()))
        return failure();
      for (Operation &nested : block)
        if (failed(verifyLimits(&nested, depth + 1)))
          return failure();
    }
  }
  return success(areValid(op->getResults()));
}

namespace {
struct VerifyLimitsPass : iu::impl::VerifyLimitsPassBase<VerifyLimitsPass> {
  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (failed(verifyLimits(getOperation(), /*depth=*/0)) ||
        failed(verifyUpstreamOps(getOperation())))
      signalPassFailure();
  }
};
} // namespace
