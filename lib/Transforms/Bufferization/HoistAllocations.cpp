//===- HoistAllocations.cpp - Allocate in front of loops ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Bufferization/Lifetimes.h"

#include "Analysis/IntegerValues.h"
#include "Builders/IndexBuilder.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::iu;

/// An allocation is not hoisted if more loop carries than this may alias it.
static constexpr size_t kMaxHolders = 3;
/// A buffer of more elements than this is never allocated speculatively.
static constexpr int64_t kMaxElements = 1 << 30;
/// Hoisted buffers are all alive at once. Small ones are always hoisted, as are
/// those that fit the loop's budget. Allocating the rest is cheap compared with
/// using them, so they are hoisted only if a loop has few.
static constexpr uint64_t kSmallElements = 4096, kBudgetElements = 1 << 19;
static constexpr size_t kMaxLargeBuffers = 3;
/// How many ops deep the computation of a size is followed.
static constexpr unsigned kMaxDepth = 16;

namespace {
/// Computes the sizes of a buffer in front of the loop that allocates it.
class SizeHoister {
public:
  explicit SizeHoister(Operation *loop) : b(loop), loop(loop) {}

  /// Returns null if the size may change from one iteration to the next.
  Value hoist(Value size, unsigned depth = 0);
  /// Returns an upper bound that comes from the extents of buffers that exist,
  /// or null. A buffer within that bound is safe to allocate speculatively.
  Value bound(Value size, unsigned depth = 0);

private:
  Value hoistCarriedSize(memref::DimOp size);

  IndexBuilder b;
  Operation *loop;
  IRMapping hoisted;
};

/// The buffers, allocated before a loop, that replace an allocation in it: one
/// per *holder* (a carry that may hold an earlier iteration's buffer), plus
/// one.
struct Pool {
  static std::optional<Pool> plan(memref::AllocOp alloc, Region &body,
                                  const BufferViewFlowAnalysis &aliases);
  size_t size() const { return holders.size() + 1; }
  SmallVector<memref::AllocOp> build(Operation *loop);

  memref::AllocOp alloc;
  SmallVector<Value> holders = {};
  /// The dynamic sizes, and whether they are those of `alloc` or only bounds.
  SmallVector<Value> sizes = {};
  bool isExact = true;
  /// The number of elements in each buffer, if static.
  std::optional<uint64_t> elements = {};
  bool isLarge = false;
};
} // namespace

/// The extent of a loop carry is invariant if the yielded buffer is allocated
/// with that same extent.
Value SizeHoister::hoistCarriedSize(memref::DimOp size) {
  auto carry = dyn_cast<BlockArgument>(size.getSource());
  auto counted = dyn_cast<scf::ForOp>(loop);
  std::optional<int64_t> axis = size.getConstantIndex();
  if (!carry || !counted || carry.getOwner() != counted.getBody() || !axis)
    return nullptr;
  auto next = counted.getTiedLoopYieldedValue(carry)
                  ->get()
                  .getDefiningOp<memref::AllocOp>();
  if (!next || *axis >= next.getType().getRank() ||
      next.getMixedSizes()[*axis] != OpFoldResult(size.getResult()))
    return nullptr;
  return b.getSize(counted.getTiedLoopInit(carry)->get(), *axis);
}

Value SizeHoister::hoist(Value size, unsigned depth) {
  if (!loop->isAncestor(size.getParentBlock()->getParentOp()))
    return size;
  if (Value known = hoisted.lookupOrNull(size))
    return known;
  Operation *op = size.getDefiningOp();
  if (auto dim = dyn_cast_if_present<memref::DimOp>(op))
    if (Value carried = hoistCarriedSize(dim))
      return carried;
  if (!op || depth == kMaxDepth || !isPure(op) || op->getNumRegions() != 0 ||
      isa<GuardOp, arith::RemSIOp, arith::RemUIOp>(op))
    return nullptr;
  for (Value operand : op->getOperands()) {
    Value outside = hoist(operand, depth + 1);
    if (!outside)
      return nullptr;
    hoisted.map(operand, outside);
  }
  b.clone(*op, hoisted);
  return hoisted.lookup(size);
}

Value SizeHoister::bound(Value size, unsigned depth) {
  if (int64_t most = getRange(size).smax().getSExtValue(); most <= kMaxElements)
    return b.index(most);
  Operation *op = size.getDefiningOp();
  if (!op || depth == kMaxDepth)
    return nullptr;
  if (isa<memref::DimOp>(op))
    return hoist(size);
  auto boundOperand = [&](unsigned i) {
    return bound(op->getOperand(i), depth + 1);
  };
  if (isa<arith::DivUIOp, GuardOp>(op))
    return boundOperand(0);
  if (isa<arith::MinSIOp>(op)) {
    Value second = boundOperand(1);
    return second ? second : boundOperand(0);
  }
  if (isa<arith::SubIOp>(op)) {
    int64_t least = getRange(op->getOperand(1)).smin().getSExtValue();
    Value most = least >= -kMaxElements ? boundOperand(0) : nullptr;
    return most ? b.sub(most, least) : nullptr;
  }

  auto count = dyn_cast<KernelOpInterface>(op);
  if (!isa<arith::AddIOp, arith::MaxSIOp, arith::SelectOp>(op) &&
      (!count || !count.countsPoints()))
    return nullptr;
  ValueRange operands = op->getOperands().drop_front(isa<arith::SelectOp>(op));
  SmallVector<Value> parts;
  for (Value operand : count ? count.getExtents() : operands)
    if (!parts.emplace_back(bound(operand, depth + 1)))
      return nullptr;
  if (count)
    return b.product(parts);
  return isa<arith::AddIOp>(op) ? b.add(parts[0], parts[1])
                                : b.max(parts[0], parts[1]);
}

/// Returns a view of the start of `buffer`, with the sizes of `alloc`.
static Value viewAs(IndexBuilder &b, Value buffer, memref::AllocOp alloc) {
  SmallVector<OpFoldResult> sizes = alloc.getMixedSizes(), strides(sizes);
  SmallVector<int64_t> known = alloc.getType().getStridesAndOffset().first;
  Value stride = b.index(1);
  for (size_t axis : llvm::reverse(llvm::seq(sizes.size()))) {
    strides[axis] = ShapedType::isStatic(known[axis])
                        ? OpFoldResult(b.getIndexAttr(known[axis]))
                        : stride;
    stride = b.mul(b.toValue(sizes[axis]), stride);
  }
  return memref::ReinterpretCastOp::create(b, alloc.getType(), buffer,
                                           b.getIndexAttr(0), sizes, strides);
}

/// Selects, at run time, the first buffer of `pool` that is none of `holders`.
static Value pickUnheld(IndexBuilder &b, ArrayRef<memref::AllocOp> pool,
                        ValueRange holders) {
  SmallVector<Value> held =
      llvm::map_to_vector(holders, [&](Value x) { return b.getAddress(x); });
  Value picked = memref::AllocOp(pool.back());
  for (memref::AllocOp candidate : llvm::reverse(pool.drop_back())) {
    Value address = b.getAddress(candidate);
    Value isFree = b.all(llvm::map_to_vector(
        held, [&](Value other) { return b.ne(address, other); }));
    picked = arith::SelectOp::create(b, isFree, candidate, picked);
  }
  return picked;
}

std::optional<Pool> Pool::plan(memref::AllocOp alloc, Region &body,
                               const BufferViewFlowAnalysis &aliases) {
  Pool pool{alloc};
  BufferViewFlowAnalysis::ValueSetT own = aliases.resolve(alloc);
  for (Value carry : body.getArguments())
    if (own.contains(carry))
      pool.holders.push_back(carry);
  auto escapes = [](Value alias) {
    return llvm::any_of(alias.getUses(), mayEscape);
  };
  if (pool.holders.size() > kMaxHolders || llvm::any_of(own, escapes) ||
      !alloc.getType().getLayout().isIdentity())
    return std::nullopt;

  IndexBuilder b(body.getParentOp());
  SizeHoister hoister(body.getParentOp());
  uint64_t elements = 1;
  bool isStatic = true;
  for (OpFoldResult size : alloc.getMixedSizes()) {
    if (auto dynamic = dyn_cast<Value>(size)) {
      Value most = hoister.bound(dynamic), exact = hoister.hoist(dynamic);
      if (!most || (!exact && !pool.holders.empty()))
        return std::nullopt;
      pool.isExact &= bool(exact);
      // The size may be invalid if the loop never reaches `alloc`, so clamp it.
      pool.sizes.push_back(b.max(exact ? b.min(exact, most) : most, 0));
      size = most;
    }
    std::optional<int64_t> known = getConstantIntValue(size);
    isStatic &= known.has_value();
    elements = llvm::SaturatingMultiply<uint64_t>(elements, known.value_or(1));
  }
  if (elements > kMaxElements)
    return std::nullopt;
  if (isStatic)
    pool.elements = elements;
  return pool;
}

SmallVector<memref::AllocOp> Pool::build(Operation *loop) {
  IndexBuilder b(loop);
  SmallVector<memref::AllocOp> buffers(size());
  for (memref::AllocOp &buffer : buffers) {
    buffer = cast<memref::AllocOp>(b.clone(*alloc));
    buffer.getDynamicSizesMutable().assign(sizes);
  }
  b.setInsertionPoint(alloc);
  // A size that is negative, or has wrapped around, must still fail.
  for (auto [size, room] : llvm::zip_equal(alloc.getDynamicSizes(), sizes))
    if (!size.getDefiningOp<memref::DimOp>())
      b.check(b.inRange(size, b.add(room, 1)), FailureKind::Memory,
              "cannot allocate a tensor this large");
  Value picked = pickUnheld(b, buffers, holders);
  alloc.replaceAllUsesWith(isExact ? picked : viewAs(b, picked, alloc));
  alloc.erase();
  return buffers;
}

/// Finds the allocations in `region` and in its branches.
static void findAllocations(Region &region,
                            SmallVectorImpl<memref::AllocOp> &found) {
  for (Operation &op : region.getOps()) {
    if (auto alloc = dyn_cast<memref::AllocOp>(op))
      found.push_back(alloc);
    else if (isa<scf::IfOp, scf::IndexSwitchOp>(op))
      for (Region &branch : op.getRegions())
        findAllocations(branch, found);
  }
}

/// `settled` has the allocations that must not be hoisted out of outer loops.
static void hoistOutOf(Operation *loop, DenseSet<Operation *> &settled) {
  BufferViewFlowAnalysis aliases(loop);
  SmallVector<Pool> pools;
  size_t numLarge = 0;
  uint64_t budget = kBudgetElements;
  for (Region &body : loop->getRegions()) {
    SmallVector<memref::AllocOp> allocs;
    findAllocations(body, allocs);
    for (memref::AllocOp alloc : allocs) {
      std::optional<Pool> pool = settled.contains(alloc)
                                     ? std::nullopt
                                     : Pool::plan(alloc, body, aliases);
      if (!pool)
        continue;
      if (pool->elements && *pool->elements * pool->size() <= budget)
        budget -= *pool->elements * pool->size();
      else
        pool->isLarge = !pool->elements || *pool->elements > kSmallElements;
      numLarge += pool->isLarge ? pool->size() : 0;
      pools.push_back(std::move(*pool));
    }
  }
  for (Pool &pool : pools) {
    if (pool.isLarge && numLarge > kMaxLargeBuffers)
      continue;
    SmallVector<memref::AllocOp> buffers = pool.build(loop);
    // Each outer loop could multiply the number of buffers, so a pool of more
    // than two is not hoisted again.
    if (buffers.size() > 2)
      settled.insert_range(buffers);
  }
}

void iu::hoistAllocations(Operation *root) {
  DenseSet<Operation *> settled;
  root->walk([&](Operation *op) {
    if (isa<scf::ForOp, scf::WhileOp>(op))
      hoistOutOf(op, settled);
  });
}
