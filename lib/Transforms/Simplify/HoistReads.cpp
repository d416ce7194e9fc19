//===- HoistReads.cpp - Read the old tensor before its update -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "Builders/IndexBuilder.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Fusion/Footprint.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"

namespace mlir::iu {
#define GEN_PASS_DEF_HOISTREADSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Returns whether `op` may have undefined behavior if it is hoisted above an
/// assertion.
static bool mayBeUndefined(Operation *op) {
  return containsOp(op, [](Operation *nested) {
    if (auto indexed = dyn_cast<IndexedOpInterface>(nested))
      return indexed.getOob() == OobMode::Unchecked;
    if (isa<tensor::EmptyOp>(nested))
      return nested->getNumOperands() != 0;
    return isa<scf::WhileOp, tensor::ExtractOp, tensor::InsertOp,
               OffsetSizeAndStrideOpInterface, arith::RemSIOp, arith::RemUIOp>(
               nested) ||
           (nested->getNumRegions() == 0 && !isSpeculatable(nested));
  });
}

namespace {
/// A plan to hoist a reader above a writer. If the reader is nested in branches
/// or loops, it is rebuilt under their conditions.
class Hoist {
public:
  static std::optional<Hoist> plan(Operation *reader, Operation *writer);
  /// Hoists the reader, and adds the ops that may now be dead to `orphans`.
  void apply(SetVector<Operation *> &orphans);

private:
  LogicalResult addDependencies(ValueRange values);
  bool passesEffects() const;
  SmallVector<Value> rebuild(IndexBuilder &b, ArrayRef<Block *> inward,
                             IRMapping &mapping);

  Operation *reader;
  /// The writer, or its ancestor, in the innermost block that holds both ops.
  Operation *anchor;
  /// The blocks around the reader, inside the anchor's block, outermost first.
  SmallVector<Block *> path;
  /// The reader, and the ops after the anchor that it depends on.
  SetVector<Operation *> ops;
};
} // namespace

LogicalResult Hoist::addDependencies(ValueRange values) {
  SmallVector<Value> pending = values;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    bool isBelow = value.getParentBlock() == anchor->getBlock()
                       ? op && !op->isBeforeInBlock(anchor)
                       : llvm::is_contained(path, value.getParentBlock());
    if (!isBelow)
      continue;
    if (!op || op == anchor || !hasNoEffects(op))
      return failure();
    if (ops.insert(op))
      llvm::append_range(pending, getInputs(op));
  }
  return success();
}

bool Hoist::passesEffects() const {
  Operation *end = reader;
  for (;; end = end->getParentOp()) {
    bool isOutermost = end->getBlock() == anchor->getBlock();
    auto begin = isOutermost ? anchor->getIterator() : end->getBlock()->begin();
    for (Operation &op : llvm::make_range(begin, end->getIterator()))
      if (!hasNoEffects(&op))
        return true;
    if (isOutermost)
      return false;
  }
}

std::optional<Hoist> Hoist::plan(Operation *reader, Operation *writer) {
  Hoist hoist;
  hoist.reader = reader;
  SmallVector<Value> conditions;
  Block *block = reader->getBlock();
  while (!(hoist.anchor = block->findAncestorOpInBlock(*writer))) {
    Operation *parent = block->getParentOp();
    if (auto branch = dyn_cast<scf::IfOp>(parent))
      conditions.push_back(branch.getCondition());
    else if (auto loop = dyn_cast<scf::ForOp>(parent))
      conditions.append({loop.getLowerBound(), loop.getUpperBound()});
    else if (!isa<scf::WhileOp>(parent) ||
             block->getParent() != &parent->getRegion(0))
      return std::nullopt;
    hoist.path.insert(hoist.path.begin(), block);
    block = parent->getBlock();
  }
  auto isRanked = [](Value result) {
    return !isa<UnrankedTensorType>(result.getType());
  };
  if (reader->getNumResults() == 0 ||
      !llvm::all_of(reader->getResults(), isRanked) ||
      failed(hoist.addDependencies(reader->getResults())) ||
      failed(hoist.addDependencies(conditions)) ||
      (llvm::any_of(hoist.ops, mayBeUndefined) && hoist.passesEffects()))
    return std::nullopt;
  return hoist;
}

static Value buildUndefined(IndexBuilder &b, Type type) {
  auto shaped = dyn_cast<RankedTensorType>(type);
  if (!shaped)
    return ub::PoisonOp::create(b, type);
  return tensor::EmptyOp::create(
      b, shaped, SmallVector<Value>(shaped.getNumDynamicDims(), b.index(0)));
}

/// Builds the condition under which `block` runs, if its parent op does.
static Value buildCondition(IndexBuilder &b, Block *block, IRMapping &mapping) {
  if (auto branch = dyn_cast<scf::IfOp>(block->getParentOp())) {
    Value condition = mapping.lookupOrDefault(branch.getCondition());
    return block == branch.thenBlock() ? condition : b.logicalNot(condition);
  }
  // The first region of a `while` loop always runs.
  auto loop = dyn_cast<scf::ForOp>(block->getParentOp());
  if (!loop)
    return b.boolean(true);
  return b.createOrFold<arith::CmpIOp>(
      loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                            : arith::CmpIPredicate::slt,
      mapping.lookupOrDefault(loop.getLowerBound()),
      mapping.lookupOrDefault(loop.getUpperBound()));
}

SmallVector<Value> Hoist::rebuild(IndexBuilder &b, ArrayRef<Block *> inward,
                                  IRMapping &mapping) {
  if (inward.empty())
    return mapping.lookup(reader)->getResults();
  auto run = [&] {
    for (Operation *op : ops)
      if (op->getBlock() == inward.front())
        b.clone(*op, mapping);
    return rebuild(b, inward.drop_front(), mapping);
  };
  auto skip = [&] {
    return llvm::map_to_vector(reader->getResultTypes(), [&](Type type) {
      return buildUndefined(b, type);
    });
  };
  return b.branch(buildCondition(b, inward.front(), mapping), run, skip);
}

void Hoist::apply(SetVector<Operation *> &orphans) {
  SmallVector<Operation *> sorted(ops.getArrayRef());
  llvm::sort(sorted, [&](Operation *x, Operation *y) {
    if (x->getBlock() == y->getBlock())
      return x->isBeforeInBlock(y);
    return x->getParentRegion()->isProperAncestor(y->getParentRegion());
  });
  ops = {sorted.begin(), sorted.end()};
  for (Operation *op : ops) {
    if (op->getBlock() == anchor->getBlock())
      op->moveBefore(anchor);
    else
      orphans.insert(op);
  }
  if (path.empty())
    return;
  IndexBuilder b(anchor);
  b.setLoc(reader->getLoc());
  IRMapping mapping;
  reader->replaceAllUsesWith(rebuild(b, path, mapping));
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Adds the ops that read `use`. Fails if one may write or forward the tensor.
static LogicalResult findReaders(OpOperand &use,
                                 SetVector<Operation *> &readers) {
  Operation *op = use.getOwner();
  if (isView(op)) {
    readers.insert(op);
    return success(llvm::all_of(op->getUses(), [&](OpOperand &next) {
      return isa<tensor::DimOp>(next.getOwner()) ||
             succeeded(findReaders(next, readers));
    }));
  }
  auto writer = dyn_cast<DestinationStyleOpInterface>(op);
  if ((writer && writer.isDpsInit(&use)) ||
      (isa<UpdateOpInterface>(op) && use.getOperandNumber() == 0) ||
      isa<RegionBranchOpInterface, arith::SelectOp>(op) ||
      op->hasTrait<OpTrait::IsTerminator>())
    return failure();
  while (isa<linalg::LinalgOp, tensor::GenerateOp>(op->getParentOp()))
    op = op->getParentOp();
  readers.insert(op);
  return success();
}

/// Plans to hoist the outermost ancestor of `reader` that can move whole.
static std::optional<Hoist> planOutermost(Operation *reader,
                                          Operation *writer) {
  Operation *parent = reader->getParentOp();
  if (!parent->isAncestor(writer))
    if (std::optional<Hoist> whole = planOutermost(parent, writer))
      return whole;
  return Hoist::plan(reader, writer);
}

/// Returns the size of the results of `reader`, as a fraction of the size of
/// `tensor`. A dynamic result counts as 1 for a linalg op, and otherwise as 0.
static double getShare(Operation *reader, Value tensor) {
  auto whole = cast<ShapedType>(tensor.getType());
  double share = 0;
  for (Type type : reader->getResultTypes()) {
    auto saved = dyn_cast<RankedTensorType>(type);
    if (!saved || isView(reader))
      continue;
    if (saved.hasStaticShape() && whole.hasStaticShape())
      share += double(saved.getNumElements()) /
               double(std::max<int64_t>(whole.getNumElements(), 1));
    else if (!saved.hasStaticShape() && isa<linalg::LinalgOp>(reader))
      share += 1;
  }
  return share;
}

/// Returns whether the results of `readers`, which are all alive at once after
/// hoisting, would cost more than a copy of `tensor`.
static bool savesTooMuch(ArrayRef<Operation *> readers, Value tensor) {
  constexpr double kMaxTotalShare = 4;
  double total = 0;
  for (Operation *reader : readers) {
    double share = getShare(reader, tensor);
    if (isa<AtOp>(reader) && share > 1)
      return true;
    total += share;
  }
  return total > kMaxTotalShare;
}

/// Tries to make `copy` unnecessary by hoisting the reads that conflict with
/// the write. Returns whether the IR changed.
static bool avoidCopy(const Copy &copy, SetVector<Operation *> &orphans) {
  Operation *writer = copy.use->getOwner();
  if (!copy.movesElements() || !copy.update || copy.conflicts.empty() ||
      writer->hasTrait<OpTrait::IsTerminator>())
    return false;

  SmallVector<OpOperand *> ownOperands;
  SetVector<Operation *> readers;
  for (OpOperand *use : copy.conflicts) {
    if (use->getOwner() == writer && isa<UpdateOpInterface>(writer))
      ownOperands.push_back(use);
    else if (failed(findReaders(*use, readers)))
      return false;
  }
  readers.remove_if([&](Operation *op) { return orphans.contains(op); });
  if ((!isMarkedInPlace(copy.update) &&
       savesTooMuch(readers.getArrayRef(), copy.use->get())) ||
      !llvm::all_of(readers, [&](Operation *reader) {
        return planOutermost(reader, writer).has_value();
      }))
    return false;

  // In `x.at[s].set(x)` or `x.at[x].set(v)`, copy the operand with a read. The
  // operand is no larger than the selection.
  for (OpOperand *use : ownOperands) {
    IndexBuilder b(writer);
    use->set(AtOp::create(b, use->get(), {SubscriptItem::ellipsis()}));
  }
  for (Operation *reader : readers)
    if (std::optional<Hoist> hoist = planOutermost(reader, writer))
      hoist->apply(orphans);
  return !ownOperands.empty() || !readers.empty();
}

namespace {
struct HoistReadsPass : iu::impl::HoistReadsPassBase<HoistReadsPass> {
  void runOnOperation() override {
    // Repeat, since an update that is now in place may expose a later conflict.
    constexpr int kMaxRounds = 8;
    bool hasChanged = true;
    for (int round = 0; hasChanged && round < kMaxRounds; ++round) {
      hasChanged = false;
      InPlaceAnalysis analysis(getOperation());
      SetVector<Operation *> orphans;
      for (const Copy &copy : analysis.getCopies())
        hasChanged |= avoidCopy(copy, orphans);
      if (!orphans.empty())
        getOperation().walk<WalkOrder::PostOrder, ReverseIterator>(
            [&](Operation *op) {
              if (orphans.contains(op) && op->use_empty())
                op->erase();
            });
    }
  }
};
} // namespace
