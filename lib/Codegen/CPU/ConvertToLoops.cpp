//===- ConvertToLoops.cpp - Bufferized kernels as CPU loops ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Kernels.h"
#include "Codegen/CPU/Threads/Tasks.h"
#include "Codegen/Common/Prepare.h"
#include "IR/Values.h"
#include "Workarounds/UpstreamOps.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CONVERTTOLOOPSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static Value flatten(IndexBuilder &b, Value buffer) {
  int64_t rank = cast<MemRefType>(buffer.getType()).getRank();
  return collapseBuffer(b, buffer,
                        llvm::to_vector_of<int64_t, 2>(llvm::seq(rank)));
}

/// Makes a large contiguous copy a `linalg.copy` of one axis, which threads
/// share. A small one is left to `memcpy`.
static void divideCopy(memref::CopyOp op, const TargetInfo &target) {
  auto isPlain = [](Value buffer) {
    auto type = dyn_cast<MemRefType>(buffer.getType());
    return type && type.getRank() != 0 && type.getLayout().isIdentity() &&
           type.getElementType().isIntOrIndexOrFloat();
  };
  if (!llvm::all_of(op->getOperands(), isPlain))
    return;
  IndexBuilder b(op);
  Value isDivided = isLarge(b, b.product(b.getSizes(op.getSource())), target);
  if (matchPattern(isDivided, m_Zero()))
    return;
  auto divide = [&] {
    Value source = flatten(b, op.getSource());
    linalg::CopyOp::create(b, source, flatten(b, op.getTarget()));
  };
  b.ifThen(isDivided, divide, [&] { b.clone(*op); });
  op.erase();
}

/// Rewrites `maximumf %old, %v` to `maximumf %v, %old`. x86 code first tests
/// the sign of the left operand, and this keeps that test off the dependence
/// chain between updates of one element.
static void commuteExtrema(CombineOp combine) {
  Value old = combine.getBody().getArgument(0);
  for (Operation *user : llvm::to_vector(old.getUsers()))
    if (isa<arith::MaximumFOp, arith::MinimumFOp>(user) &&
        user->getOperand(0) == old)
      user->setOperands({user->getOperand(1), old});
}

/// Gives a scatter of single elements one coordinate instead of several, so
/// that vectors compute the address and one value per point is buffered.
static void flattenPosition(ScatterOp op) {
  Value dest = op.getDest();
  auto type = cast<MemRefType>(dest.getType());
  if (type.getRank() < 2 || !type.getLayout().isIdentity() ||
      op.getExtents().empty() ||
      op.getIndexLoops().size() != op.getExtents().size() ||
      llvm::any_of(dest.getUsers(),
                   [&](Operation *user) { return op->isProperAncestor(user); }))
    return;
  IndexBuilder b(op);
  SmallVector<Value> sizes = b.getSizes(dest);
  op.getDestMutable().set(flatten(b, dest));
  CombineOp combine = op.getCombineOp();
  b.setInsertionPoint(combine);
  combine.getPositionMutable().assign(
      b.linearize(combine.getPosition(), sizes));
}

namespace {
struct ConvertToLoopsPass
    : iu::impl::ConvertToLoopsPassBase<ConvertToLoopsPass> {
  using Base::Base;

  void runOnOperation() override {
    Operation *root = getOperation();
    if (failed(prepareForLowering(root)))
      return signalPassFailure();

    if (!llvm::is_contained({128U, 256U, 512U}, vectorBits.getValue())) {
      emitError(root->getLoc(),
                "expected vectors of 128, 256 or 512 bits, but found ")
          << vectorBits.getValue();
      return signalPassFailure();
    }
    TargetInfo whole(grain);
    whole.registerBytes = vectorBits / CHAR_BIT;
    root->walk([&](memref::CopyOp op) { divideCopy(op, whole); });
    ReductionEmitter reductions(whole);
    TargetInfo inTask = whole.getForTask();
    root->walk([&](Operation *op) {
      const TargetInfo &target =
          op->getParentOfType<ParallelOp>() ? inTask : whole;
      if (isa<KernelOpInterface>(op))
        followLayouts(op);
      llvm::TypeSwitch<Operation *>(op)
          .Case([&](ParallelOp op) {
            if (failed(hoistAllocations(op)))
              signalPassFailure();
          })
          .Case([&](ScatterOp op) { convertScatter(op, target); })
          .Case<ReduceOp, CompactOp>([&](auto op) {
            mergeLoops(op, op.getExtentsMutable());
            finish(op, reductions.emit(op));
          })
          .Case([&](FoldOp op) {
            mergeLoops(op, op.getExtentsMutable());
            finish(op, emitFold(op, target));
          })
          .Case([&](ScanOp op) { finish(op, emitScan(op, target)); })
          .Case([&](OrderOp op) { finish(op, emitOrder(op, target)); })
          .Case([&](ContractOp op) { finish(op, emitProduct(op, target)); })
          .Case([&](linalg::LinalgOp op) { convertLinalgOp(op, target); });
    });
  }

  void convertScatter(ScatterOp op, const TargetInfo &target) {
    mergeLoops(op, op.getExtentsMutable());
    flattenPosition(op);
    commuteExtrema(op.getCombineOp());
    finish(op, emitScatter(op, target));
  }

  void convertLinalgOp(linalg::LinalgOp op, const TargetInfo &target) {
    if (ScatterOp scatter = convertToScatter(op)) {
      followLayouts(scatter);
      return convertScatter(scatter, target);
    }
    Plan plan = cpu::planDense({op.getNumDpsInits(),
                                /*hasEffects=*/!onlyReads(op->getRegion(0)),
                                op.getNumParallelLoops() != 0});
    IRRewriter rewriter(op);
    if (op.hasPureBufferSemantics() &&
        succeeded(linalg::linalgOpToLoops(rewriter, op)))
      finish(op, plan);
  }

  void finish(Operation *kernel, const Plan &plan) const {
    if (observer)
      observer(kernel, plan);
    kernel->erase();
  }

  PlanObserver observer;
};
} // namespace

std::unique_ptr<Pass>
iu::createConvertToLoopsPass(ConvertToLoopsPassOptions options,
                             PlanObserver observer) {
  auto pass = std::make_unique<ConvertToLoopsPass>(options);
  pass->observer = std::move(observer);
  return pass;
}
