//===- Launch.cpp - Building launches, and mapping work to threads --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Launch.h"

#include "Codegen/CUDA/Team.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

gpu::LaunchOp cuda::buildLaunch(IndexBuilder &b, StringRef name, Value blocks,
                                int64_t threads,
                                function_ref<void(gpu::LaunchOp)> body) {
  Value one = b.index(1);
  auto launch =
      gpu::LaunchOp::create(b, blocks, one, one, b.index(threads), one, one);
  launch.setFunction(name);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToEnd(&launch.getBody().front());
  b.setInsertionPoint(gpu::TerminatorOp::create(b));
  body(launch);
  return launch;
}

SmallVector<Value> cuda::buildUnrolledLoop(
    IndexBuilder &b, Value begin, Value end, Value step, ValueRange inits,
    function_ref<SmallVector<Value>(Value, ValueRange)> body) {
  constexpr int32_t kUnrollFactor = 8;
  auto loop = scf::ForOp::create(
      b, begin, end, step, inits,
      [&](OpBuilder &, Location, Value iv, ValueRange carried) {
        scf::YieldOp::create(b, body(iv, carried));
      });
  int64_t budget = 128;
  loop.walk([&](Operation *op) {
    if (!op->hasTrait<OpTrait::ConstantLike>())
      budget -= isa<math::MathDialect>(op->getDialect()) ? 32 : 1;
  });
  if (budget < 0)
    return loop.getResults();
  auto unroll = b.getAttr<LLVM::LoopUnrollAttr>(
      /*disable=*/nullptr, b.getI32IntegerAttr(kUnrollFactor), nullptr, nullptr,
      nullptr, nullptr, nullptr);
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       b.getContext(), {}, {}, {}, unroll, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}, {}, {}));
  return loop.getResults();
}

bool ThreadMapper::hasTeams() {
  return isGrid() || isConstantIntValue(block.getBlockSizeX(), kBlockThreads);
}

void ThreadMapper::launchGrid(Value blocks,
                              function_ref<void(gpu::LaunchOp)> body) {
  std::string name = stringifyStrategy(strategy).str();
  llvm::replace(name, '-', '_');
  buildLaunch(b, name, blocks, kBlockThreads, body);
}

void ThreadMapper::follow(const Plan &plan, function_ref<Value()> condition,
                          function_ref<void(Strategy)> emit) {
  auto emitFirst = [&] { emit(strategy = plan.getFirst()); };
  if (plan.choices.size() == 1)
    return emitFirst();
  b.ifThen(condition(), emitFirst, [&] { emit(strategy = plan.getLast()); });
}

void ThreadMapper::forEachTeam(IndexBuilder::Operand count,
                               function_ref<void(Team &, Value)> body) {
  if (isGrid())
    return launchGrid(b.add(count, 0), [&](gpu::LaunchOp launch) {
      Team team(b, launch);
      body(team, launch.getBlockIds().x);
    });
  Team team(b, block);
  team.synchronize();
  b.forLoop(0, count, 1, [&](Value number) {
    body(team, number);
    team.synchronize();
  });
}

Value ThreadMapper::buildThreadNumber(gpu::LaunchOp launch) {
  return b.add(b.mul(launch.getBlockIds().x, kBlockThreads),
               launch.getThreadIds().x);
}

void ThreadMapper::launchStrided(
    Value count, int64_t maxBlocks,
    function_ref<void(gpu::LaunchOp, Value, Value)> body) {
  Value blocks = b.min(b.ceilDiv(count, kBlockThreads), maxBlocks);
  launchGrid(blocks, [&](gpu::LaunchOp launch) {
    Value first = buildThreadNumber(launch);
    body(launch, first, b.mul(blocks, kBlockThreads));
  });
}

void ThreadMapper::forEach(IndexBuilder::Operand count,
                           function_ref<void(Value)> body) {
  if (isGrid()) {
    launchGrid(b.ceilDiv(count, kBlockThreads), [&](gpu::LaunchOp launch) {
      Value number = buildThreadNumber(launch);
      b.ifThen(b.inRange(number, count), [&] { body(number); });
    });
    return;
  }

  Value threads = block.getBlockSizeX(), thread = block.getThreadIds().x;
  if (isOneInteger(threads))
    return b.forLoop(0, count, 1, body);
  gpu::BarrierOp::create(b);
  if (isKnownTrue(b.le(count, threads)))
    b.ifThen(b.lt(thread, count), [&] { body(thread); });
  else
    b.forLoop(thread, count, threads, body);
  gpu::BarrierOp::create(b);
}

Value cuda::buildAddress(IndexBuilder &b, Value buffer, ValueRange position) {
  auto type = cast<MemRefType>(buffer.getType());
  Value offset;
  if (type.getLayout().isIdentity()) {
    offset = position.empty() ? b.index(0)
                              : b.linearize(position, b.getSizes(buffer));
  } else {
    auto layout = memref::ExtractStridedMetadataOp::create(b, buffer);
    offset = layout.getOffset();
    for (auto [coordinate, stride] : llvm::zip(position, layout.getStrides()))
      offset = b.add(offset, b.mul(coordinate, stride));
  }
  Value base = b.getAddress(buffer);
  return b.add(base, b.mul(offset, getElementBytes(buffer)));
}

Value cuda::buildScratch(IndexBuilder &b, Value count, Type element) {
  return memref::AllocOp::create(b, getAsOpFoldResult(count), element);
}
