//===- Fuse.cpp - Compute elements where they are read --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Reads, elementwise ops, casts and broadcasts are all parallel linalg ops by
// now. Fusing one replaces each load of its result with its body.
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "Analysis/InPlace/Overlap.h"
#include "Builders/IndexBuilder.h"
#include "IR/Donation.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Fusion/Footprint.h"
#include "Transforms/Fusion/FusionCost.h"
#include "Transforms/Fusion/MapCopies.h"
#include "Transforms/Fusion/Producer.h"
#include "Transforms/Fusion/ReuseInputs.h"
#include "Workarounds/UpstreamOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::iu {
#define GEN_PASS_DEF_FUSEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using Position = InPlaceAnalysis::Position;

/// How far back a load looks for one of the same position.
static constexpr size_t kMaxSharedLoads = 64;

namespace {
/// Records the ops that a builder makes.
struct Recorder : OpBuilder::Listener {
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    ops.push_back(op);
  }

  SmallVector<Operation *> ops;
};

/// One sweep over the producers of a function, consumers first. A producer
/// never moves past its *deadline*, the next write to a tensor that it reads.
class Fuser {
public:
  /// With `looksUpstream`, the deadlines of a producer's own producers count
  /// too. An expression then stays in one piece, in front of the write, rather
  /// than leave a temporary for each of its loads.
  Fuser(func::FuncOp function, const InPlaceAnalysis &analysis,
        Footprint &footprint, bool looksUpstream, bool ordersLoops);

  void run();

private:
  struct Producer {
    linalg::LinalgOp op;
    Position position, deadline;
  };

  Position getPosition(Operation *op) const;
  bool findReads(Value tensor, SmallVectorImpl<OpOperand *> &reads) const;
  SmallVector<tensor::ExtractOp> convertToLoads(ArrayRef<OpOperand *> reads);
  LogicalResult inlineAt(const Producer &producer,
                         ArrayRef<tensor::ExtractOp> loads, Operation *writer);
  void fuse(const Producer &producer);

  const InPlaceAnalysis &analysis;
  Footprint &footprint;
  bool looksUpstream, ordersLoops;
  SmallVector<Producer> producers;
  /// The positions of ops that are newer than the analysis.
  DenseMap<Operation *, Position> positions;
};
} // namespace

Fuser::Fuser(func::FuncOp function, const InPlaceAnalysis &analysis,
             Footprint &footprint, bool looksUpstream, bool ordersLoops)
    : analysis(analysis), footprint(footprint), looksUpstream(looksUpstream),
      ordersLoops(ordersLoops) {
  DenseMap<Value, Position> upstream;
  function.walk<WalkOrder::PostOrder, ForwardDominanceIterator<>>(
      [&](Operation *op) {
        if ((isTransparent(op) || mergesAxes(op)) &&
            upstream.contains(op->getOperand(0)))
          upstream[op->getResult(0)] = upstream.lookup(op->getOperand(0));
        auto dense = dyn_cast<linalg::LinalgOp>(op);
        if (!dense || !isProducer(dense))
          return;
        Position position = analysis.getPosition(op);
        Position deadline = InPlaceAnalysis::kNever;
        for (Value input : getInputs(op)) {
          if (!isTensor(input) || input.getDefiningOp<tensor::EmptyOp>())
            continue;
          deadline = std::min(deadline, analysis.getDeadline(input, position));
          if (Position next = upstream.lookup(input); next > position)
            deadline = std::min(deadline, next);
        }
        producers.push_back({dense, position, deadline});
        if (looksUpstream)
          upstream[op->getResult(0)] = deadline;
      });
}

Position Fuser::getPosition(Operation *op) const {
  op = getKernel(op);
  auto known = positions.find(op);
  return known != positions.end() ? known->second : analysis.getPosition(op);
}

/// Returns whether the reads are all the uses that need the elements.
bool Fuser::findReads(Value tensor, SmallVectorImpl<OpOperand *> &reads) const {
  bool areAll = true;
  for (OpOperand &use : tensor.getUses()) {
    Operation *user = use.getOwner();
    auto dense = dyn_cast<linalg::LinalgOp>(user);
    bool isInput = dense && dense.isDpsInput(&use) && getKernel(user) == user &&
                   dense.hasPureTensorSemantics();
    if (isTransparent(user)) {
      areAll &= findReads(user->getResult(0), reads);
    } else if (mergesAxes(user)) {
      SmallVector<OpOperand *> behind;
      if (findReads(user->getResult(0), behind) &&
          takeLittle(behind, cast<ShapedType>(tensor.getType())))
        reads.append(behind);
      else
        areAll = false;
    } else if (isa<tensor::ExtractOp>(user) ||
               (isInput && dense.payloadUsesValueFromOperand(&use))) {
      reads.push_back(&use);
    } else {
      areAll &= isInput || isa<tensor::DimOp>(user);
    }
  }
  return areAll;
}

/// Has linalg ops load the operands among `reads` in their bodies. The operands
/// stay, since they may give the extents of the loops.
SmallVector<tensor::ExtractOp>
Fuser::convertToLoads(ArrayRef<OpOperand *> reads) {
  SmallVector<tensor::ExtractOp> loads;
  llvm::MapVector<Operation *, SmallVector<unsigned>> operands;
  for (OpOperand *read : reads) {
    if (auto load = dyn_cast<tensor::ExtractOp>(read->getOwner()))
      loads.push_back(load);
    else
      operands[read->getOwner()].push_back(read->getOperandNumber());
  }

  for (auto &[consumer, numbers] : operands) {
    auto op = cast<linalg::LinalgOp>(consumer);
    if (!isa<linalg::GenericOp>(consumer)) {
      Position position = getPosition(consumer);
      IRRewriter rewriter(consumer);
      op = *generalizeNamedOp(rewriter, op);
      positions[op] = position;
    }
    IndexBuilder b(op);
    b.setInsertionPointToStart(op.getBlock());
    SmallVector<Value> point;
    for (unsigned loop : llvm::seq(op.getNumLoops()))
      point.push_back(linalg::IndexOp::create(b, loop));
    for (unsigned number : numbers) {
      OpOperand &operand = op->getOpOperand(number);
      loads.push_back(buildLoad(b, op, operand, point));
      op.getMatchingBlockArgument(&operand).replaceAllUsesWith(loads.back());
    }
  }
  return loads;
}

static SmallVector<tensor::ExtractOp>
sortWithinBlocks(ArrayRef<tensor::ExtractOp> loads) {
  llvm::MapVector<Block *, SmallVector<tensor::ExtractOp>> blocks;
  for (tensor::ExtractOp load : loads)
    blocks[load->getBlock()].push_back(load);
  SmallVector<tensor::ExtractOp> sorted;
  for (auto &[block, own] : blocks) {
    llvm::sort(
        own, [](Operation *x, Operation *y) { return x->isBeforeInBlock(y); });
    sorted.append(own);
  }
  return sorted;
}

/// Replaces `loads` with the producer's body. If they are in `writer`, which
/// overwrites what the producer reads, that may be unsafe and so fail.
LogicalResult Fuser::inlineAt(const Producer &producer,
                              ArrayRef<tensor::ExtractOp> loads,
                              Operation *writer) {
  Recorder recorder;
  SmallVector<Value> elements;
  for (tensor::ExtractOp load : loads) {
    ArrayRef<tensor::ExtractOp> earlier =
        loads.take_front(elements.size()).take_back(kMaxSharedLoads);
    const auto *twin = llvm::find_if(earlier, [&](tensor::ExtractOp other) {
      return readsAlike(other->getOpOperand(0), load->getOpOperand(0));
    });
    if (twin != earlier.end()) {
      elements.push_back(Value(elements[twin - loads.begin()]));
      continue;
    }
    size_t first = recorder.ops.size();
    elements.push_back(buildElement(producer.op, load, &recorder));
    if (getKernel(load) == load)
      for (Operation *op : ArrayRef(recorder.ops).drop_front(first))
        positions[op] = getPosition(load);
  }
  // Whether an element may come from the destination depends on its users.
  SmallVector<SmallVector<OpOperand *>> uses;
  for (tensor::ExtractOp load : loads)
    uses.emplace_back(llvm::make_pointer_range(load->getUses()));
  for (auto [load, element] : llvm::zip_equal(loads, elements)) {
    load->getResult(0).replaceAllUsesWith(element);
    // The element of an iota is its position, which may be another load.
    if (element.getType().isIndex())
      llvm::replace(elements, Value(load->getResult(0)), Value(element));
  }

  SmallVector<tensor::ExtractOp> unsafe;
  auto destination = dyn_cast_if_present<DestinationStyleOpInterface>(writer);
  for (Operation *op : recorder.ops) {
    auto read = dyn_cast<tensor::ExtractOp>(op);
    if (destination && read &&
        analysis.getDeadline(read.getTensor(), producer.position) ==
            producer.deadline &&
        !seesOldElement(read, *destination.getDpsInitOperand(0)))
      unsafe.push_back(read);
  }
  auto scatter = dyn_cast_if_present<ScatterOp>(writer);
  if (unsafe.empty() ||
      (scatter && ordersLoops && succeeded(runTowards(scatter, unsafe)))) {
    for (tensor::ExtractOp load : loads)
      load.erase();
    return success();
  }

  for (auto [load, own] : llvm::zip_equal(loads, uses))
    for (OpOperand *use : own)
      use->set(load->getResult(0));
  DenseSet<Operation *> built(llvm::from_range, recorder.ops);
  llvm::erase_if(recorder.ops, [&](Operation *op) {
    return built.contains(op->getParentOp());
  });
  for (Operation *op : llvm::reverse(recorder.ops))
    op->erase();
  return failure();
}

void Fuser::fuse(const Producer &producer) {
  linalg::LinalgOp op = producer.op;
  Value result = op->getResult(0);
  SmallVector<OpOperand *> reads;
  bool areAll = findReads(result, reads);
  if (reads.empty())
    return;

  auto mayMoveTo = [&](OpOperand *read) {
    Operation *kernel = getKernel(read->getOwner());
    Operation *outer = kernel->getParentOp();
    while (outer != op->getParentOp() && isa<scf::IfOp>(outer))
      outer = outer->getParentOp();
    if (outer != op->getParentOp() ||
        getEnclosingLoop(read->getOwner()) != getEnclosingLoop(op))
      return false;
    if (getPosition(kernel) != producer.deadline)
      return getPosition(kernel) < producer.deadline;
    return !looksUpstream && kernel->getNumResults() == 1 &&
           isa<ScatterOp, linalg::LinalgOp>(kernel);
  };
  Position target = 0;
  for (OpOperand *read : reads)
    target = std::max(target, getPosition(read->getOwner()));
  if (!isFree(op) &&
      (!areAll || !op->getParentRegion()->hasOneBlock() ||
       !llvm::all_of(reads, mayMoveTo) || !isWorthFusing(op, reads) ||
       footprint.growsByMoving(op, target)))
    return;

  SmallVector<tensor::ExtractOp> risky, safe;
  for (tensor::ExtractOp load : sortWithinBlocks(convertToLoads(reads)))
    (getPosition(load) == producer.deadline ? risky : safe).push_back(load);
  if (!risky.empty() &&
      failed(inlineAt(producer, risky, getKernel(risky.front()))))
    return;
  (void)inlineAt(producer, safe, /*writer=*/nullptr);
  if (!areAll)
    return;
  footprint.noteMove(op, target);
  // The uses that are left need only a shape.
  result.replaceAllUsesWith(op.getDpsInits().front());
  op.erase();
}

void Fuser::run() {
  for (const Producer &producer : llvm::reverse(producers))
    fuse(producer);
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Gives an empty init to a producer that would overwrite a temporary, which
/// may then fuse away, or an argument that it cannot have.
static void detachInit(linalg::LinalgOp op) {
  if (!isProducer(op) ||
      op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)))
    return;
  Value init = op.getDpsInits().front(), root = init;
  if (auto previous = init.getDefiningOp<linalg::LinalgOp>())
    if (isProducer(previous))
      root = previous.getDpsInits().front();
  if (!isBorrowed(root) &&
      (root == init || !root.getDefiningOp<tensor::EmptyOp>()))
    return;
  IndexBuilder b(op);
  op.setDpsInitOperand(
      0, tensor::EmptyOp::create(
             b, init.getType(),
             tensor::createDynamicDimValues(b, b.getLoc(), root)));
}

/// Fusion often leaves the checks of several ops scanning the same indices.
static void mergeReductions(ModuleOp module) {
  constexpr size_t kMaxCandidates = 16;
  DenseMap<Block *, SmallVector<ReduceOp>> earlier;
  module.walk([&](ReduceOp op) {
    SmallVector<ReduceOp> &own = earlier[op->getBlock()];
    for (ReduceOp candidate : ArrayRef(own).take_back(kMaxCandidates)) {
      if (areEqual(candidate, op)) {
        op.replaceAllUsesWith(candidate.getResult());
        return op.erase();
      }
    }
    own.push_back(op);
  });
}

namespace {
struct FusePass : iu::impl::FusePassBase<FusePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyUpstreamOps(getOperation())))
      return signalPassFailure();
    RewritePatternSet patterns(&getContext());
    linalg::populateEraseUnnecessaryInputsPatterns(patterns);
    FrozenRewritePatternSet cleanup(std::move(patterns));

    ModuleOp module = getOperation();
    module.walk(raiseIndices);
    module.walk(detachInit);
    for (bool looksUpstream : {true, false}) {
      InPlaceAnalysis analysis(module);
      Footprint footprint(module, analysis);
      for (auto function : module.getOps<func::FuncOp>())
        if (!function.isExternal())
          Fuser(function, analysis, footprint, looksUpstream, orderLoops).run();
      (void)applyPatternsGreedily(
          module, cleanup,
          GreedyRewriteConfig().setRegionSimplificationLevel(
              GreedySimplifyRegionLevel::Disabled));
    }
    module.walk(mapBeforeWrite);
    mergeReductions(module);
    module.walk(reuseInputs);
  }
};
} // namespace
