//===- ConvertToGPU.cpp - Bufferized code to launches ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Ptx.h"
#include "Codegen/CUDA/Reuse.h"
#include "Codegen/Common/Checks.h"
#include "Codegen/Common/Prepare.h"
#include "IR/Values.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CONVERTTOGPUPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

static constexpr int64_t kSlotBytes = 16;

namespace {
/// Converts one function. A scalar that is used outside the launch that
/// computes it is spilled to a *slot* of the function's *frame*, a buffer on
/// the device.
class FunctionConverter {
public:
  FunctionConverter(func::FuncOp function, const Placement &placement,
                    const TargetInfo &target, const PlanObserver &observer)
      : function(function), placement(placement), target(target),
        observer(observer), reuse(function, placement) {}

  void run();

private:
  void convert(Block &block);
  void convertToBlock(ArrayRef<Operation *> ops);
  /// Converts `op` within `block`, or to grids if that is null.
  void convertKernel(Operation *op, gpu::LaunchOp block);

  Value addSlot(Type type);
  /// Builds a load of `slot`, which stands for `value` outside its launch.
  Value loadSlot(IndexBuilder &b, Value slot, Value value);
  void sinkLoads(gpu::LaunchOp launch);

  func::FuncOp function;
  const Placement &placement;
  const TargetInfo &target;
  const PlanObserver &observer;
  Reuse reuse;
  ReductionEmitter reductions;

  memref::AllocOp frame;
  int64_t frameBytes = 0;
  bool isFrameFetched = false;
  /// The loads of slots that only launches use, into which they are sunk.
  SetVector<Operation *> deferred;
};
} // namespace

Value FunctionConverter::addSlot(Type type) {
  IndexBuilder b(function);
  b.setInsertionPointToStart(&function.front());
  if (!frame)
    frame = memref::AllocOp::create(b, MemRefType::get({0}, b.getI8Type()));
  b.setInsertionPointAfter(frame);
  Value offset = b.index(frameBytes);
  frameBytes += kSlotBytes;
  frame.getResult().setType(MemRefType::get({frameBytes}, b.getI8Type()));
  return memref::ViewOp::create(b, MemRefType::get({}, type), frame, offset,
                                ValueRange());
}

Value FunctionConverter::loadSlot(IndexBuilder &b, Value slot, Value value) {
  auto load = memref::LoadOp::create(b, slot);
  if (!placement.isFetched(value))
    deferred.insert(load);
  isFrameFetched |= placement.isFetched(value);
  return load;
}

void FunctionConverter::sinkLoads(gpu::LaunchOp launch) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(launch.getBody(), captures);
  OpBuilder b(launch.getBody());
  for (Value capture : captures)
    if (Operation *load = capture.getDefiningOp(); deferred.contains(load))
      replaceAllUsesInRegionWith(capture, b.clone(*load)->getResult(0),
                                 launch.getBody());
}

void FunctionConverter::convertKernel(Operation *op, gpu::LaunchOp block) {
  IndexBuilder b(op);
  ThreadMapper mapper(b, target, block);
  Value slot =
      !block && isa<ReduceOp>(op) ? addSlot(b.getIndexType()) : nullptr;
  Memo *memo = block ? nullptr : reuse.find(op);
  Plan plan =
      llvm::TypeSwitch<Operation *, Plan>(op)
          .Case([&](ScatterOp op) { return emitScatter(mapper, op, memo); })
          .Case([&](linalg::LinalgOp op) { return emitDense(mapper, op); })
          .Case<FoldOp, ScanOp>(
              [&](Operation *op) { return emitFoldOrScan(mapper, op); })
          .Case([&](ContractOp op) { return emitProduct(mapper, op); })
          .Case([&](CompactOp op) { return reductions.emit(mapper, op); })
          .Case([&](ReduceOp op) {
            return reductions.emit(mapper, op, slot, memo);
          })
          .DefaultUnreachable("not a kernel");
  if (slot)
    op->getResult(0).replaceAllUsesWith(loadSlot(b, slot, op->getResult(0)));

  if (observer) {
    if (block)
      plan.notes.emplace_back("it shares one block with its small neighbours");
    if (placement.isInVersionedLoop(op))
      plan.notes.emplace_back("its loop is compiled both for one block and for "
                              "grids, and the extents choose at run time");
    observer(op, plan);
  }
  op->erase();
}

void FunctionConverter::convertToBlock(ArrayRef<Operation *> ops) {
  if (ops.empty())
    return;
  IndexBuilder b(ops.back());
  b.setInsertionPointAfter(ops.back());
  int64_t threads = countThreads(ops, target);
  gpu::LaunchOp launch =
      buildLaunch(b, "block", b.index(1), threads, [&](auto) {
        for (Operation *op : ops)
          op->moveBefore(&*b.getInsertionPoint());
      });

  IndexBuilder inner(launch.getBody().front().getTerminator());
  auto isOutside = [&](OpOperand &use) {
    return !launch->isAncestor(use.getOwner());
  };
  for (Operation *op : ops) {
    for (Value result : op->getResults()) {
      if (llvm::none_of(result.getUses(), isOutside))
        continue;
      Value slot = addSlot(result.getType());
      result.replaceUsesWithIf(loadSlot(b, slot, result), isOutside);
      memref::StoreOp::create(inner, result, slot);
    }
  }

  // Nested kernels are converted first. They occur only with one thread.
  launch.walk([&](Operation *op) {
    if (isKernel(op))
      return convertKernel(op, launch);
    if (!isa<memref::StoreOp>(op) || threads == 1)
      return;
    IndexBuilder before(op);
    ThreadMapper(before, target, launch).forEach(1, [&](Value) {
      before.clone(*op);
    });
    op->erase();
  });
}

void FunctionConverter::convert(Block &block) {
  SmallVector<Operation *> pending;
  auto isPending = [&](Value value) {
    return llvm::is_contained(pending, value.getDefiningOp());
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    Place place = placement.get(op);
    // The pending ops are launched at the position of their last. A host op
    // that does not depend on them may run first, without ending the launch.
    bool mayOvertake = place == Place::Host &&
                       !op->hasTrait<OpTrait::IsTerminator>() &&
                       ((isMemoryEffectFree(op) && op->getNumRegions() == 0) ||
                        isa<CheckOp, memref::AllocOp>(op)) &&
                       llvm::none_of(op->getOperands(), isPending);
    if (mayOvertake)
      continue;
    if (place != Place::Block ||
        int64_t(pending.size()) == target.maxOpsPerBlock)
      convertToBlock(std::exchange(pending, {}));

    if (place == Place::Block)
      pending.push_back(op);
    else if (place == Place::Grid)
      convertKernel(op, /*block=*/{});
    else
      for (Region &region : op->getRegions())
        for (Block &nested : region)
          convert(nested);
  }
}

void FunctionConverter::run() {
  for (Block &block : function.getBody())
    convert(block);
  function.walk([&](gpu::LaunchOp launch) { sinkLoads(launch); });
  for (Operation *load : deferred)
    if (load->use_empty())
      load->erase();
  if (isFrameFetched) {
    // After a failure, the host fetches a slot that no kernel has written.
    IndexBuilder b(frame->getNextNode());
    callRuntime(b, "iuCudaClear",
                {buildAddress(b, frame), b.index(frameBytes)});
  }
  if (frame)
    for (auto ret : function.getOps<func::ReturnOp>()) {
      IndexBuilder b(ret);
      memref::DeallocOp::create(b, frame);
    }
}

/// Returns an element of a small buffer. If a store in this block has put it
/// there, the host need not fetch it from the device.
static Value readBack(IndexBuilder &b, Value buffer, int64_t position) {
  for (Operation &op : llvm::reverse(
           llvm::make_range(b.getBlock()->begin(), b.getInsertionPoint()))) {
    auto store = dyn_cast<memref::StoreOp>(op);
    bool isKnown = store && store.getMemRef() == buffer &&
                   getConstantIntValue(store.getIndices().front());
    if (isKnown && isConstantIntValue(store.getIndices().front(), position))
      return store.getValue();
    if (!isKnown && !isMemoryEffectFree(&op))
      break;
  }
  return memref::LoadOp::create(b, buffer, b.index(position));
}

/// The lowering of a reshape would read its shape on the host.
static void rewriteReshape(memref::ReshapeOp op) {
  auto type = dyn_cast<MemRefType>(op.getResult().getType());
  if (!type)
    return;
  IndexBuilder b(op);
  SmallVector<OpFoldResult> sizes(type.getRank()), strides(sizes);
  Value stride = b.index(1);
  for (int64_t axis : llvm::reverse(llvm::seq(type.getRank()))) {
    bool isDynamic = type.isDynamicDim(axis);
    Value size = isDynamic ? b.toIndex(readBack(b, op.getShape(), axis))
                           : b.index(type.getDimSize(axis));
    sizes[axis] = isDynamic ? OpFoldResult(size) : getAsOpFoldResult(size);
    strides[axis] =
        ShapedType::isStaticShape(type.getShape().drop_front(axis + 1))
            ? getAsOpFoldResult(stride)
            : OpFoldResult(stride);
    stride = b.mul(stride, size);
  }
  op->replaceAllUsesWith(memref::ReinterpretCastOp::create(
      b, type, op.getSource(), b.getIndexAttr(0), sizes, strides));
  op.erase();
}

/// Leaves kernels, loads and stores as the only ops that touch memory.
static void simplifyAccesses(Operation *op) {
  IndexBuilder b(op);
  if (auto copy = dyn_cast<memref::CopyOp>(op)) {
    op = linalg::CopyOp::create(b, copy.getSource(), copy.getTarget());
    copy.erase();
  }
  if (auto dense = dyn_cast<linalg::LinalgOp>(op)) {
    if (dense.isAllParallelLoops())
      convertToScatter(dense);
  } else if (auto reshape = dyn_cast<memref::ReshapeOp>(op)) {
    rewriteReshape(reshape);
  } else if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
    convertToCheck(assertion);
  } else if (auto allocation = dyn_cast<memref::AllocOp>(op)) {
    // The runtime aligns buffers itself.
    allocation.removeAlignmentAttr();
  } else if (isa<memref::GetGlobalOp>(op)) {
    Block &entry = op->getParentOfType<func::FuncOp>().front();
    op->moveBefore(&entry, entry.begin());
  }
}

static WalkResult verifyBufferized(linalg::LinalgOp op) {
  if (op.hasPureBufferSemantics())
    return success();
  return op->emitOpError("was expected to be bufferized");
}

namespace {
struct ConvertToGPUPass : iu::impl::ConvertToGPUPassBase<ConvertToGPUPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<unsigned> number = parseChip(chip, module.getLoc());
    if (failed(number) || module.walk(verifyBufferized).wasInterrupted() ||
        failed(prepareForLowering(module)))
      return signalPassFailure();
    TargetInfo target(grain, *number);

    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      function.walk([&](OrderOp op) {
        Plan plan = expandOrder(op);
        if (observer)
          observer(op, plan);
        op.erase();
      });
      function.walk(simplifyAccesses);
      eraseRepeatedChecks(function);
      function.walk([&](ScatterOp op) { splitOverlappingRows(op, target); });
      IRRewriter rewriter(function);
      memref::eraseDeadAllocAndStores(rewriter, function);
      FailureOr<Placement> placement = Placement::compute(function, target);
      if (failed(placement))
        return signalPassFailure();
      FunctionConverter(function, *placement, target, observer).run();
    }
  }

  PlanObserver observer;
};
} // namespace

std::unique_ptr<Pass>
iu::createConvertToGPUPass(ConvertToGPUPassOptions options,
                           PlanObserver observer) {
  auto pass = std::make_unique<ConvertToGPUPass>(std::move(options));
  pass->observer = std::move(observer);
  return pass;
}
