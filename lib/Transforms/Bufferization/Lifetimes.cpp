//===- Lifetimes.cpp - When buffers are freed -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The result of a loop, a branch or a call may be any of several buffers, and
// which one is known only at run time. So when a value dies, its address is
// compared with those of the live values. If one matches, that value becomes
// the owner. Otherwise the buffer is freed.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Bufferization/Lifetimes.h"

#include "Builders/IndexBuilder.h"
#include "IR/Values.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace mlir::iu;

/// A buffer with more live aliases than this is freed at the end of its block.
static constexpr size_t kMaxAliases = 64;

bool iu::mayEscape(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<memref::ExtractAlignedPointerAsIndexOp>(user))
    return !llvm::all_of(user->getUsers(), llvm::IsaPred<arith::CmpIOp>);
  if (isa<bufferization::DeallocOp>(user))
    return false;
  return isa<bufferization::ToTensorOp, memref::DeallocOp, memref::ReallocOp,
             BranchOpInterface, UnrealizedConversionCastOp>(user) ||
         (isa<memref::StoreOp>(user) && use.getOperandNumber() == 0) ||
         (!user->hasTrait<OpTrait::IsTerminator>() &&
          !isa<MemoryEffectOpInterface, CallOpInterface,
               RegionBranchOpInterface>(user));
}

namespace {
/// A memref value of the block that is not a view of another.
struct Holder {
  Value buffer;
  /// Whether the value is a new allocation, which aliases no earlier value.
  bool isNew;
  /// The live range of the value and its views.
  Operation *first, *last;
  /// The block owns the buffer, and must free it, if any of these is true.
  SmallVector<Value, 2> ownedIf = {};
};

class EarlyFrees {
public:
  EarlyFrees(bufferization::DeallocOp end, const AliasClasses &classes);

  void run();

private:
  void define(Value buffer, Operation *start);
  std::optional<unsigned> findHolder(Value buffer) const;
  void visit(Operation &op);
  void takeConditions();
  LogicalResult release(unsigned number, ArrayRef<unsigned> alive,
                        IndexBuilder &b);

  bufferization::DeallocOp end;
  Block *block;
  const AliasClasses &functionClasses;
  /// In the order of their definitions.
  SmallVector<Holder> holders;
  /// Maps a holder's value, and each view of it, to its index in `holders`.
  DenseMap<Value, unsigned> numbers;
  /// Holders that differ in this class, or in that of `functionClasses`, never
  /// alias.
  llvm::IntEqClasses aliasClasses;
  /// The holders whose buffer escapes. No holder of their class is freed early.
  SmallVector<unsigned> escaped;
};
} // namespace

void EarlyFrees::define(Value buffer, Operation *start) {
  numbers[buffer] = holders.size();
  holders.push_back({buffer,
                     isa_and_present<memref::AllocOp, bufferization::CloneOp>(
                         buffer.getDefiningOp()),
                     start, start});
  aliasClasses.grow(holders.size());
}

std::optional<unsigned> EarlyFrees::findHolder(Value buffer) const {
  auto found = numbers.find(buffer);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

void EarlyFrees::visit(Operation &op) {
  // The holders that `op` uses, and those that its results may alias.
  SmallVector<unsigned> used, passed;
  bool escapes = false;
  op.walk([&](Operation *user) {
    for (OpOperand &use : user->getOpOperands()) {
      escapes |= isBuffer(use.get()) && mayEscape(use);
      std::optional<unsigned> number = findHolder(use.get());
      if (!number)
        continue;
      used.push_back(*number);
      if (user->hasTrait<OpTrait::IsTerminator>() ||
          llvm::any_of(user->getResults(), isBuffer))
        passed.push_back(*number);
    }
  });
  for (unsigned number : used)
    holders[number].last = &op;

  auto view = dyn_cast<ViewLikeOpInterface>(op);
  size_t first = holders.size();
  for (Value result : llvm::make_filter_range(op.getResults(), isBuffer)) {
    if (!view)
      define(result, &op);
    else if (std::optional<unsigned> source = findHolder(view.getViewSource()))
      numbers[result] = *source;
  }
  auto defined = llvm::seq<unsigned>(first, holders.size());
  if (escapes) {
    escaped.append(used);
    llvm::append_range(escaped, defined);
  }
  if (defined.empty() || holders[first].isNew)
    return;
  llvm::append_range(passed, defined);
  for (unsigned number : passed)
    aliasClasses.join(first, number);
}

EarlyFrees::EarlyFrees(bufferization::DeallocOp end,
                       const AliasClasses &classes)
    : end(end), block(end->getBlock()), functionClasses(classes) {
  // Bypass the `extract_strided_metadata` that upstream puts on each buffer.
  for (OpOperand &operand : end.getMemrefsMutable()) {
    auto base = operand.get().getDefiningOp<memref::ExtractStridedMetadataOp>();
    if (!base || !base->hasOneUse())
      continue;
    operand.set(base.getSource());
    base.erase();
  }

  // All buffers that come into the block may alias. A function owns no
  // argument.
  bool isEntry =
      block->isEntryBlock() && isa<func::FuncOp>(block->getParentOp());
  SmallVector<Value> incoming(isEntry ? ValueRange() : block->getArguments());
  llvm::append_range(
      incoming, llvm::make_filter_range(end.getMemrefs(), [&](Value buffer) {
        return buffer.getParentBlock() != block;
      }));
  for (Value buffer : llvm::make_filter_range(incoming, isBuffer)) {
    define(buffer, &block->front());
    aliasClasses.join(0, holders.size() - 1);
  }

  for (Operation &op : llvm::make_range(block->begin(), end->getIterator()))
    visit(op);
  for (Value kept : end.getRetained())
    if (std::optional<unsigned> number = findHolder(kept))
      holders[*number].last = end;
  aliasClasses.compress();
}

/// Moves the ownership conditions from the final `bufferization.dealloc` to the
/// holders.
void EarlyFrees::takeConditions() {
  SmallVector<Value> buffers, conditions;
  for (auto [buffer, condition] :
       llvm::zip_equal(end.getMemrefs(), end.getConditions())) {
    std::optional<unsigned> number = findHolder(buffer);
    if (!number) {
      buffers.push_back(buffer);
      conditions.push_back(condition);
      continue;
    }
    Holder &holder = holders[*number];
    holder.ownedIf.push_back(condition);
    Operation *test = condition.getDefiningOp();
    if (test && test->getBlock() == block && holder.last->isBeforeInBlock(test))
      holder.last = test;
  }
  end.getMemrefsMutable().assign(buffers);
  end.getConditionsMutable().assign(conditions);
}

static Value buildIsOwned(IndexBuilder &b, const Holder &holder) {
  Value isOwned = b.boolean(false);
  for (Value condition : holder.ownedIf)
    isOwned = b.either(condition, isOwned);
  return isOwned;
}

/// Frees the buffer of the dead holder `number`, unless a holder in `alive` has
/// the same buffer and so becomes its owner.
LogicalResult EarlyFrees::release(unsigned number, ArrayRef<unsigned> alive,
                                  IndexBuilder &b) {
  Holder &dead = holders[number];
  if (dead.ownedIf.empty())
    return success();
  if (dead.isNew)
    alive = {llvm::upper_bound(alive, number), alive.end()};
  if (alive.size() > kMaxAliases)
    return failure();

  b.setLoc(dead.buffer.getLoc());
  Value mustFree = buildIsOwned(b, dead);
  dead.ownedIf.clear();
  for (unsigned other : alive) {
    Holder &alias = holders[other];
    if (other == number || (alias.isNew && other > number))
      continue;
    Value inherits = b.both(
        b.eq(b.getAddress(dead.buffer), b.getAddress(alias.buffer)), mustFree);
    mustFree = b.both(b.logicalNot(inherits), mustFree);
    alias.ownedIf.push_back(inherits);
  }
  b.ifThen(mustFree, [&] { memref::DeallocOp::create(b, dead.buffer); });
  return success();
}

void EarlyFrees::run() {
  takeConditions();
  BitVector hasEscaped(aliasClasses.getNumClasses());
  for (unsigned number : escaped)
    hasEscaped.set(aliasClasses[number]);
  DenseMap<Operation *, SmallVector<unsigned>> dying;
  for (auto [number, holder] : llvm::enumerate(holders))
    if (!hasEscaped.test(aliasClasses[number]))
      dying[holder.last].push_back(number);

  IndexBuilder b(end);
  DenseMap<std::pair<unsigned, Value>, SmallVector<unsigned>> alive;
  auto getLiveAliases = [&](unsigned number) -> SmallVector<unsigned> & {
    return alive[{aliasClasses[number],
                  functionClasses.getLeader(holders[number].buffer)}];
  };
  unsigned next = 0;
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(block->begin(), end->getIterator()))) {
    for (; next < holders.size() && holders[next].first == &op; ++next)
      getLiveAliases(next).push_back(next);
    b.setInsertionPointAfter(&op);
    for (unsigned number : dying.lookup(&op)) {
      SmallVector<unsigned> &aliasClass = getLiveAliases(number);
      if (succeeded(release(number, aliasClass, b)))
        aliasClass.erase(llvm::lower_bound(aliasClass, number));
    }
  }

  b.setInsertionPoint(end);
  SmallVector<Value> buffers, conditions;
  for (const Holder &holder : holders) {
    if (holder.ownedIf.empty())
      continue;
    buffers.push_back(holder.buffer);
    conditions.push_back(buildIsOwned(b, holder));
  }
  end.getMemrefsMutable().append(buffers);
  end.getConditionsMutable().append(conditions);
}

void iu::freeEarly(bufferization::DeallocOp op, const AliasClasses &classes) {
  // A block with several successors has a `bufferization.dealloc` for each.
  if (op->getBlock()->getNumSuccessors() <= 1)
    EarlyFrees(op, classes).run();
}
