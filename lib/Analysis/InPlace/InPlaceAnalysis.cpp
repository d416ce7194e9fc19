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

/// Visits a block that may run many times, and so must not write buffers from
/// outside it.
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
        BufferSet set = tracker.allocate(argument, &block->front());
        set.buffers.front()->readOnly = argument;
        set.buffers.front()->isOpaque = true;
        tracker.define(argument, set);
      }
    });
  }
}

void Walker::makeContiguous(OpOperand &use, Operation *update) {
  BufferSet set = tracker.get(use);
  if (llvm::any_of(set.buffers, std::mem_fn(&Buffer::isOpaque)))
    tracker.addCopy({&use, Copy::Cause::ReadOnly, update, set.getReadOnly()});
  else if (set.isStrided)
    tracker.addCopy({&use, Copy::Cause::Strided, update});
}

void Walker::visitOp(Operation *op) {
  for (Region &region : op->getRegions())
    visitOpaque(region);
  Operation *parent = op->getParentOp();
  if (op->hasTrait<OpTrait::IsTerminator>() &&
      (isa<scf::ForOp, scf::WhileOp>(parent) || isBranching(parent)))
    return;

  // The ops inside `scf.forall.in_parallel` always write in place.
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
    BufferSet set;
    AliasingOpOperandList aliases = state.getAliasingOpOperands(result);
    for (AliasingOpOperand alias : aliases) {
      BufferSet source = tracker.get(*alias.opOperand);
      set.merge(source);
      if (aliases.getNumAliases() == 1 && alias.isDefinite &&
          alias.relation == BufferRelation::Equivalent)
        set.representative = source.representative;
    }
    set.isStrided |= isa<tensor::ExtractSliceOp>(op);
    auto model = tracker.options.dynCastBufferizableOp(op);
    bool isWritable = model && model.isWritable(result, state);
    if (set.buffers.empty() || !isWritable) {
      set.merge(tracker.allocate(result, op));
      set.buffers.back()->readOnly = isWritable ? nullptr : result;
    }
    tracker.define(result, set);
  }
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

/// Returns the other operands of the owner of `use` that may alias `use`.
SmallVector<OpOperand *> Walker::findAliasingOperands(OpOperand &use) {
  auto [known, isNew] = holders.try_emplace(use.getOwner());
  if (isNew)
    for (OpOperand &other : getTensorOperands(use.getOwner()))
      for (Buffer *buffer : tracker.get(other).buffers)
        known->second[buffer].push_back(&other);

  // An operand that has since been copied has a buffer of its own.
  SmallVector<OpOperand *> aliasing;
  for (Buffer *buffer : tracker.get(use).buffers)
    for (OpOperand *other : known->second.lookup(buffer))
      if (other != &use && tracker.get(*other).buffers.contains(buffer))
        aliasing.push_back(other);
  llvm::sort(aliasing);
  aliasing.erase(llvm::unique(aliasing), aliasing.end());
  return aliasing;
}

static bool isWrite(OpOperand &use) {
  auto op = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
  return op && op.isDpsInit(&use);
}

/// `yielded` is what a branch yields for `result`. If a loop carries `result`,
/// returns a later use of `yielded` that cannot share its buffer, or else null.
OpOperand *Walker::findCompetingUse(OpOperand &yielded, Value result) const {
  auto carrier = llvm::find_if(result.getUsers(), [](Operation *user) {
    return user->hasTrait<OpTrait::IsTerminator>() &&
           isa<scf::ForOp, scf::WhileOp>(user->getParentOp());
  });
  if (carrier == result.user_end())
    return nullptr;
  bool isWritten = llvm::any_of(tracker.get(yielded).buffers, [](Buffer *own) {
    return llvm::any_of(own->origins, std::mem_fn(&Buffer::update));
  });
  BufferTracker::Time end = tracker.getSpan(result.getDefiningOp()).end;
  for (OpOperand &use : yielded.get().getUses())
    if (tracker.getSpan(use.getOwner()).begin > end &&
        (isWrite(use) || (isWritten && use.getOwner() == *carrier)))
      return &use;
  return nullptr;
}

/// If only some branches yield a value that forces a copy of `result`, makes
/// the copy in those branches, so that the others make none.
void Walker::copyInBranches(Value result, ArrayRef<OpOperand *> yields) {
  auto write = llvm::find_if(result.getUses(), isWrite);
  SmallVector<Copy, 2> copies;
  for (OpOperand *use : yields) {
    Value source = tracker.get(*use).getReadOnly();
    if (source && write != result.use_end())
      copies.push_back({use, Copy::Cause::ReadOnly, write->getOwner(), source});
    else if (OpOperand *competing = findCompetingUse(*use, result))
      copies.push_back({use, Copy::Cause::UsedLater, {}, {}, {competing}});
  }
  if (copies.size() != yields.size())
    for (Copy &copy : copies)
      tracker.addCopy(std::move(copy));
}

void Walker::visitBranches(Operation *op) {
  BufferTracker::Time end = tracker.getSpan(op).end;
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

  SmallVector<std::pair<Value, BufferSet>> results;
  for (OpResult result : op->getResults()) {
    if (!isTensor(result))
      continue;
    auto uses = llvm::map_to_vector(yields, [&](Operation *yield) {
      return &yield->getOpOperand(result.getResultNumber());
    });
    copyInBranches(result, uses);

    BufferSet set = tracker.get(*uses.front());
    bool isExclusive = true;
    for (OpOperand *use : uses) {
      BufferSet yielded = tracker.get(*use);
      set.merge(yielded);
      if (set.representative != yielded.representative)
        set.representative = nullptr;
      isExclusive &= findAliasingOperands(*use).empty();
    }
    if (!set.representative && isExclusive && tracker.diesBy(set, end))
      set = tracker.transfer(set, result, end);
    results.emplace_back(result, set);
  }
  for (auto &[result, set] : results)
    tracker.define(result, set);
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
      tracker.write(use, update, /*keepsBuffer=*/false);

  SmallVector<std::pair<Value, BufferSet>> results;
  for (auto [result, known] :
       llvm::zip_equal(call.getResults(), summary.results)) {
    if (!isTensor(result))
      continue;
    BufferSet set = tracker.allocate(result, call);
    set.buffers.front()->readOnly = known.readOnly;
    bool isExclusive = true;
    for (unsigned argument : known.arguments) {
      OpOperand &use = call->getOpOperand(argument);
      set.merge(tracker.get(use));
      isExclusive &= !tracker.findConflict(use, /*keepsBuffer=*/false);
    }
    if (isExclusive)
      set = tracker.transfer(set, result, tracker.getSpan(call).begin);
    results.emplace_back(result, set);
  }
  for (auto &[result, set] : results)
    tracker.define(result, set);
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
    if (SmallVector<OpOperand *> aliasing = findAliasingOperands(use);
        !aliasing.empty())
      tracker.addCopy({&use, Copy::Cause::UsedMeanwhile, {}, {}, aliasing});

    BufferSet set = tracker.get(use);
    Value readOnly = set.getReadOnly();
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
    for (Buffer *buffer : set.buffers) {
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
    BufferSet own = tracker.allocateOrigin(argument, function);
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
  // Iterate to a fixed point for recursive calls. Summaries only grow.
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

InPlaceAnalysis::Time InPlaceAnalysis::getTime(Operation *op) const {
  return tracker->getSpan(op).begin;
}

InPlaceAnalysis::Time InPlaceAnalysis::getNextWrite(Value tensor,
                                                    Time start) const {
  Time earliest = kNever;
  for (Buffer *buffer : tracker->bufferSets.lookup(tensor).buffers) {
    auto *next = llvm::upper_bound(buffer->writes, start);
    if (next != buffer->writes.end())
      earliest = std::min(earliest, *next);
  }
  return earliest;
}

bool InPlaceAnalysis::isStrided(Value tensor) const {
  return tracker->bufferSets.lookup(tensor).isStrided;
}
