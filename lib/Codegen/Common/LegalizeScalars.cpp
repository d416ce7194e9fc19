//===- LegalizeScalars.cpp - Scalar ops that LLVM lowers badly ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/RuntimeCalls.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "Workarounds/Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::iu {
#define GEN_PASS_DEF_LEGALIZESCALARSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Makes a load or store of `i1` one of `i8`. The two memrefs have the same
/// descriptor, so the cast between them disappears in the LLVM dialect.
static void accessBooleansAsBytes(Operation *op) {
  auto load = dyn_cast<memref::LoadOp>(op);
  auto store = dyn_cast<memref::StoreOp>(op);
  if (!load && !store)
    return;
  OpOperand &buffer = load ? load.getMemrefMutable() : store.getMemrefMutable();
  if (!getElementTypeOrSelf(buffer.get()).isInteger(1))
    return;

  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type byte = b.getI8Type();
  Type bytes = cast<ShapedType>(buffer.get().getType()).clone(byte);
  buffer.set(buildConversionCast(b, buffer.get(), bytes));
  if (store)
    return store.getValueMutable().set(
        arith::ExtUIOp::create(b, byte, store.getValue()));

  b.setInsertionPointAfter(load);
  load.getResult().setType(byte);
  auto bit = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, load,
                                   arith::ConstantIntOp::create(b, byte, 0));
  load.getResult().replaceAllUsesExcept(bit, bit);
}

namespace {
struct LegalizeScalarsPass
    : iu::impl::LegalizeScalarsPassBase<LegalizeScalarsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    RewritePatternSet clamps(&getContext());
    math::populateExpansionPatterns(clamps, {"clampf"});
    walkAndApplyPatterns(module, std::move(clamps));
    if (failed(rewriteMisloweredScalarOps(module)))
      return signalPassFailure();
    computeHalvesInF32(module);
    module.walk(accessBooleansAsBytes);

    // Not `arith-expand`: its `maximumf` ignores the sign of zero.
    RewritePatternSet patterns(&getContext());
    arith::populateExpandBFloat16Patterns(patterns);
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    walkAndApplyPatterns(module, std::move(patterns));
  }
};
} // namespace
