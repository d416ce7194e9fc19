//===- DeferChecks.cpp - Check indices where they are used ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Builders/KernelBody.h"
#include "Codegen/Common/Plan.h"
#include "Codegen/Common/Prepare.h"
#include "mlir/Analysis/AliasAnalysis/LocalAliasAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::iu {
#define GEN_PASS_DEF_DEFERCHECKSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

//===----------------------------------------------------------------------===//
// Which checks can be deferred
//===----------------------------------------------------------------------===//

namespace {
/// A reduction over indices, the check of its result, and the arithmetic
/// between them.
struct ArrayCheck {
  ReduceOp reduce;
  CheckOp check;
  SmallVector<Operation *> ops;
};
} // namespace

/// Matches a reduction whose result is used only to compute one check.
static std::optional<ArrayCheck> matchArrayCheck(ReduceOp reduce) {
  CheckOp check;
  SetVector<Operation *> ops;
  ops.insert(reduce);
  for (size_t i = 0; i < ops.size(); ++i) {
    Operation *op = ops[i];
    if (op->getBlock() != reduce->getBlock())
      return std::nullopt;
    if (!check && isa<CheckOp>(op)) {
      check = cast<CheckOp>(op);
      continue;
    }
    if (i != 0 && (op->use_empty() ||
                   !isa_and_present<arith::ArithDialect>(op->getDialect())))
      return std::nullopt;
    ops.insert_range(op->getUsers());
  }
  if (!check)
    return std::nullopt;
  ArrayCheck match{reduce, check, ops.takeVector()};
  llvm::sort(match.ops, std::mem_fn(&Operation::isBeforeInBlock));
  return match;
}

/// Returns the kernel that holds every use of the witness, or null.
static Operation *findOnlyKernel(CheckOp check) {
  Operation *kernel = nullptr;
  SetVector<Operation *> users(llvm::from_range, check->getUsers());
  for (size_t i = 0; i < users.size(); ++i) {
    Operation *user = users[i];
    if (isa<arith::AndIOp>(user)) {
      users.insert_range(user->getUsers());
      continue;
    }
    Operation *parent = user->getParentOp();
    if (!isa<CombineOp, GuardOp>(user) || (kernel && parent != kernel) ||
        !isa<ScatterOp, linalg::GenericOp>(parent) ||
        parent->getBlock() != check->getBlock())
      return nullptr;
    kernel = parent;
  }
  return kernel;
}

/// Returns whether `reduce` may move behind `kernel`: the ops that it passes
/// write only local allocations, which a failure discards, and not its inputs.
static bool canMoveBehind(ReduceOp reduce, Operation *kernel) {
  SmallVector<Value> inputs;
  reduce.walk([&](memref::LoadOp load) { inputs.push_back(load.getMemRef()); });
  LocalAliasAnalysis aliases;
  auto isHarmless = [&](const MemoryEffects::EffectInstance &effect) {
    if (isa<MemoryEffects::Read, MemoryEffects::Allocate>(effect.getEffect()))
      return true;
    auto buffer = dyn_cast_if_present<MemrefValue>(effect.getValue());
    return buffer &&
           memref::skipViewLikeOps(buffer).getDefiningOp<memref::AllocOp>() &&
           llvm::all_of(inputs, [&](Value input) {
             return aliases.alias(buffer, input).isNo();
           });
  };
  return llvm::all_of(
      llvm::make_range(reduce->getIterator(), ++kernel->getIterator()),
      [&](Operation &op) {
        auto effects = getEffectsRecursively(&op);
        return isa<CheckOp>(op) ||
               (effects && llvm::all_of(*effects, isHarmless));
      });
}

static bool hasManyIndices(ReduceOp reduce) {
  StaticCount count = getStaticProduct(reduce.getExtents());
  return !count || *count >= TargetInfo().minUncachedIndices;
}

/// Returns whether the outer loops of `kernel` are those of `reduce`, so that
/// it meets each index once.
static bool startsWithLoopsOf(ScatterOp kernel, ReduceOp reduce) {
  auto getLoops = [](ValueRange extents) {
    return llvm::filter_to_vector(
        extents, [](Value extent) { return !isOneInteger(extent); });
  };
  SmallVector<Value> outer = getLoops(reduce.getExtents()),
                     all = getLoops(kernel.getExtents());
  return outer.size() <= all.size() &&
         llvm::all_of(llvm::zip(outer, all),
                      [](auto pair) { return std::apply(areEqual, pair); });
}

//===----------------------------------------------------------------------===//
// A kernel that is safe without its checks
//===----------------------------------------------------------------------===//

namespace {
/// Makes a kernel memory-safe without its checks. A coordinate that is loaded
/// gets an `iu.confine_index`; any other is tested once, in front of the
/// kernel. All accesses are covered, since a check does not record which one it
/// protects.
class Confinement {
public:
  /// Fails unless each access runs at each point, and can be bounded cheaply.
  LogicalResult analyze(ScatterOp op);
  /// Confines the coordinates that come from data, and returns whether the
  /// kernel has points and all other coordinates are in bounds.
  Value apply(IndexBuilder &b, Value flag);

private:
  struct Coordinate {
    OpOperand *use;
    Value buffer;
    int64_t axis;
    /// Unless it comes from data, it is the sum of a loop's coordinate and a
    /// value from outside the kernel. Either may be null.
    BlockArgument loop = {};
    Value offset = {};
  };

  LogicalResult add(Value buffer, MutableOperandRange position);
  bool matchSum(Value value, Coordinate &coordinate);
  bool isOutside(Value value) {
    return value.getParentRegion()->isProperAncestor(&kernel.getBody());
  }

  ScatterOp kernel;
  DenseSet<Value> fromData;
  SmallVector<Coordinate> coordinates;
};
} // namespace

/// Returns whether `condition` holds whenever no check fails.
static bool isWitness(Value condition) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>())
    return llvm::all_of(both->getOperands(), isWitness);
  return condition.getDefiningOp<CheckOp>() || isKnownTrue(condition);
}

bool Confinement::matchSum(Value value, Coordinate &coordinate) {
  if (isOutside(value))
    return !std::exchange(coordinate.offset, value);
  if (auto loop = dyn_cast<BlockArgument>(value))
    return !std::exchange(coordinate.loop, loop);
  return isa<arith::AddIOp, GuardOp>(value.getDefiningOp()) &&
         llvm::all_of(value.getDefiningOp()->getOperands(), [&](Value term) {
           return !term.getType().isIndex() || matchSum(term, coordinate);
         });
}

LogicalResult Confinement::add(Value buffer, MutableOperandRange position) {
  if (!isOutside(buffer))
    return failure();
  for (auto [axis, use] : llvm::enumerate(position)) {
    Coordinate &coordinate =
        coordinates.emplace_back(Coordinate{&use, buffer, int64_t(axis)});
    if (!fromData.contains(use.get()) && !matchSum(use.get(), coordinate))
      return failure();
  }
  return success();
}

LogicalResult Confinement::analyze(ScatterOp op) {
  kernel = op;
  for (Operation &nested : op.getBody().front().without_terminator()) {
    auto load = dyn_cast<memref::LoadOp>(nested);
    if (load ? failed(add(load.getMemRef(), load.getIndicesMutable()))
             : !isPure(&nested))
      return failure();
    if (load || llvm::any_of(getInputs(&nested), [&](Value input) {
          return fromData.contains(input);
        }))
      fromData.insert_range(nested.getResults());
  }
  CombineOp combine = op.getCombineOp();
  return success(llvm::all_of(combine.getConditions(), isWitness) &&
                 isMemoryEffectFree(combine) &&
                 succeeded(add(op.getDest(), combine.getPositionMutable())));
}

Value Confinement::apply(IndexBuilder &b, Value flag) {
  SmallVector<Value> conditions = {
      b.logicalNot(b.anyIsZero(kernel.getExtents()))};
  DenseMap<Value, ConfineIndexOp> confined;
  for (auto [use, buffer, axis, loop, offset] : coordinates) {
    Value size = b.getSize(buffer, axis), first = offset ? offset : b.index(0);
    conditions.push_back(b.inRange(first, size));
    if (loop)
      conditions.push_back(
          b.le(kernel.getExtents()[loop.getArgNumber()], b.sub(size, first)));
    if (loop || offset)
      continue;
    Value source = skipOps<GuardOp>(use->get());
    ConfineIndexOp &result = confined[source];
    if (!result || !areEqual(result.getSize(), size)) {
      IndexBuilder inner(use->getOwner());
      result = ConfineIndexOp::create(inner, source, size, flag);
    }
    use->set(result);
  }
  return b.all(conditions);
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

static void defer(Operation *op, MutableArrayRef<ArrayCheck> checks,
                  function_ref<Value()> getFlag) {
  auto kernel = dyn_cast<ScatterOp>(op);
  if (!kernel)
    kernel = convertToScatter(cast<linalg::LinalgOp>(op));
  if (!kernel)
    return;
  auto deferred = llvm::filter_to_vector<2>(checks, [&](ArrayCheck &candidate) {
    return startsWithLoopsOf(kernel, candidate.reduce) &&
           canMoveBehind(candidate.reduce, kernel);
  });
  Confinement confinement;
  if (deferred.empty() || failed(confinement.analyze(kernel)))
    return;

  IndexBuilder b(kernel);
  Value flag = getFlag(), isInBounds = confinement.apply(b, flag);
  memref::StoreOp::create(
      b, arith::ExtUIOp::create(b, b.getI32Type(), b.logicalNot(isInBounds)),
      flag);
  kernel.getCombineOp().getConditionsMutable().assign(isInBounds);
  for (ArrayCheck &array : deferred)
    array.check.replaceAllUsesWith(IndexBuilder(array.check).boolean(true));

  b.setInsertionPointAfter(kernel);
  b.ifThen(b.ne(b.toIndex(memref::LoadOp::create(b, flag)), 0), [&] {
    for (ArrayCheck &array : deferred)
      for (Operation *step : array.ops)
        step->moveBefore(b.getBlock(), b.getInsertionPoint());
  });
}

static void deferChecks(FunctionOpInterface function) {
  llvm::MapVector<Operation *, SmallVector<ArrayCheck, 1>> checksOfKernel;
  function.walk([&](ReduceOp reduce) {
    if (std::optional<ArrayCheck> array = matchArrayCheck(reduce))
      if (Operation *kernel = findOnlyKernel(array->check);
          kernel && kernel->getNumResults() == 0 && hasManyIndices(reduce))
        checksOfKernel[kernel].push_back(std::move(*array));
  });

  // One flag serves all kernels, since they run one after another.
  Value flag;
  auto getFlag = [&] {
    OpBuilder entry(function.getFunctionBody());
    if (!flag)
      flag = memref::AllocaOp::create(entry, function.getLoc(),
                                      MemRefType::get({}, entry.getI32Type()));
    return flag;
  };
  for (auto &[kernel, checks] : checksOfKernel)
    defer(kernel, checks, getFlag);
}

namespace {
struct DeferChecksPass : iu::impl::DeferChecksPassBase<DeferChecksPass> {
  void runOnOperation() override { getOperation()->walk(deferChecks); }
};
} // namespace
