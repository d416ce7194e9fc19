//===- MergeExchanges.cpp - One exchange for several lists ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Ranks that have compiled for different extents must merge alike. So this runs
// before any op is folded, and takes no decision from a shape.
//
//===----------------------------------------------------------------------===//

#include "IR/Values.h"
#include "Transforms/Sharding/Routes.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::iu;

/// Moves what `later` depends on above `earlier`. Fails if that would move
/// `earlier` itself, another exchange, or an op with effects.
static LogicalResult hoistInputs(ExchangeOp later, ExchangeOp earlier) {
  SetVector<Operation *> needed;
  needed.insert(later);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < needed.size(); ++i) {
    for (Value input : getInputs(needed[i])) {
      Operation *op = input.getDefiningOp();
      if (!op || op->getBlock() != later->getBlock() ||
          op->isBeforeInBlock(earlier))
        continue;
      if (!hasNoEffects(op))
        return failure();
      needed.insert(op);
    }
  }
  SmallVector<Operation *> ops(llvm::drop_begin(needed));
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *op : ops)
    op->moveBefore(earlier);
  return success();
}

static ExchangeOp merge(ExchangeOp earlier, ExchangeOp later) {
  auto both = [&](auto getOperands) {
    SmallVector<Value> operands = getOperands(earlier);
    llvm::append_range(operands, getOperands(later));
    return operands;
  };
  IRRewriter rewriter(earlier);
  SmallVector<Value> dests = both(std::mem_fn(&ExchangeOp::getDests));
  auto merged = ExchangeOp::create(
      rewriter, earlier.getLoc(), ValueRange(dests).getTypes(),
      both(std::mem_fn(&ExchangeOp::getSources)), dests,
      both(std::mem_fn(&ExchangeOp::getSent)),
      both(std::mem_fn(&ExchangeOp::getReceived)), earlier.getTag());
  size_t count = earlier.getNumResults();
  rewriter.replaceOp(earlier, merged.getResults().take_front(count));
  rewriter.replaceOp(later, merged.getResults().drop_front(count));
  return merged;
}

static void mergeExchanges(Block &block, Cargo cargo) {
  SmallVector<ExchangeOp> kept;
  for (ExchangeOp op : llvm::to_vector(block.getOps<ExchangeOp>())) {
    if (op.getSources().empty() || op.getTag() != uint64_t(cargo))
      continue;
    ExchangeOp *partner = llvm::find_if(kept, [&](ExchangeOp earlier) {
      return succeeded(hoistInputs(op, earlier));
    });
    if (partner == kept.end())
      kept.push_back(op);
    else
      *partner = merge(*partner, op);
  }
}

void iu::mergeExchanges(func::FuncOp function) {
  function.walk([](Block *block) {
    for (Cargo cargo :
         {Cargo::Counts, Cargo::Indices, Cargo::Replies, Cargo::Values})
      ::mergeExchanges(*block, cargo);
  });
  unsigned number = 0;
  function.walk([&](ExchangeOp op) {
    if (op.getSources().empty())
      return;
    std::string text = std::to_string(number++);
    for (Value source : op.getSources())
      llvm::raw_string_ostream(text) << getElementTypeOrSelf(source);
    op.setTag(llvm::xxh3_64bits(text));
  });
}
