//===- InPlaceAnalysis.cpp - Which writes need a copy ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// How buffers pass through plain ops, branches and calls.
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/InPlaceAnalysis.h"

#include "Analysis/InPlace/Walker.h"
#include "IR/Donation.h"
#include "IR/Values.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::bufferization;

/// Returns whether `op` runs one of its blocks, once.
static bool isBranching(Operation *op) {
  return isa<scf::IfOp, scf::IndexSwitchOp>(op) ||
         (isa<scf::ExecuteRegionOp>(op) && op->getRegion(0).hasOneBlock());
}

//===----------------------------------------------------------------------===//
// Blocks and plain ops
//===----------------------------------------------------------------------===//

void Walker::visit(Block &block) {
  for (Operation &op : block) {
    if (isBranching(&op))
      visitBranches(&op);
    else if (isa<scf::ForOp, scf::WhileOp>(op))
      visitLoop(cast<LoopLikeOpInterface>(op));
    else if (auto call = dyn_cast<func::CallOp>(op))
      visitCall(call);
    else if (auto ret = dyn_cast<func::ReturnOp>(op))
      visitReturn(ret);
    else
      visitOp(&op);
  }
}

/// Visits a block that may run many times, and so must not write what is older.
void Walker::visitRepeated(Block &block, function_ref<void()> defineArguments) {
  if (block.empty())
    return;
  llvm::SaveAndRestore scope(tracker.scope,
                             tracker.getSpan(&block.front()).begin);
  defineArguments();
  visit(block);
}

/// Visits the blocks of a region whose control flow is not known.
void Walker::visitOpaque(Region &region) {
  for (Block *block : getOrderedBlocks(region)) {
    if (block->isEntryBlock() && isa<func::FuncOp>(region.getParentOp()))
      continue;
    visitRepeated(*block, [&] {
      for (Value argument : block->getArguments()) {
        if (!isTensor(argument))
          continue;
        Placement placement = tracker.allocate(argument, &block->front());
        placement.buffers.front()->readOnly = argument;
        placement.buffers.front()->isOpaque = true;
        tracker.define(argument, placement);
      }
    });
  }
}

void Walker::makeContiguous(OpOperand &use, Operation *update) {
  Placement placement = tracker.get(use);
  if (llvm::any_of(placement.buffers, std::mem_fn(&Buffer::isOpaque)))
    tracker.addCopy(
        {&use, Copy::Cause::ReadOnly, update, placement.getReadOnly()});
  else if (placement.isStrided)
    tracker.addCopy({&use, Copy::Cause::Strided, update});
}

void Walker::visitOp(Operation *op) {
  for (Region &region : op->getRegions())
    visitOpaque(region);
  Operation *parent = op->getParentOp();
  if (op->hasTrait<OpTrait::IsTerminator>() &&
      (isa<scf::ForOp, scf::WhileOp>(parent) || isBranching(parent)))
    return;

  // The ops that end an `scf.forall` write in place by definition.
  const AnalysisState &state = tracker.state;
  bool isKnown = bool(tracker.options.dynCastBufferizableOp(op));
  for (OpOperand &use : getTensorOperands(op)) {
    if (isa<tensor::CollapseShapeOp, tensor::ReshapeOp>(op) ||
        op->hasTrait<OpTrait::ReturnLike>())
      makeContiguous(use);
    else if (isKnown && !isa<scf::InParallelOp>(parent) &&
             state.bufferizesToMemoryWrite(use))
      tracker.write(use, op);
  }

  for (Value result : op->getResults()) {
    if (!isTensor(result))
      continue;
    Placement placement;
    AliasingOpOperandList aliases = state.getAliasingOpOperands(result);
    for (AliasingOpOperand alias : aliases) {
      Placement source = tracker.get(*alias.opOperand);
      placement.merge(source);
      if (aliases.getNumAliases() == 1 && alias.isDefinite &&
          alias.relation == BufferRelation::Equivalent)
        placement.first = source.first;
    }
    placement.isStrided |= isa<tensor::ExtractSliceOp>(op);
    auto model = tracker.options.dynCastBufferizableOp(op);
    bool isWritable = model && model.isWritable(result, state);
    if (placement.buffers.empty() || !isWritable) {
      placement.merge(tracker.allocate(result, op));
      placement.buffers.back()->readOnly = isWritable ? nullptr : result;
    }
    tracker.define(result, placement);
  }
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

/// Returns the other operands of the op that may overlap this one.
SmallVector<OpOperand *> Walker::findSharers(OpOperand &use) const {
  Placement own = tracker.get(use);
  SmallVector<OpOperand *> sharers;
  for (OpOperand &other : getTensorOperands(use.getOwner()))
    if (&other != &use && own.overlaps(tracker.get(other)))
      sharers.push_back(&other);
  return sharers;
}

static bool isWrite(OpOperand &use) {
  auto op = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
  return op && op.isDpsInit(&use);
}

/// Returns a later use of what a branch yields that is sure to need a buffer
/// apart from the `result`, which a loop carries.
OpOperand *Walker::findRival(OpOperand &yielded, Value result) const {
  auto carrier = llvm::find_if(result.getUsers(), [](Operation *user) {
    return user->hasTrait<OpTrait::IsTerminator>() &&
           isa<scf::ForOp, scf::WhileOp>(user->getParentOp());
  });
  if (carrier == result.user_end())
    return nullptr;
  bool isWritten = llvm::any_of(tracker.get(yielded).buffers, [](Buffer *own) {
    return llvm::any_of(own->origins, std::mem_fn(&Buffer::update));
  });
  BufferTracker::Position end = tracker.getSpan(result.getDefiningOp()).end;
  for (OpOperand &use : yielded.get().getUses())
    if (tracker.getSpan(use.getOwner()).begin > end &&
        (isWrite(use) || (isWritten && use.getOwner() == *carrier)))
      return &use;
  return nullptr;
}

/// Makes a copy that the result is sure to need in just the branches that cause
/// it, if there are others.
void Walker::copyInBranches(Value result, ArrayRef<OpOperand *> yields) {
  auto write = llvm::find_if(result.getUses(), isWrite);
  SmallVector<Copy, 2> copies;
  for (OpOperand *use : yields) {
    Value source = tracker.get(*use).getReadOnly();
    if (source && write != result.use_end())
      copies.push_back({use, Copy::Cause::ReadOnly, write->getOwner(), source});
    else if (OpOperand *rival = findRival(*use, result))
      copies.push_back({use, Copy::Cause::UsedLater, {}, {}, {rival}});
  }
  if (copies.size() != yields.size())
    for (Copy &copy : copies)
      tracker.addCopy(std::move(copy));
}

void Walker::visitBranches(Operation *op) {
  BufferTracker::Position end = tracker.getSpan(op).end;
  SmallVector<Operation *> yields;
  for (Region &region : op->getRegions()) {
    if (region.empty())
      continue;
    yields.push_back(region.front().getTerminator());
    tracker.otherBranches.push_back(
        {tracker.getSpan(yields.back()).end + 1, end});
    visit(region.front());
    tracker.otherBranches.pop_back();
  }

  SmallVector<std::pair<Value, Placement>> results;
  for (OpResult result : op->getResults()) {
    if (!isTensor(result))
      continue;
    auto uses = llvm::map_to_vector(yields, [&](Operation *yield) {
      return &yield->getOpOperand(result.getResultNumber());
    });
    copyInBranches(result, uses);

    Placement placement = tracker.get(*uses.front());
    bool isExclusive = true;
    for (OpOperand *use : uses) {
      Placement yielded = tracker.get(*use);
      placement.merge(yielded);
      if (placement.first != yielded.first)
        placement.first = nullptr;
      isExclusive &= findSharers(*use).empty();
    }
    if (!placement.first && isExclusive && tracker.diesBy(placement, end))
      placement = tracker.transfer(placement, result, end);
    results.emplace_back(result, placement);
  }
  for (auto &[result, placement] : results)
    tracker.define(result, placement);
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

void Walker::visitCall(func::CallOp call) {
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
  if (!finished.contains(callee))
    usedEarly.insert(callee);
  const Summary &summary = summaries.at(callee);
  for (OpOperand &use : getTensorOperands(call))
    makeContiguous(use, summary.updates[use.getOperandNumber()]);
  for (OpOperand &use : getTensorOperands(call))
    if (Operation *update = summary.updates[use.getOperandNumber()])
      tracker.write(use, update, /*staysPut=*/false);

  SmallVector<std::pair<Value, Placement>> results;
  for (auto [result, known] :
       llvm::zip_equal(call.getResults(), summary.results)) {
    if (!isTensor(result))
      continue;
    Placement placement = tracker.allocate(result, call);
    placement.buffers.front()->readOnly = known.readOnly;
    bool isExclusive = true;
    for (unsigned argument : known.arguments) {
      OpOperand &use = call->getOpOperand(argument);
      placement.merge(tracker.get(use));
      isExclusive &= !tracker.findConflict(use, /*staysPut=*/false);
    }
    if (isExclusive)
      placement =
          tracker.transfer(placement, result, tracker.getSpan(call).begin);
    results.emplace_back(result, placement);
  }
  for (auto &[result, placement] : results)
    tracker.define(result, placement);
}

void Walker::visitReturn(func::ReturnOp op) {
  func::FuncOp function = op.getParentOp();
  Summary &summary = summaries[function];
  bool hasChanged = false;
  for (OpOperand &use : getTensorOperands(op))
    makeContiguous(use);
  for (OpOperand &use : llvm::reverse(op->getOpOperands())) {
    if (!isTensor(use.get()))
      continue;
    if (SmallVector<OpOperand *> sharers = findSharers(use); !sharers.empty())
      tracker.addCopy({&use, Copy::Cause::UsedMeanwhile, {}, {}, sharers});

    Placement placement = tracker.get(use);
    Value readOnly = placement.getReadOnly();
    if (readOnly && function.isPublic())
      tracker.copies.push_back({&use,
                                Copy::Cause::ReadOnly,
                                {},
                                readOnly,
                                {},
                                Copy::Kind::OnReturn});

    Summary::Result &result = summary.results[use.getOperandNumber()];
    if (readOnly && !result.readOnly) {
      result.readOnly = readOnly;
      hasChanged = true;
    }
    for (Buffer *buffer : placement.buffers) {
      for (Buffer *origin : buffer->origins) {
        auto argument = cast<BlockArgument>(origin->source);
        if (argument.getOwner() == &function.front())
          hasChanged |= result.arguments.insert(argument.getArgNumber());
      }
    }
  }
  isStale |= hasChanged && usedEarly.contains(function);
}

void Walker::visitFunction(func::FuncOp function) {
  if (!started.insert(function).second)
    return;
  summaries[function].updates.resize(function.getNumArguments());
  summaries[function].results.resize(function.getNumResults());
  if (function.isExternal()) {
    for (auto [i, update] : llvm::enumerate(summaries[function].updates)) {
      auto access = function.getArgAttrOfType<StringAttr>(
          i, BufferizationDialect::kBufferAccessAttrName);
      update = access && access == "read" ? nullptr : function;
    }
    return;
  }
  function.walk([&](func::CallOp call) {
    visitFunction(symbols.lookupNearestSymbolFrom<func::FuncOp>(
        call, call.getCalleeAttr()));
  });

  tracker.number(function);
  SmallVector<std::pair<unsigned, Buffer *>> arguments;
  for (BlockArgument argument : function.getArguments()) {
    if (!isTensor(argument))
      continue;
    Placement own = tracker.allocateOrigin(argument, function);
    if (!isWritable(function, argument.getArgNumber()))
      own.buffers.front()->readOnly = argument;
    arguments.emplace_back(argument.getArgNumber(), own.buffers.front());
    tracker.define(argument, own);
  }
  visit(function.front());
  visitOpaque(function.getBody());

  for (auto [i, buffer] : arguments)
    if (noteUpdate(summaries[function].updates[i], buffer->update))
      isStale |= usedEarly.contains(function);
  finished.insert(function);
}

//===----------------------------------------------------------------------===//
// InPlaceAnalysis
//===----------------------------------------------------------------------===//

InPlaceAnalysis::InPlaceAnalysis(ModuleOp module) {
  // Summaries start out hopeful, and only grow.
  DenseMap<Operation *, Summary> summaries;
  for (bool isStale = true; isStale;) {
    tracker = std::make_unique<BufferTracker>();
    Walker walker(*tracker, summaries);
    for (auto function : module.getOps<func::FuncOp>())
      walker.visitFunction(function);
    isStale = walker.isStale;
  }
}

InPlaceAnalysis::~InPlaceAnalysis() = default;

ArrayRef<Copy> InPlaceAnalysis::getCopies() const { return tracker->copies; }

InPlaceAnalysis::Position InPlaceAnalysis::getPosition(Operation *op) const {
  return tracker->getSpan(op).begin;
}

InPlaceAnalysis::Position InPlaceAnalysis::getDeadline(Value tensor,
                                                       Position start) const {
  Position deadline = kNever;
  for (Buffer *buffer : tracker->placements.lookup(tensor).buffers) {
    auto *next = llvm::upper_bound(buffer->deadlines, start);
    if (next != buffer->deadlines.end())
      deadline = std::min(deadline, *next);
  }
  return deadline;
}

bool InPlaceAnalysis::isStrided(Value tensor) const {
  return tracker->placements.lookup(tensor).isStrided;
}
