//===- InsertPolls.cpp - Let the host interrupt a long call ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Work is measured in executed ops. A function that may run for long gets a
// counter, its *budget*. It subtracts the work that it does, and calls `iuPoll`
// when the budget is used up:
//
//   budget -= work
//   if (budget < 0) { budget = interval; iuPoll(); }
//
// So no thread or signal handler has to watch the clock. The work is estimated:
// a poor estimate changes how often the code polls, and never a result.
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/CUDA/Ptx.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_INSERTPOLLSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// A branch, or a loop whose trip count is only bounded, adds at most this to
/// the estimate for the code around it. If it can do more, it charges the
/// budget itself, or that code would poll far too often when the work is
/// skipped.
static constexpr int64_t kMaxEstimatedWork = 8192;
/// A loop body with this much work can afford to charge on every iteration.
static constexpr int64_t kLongBody = 256;
/// These limits make the length of a strip fit in 32 bits.
static constexpr int64_t kMaxStep = 1 << 10, kMaxInterval = 1 << 20;
/// What `boundSpan` returns if it knows no bound.
static constexpr int64_t kUnbounded = INT32_MAX;

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// Estimates the largest `high - low`, or `high` if `low` is null. It knows the
/// bounds that tiling and vectorizing build, such as `min(low + 64, n)`.
static int64_t boundSpan(Value high, Value low, unsigned depth = 6) {
  if (high == low)
    return 0;
  if (depth-- == 0)
    return kUnbounded;
  if (low && isZeroInteger(low))
    low = nullptr;
  if (std::optional<int64_t> known = getConstantIntValue(high); known && !low)
    return std::clamp<int64_t>(*known, 0, kUnbounded);
  if (auto start = low ? low.getDefiningOp<arith::SubIOp>() : nullptr;
      start && start.getLhs() == high)
    return boundSpan(start.getRhs(), nullptr, depth);

  Operation *op = high.getDefiningOp();
  if (!op)
    return kUnbounded;
  auto bound = [&](unsigned operand, Value from) {
    return boundSpan(op->getOperand(operand), from, depth);
  };
  if (isa<arith::MinSIOp>(op))
    return std::min(bound(0, low), bound(1, low));
  if (isa<arith::MaxSIOp>(op))
    return std::max(bound(0, low), bound(1, low));
  if (isa<arith::AddIOp>(op))
    return std::min(bound(0, low) + bound(1, nullptr), kUnbounded);
  if (isa<arith::SubIOp>(op) &&
      op->getOperand(1).getDefiningOp<arith::RemUIOp>())
    return bound(0, low);
  if (isa<arith::SubIOp>(op) && !low)
    return bound(0, op->getOperand(1));
  if (isa<arith::RemUIOp>(op) && !low)
    return bound(1, nullptr);
  return kUnbounded;
}

/// Nests `loop` in an outer loop that runs it in strips, each of which advances
/// the counter by at most `length`. Calls `finish` after a strip, with its
/// length.
static void stripMine(scf::ForOp loop, int64_t length,
                      function_ref<void(IndexBuilder &, Value)> finish) {
  IndexBuilder b(loop);
  Value begin = loop.getLowerBound(), end = loop.getUpperBound();
  end = loop.getUnsignedCmp() ? b.createOrFold<arith::MaxUIOp>(end, begin)
                              : b.max(end, begin);
  Value most =
      arith::ConstantOp::create(b, b.getIntegerAttr(end.getType(), length));
  SmallVector<Value> inits = {begin};
  llvm::append_range(inits, loop.getInitArgs());
  TypeRange types = ValueRange(inits);

  // The counter of an `scf.for` over the strips could overflow.
  auto strips = scf::WhileOp::create(b, types, inits);
  loop->replaceAllUsesWith(strips.getResults().drop_front());
  b.fillRegion(strips.getBefore(), types, [&](ValueRange state) {
    Value span = arith::MinUIOp::create(b, b.sub(end, state.front()), most);
    SmallVector<Value> next = {b.add(state.front(), span)};
    loop->moveBefore(b.getBlock(), b.getInsertionPoint());
    loop.setLowerBound(state.front());
    loop.setUpperBound(next.front());
    loop.getInitArgsMutable().assign(state.drop_front());
    llvm::append_range(next, loop.getResults());
    finish(b, b.toIndex(span));
    scf::ConditionOp::create(b, b.ne(next.front(), end), next);
  });
  b.fillRegion(strips.getAfter(), types,
               [&](ValueRange state) { scf::YieldOp::create(b, state); });
}

/// Rewrites `loop` as `if (upper - lower <= length) copy else loop`.
static void versionShortLoop(scf::ForOp loop, int64_t length) {
  IndexBuilder b(loop);
  Value span = b.sub(loop.getUpperBound(), loop.getLowerBound());
  Value isShort = arith::CmpIOp::create(
      b, arith::CmpIPredicate::ule, span,
      arith::ConstantOp::create(b, b.getIntegerAttr(span.getType(), length)));
  auto branch =
      scf::IfOp::create(b, loop.getResultTypes(),
                        LLVM::ExpectOp::create(b, isShort, b.boolean(true)),
                        /*addThenBlock=*/false, /*addElseBlock=*/false);
  loop->replaceAllUsesWith(branch);
  b.fillRegion(branch.getThenRegion(), {}, [&](ValueRange) {
    scf::YieldOp::create(b, b.clone(*loop)->getResults());
  });
  b.fillRegion(branch.getElseRegion(), {}, [&](ValueRange) {
    loop->moveBefore(scf::YieldOp::create(b, loop.getResults()));
  });
}

/// Rewrites `scf.forall` and `scf.parallel` as `scf.for`.
static LogicalResult serializeLoops(func::FuncOp function,
                                    const FrozenRewritePatternSet &patterns) {
  SmallVector<Operation *> loops;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<scf::ForallOp, scf::ParallelOp>(op))
      return WalkResult::advance();
    loops.push_back(op);
    return WalkResult::skip();
  });
  ConversionTarget target(*function.getContext());
  target.addIllegalOp<scf::ForallOp, scf::ParallelOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  return applyPartialConversion(loops, target, patterns);
}

//===----------------------------------------------------------------------===//
// Counting work
//===----------------------------------------------------------------------===//

namespace {
/// Each `visit` method inserts code that charges the budget for some of the
/// work of its argument. It returns an estimate of the rest, which its caller
/// must charge or pass on.
class PollInserter {
public:
  PollInserter(SymbolTable &symbols, func::FuncOp poll, int64_t interval)
      : symbols(symbols), poll(poll), interval(interval) {}

  /// Keeps polls out of `function` and its callees.
  void exempt(func::FuncOp function);
  int64_t visitFunction(func::FuncOp function);

private:
  int64_t visitBlock(Block &block, bool isConditional = false);
  int64_t visitOp(Operation *op);
  int64_t visitFor(scf::ForOp loop);
  int64_t visitWhile(scf::WhileOp loop);
  int64_t visitCall(func::CallOp call);
  int64_t visitCopy(memref::CopyOp copy);
  /// Polls before a recursive or indirect call, whose work has no bound.
  int64_t pollBefore(Operation *call);

  /// Takes `work` from the function's budget, and polls if that is used up.
  void charge(IndexBuilder &b, IndexBuilder::Operand work);
  void buildPoll(IndexBuilder &b);
  Value getBudget(IndexBuilder &b);

  SymbolTable &symbols;
  func::FuncOp poll;
  int64_t interval;
  /// Tells `visitFor` whether a loop's body has been given a poll.
  int64_t numPolls = 0;
  DenseMap<Operation *, Value> budgets;
  /// The uncharged work of each function; none while it is being visited.
  DenseMap<Operation *, std::optional<int64_t>> workOfFunction;
};
} // namespace

void PollInserter::exempt(func::FuncOp function) {
  if (function && workOfFunction.try_emplace(function, 1).second)
    function.walk([&](func::CallOp call) {
      exempt(symbols.lookup<func::FuncOp>(call.getCallee()));
    });
}

/// Returns the address of the current function's budget, an `alloca` that LLVM
/// promotes to a register.
Value PollInserter::getBudget(IndexBuilder &b) {
  auto function = b.getBlock()->getParent()->getParentOfType<func::FuncOp>();
  Value &budget = budgets[function];
  if (!budget) {
    budget = allocateInFrame(b, b.getI64Type());
    OpBuilder::InsertionGuard restore(b);
    b.setInsertionPointAfterValue(budget);
    LLVM::StoreOp::create(b, buildI64(b, interval), budget);
  }
  return budget;
}

void PollInserter::buildPoll(IndexBuilder &b) {
  func::CallOp::create(b, poll);
  ++numPolls;
}

void PollInserter::charge(IndexBuilder &b, IndexBuilder::Operand work) {
  Value budget = getBudget(b);
  Value old = LLVM::LoadOp::create(b, b.getI64Type(), budget);
  Value left = b.sub(b.toIndex(old), work);
  LLVM::StoreOp::create(b, arith::IndexCastOp::create(b, b.getI64Type(), left),
                        budget);
  b.ifThen(LLVM::ExpectOp::create(b, b.lt(left, 0), b.boolean(false)), [&] {
    LLVM::StoreOp::create(b, buildI64(b, interval), budget);
    buildPoll(b);
  });
}

int64_t PollInserter::pollBefore(Operation *call) {
  IndexBuilder b(call);
  buildPoll(b);
  return interval;
}

int64_t PollInserter::visitFunction(func::FuncOp function) {
  if (auto [known, isNew] = workOfFunction.try_emplace(function); !isNew)
    return known->second.value_or(interval);
  int64_t pollsBefore = numPolls, work = 1;
  for (Block &block : function.getBody())
    work += visitBlock(block);
  // A function that returns may have spent nearly a whole budget without a
  // poll.
  work = budgets.contains(function) ? interval : std::min(work, interval);
  numPolls = pollsBefore;
  workOfFunction[function] = work;
  return work;
}

int64_t PollInserter::visitBlock(Block &block, bool isConditional) {
  // An op that reports a whole `interval` has polled inside. So only two of
  // them in a row need a charge between them.
  int64_t work = 0, limit = 2 * interval;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (work >= limit ||
        (isConditional && op == &block.back() && work >= kMaxEstimatedWork)) {
      IndexBuilder b(op);
      charge(b, std::exchange(work, 0));
    }
    work += visitOp(op);
  }
  return work;
}

int64_t PollInserter::visitFor(scf::ForOp loop) {
  int64_t pollsBefore = numPolls;
  int64_t work = visitBlock(*loop.getBody());
  int64_t step = getConstantIntValue(loop.getStep()).value_or(0);
  // Leave a loop that is known to be short to the code around it.
  if (step > 0) {
    std::optional<APInt> known = loop.getStaticTripCount();
    int64_t span = boundSpan(loop.getUpperBound(), loop.getLowerBound());
    int64_t trips = known ? int64_t(known->getLimitedValue(kUnbounded))
                          : llvm::divideCeilSigned(span, step);
    if ((known || span != kUnbounded) &&
        trips * work <
            (known ? interval : std::min(kMaxEstimatedWork, interval)))
      return trips * work;
    // A bounded loop pays in advance. A poll inside it would make LLVM spill
    // the registers that it carries, such as a tile of a matrix product.
    if (span != kUnbounded && trips * work < interval &&
        loop.getStep().getType().isIndex()) {
      IndexBuilder b(loop);
      Value length =
          b.max(b.sub(loop.getUpperBound(), loop.getLowerBound()), 0);
      charge(b, b.mul(length, llvm::divideCeilSigned(work, step)));
      return 1;
    }
  }

  // Charge each iteration, if that costs little or strips are not possible.
  Type counter = loop.getStep().getType();
  if (numPolls != pollsBefore || work >= kLongBody || step <= 0 ||
      step > kMaxStep ||
      (counter.isInteger() && counter.getIntOrFloatBitWidth() < 32)) {
    IndexBuilder b(loop.getBody()->getTerminator());
    charge(b, work);
    return 1;
  }
  int64_t workPerUnit = llvm::divideCeilSigned(work, step);
  int64_t trips = llvm::divideCeilSigned(interval, workPerUnit * step);
  // An inner loop of unknown length, as over a row, may be so short that even
  // one strip would slow it down. Short runs get a copy with no strips.
  bool mayBeRow = !loop.getStaticTripCount() &&
                  loop->getParentOfType<LoopLikeOpInterface>();
  if (mayBeRow)
    versionShortLoop(loop, kLongBody / workPerUnit);
  stripMine(loop, trips * step, [&](IndexBuilder &b, Value span) {
    charge(b, b.mul(span, workPerUnit));
  });
  return mayBeRow ? kLongBody : 1;
}

int64_t PollInserter::visitWhile(scf::WhileOp loop) {
  int64_t test = visitBlock(*loop.getBeforeBody());
  int64_t body = visitBlock(*loop.getAfterBody());
  IndexBuilder b(loop.getYieldOp());
  charge(b, test + body);
  return test;
}

int64_t PollInserter::visitCall(func::CallOp call) {
  // The runtime may wait for the GPU in such a call.
  if (isFallibleRuntimeCall(call))
    return interval;
  auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
  if (auto found = workOfFunction.find(callee);
      found != workOfFunction.end() && !found->second)
    return pollBefore(call);

  int64_t work = visitFunction(callee);
  if (func::FuncOp task = getTaskFunction(call, symbols))
    work += visitFunction(task);
  return work;
}

int64_t PollInserter::visitCopy(memref::CopyOp copy) {
  auto type = dyn_cast<MemRefType>(copy.getSource().getType());
  if (!type)
    return interval;
  if (type.hasStaticShape())
    return std::min(type.getNumElements(), interval);
  IndexBuilder b(copy);
  charge(b, b.product(b.getSizes(copy.getSource())));
  return 1;
}

int64_t PollInserter::visitOp(Operation *op) {
  return TypeSwitch<Operation *, int64_t>(op)
      .Case([&](scf::ForOp op) { return visitFor(op); })
      .Case([&](scf::WhileOp op) { return visitWhile(op); })
      .Case([&](func::CallOp op) { return visitCall(op); })
      .Case([&](func::CallIndirectOp op) { return pollBefore(op); })
      .Case([&](memref::CopyOp op) { return visitCopy(op); })
      .Default([&](Operation *op) {
        int64_t most = 0;
        // A poll can return from the function only out of `scf`'s regions.
        if (isa<scf::ExecuteRegionOp, scf::IfOp, scf::IndexSwitchOp>(op))
          for (Region &region : op->getRegions())
            for (Block &block : region)
              most = std::max(most, visitBlock(block, /*isConditional=*/true));
        return most + 1;
      });
}

namespace {
struct InsertPollsPass : iu::impl::InsertPollsPassBase<InsertPollsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
    SymbolTable symbols(module);
    Builder b(module);
    FailureOr<func::FuncOp> poll =
        declareRuntimeFunction(symbols, "iuPoll", b.getFunctionType({}, {}));
    if (failed(poll))
      return signalPassFailure();
    (*poll)->setAttr("passthrough", b.getStrArrayAttr({"cold", "nounwind"}));

    PollInserter inserter(symbols, *poll,
                          std::clamp<int64_t>(interval, 1, kMaxInterval));
    RewritePatternSet owned(&getContext());
    populateSCFToControlFlowConversionPatterns(owned);
    FrozenRewritePatternSet patterns(std::move(owned));
    for (func::FuncOp function : functions) {
      if (function->hasAttr(cuda::kThreadsAttrName))
        inserter.exempt(function);
      else if (failed(serializeLoops(function, patterns)))
        return signalPassFailure();
    }
    for (func::FuncOp function : functions)
      inserter.visitFunction(function);
    if (poll->symbolKnownUseEmpty(module))
      symbols.erase(*poll);
  }
};
} // namespace
