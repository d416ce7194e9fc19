//===- Reuse.cpp - Work on indices that is done only once -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Reuse.h"

#include "Analysis/LoopInvariance.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

void Memo::once(IndexBuilder &b, function_ref<void()> work) {
  if (!isDone) {
    IndexBuilder start(begin);
    isDone = allocateInFrame(start, start.getI1Type());
    LLVM::StoreOp::create(start, start.boolean(false), isDone);
  }
  b.ifThen(b.logicalNot(LLVM::LoadOp::create(b, b.getI1Type(), isDone)), [&] {
    work();
    LLVM::StoreOp::create(b, b.boolean(true), isDone);
  });
}

Values
Memo::getBuffers(function_ref<Values(IndexBuilder &, Value, Value)> allocate) {
  if (!buffers.empty())
    return buffers;
  IndexBuilder start(begin), stop(end);
  buffers = allocate(start, begin->getOperand(0), begin->getOperand(1));
  for (Value buffer : buffers)
    memref::DeallocOp::create(stop, buffer);
  return buffers;
}

namespace {
/// What decides the keys of a scatter.
struct KeyRecipe {
  KeyRecipe(IndexBuilder &b, ScatterOp op) : op(op) {
    Rows rows(b, op, /*isUnique=*/false);
    Keys keys(rows);
    for (int64_t loop : op.getIndexLoops()) {
      coordinates.push_back(rows.body.getCoordinate(loop));
      rowExtents.push_back(op.getExtents()[loop]);
    }
    keyExtents = keys.shape;
    values = llvm::to_vector(llvm::concat<Value>(keys.position, keys.conditions,
                                                 rowExtents, keyExtents));
  }

  ScatterOp op;
  Values coordinates, rowExtents, keyExtents;
  /// The position, the conditions and the extents.
  Values values;
};

/// Compares two recipes, op by op. It takes a load in one scatter for equal to
/// that in the other, so their buffers must not change in between.
class RecipeComparison {
public:
  RecipeComparison(const KeyRecipe &first, const KeyRecipe &second)
      : first(first), second(second) {}

  bool run() {
    if (first.coordinates.size() != second.coordinates.size() ||
        first.keyExtents.size() != second.keyExtents.size())
      return false;
    for (auto [x, y] : llvm::zip(first.coordinates, second.coordinates))
      equal.insert({x, y});
    return llvm::equal(first.values, second.values,
                       [&](Value x, Value y) { return areEqual(x, y); });
  }

private:
  bool areEqual(Value x, Value y);

  const KeyRecipe &first, &second;
  DenseSet<std::pair<Value, Value>> equal;
};

/// Scatters with the same keys, which lie in the ops from `first` to `last`.
struct Group {
  KeyRecipe recipe;
  Operation *first, *last;
  SmallVector<Operation *> members;
};
} // namespace

bool RecipeComparison::areEqual(Value x, Value y) {
  if (x == y || equal.contains({x, y}))
    return true;
  Operation *lhs = x.getDefiningOp(), *rhs = y.getDefiningOp();
  if (!lhs || !rhs || lhs->getNumResults() != 1 || lhs->getNumRegions() != 0)
    return false;
  bool areInBodies =
      lhs->getParentOp() == first.op && rhs->getParentOp() == second.op;
  if (!isMemoryEffectFree(lhs) && !(areInBodies && isa<memref::LoadOp>(lhs)))
    return false;
  if (!OperationEquivalence::isEquivalentTo(
          lhs, rhs, [&](Value u, Value v) { return success(areEqual(u, v)); },
          /*markEquivalent=*/nullptr, OperationEquivalence::IgnoreLocations))
    return false;
  equal.insert({x, y});
  return true;
}

/// Matches the extent of a known axis of a buffer.
static memref::DimOp matchAxis(Value extent) {
  auto dim = extent.getDefiningOp<memref::DimOp>();
  return dim && dim.getConstantIndex() &&
                 isa<MemRefType>(dim.getSource().getType())
             ? dim
             : nullptr;
}

/// Returns the outermost loop around `op` in whose turns `values` do not
/// change, and in front of which `extents` are known. That may be none, and so
/// `op`.
static Operation *findOutermostLoop(Operation *op, ValueRange values,
                                    ValueRange extents) {
  Operation *found = op;
  while (auto loop = found->getParentOfType<LoopLikeOpInterface>()) {
    LoopInvariance turns(loop);
    auto isKnown = [&](Value extent) {
      memref::DimOp dim = matchAxis(extent);
      return matchPattern(extent, m_Constant()) ||
             turns.isDefinedOutside(dim ? dim.getSource() : extent);
    };
    if (!llvm::all_of(values, [&](Value x) { return turns.isInvariant(x); }) ||
        !llvm::all_of(extents, isKnown))
      break;
    found = loop;
  }
  return found;
}

/// Builds the extents that `findOutermostLoop` has found to be known.
static Values rebuild(IndexBuilder &b, ValueRange extents) {
  return llvm::map_to_vector(extents, [&](Value extent) {
    if (std::optional<int64_t> known = getConstantIntValue(extent))
      return b.index(*known);
    memref::DimOp dim = matchAxis(extent);
    return dim ? b.getSize(dim.getSource(), *dim.getConstantIndex()) : extent;
  });
}

static void addToGroups(ScatterOp op, std::vector<Group> &groups) {
  IndexBuilder b(op);
  if (op.getIndexLoops().empty() || isSerial(op) ||
      bitEnumContainsAny(op.getFlags(), Flags::Unique) ||
      !Keys::exist(Rows(b, op, /*isUnique=*/false)))
    return;
  KeyRecipe recipe(b, op);
  for (Group &group : llvm::reverse(groups)) {
    Operation *last = group.first->getBlock()->findAncestorOpInBlock(*op);
    if (!last || !RecipeComparison(group.recipe, recipe).run())
      continue;
    LoopInvariance stretch(group.first, last);
    if (!llvm::all_of(recipe.values,
                      [&](Value x) { return stretch.isInvariant(x); }))
      continue;
    group.last = last;
    return group.members.push_back(op);
  }
  Operation *top =
      findOutermostLoop(op, recipe.values,
                        llvm::to_vector(llvm::concat<Value>(
                            recipe.rowExtents, recipe.keyExtents)));
  groups.push_back({recipe, top, top, {op}});
}

void Reuse::add(Operation *first, Operation *last, ArrayRef<Operation *> ops,
                ValueRange rowExtents, ValueRange keyExtents) {
  Memo &memo = memos.emplace_back();
  IndexBuilder b(first);
  Value numRows = b.product(rebuild(b, rowExtents));
  Value numKeys = b.product(rebuild(b, keyExtents));
  memo.begin = arith::AddIOp::create(b, numRows, numKeys);
  b.setInsertionPointAfter(last);
  memo.end = b.index(0).getDefiningOp();
  for (Operation *op : ops)
    memoOfOp[op] = &memo;
}

Reuse::Reuse(func::FuncOp function, const Placement &placement) {
  std::vector<Group> groups;
  function.walk([&](KernelOpInterface op) {
    if (placement.get(op) != Place::Grid)
      return;
    if (auto scatter = dyn_cast<ScatterOp>(*op))
      addToGroups(scatter, groups);
    else if (isa<ReduceOp>(*op))
      if (Operation *top = findOutermostLoop(op, op->getResults(), {});
          top != op)
        add(top, top, op.getOperation());
  });
  for (const auto &[recipe, first, last, members] : groups)
    if (first != members.back())
      add(first, last, members, recipe.rowExtents, recipe.keyExtents);
}

void cuda::eraseRepeatedChecks(func::FuncOp function) {
  DominanceInfo dominance(function);
  DenseMap<Value, SmallVector<CheckOp>> known;
  function.walk([&](CheckOp op) {
    SmallVector<CheckOp> &earlier = known[op.getCondition()];
    auto *same = llvm::find_if(earlier, [&](CheckOp other) {
      return dominance.properlyDominates(other.getOperation(), op);
    });
    if (same == earlier.end())
      earlier.push_back(op);
    else
      IRRewriter(op).replaceOp(op, *same);
  });
}
