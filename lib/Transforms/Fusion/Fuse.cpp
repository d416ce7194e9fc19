//===- Fuse.cpp - Compute elements where they are read --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// By this stage, reads, elementwise ops, casts and broadcasts are parallel
// linalg ops: *producers*. Fusion replaces each load from one with its body.
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "Analysis/InPlace/Overlap.h"
#include "Builders/IndexBuilder.h"
#include "Builders/LinalgBody.h"
#include "IR/Donation.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Fusion/Footprint.h"
#include "Transforms/Fusion/FusionCost.h"
#include "Transforms/Fusion/Producer.h"
#include "Transforms/Fusion/Rewrites.h"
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

using Time = InPlaceAnalysis::Time;

/// How many earlier loads are searched for one of the same element.
static constexpr size_t kMaxSharedLoads = 64;

namespace {
struct Recorder : OpBuilder::Listener {
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    ops.push_back(op);
  }

  SmallVector<Operation *> ops;
};

/// One sweep over the producers of a function, consumers first. A producer
/// never moves past the next write to a tensor that it reads.
class Fuser {
public:
  /// With `isTransitive`, a producer also stops at writes to what its own
  /// producers read. A whole expression then stays in front of the write,
  /// instead of leaving a temporary for each of its loads.
  Fuser(func::FuncOp function, const InPlaceAnalysis &analysis,
        Footprint &footprint, bool isTransitive, FusePassOptions options);

  void run();

private:
  struct Producer {
    linalg::LinalgOp op;
    Time time, nextWrite;
  };

  Time getTime(Operation *op) const;
  bool findReads(Value tensor, SmallVectorImpl<OpOperand *> &reads) const;
  SmallVector<tensor::ExtractOp> convertToLoads(ArrayRef<OpOperand *> reads);
  LogicalResult inlineAt(const Producer &producer,
                         ArrayRef<tensor::ExtractOp> loads, Operation *writer);
  void fuse(const Producer &producer);

  const InPlaceAnalysis &analysis;
  Footprint &footprint;
  bool isTransitive;
  FusePassOptions options;
  SmallVector<Producer> producers;
  /// The times of ops that were created after `analysis` ran.
  DenseMap<Operation *, Time> times;
};
} // namespace

Fuser::Fuser(func::FuncOp function, const InPlaceAnalysis &analysis,
             Footprint &footprint, bool isTransitive, FusePassOptions options)
    : analysis(analysis), footprint(footprint), isTransitive(isTransitive),
      options(options) {
  DenseMap<Value, Time> inherited;
  function.walk<WalkOrder::PostOrder, ForwardDominanceIterator<>>(
      [&](Operation *op) {
        if ((isCheapView(op) || mergesAxes(op)) &&
            inherited.contains(op->getOperand(0)))
          inherited[op->getResult(0)] = inherited.lookup(op->getOperand(0));
        auto dense = dyn_cast<linalg::LinalgOp>(op);
        if (!dense || !isProducer(dense))
          return;
        Time time = analysis.getTime(op);
        Time nextWrite = InPlaceAnalysis::kNever;
        for (Value input : getInputs(op)) {
          if (!isTensor(input) || input.getDefiningOp<tensor::EmptyOp>())
            continue;
          nextWrite = std::min(nextWrite, analysis.getNextWrite(input, time));
          if (Time next = inherited.lookup(input); next > time)
            nextWrite = std::min(nextWrite, next);
        }
        producers.push_back({dense, time, nextWrite});
        if (isTransitive)
          inherited[op->getResult(0)] = nextWrite;
      });
}

Time Fuser::getTime(Operation *op) const {
  op = getKernel(op);
  auto known = times.find(op);
  return known != times.end() ? known->second : analysis.getTime(op);
}

/// Collects the reads of `tensor`, looking through views. Returns whether no
/// other use needs its elements.
bool Fuser::findReads(Value tensor, SmallVectorImpl<OpOperand *> &reads) const {
  bool areAll = true;
  for (OpOperand &use : tensor.getUses()) {
    Operation *user = use.getOwner();
    auto dense = dyn_cast<linalg::LinalgOp>(user);
    bool isInput = dense && dense.isDpsInput(&use) && getKernel(user) == user &&
                   dense.hasPureTensorSemantics();
    if (isCheapView(user)) {
      areAll &= findReads(user->getResult(0), reads);
    } else if (mergesAxes(user)) {
      SmallVector<OpOperand *> behind;
      if (findReads(user->getResult(0), behind) &&
          readSmallPart(behind, cast<ShapedType>(tensor.getType())))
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

/// Returns a `tensor.extract` for each of `reads`, building one in the body of
/// a linalg op for each input. The inputs stay, since they may give the extents
/// of the loops.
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
      Time time = getTime(consumer);
      IRRewriter rewriter(consumer);
      op = *generalizeNamedOp(rewriter, op);
      times[op] = time;
    }
    IndexBuilder b(op);
    b.setInsertionPointToStart(op.getBlock());
    SmallVector<Value> point = buildLoopIndices(b, op.getNumLoops());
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

/// Picks the direction of a loop, as `memmove` does, so that `reads` of the
/// destination see each element before `op` overwrites it. A failure changes
/// nothing.
static LogicalResult chooseDirection(KernelOpInterface op,
                                     ArrayRef<tensor::ExtractOp> reads) {
  std::optional<Shift> shift = findShift(reads.front(), op);
  auto agrees = [&](tensor::ExtractOp read) {
    std::optional<Shift> other = findShift(read, op);
    return other && other->counter == shift->counter && other->isBehind() &&
           other->isBehind() == shift->isBehind();
  };
  if (!shift || !isa<BlockArgument>(shift->counter) ||
      !llvm::all_of(reads.drop_front(), agrees) ||
      failed(op.orderLoop(shift->loop)))
    return failure();

  IndexBuilder b(op);
  Value lead = b.index(shift->lead.constant);
  for (auto [term, coefficient] : shift->lead.terms)
    lead = b.add(b.mul(term, coefficient), lead);
  Value isBackward = b.lt(lead, 0);
  Value last = b.sub(op.getExtents()[shift->loop], 1);

  Value counter = shift->counter;
  auto uses = llvm::to_vector(llvm::make_pointer_range(counter.getUses()));
  b.setInsertionPointToStart(counter.getParentBlock());
  Value directed = b.select(isBackward, b.sub(last, counter), counter);
  for (OpOperand *use : uses)
    use->set(directed);
  return success();
}

/// Replaces `loads` with the producer's body. Fails if the loads are in
/// `writer` and could see an element that `writer` has already overwritten.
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
        times[op] = getTime(load);
  }
  // `seesOldElement` looks at the users of a read, so the loads are replaced
  // first, and put back on failure.
  SmallVector<SmallVector<OpOperand *>> uses;
  for (tensor::ExtractOp load : loads)
    uses.emplace_back(llvm::make_pointer_range(load->getUses()));
  for (auto [load, element] : llvm::zip_equal(loads, elements)) {
    load->getResult(0).replaceAllUsesWith(element);
    // The element of an iota is its coordinate, which may be another load.
    if (element.getType().isIndex())
      llvm::replace(elements, Value(load->getResult(0)), Value(element));
  }

  SmallVector<tensor::ExtractOp> unsafe;
  auto destination = dyn_cast_if_present<DestinationStyleOpInterface>(writer);
  for (Operation *op : recorder.ops) {
    auto read = dyn_cast<tensor::ExtractOp>(op);
    if (destination && read &&
        analysis.getNextWrite(read.getTensor(), producer.time) ==
            producer.nextWrite &&
        !seesOldElement(read, *destination.getDpsInitOperand(0)))
      unsafe.push_back(read);
  }
  auto kernel = dyn_cast_if_present<KernelOpInterface>(writer);
  if (unsafe.empty() || (kernel && options.orderLoops &&
                         succeeded(chooseDirection(kernel, unsafe)))) {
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
    if (getTime(kernel) != producer.nextWrite)
      return getTime(kernel) < producer.nextWrite;
    return !isTransitive && kernel->getNumResults() == 1 &&
           isa<KernelOpInterface, linalg::LinalgOp>(kernel);
  };
  Time target = 0;
  for (OpOperand *read : reads)
    target = std::max(target, getTime(read->getOwner()));
  if (!isFree(op) && (!areAll || !op->getParentRegion()->hasOneBlock() ||
                      !llvm::all_of(reads, mayMoveTo) ||
                      !isWorthFusing(op, reads, options.tileExtent) ||
                      footprint.growsByMoving(op, target)))
    return;

  SmallVector<tensor::ExtractOp> risky, safe;
  for (tensor::ExtractOp load : sortWithinBlocks(convertToLoads(reads)))
    (getTime(load) == producer.nextWrite ? risky : safe).push_back(load);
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

/// Replaces the ignored init of a producer with a `tensor.empty`, if the init
/// is another producer, which can then be fused away, or an argument that is
/// not donated, which would be copied.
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

/// Merges identical kernels that return one scalar: after fusion, the bounds
/// checks of several ops often scan the same indices.
static void mergeReductions(ModuleOp module) {
  constexpr size_t kMaxCandidates = 16;
  DenseMap<Block *, SmallVector<Value>> earlier;
  module.walk([&](KernelOpInterface op) {
    if (op->getNumResults() != 1 || isTensor(op->getResult(0)))
      return;
    SmallVector<Value> &own = earlier[op->getBlock()];
    for (Value candidate : ArrayRef(own).take_back(kMaxCandidates)) {
      if (areEqual(candidate, op->getResult(0))) {
        op->getResult(0).replaceAllUsesWith(candidate);
        return op->erase();
      }
    }
    own.push_back(op->getResult(0));
  });
}

static bool saveAllSources(ModuleOp module) {
  InPlaceAnalysis analysis(module);
  bool hasChanged = false;
  module.walk(
      [&](linalg::LinalgOp op) { hasChanged |= saveSources(op, analysis); });
  return hasChanged;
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
    module.walk(hoistIndexOp);
    module.walk(detachInit);
    auto sweep = [&](bool isTransitive) {
      InPlaceAnalysis analysis(module);
      Footprint footprint(module, analysis);
      for (auto function : module.getOps<func::FuncOp>())
        if (!function.isExternal())
          Fuser(function, analysis, footprint, isTransitive,
                {orderLoops, tileExtent})
              .run();
      (void)applyPatternsGreedily(
          module, cleanup,
          GreedyRewriteConfig().setRegionSimplificationLevel(
              GreedySimplifyRegionLevel::Disabled));
    };
    sweep(/*isTransitive=*/true);
    sweep(/*isTransitive=*/false);
    if (saveAllSources(module))
      sweep(/*isTransitive=*/false);
    module.walk(fuseEpilogues);
    module.walk(mapBeforeWrite);
    mergeReductions(module);
    module.walk(reuseInputs);
  }
};
} // namespace
