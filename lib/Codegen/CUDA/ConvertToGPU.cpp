//===- ConvertToGPU.cpp - Bufferized code to launches ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Placement.h"
#include "Codegen/CUDA/Ptx.h"
#include "Codegen/Common/Checks.h"
#include "Codegen/Common/Prepare.h"
#include "IR/Values.h"
#include "IndexedUpdate/Codegen/Passes.h"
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

/// Keeps a kernel's parameters, and the time to compile it, within bounds.
static constexpr size_t kMaxOpsPerBlock = 96;
static constexpr int64_t kSlotBytes = 16;

namespace {
/// Converts one function. A scalar that a launch computes goes to a *slot* of
/// the function's frame on the device, which its users load.
class FunctionConverter {
public:
  FunctionConverter(func::FuncOp function, const Placement &placement,
                    const Target &target)
      : function(function), placement(placement), target(target) {}

  void run();

private:
  void convert(Block &block);
  void convertToBlock(ArrayRef<Operation *> ops);
  void convertToGrid(Operation *op);
  void lowerWithinBlock(gpu::LaunchOp launch, Operation *op);

  Value addSlot(Type type);
  /// Builds a load of `slot`, which stands for `value` outside its launch.
  Value loadSlot(IndexBuilder &b, Value slot, Value value);
  void sinkLoads(gpu::LaunchOp launch);

  func::FuncOp function;
  const Placement &placement;
  const Target &target;
  GridReductions reductions;

  memref::AllocOp frame;
  int64_t frameBytes = 0;
  bool isFrameFetched = false;
  /// The loads of slots that the host is not to wait for.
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

void FunctionConverter::lowerWithinBlock(gpu::LaunchOp launch, Operation *op) {
  IndexBuilder b(op);
  Team team(b, launch);
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](ScatterOp op) { lowerScatter(team, op, target); })
      .Case([&](linalg::LinalgOp op) { lowerStructured(team, op); })
      .Case([&](CompactOp op) { lowerInBlock(team, op); })
      .Case([&](ReduceOp op) { op.replaceAllUsesWith(lowerInBlock(team, op)); })
      .Case([&](memref::StoreOp op) {
        team.forEach(1, [&](Value) { b.clone(*op); });
      });
  op->erase();
}

void FunctionConverter::convertToBlock(ArrayRef<Operation *> ops) {
  if (ops.empty())
    return;
  IndexBuilder b(ops.back());
  b.setInsertionPointAfter(ops.back());
  int64_t threads = countThreads(ops);
  gpu::LaunchOp launch = buildLaunch(b, b.index(1), threads, [&](auto) {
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

  // Inner ops come first. They occur only in blocks of one thread.
  launch.walk([&](Operation *op) {
    if (isKernel(op) || (isa<memref::StoreOp>(op) && threads > 1))
      lowerWithinBlock(launch, op);
  });
}

void FunctionConverter::convertToGrid(Operation *op) {
  IndexBuilder b(op);
  Team team(b);
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](ScatterOp op) { lowerScatter(team, op, target); })
      .Case([&](linalg::LinalgOp op) { lowerStructured(team, op); })
      .Case([&](CompactOp op) { reductions.lower(b, op); })
      .Case([&](ReduceOp op) {
        Value slot = addSlot(op.getType());
        reductions.lower(b, op, slot);
        op.replaceAllUsesWith(loadSlot(b, slot, op));
      });
  op->erase();
}

void FunctionConverter::convert(Block &block) {
  SmallVector<Operation *> run;
  auto isInRun = [&](Value value) {
    return llvm::is_contained(run, value.getDefiningOp());
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    Place place = placement.get(op);
    // The launch of a run comes at its end, so it can wait for such ops.
    bool mayOvertake = place == Place::Host &&
                       !op->hasTrait<OpTrait::IsTerminator>() &&
                       ((isMemoryEffectFree(op) && op->getNumRegions() == 0) ||
                        isa<CheckOp, memref::AllocOp>(op)) &&
                       llvm::none_of(op->getOperands(), isInRun);
    if (mayOvertake)
      continue;
    if (place != Place::Block || run.size() == kMaxOpsPerBlock)
      convertToBlock(std::exchange(run, {}));

    if (place == Place::Block)
      run.push_back(op);
    else if (place == Place::Grid)
      convertToGrid(op);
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
    Target target = {*number, grain};

    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      function.walk(simplifyAccesses);
      IRRewriter rewriter(function);
      memref::eraseDeadAllocAndStores(rewriter, function);
      FailureOr<Placement> placement = Placement::compute(function, target);
      if (failed(placement))
        return signalPassFailure();
      FunctionConverter(function, *placement, target).run();
    }
  }
};
} // namespace
