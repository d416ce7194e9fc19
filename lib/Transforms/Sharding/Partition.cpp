//===- Partition.cpp - The code of one rank -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ExtentAnalysis.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Common/Callees.h"
#include "Transforms/Sharding/Partitioner.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Shard/IR/ShardDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/xxhash.h"

namespace mlir::iu {
#define GEN_PASS_DEF_PARTITIONPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

RankedTensorType iu::getShardType(Type type) {
  auto whole = cast<RankedTensorType>(type);
  SmallVector<int64_t> shape(whole.getShape());
  shape.front() = ShapedType::kDynamic;
  return whole.clone(shape);
}

Value Partitioner::buildExtent(TensorBuilder &b, const Sharding &sharding) {
  Value rows = ShapedType::isStatic(sharding.rows)
                   ? b.index(sharding.rows)
                   : NumRowsOp::create(b, sharding.table);
  return b.mul(rows, sharding.block);
}

/// One rank may have a constant where another has an argument, so each use of
/// either counts.
void Partitioner::requireSameCaptures(TensorBuilder &b, Operation *op) {
  for (Region &region : op->getRegions()) {
    region.walk([&](Operation *user) {
      for (Value operand : user->getOperands()) {
        if (!region.isAncestor(operand.getParentRegion()))
          requireSame(b, operand);
        else if (matchPattern(operand, m_Constant()))
          requireSame(b, b.clone(*operand.getDefiningOp())->getResult(0));
      }
    });
  }
}

void Partitioner::replace(Operation *op, ValueRange values) {
  for (auto [result, value] : llvm::zip_equal(op->getResults(), values)) {
    if (std::optional<Sharding> sharding = analysis.lookup(result))
      analysis.set(value, *sharding);
    analysis.forget(result);
  }
  IRRewriter(op).replaceOp(op, values);
}

/// All ranks must take the same path, also where no exchange would tell.
void Partitioner::rewriteControlFlow(Operation *op) {
  for (auto [use, value] : getFlows(op))
    if (analysis.lookup(value))
      conform(*use, value);
  auto loop = dyn_cast<scf::WhileOp>(op);
  Operation *chooser = loop ? loop.getConditionOp() : op;
  TensorBuilder b(chooser);
  for (Value choice :
       chooser->getOperands().take_front(isa<scf::ForOp>(op) ? 3 : 1))
    requireSame(b, choice);
}

void Partitioner::rewrite(Operation *op) {
  TensorBuilder b(op);
  Value shard = analysis.findSharded(op->getOperands());
  if (isa<RegionBranchOpInterface>(op))
    return rewriteControlFlow(op);
  if (func::FuncOp clone = analysis.getClone(op)) {
    op->setAttr("callee", SymbolRefAttr::get(clone));
    for (auto [direction, like] : getDirections(op, clone))
      if (analysis.lookup(like))
        conform(*direction, like);
    return;
  }
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    if (dim.getConstantIndex().value_or(0) != 0)
      return;
    Value extent = buildExtent(b, *analysis.lookup(shard));
    if (!dim.getConstantIndex())
      extent =
          b.select(b.eq(dim.getIndex(), 0), extent, b.clone(*op)->getResult(0));
    return replace(op, extent);
  }
  if (auto indexed = dyn_cast<IndexedOpInterface>(op))
    return analysis.isLocal(indexed) ? rewriteLocal(indexed)
                                     : rewriteRemote(indexed);
  if (auto dense = dyn_cast<linalg::LinalgOp>(op)) {
    rewriteDense(dense, analysis.getRowLoop(dense), shard);
    if (!analysis.lookup(op->getResult(0)))
      replace(op, reduceAcrossRanks(dense));
    return;
  }
  if (isa<tensor::ExpandShapeOp>(op))
    return rewriteExpansion(op);

  requireSameCaptures(b, op);
  for (OpOperand &operand : op->getOpOperands()) {
    if (isTensor(operand.get()))
      conform(operand, shard);
    else
      requireSame(b, operand.get());
  }
}

/// Returns the ops of `function` that must be rewritten. Those in a loop or a
/// branch come before it.
static SmallVector<Operation *> findOps(const ShardingAnalysis &analysis,
                                        func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.getBody().walk([&](Operation *op) {
    if (!op->hasTrait<OpTrait::IsTerminator>() &&
        (analysis.findSharded(getInputs(op)) || analysis.getClone(op)))
      ops.push_back(op);
  });
  return ops;
}

/// Returns a hash of what the functions do to sharded tensors. It leaves out
/// extents and constants, since each rank may compile for a batch of its own.
static uint64_t getFingerprint(const ShardingAnalysis &analysis) {
  func::FuncOp entry = analysis.getFunctions().front();
  std::string text = entry.getName().str();
  llvm::raw_string_ostream os(text);
  for (BlockArgument argument : entry.getArguments())
    if (analysis.lookup(argument))
      os << getElementTypeOrSelf(argument);
  auto addName = [&](Operation *op) {
    if (!op->hasTrait<OpTrait::ConstantLike>())
      os << op->getName();
  };
  for (func::FuncOp function : analysis.getFunctions()) {
    for (Operation *op : findOps(analysis, function)) {
      if (isa<tensor::CastOp, tensor::DimOp>(op))
        continue;
      for (Value operand : op->getOperands())
        if (std::optional<Sharding> sharding = analysis.lookup(operand))
          os << sharding->table;
      if (isa<RegionBranchOpInterface>(op))
        addName(op);
      else
        op->walk(addName);
    }
  }
  return llvm::xxh3_64bits(text);
}

void Partitioner::rewrite(func::FuncOp function) {
  SmallVector<Operation *> ops = findOps(analysis, function);
  // Tables with as many rows have shards with as many. Sparse steps need that.
  SmallVector<std::pair<Value, Value>> equals;
  SmallVector<Value> tables;
  ExtentAnalysis extents;
  for (Value table : function.getArguments()) {
    if (!analysis.lookup(table))
      continue;
    const Value *same = llvm::find_if(tables, [&](Value earlier) {
      return analysis.lookup(earlier)->block == analysis.lookup(table)->block &&
             extents.areEqual({earlier, 0}, {table, 0});
    });
    if (same != tables.end())
      equals.emplace_back(*same, table);
    tables.push_back(table);
  }

  auto retype = [&](ValueRange values) {
    for (Value value : values)
      if (analysis.lookup(value))
        value.setType(getShardType(value.getType()));
  };
  function.walk([&](Block *block) {
    retype(block->getArguments());
    for (Operation &op : *block)
      retype(op.getResults());
  });
  for (Operation *op : ops)
    rewrite(op);
  knownTargets.clear();

  Block &body = function.front();
  TensorBuilder b(&body.front());
  for (auto [x, y] : equals)
    b.assertThat(b.eq(b.getSize(x, 0), b.getSize(y, 0)),
                 "sharded tables differ in their number of rows");
  function.setType(b.getFunctionType(body.getArgumentTypes(),
                                     body.back().getOperandTypes()));
  for (unsigned i : llvm::seq(function.getNumArguments()))
    function.removeArgAttr(i, IUDialect::kShardedAttrName);
}

void Partitioner::run() {
  uint64_t fingerprint = getFingerprint(analysis);
  for (func::FuncOp function : analysis.getFunctions())
    rewrite(function);

  func::FuncOp entry = analysis.getFunctions().front();
  Operation *end = entry.front().getTerminator();
  for (auto [i, result] : llvm::enumerate(end->getOperands()))
    if (analysis.lookup(result))
      entry.setResultAttr(i, kShardAttrName, UnitAttr::get(entry.getContext()));

  // The first exchange compares the programs. `iu-hoist-checks` moves the last
  // above the writes, which then wait for the checks of all ranks.
  auto start = llvm::find_if(entry.front(), [](Operation &op) {
    return !ExtentAnalysis::mayPrecedePremise(&op);
  });
  for (Operation *next : {&*start, end}) {
    TensorBuilder b(next);
    ExchangeOp::create(b, TypeRange(), {}, {}, {}, {}, fingerprint);
  }
}

namespace {
struct PartitionPass : iu::impl::PartitionPassBase<PartitionPass> {
  using Base::Base;

  void runOnOperation() override {
    // Callees are cloned as they were written, so all analyses come first.
    SmallVector<func::FuncOp> entries, callees;
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.isPublic() && isCollective(function))
        entries.push_back(function);
    SmallVector<ShardingAnalysis, 0> analyses(entries.size());
    for (auto [entry, analysis] : llvm::zip_equal(entries, analyses)) {
      if (!hasRuntime) {
        emitError(entry.getLoc(), "sharded tensors and sums over ranks run "
                                  "only on the CPU, with the runtime");
        return signalPassFailure();
      }
      llvm::append_range(callees, getReachableFunctions(entry));
      if (failed(analysis.run(entry)))
        return signalPassFailure();
      llvm::append_range(callees, analysis.getFunctions());
    }
    for (ShardingAnalysis &analysis : analyses)
      Partitioner(analysis).run();
    eraseUnusedFunctions(
        SetVector<func::FuncOp>(llvm::from_range, callees).takeVector());
  }
};
} // namespace
