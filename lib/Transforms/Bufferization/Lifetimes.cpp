//===- Lifetimes.cpp - When buffers are freed -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The result of a loop, a branch or a call may be any of several buffers, and
// which one is known only at run time. So when a value dies, its buffer is
// compared with the values that live on. It is freed if none of them has it,
// and otherwise that value takes over its ownership.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Bufferization/Lifetimes.h"

#include "Builders/IndexBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace mlir::iu;

/// A buffer that more values than this may hold lives to the end of its block.
static constexpr size_t kMaxHeirs = 64;

static bool isBuffer(Value value) {
  return isa<BaseMemRefType>(value.getType());
}

bool iu::losesBuffer(OpOperand &use) {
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
/// A value of the block that is no view of another.
struct Holder {
  Value buffer;
  /// Whether it is new, and so differs from all that was defined before it.
  bool isNew;
  /// The op that it is alive from, and the last that needs it or a view of it.
  Operation *first, *last;
  /// If any of these holds, the block is to free the buffer.
  SmallVector<Value, 2> claims = {};
};

class EarlyFrees {
public:
  explicit EarlyFrees(bufferization::DeallocOp end);

  void run();

private:
  void define(Value buffer, Operation *start);
  std::optional<unsigned> findHolder(Value buffer) const;
  void visit(Operation &op);
  void takeClaims();
  LogicalResult release(unsigned number, ArrayRef<unsigned> alive,
                        IndexBuilder &b);

  bufferization::DeallocOp end;
  Block *block;
  /// In the order of their definitions.
  SmallVector<Holder> holders;
  /// The number of each holder, also for its views.
  DenseMap<Value, unsigned> numbers;
  /// Holders of different families never share a buffer.
  llvm::IntEqClasses families;
  /// The holders whose families have uses that cannot be seen.
  SmallVector<unsigned> lost;
};
} // namespace

void EarlyFrees::define(Value buffer, Operation *start) {
  numbers[buffer] = holders.size();
  holders.push_back({buffer,
                     isa_and_present<memref::AllocOp, bufferization::CloneOp>(
                         buffer.getDefiningOp()),
                     start, start});
  families.grow(holders.size());
}

std::optional<unsigned> EarlyFrees::findHolder(Value buffer) const {
  auto found = numbers.find(buffer);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

void EarlyFrees::visit(Operation &op) {
  // The holders that `op` uses, and those that may come out of it again.
  SmallVector<unsigned> used, passed;
  bool loses = false;
  op.walk([&](Operation *user) {
    for (OpOperand &use : user->getOpOperands()) {
      loses |= isBuffer(use.get()) && losesBuffer(use);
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
  if (loses) {
    lost.append(used);
    llvm::append_range(lost, defined);
  }
  if (defined.empty() || holders[first].isNew)
    return;
  llvm::append_range(passed, defined);
  for (unsigned number : passed)
    families.join(first, number);
}

EarlyFrees::EarlyFrees(bufferization::DeallocOp end)
    : end(end), block(end->getBlock()) {
  // Upstream has put a view of each buffer's base in front of the op.
  for (OpOperand &operand : end.getMemrefsMutable()) {
    auto base = operand.get().getDefiningOp<memref::ExtractStridedMetadataOp>();
    if (!base || !base->hasOneUse())
      continue;
    operand.set(base.getSource());
    base.erase();
  }

  // What comes into the block may be one buffer. A function owns no argument.
  bool isEntry =
      block->isEntryBlock() && isa<func::FuncOp>(block->getParentOp());
  SmallVector<Value> incoming(isEntry ? ValueRange() : block->getArguments());
  llvm::append_range(
      incoming, llvm::make_filter_range(end.getMemrefs(), [&](Value buffer) {
        return buffer.getParentBlock() != block;
      }));
  for (Value buffer : llvm::make_filter_range(incoming, isBuffer)) {
    define(buffer, &block->front());
    families.join(0, holders.size() - 1);
  }

  for (Operation &op : llvm::make_range(block->begin(), end->getIterator()))
    visit(op);
  for (Value kept : end.getRetained())
    if (std::optional<unsigned> number = findHolder(kept))
      holders[*number].last = end;
  families.compress();
}

/// Moves the conditions of the last op to the holders.
void EarlyFrees::takeClaims() {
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
    holder.claims.push_back(condition);
    Operation *test = condition.getDefiningOp();
    if (test && test->getBlock() == block && holder.last->isBeforeInBlock(test))
      holder.last = test;
  }
  end.getMemrefsMutable().assign(buffers);
  end.getConditionsMutable().assign(conditions);
}

static Value buildIsOwned(IndexBuilder &b, const Holder &holder) {
  Value isOwned = b.boolean(false);
  for (Value claim : holder.claims)
    isOwned = b.either(claim, isOwned);
  return isOwned;
}

/// Frees the buffer of a holder that has died, unless one of its family that is
/// still `alive` has it too.
LogicalResult EarlyFrees::release(unsigned number, ArrayRef<unsigned> alive,
                                  IndexBuilder &b) {
  Holder &dead = holders[number];
  if (dead.claims.empty())
    return success();
  if (dead.isNew)
    alive = {llvm::upper_bound(alive, number), alive.end()};
  if (alive.size() > kMaxHeirs)
    return failure();

  auto getAddress = [&](Value buffer) -> Value {
    return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
  };
  b.setLoc(dead.buffer.getLoc());
  Value isDue = buildIsOwned(b, dead);
  dead.claims.clear();
  for (unsigned other : alive) {
    Holder &heir = holders[other];
    if (other == number || (heir.isNew && other > number))
      continue;
    Value inherits =
        b.both(b.eq(getAddress(dead.buffer), getAddress(heir.buffer)), isDue);
    isDue = b.both(b.negate(inherits), isDue);
    heir.claims.push_back(inherits);
  }
  b.ifThen(isDue, [&] { memref::DeallocOp::create(b, dead.buffer); });
  return success();
}

void EarlyFrees::run() {
  takeClaims();
  BitVector isLost(families.getNumClasses());
  for (unsigned number : lost)
    isLost.set(families[number]);
  DenseMap<Operation *, SmallVector<unsigned>> dying;
  for (auto [number, holder] : llvm::enumerate(holders))
    if (!isLost.test(families[number]))
      dying[holder.last].push_back(number);

  IndexBuilder b(end);
  SmallVector<SmallVector<unsigned>> alive(families.getNumClasses());
  unsigned next = 0;
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(block->begin(), end->getIterator()))) {
    for (; next < holders.size() && holders[next].first == &op; ++next)
      alive[families[next]].push_back(next);
    b.setInsertionPointAfter(&op);
    for (unsigned number : dying.lookup(&op)) {
      SmallVector<unsigned> &family = alive[families[number]];
      if (succeeded(release(number, family, b)))
        family.erase(llvm::lower_bound(family, number));
    }
  }

  b.setInsertionPoint(end);
  for (const Holder &holder : holders) {
    if (holder.claims.empty())
      continue;
    end.getMemrefsMutable().append(holder.buffer);
    end.getConditionsMutable().append(buildIsOwned(b, holder));
  }
}

void iu::freeEarly(bufferization::DeallocOp op) {
  // A block with several successors has such an op for each.
  if (op->getBlock()->getNumSuccessors() <= 1)
    EarlyFrees(op).run();
}
