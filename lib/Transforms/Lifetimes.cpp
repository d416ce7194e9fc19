//===- Lifetimes.cpp - When buffers are allocated and freed ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Lifetimes.h"

#include "Analysis/IntegerValues.h"
#include "Utils/IndexBuilder.h"
#include "Utils/Values.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::iu;

using Aliases = BufferViewFlowAnalysis::ValueSetT;

/// A buffer that this many carries may hold is still replaced by a pool.
static constexpr size_t kMaxHolders = 3;
/// A larger buffer is not allocated until it is certain to be needed.
static constexpr int64_t kMaxElements = 1 << 30;
/// How many ops deep the computation of a size is followed.
static constexpr unsigned kMaxDepth = 16;

/// Returns whether the alias may be used in ways that the analysis cannot see.
static bool isLost(Value alias) {
  return llvm::any_of(alias.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    return isa<bufferization::ToTensorOp, memref::DeallocOp, memref::ReallocOp,
               memref::ExtractAlignedPointerAsIndexOp, BranchOpInterface,
               UnrealizedConversionCastOp>(user) ||
           (isa<memref::StoreOp>(user) && use.getOperandNumber() == 0) ||
           (!user->hasTrait<OpTrait::IsTerminator>() &&
            !isa<MemoryEffectOpInterface, CallOpInterface,
                 RegionBranchOpInterface>(user));
  });
}

//===----------------------------------------------------------------------===//
// Out of loops
//===----------------------------------------------------------------------===//

namespace {
/// Computes the sizes of a buffer in front of the loop that allocates it.
class SizeHoister {
public:
  explicit SizeHoister(Operation *loop) : b(loop), loop(loop) {}

  /// Returns null if the size may change from one iteration to the next.
  Value hoist(Value size, unsigned depth = 0);
  /// Returns an upper bound that comes from the extents of buffers that exist,
  /// or null. A buffer within it is safe to allocate on a guess.
  Value bound(Value size, unsigned depth = 0);

private:
  Value hoistCarriedSize(memref::DimOp size);

  IndexBuilder b;
  Operation *loop;
  IRMapping hoisted;
};
} // namespace

/// A carry keeps an extent if the buffer that replaces it is allocated with it.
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

  auto count = dyn_cast<ReduceOp>(op);
  if (!isa<arith::AddIOp, arith::MaxSIOp, arith::SelectOp>(op) &&
      (!count || count.getKind() != ReduceKind::Sum))
    return nullptr;
  SmallVector<Value> parts;
  for (unsigned i :
       llvm::seq<unsigned>(isa<arith::SelectOp>(op), op->getNumOperands()))
    if (!parts.emplace_back(boundOperand(i)))
      return nullptr;
  if (count)
    return b.product(parts);
  return isa<arith::AddIOp>(op) ? b.add(parts[0], parts[1])
                                : b.max(parts[0], parts[1]);
}

/// Returns the start of `buffer`, with the sizes that `alloc` asks for.
static Value viewAs(IndexBuilder &b, Value buffer, memref::AllocOp alloc) {
  SmallVector<OpFoldResult> sizes = alloc.getMixedSizes(), strides(sizes);
  SmallVector<int64_t> known = alloc.getType().getStridesAndOffset().first;
  Value stride = b.index(1);
  for (size_t axis : llvm::reverse(llvm::seq(sizes.size()))) {
    strides[axis] = ShapedType::isStatic(known[axis])
                        ? OpFoldResult(b.getIndexAttr(known[axis]))
                        : stride;
    stride = b.mul(getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes[axis]),
                   stride);
  }
  return memref::ReinterpretCastOp::create(b, alloc.getType(), buffer,
                                           b.getIndexAttr(0), sizes, strides);
}

/// Returns the first of `pool` that none of `holders` is.
static Value pickUnheld(IndexBuilder &b, ArrayRef<memref::AllocOp> pool,
                        ValueRange holders) {
  auto getAddress = [&](Value buffer) -> Value {
    return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
  };
  SmallVector<Value> held = llvm::map_to_vector(holders, getAddress);
  Value picked = memref::AllocOp(pool.back());
  for (memref::AllocOp candidate : llvm::reverse(pool.drop_back())) {
    Value address = getAddress(candidate);
    Value isFree = b.all(llvm::map_to_vector(
        held, [&](Value other) { return b.ne(address, other); }));
    picked = arith::SelectOp::create(b, isFree, candidate, picked);
  }
  return picked;
}

/// Replaces `alloc` with buffers from in front of its loop: one for each carry
/// that may hold what an earlier iteration allocated, and one more.
static SmallVector<memref::AllocOp> hoistOutOfLoop(memref::AllocOp alloc,
                                                   const Aliases &aliases) {
  Region *body = alloc->getParentRegion();
  while (isa<scf::IfOp, scf::IndexSwitchOp>(body->getParentOp()))
    body = body->getParentRegion();
  Operation *loop = body->getParentOp();
  if (!isa<scf::ForOp, scf::WhileOp>(loop) ||
      !alloc.getType().getLayout().isIdentity())
    return {};
  SmallVector<Value> holders;
  for (Value carry : body->getArguments())
    if (aliases.contains(carry))
      holders.push_back(carry);
  if (holders.size() > kMaxHolders)
    return {};

  IndexBuilder b(loop);
  SizeHoister hoister(loop);
  SmallVector<Value> sizes;
  bool isExact = true;
  uint64_t elements = 1;
  for (OpFoldResult size : alloc.getMixedSizes()) {
    if (auto dynamic = dyn_cast<Value>(size)) {
      Value most = hoister.bound(dynamic), exact = hoister.hoist(dynamic);
      if (!most || (!exact && !holders.empty()))
        return {};
      isExact &= bool(exact);
      // The size need make sense only if the loop gets as far as `alloc`.
      sizes.push_back(b.max(exact ? b.min(exact, most) : most, 0));
      size = most;
    }
    elements = llvm::SaturatingMultiply<uint64_t>(
        elements, getConstantIntValue(size).value_or(1));
  }
  if (elements > kMaxElements)
    return {};

  SmallVector<memref::AllocOp> pool(holders.size() + 1);
  for (memref::AllocOp &buffer : pool) {
    buffer = cast<memref::AllocOp>(b.clone(*alloc));
    buffer.getDynamicSizesMutable().assign(sizes);
  }
  b.setInsertionPoint(alloc);
  // A size that is negative, or has wrapped around, must still fail.
  for (auto [size, room] : llvm::zip_equal(alloc.getDynamicSizes(), sizes))
    if (!size.getDefiningOp<memref::DimOp>())
      b.check(b.inRange(size, b.add(room, 1)), FailureKind::Memory,
              "cannot allocate a tensor this large");
  Value picked = pickUnheld(b, pool, holders);
  alloc.replaceAllUsesWith(isExact ? picked : viewAs(b, picked, alloc));
  return pool;
}

static void hoistOutOfLoops(memref::AllocOp alloc, const Aliases &aliases,
                            SmallVectorImpl<Operation *> &replaced) {
  SmallVector<memref::AllocOp> pool = hoistOutOfLoop(alloc, aliases);
  if (!pool.empty())
    replaced.push_back(alloc);
  // Pools multiply with each loop around them, so only small ones go on.
  if (pool.size() <= 2)
    for (memref::AllocOp buffer : pool)
      hoistOutOfLoops(buffer, aliases, replaced);
}

//===----------------------------------------------------------------------===//
// Early frees
//===----------------------------------------------------------------------===//

static void freeAfterLastUse(memref::AllocOp alloc, const Aliases &aliases) {
  Block *block = alloc->getBlock();
  Operation *last = alloc;
  for (Value alias : aliases) {
    for (Operation *user : alias.getUsers()) {
      Operation *outer = block->findAncestorOpInBlock(*user);
      if (!outer || outer->hasTrait<OpTrait::IsTerminator>())
        return;
      if (last->isBeforeInBlock(outer))
        last = outer;
    }
  }
  OpBuilder builder(block, std::next(last->getIterator()));
  auto dealloc = memref::DeallocOp::create(builder, alloc.getLoc(), alloc);
  StringRef manual = bufferization::BufferizationDialect::kManualDeallocation;
  alloc->setAttr(manual, builder.getUnitAttr());
  dealloc->setAttr(manual, builder.getUnitAttr());
}

void iu::planLifetimes(func::FuncOp function) {
  SmallVector<memref::AllocOp> tracked;
  DenseSet<Operation *> lost;
  BufferViewFlowAnalysis before(function);
  function.walk([&](memref::AllocOp alloc) {
    if (llvm::any_of(before.resolve(alloc), isLost))
      lost.insert(alloc);
    else
      tracked.push_back(alloc);
  });

  SmallVector<Operation *> replaced;
  for (memref::AllocOp alloc : tracked)
    hoistOutOfLoops(alloc, before.resolve(alloc), replaced);
  for (Operation *alloc : replaced)
    alloc->erase();

  BufferViewFlowAnalysis after(function);
  function.walk([&](memref::AllocOp alloc) {
    if (!lost.contains(alloc))
      freeAfterLastUse(alloc, after.resolve(alloc));
  });
}
