//===- SCF.cpp - Rules for loops and branches -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Rules/Rules.h"
#include "IR/Values.h"

using namespace mlir;
using namespace mlir::iu;

static void addPairs(AddDependency add, ValueRange from, ValueRange to) {
  for (auto [source, target] : llvm::zip_equal(from, to))
    add(source, target);
}

/// Returns the (layer, carry number) pairs that the derivative of `loop`
/// carries.
static SmallVector<std::pair<Layer, unsigned>>
getCarriedLayers(const Loop &loop, const Sweep &sweep, Mode mode) {
  SmallVector<std::pair<Layer, unsigned>> carried;
  for (unsigned carry : llvm::seq(loop.size())) {
    SmallVector<Value, 2> targets = {loop.getArguments()[carry],
                                     loop.getResults()[carry]};
    if (sweep.getLayers(targets).empty())
      continue;
    carried.emplace_back(Layer::Numbers, carry);
    if (mode == Mode::Reverse)
      targets = {loop.getInits()[carry], loop.getYielded()[carry]};
    if (llvm::is_contained(sweep.getLayers(targets), Layer::Mask))
      carried.emplace_back(Layer::Mask, carry);
  }
  return carried;
}

/// A layer of the adjoint of a value.
using AdjointLayer = std::pair<Layer, Value>;

/// Returns the adjoint layers that are needed for the values that `op`
/// captures.
static SmallVector<AdjointLayer> getCapturedLayers(Operation *op,
                                                   const Adjoints &adjoints) {
  SmallVector<AdjointLayer> keys;
  for (Value capture : getCaptures(op->getRegions()))
    for (Layer layer : adjoints.getLayers(capture))
      keys.emplace_back(layer, capture);
  return keys;
}

/// Rotates a `while` loop so that its "before" region only tests a carried
/// flag. The old "before" region runs ahead of the loop and at the end of the
/// body.
static void rotate(RewriterBase &rewriter, scf::WhileOp op) {
  Block &before = *op.getBeforeBody();
  SmallVector<Value> inits = cloneBody(rewriter, before, op.getInits());
  auto rotated = scf::WhileOp::create(
      rewriter, op.getLoc(), ValueRange(inits).getTypes(), inits,
      [&](OpBuilder &b, Location loc, ValueRange carried) {
        scf::ConditionOp::create(b, loc, carried.front(), carried);
      },
      [&](OpBuilder &b, Location loc, ValueRange carried) {
        SmallVector<Value> next =
            cloneBody(b, *op.getAfterBody(), carried.drop_front());
        scf::YieldOp::create(b, loc, cloneBody(b, before, next));
      });
  rewriter.replaceOp(op, rotated.getResults().drop_front());
}

namespace {
template <typename OpT>
struct LoopRule : Rule<LoopRule<OpT>, OpT> {
  void getDependencies(Operation *op, AddDependency add) const {
    auto loop = cast<OpT>(op);
    addPairs(add, loop.getInits(), loop.getRegionIterArgs());
    addPairs(add, loop.getYieldedValues(), loop.getRegionIterArgs());
    if (auto tested = dyn_cast<scf::WhileOp>(op)) {
      ValueRange passed = tested.getConditionOp().getArgs();
      addPairs(add, passed, tested.getAfterArguments());
      addPairs(add, passed, op->getResults());
    } else {
      addPairs(add, loop.getRegionIterArgs(), op->getResults());
    }
  }

  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          IsActive) const {
    if (Loop::match(op))
      return failure();
    rotate(rewriter, cast<scf::WhileOp>(op));
    return success();
  }

  static LogicalResult pushForward(OpT op, TensorBuilder &b,
                                   Tangents &tangents) {
    Loop loop = *Loop::match(op);
    SmallVector<std::tuple<Layer, unsigned, unsigned>> carried;
    for (auto [layer, carry] :
         getCarriedLayers(loop, tangents, Mode::Forward)) {
      b.setInsertionPoint(loop.getOp());
      unsigned added = loop.append(tangents.get(layer, loop.getInits()[carry]));
      tangents.set(layer, loop.getArguments()[carry],
                   loop.getArguments()[added]);
      carried.emplace_back(layer, carry, added);
    }
    if (failed(tangents.sweep(loop.getBody())))
      return failure();
    for (auto [layer, carry, added] : carried) {
      loop.setYielded(added, tangents.get(layer, loop.getYielded()[carry]));
      tangents.set(layer, loop.getResults()[carry], loop.getResults()[added]);
    }
    return success();
  }

  /// The backward loop carries the adjoints of the forward carries, and also of
  /// the captured values, so that reads add to those adjoints in place.
  static LogicalResult pullBack(OpT op, TensorBuilder &b, Adjoints &adjoints) {
    Loop loop = *Loop::match(op);
    // Each carry of the backward loop is an adjoint. At the start of the body
    // it belongs to the value that the forward loop yields (`entering`), and at
    // the end to the forward block argument (`leaving`). After the loop it is
    // added to the adjoint of the forward init (`targets`). For a captured
    // value, all three lists hold the captured value itself.
    SmallVector<Value> inits;
    SmallVector<AdjointLayer> entering, leaving, targets;
    for (auto [layer, carry] :
         getCarriedLayers(loop, adjoints, Mode::Reverse)) {
      inits.push_back(adjoints.get(layer, loop.getResults()[carry]));
      entering.emplace_back(layer, loop.getYielded()[carry]);
      leaving.emplace_back(layer, loop.getArguments()[carry]);
      targets.emplace_back(layer, loop.getInits()[carry]);
    }
    for (auto [layer, capture] : getCapturedLayers(op, adjoints)) {
      Value dense = adjoints.takeDense(layer, capture);
      inits.push_back(dense ? widen(b, dense)
                            : buildUniform(b, layer, capture, 0));
      for (auto *list : {&entering, &leaving, &targets})
        list->emplace_back(layer, capture);
    }

    LogicalResult status = success();
    SmallVector<Value> results =
        buildReverseLoop(b, inits, [&](ValueRange carried) {
          Adjoints inner = adjoints.nest();
          // Add the captures first, so that later terms reuse their buffers.
          for (auto [key, term] :
               llvm::reverse(llvm::zip_equal(entering, carried)))
            inner.add(key.first, key.second, term);
          status = inner.sweep(loop.getBody());
          SmallVector<Value> next =
              llvm::map_to_vector(leaving, [&](AdjointLayer key) {
                return inner.get(key.first, key.second);
              });
          inner.addReversal(loop.getBody(), *b.getInsertionBlock());
          return next;
        });
    for (auto [owner, result] :
         llvm::reverse(llvm::zip_equal(targets, results)))
      adjoints.add(owner.first, owner.second, result);
    return status;
  }
};

/// One block of a branch, and its backward code.
struct Side {
  Block *forward, *backward;
  Adjoints adjoints;
};
} // namespace

/// Handles a capture whose adjoint gets only deferred additions from the sides
/// of `op`. The additions move to a second backward branch, which is built once
/// there is a dense sum to add to.
static void deferAdditions(scf::IfOp op, Layer layer, Value capture,
                           MutableArrayRef<Side> sides, Adjoints &adjoints) {
  DenseMap<Block *, std::pair<Block *, Adjoints::Sum>> work;
  size_t numUpdates = 0;
  for (Side &side : sides) {
    Adjoints::Sum sum = side.adjoints.take(layer, capture);
    numUpdates = std::max(numUpdates, sum.numUpdates);
    work[side.forward] = {side.backward, std::move(sum)};
  }
  if (numUpdates == 0)
    return;
  auto add = [op, work, scope = adjoints.nest()](Value base) mutable {
    TensorBuilder &b = scope.getBuilder();
    auto addOnSide = [&](Block &forward) -> SmallVector<Value> {
      const auto &[backward, sum] = work.at(&forward);
      Value total = applyAdditions(b, sum, base);
      // The additions use values of both `forward` and `backward`.
      scope.addReversal(*backward, *b.getInsertionBlock());
      scope.addReversal(forward, *b.getInsertionBlock());
      return {total};
    };
    return buildReverseBranch(b, op, addOnSide).front();
  };
  adjoints.addInPlace(layer, capture, add, numUpdates);
}

namespace {
template <typename OpT>
struct BranchRule : Rule<BranchRule<OpT>, OpT> {
  void getDependencies(Operation *op, AddDependency add) const {
    for (Region &region : op->getRegions())
      if (!region.empty())
        addPairs(add, region.front().back().getOperands(), op->getResults());
  }

  static LogicalResult pushForward(OpT op, TensorBuilder &,
                                   Tangents &tangents) {
    SmallVector<std::pair<Layer, unsigned>> active;
    for (OpResult result : op.getResults())
      for (Layer layer : tangents.getLayers(result))
        active.emplace_back(layer, result.getResultNumber());
    for (Region &region : op->getRegions()) {
      if (failed(tangents.sweep(region.front())))
        return failure();
      Operation *yield = region.front().getTerminator();
      for (auto [layer, i] : active)
        yield->insertOperands(yield->getNumOperands(),
                              tangents.get(layer, yield->getOperand(i)));
    }
    ResultRange results = appendResults(
        op, op.thenYield().getOperands().take_back(active.size()).getTypes());
    for (auto [key, tangent] :
         llvm::zip_equal(active, results.take_back(active.size())))
      tangents.set(key.first, results[key.second], tangent);
    return success();
  }

  static LogicalResult pullBack(OpT op, TensorBuilder &b, Adjoints &adjoints) {
    SmallVector<std::tuple<Layer, unsigned, Value>> seeds;
    for (auto [i, result] : llvm::enumerate(op.getResults()))
      if (adjoints.hasAdjoint(result))
        for (Layer layer : adjoints.getLayers(
                 {op.thenYield().getOperand(i), op.elseYield().getOperand(i)}))
          seeds.emplace_back(layer, i, adjoints.get(layer, result));
    SmallVector<AdjointLayer> captures = getCapturedLayers(op, adjoints);
    // Pass the captures' dense sums into the branch, to be added to in place.
    SmallVector<Value> sums =
        llvm::map_to_vector(captures, [&](AdjointLayer key) {
          return adjoints.takeDense(key.first, key.second);
        });

    LogicalResult status = success();
    SmallVector<Side, 2> sides;
    buildReverseBranch(b, op, [&](Block &block) {
      sides.push_back({&block, b.getInsertionBlock(), adjoints.nest()});
      Adjoints &inner = sides.back().adjoints;
      for (auto [key, sum] : llvm::zip_equal(captures, sums))
        if (sum)
          inner.add(key.first, key.second, sum);
      for (auto [layer, i, seed] : seeds)
        inner.add(layer, block.back().getOperand(i), seed);
      if (succeeded(status))
        status = inner.sweep(block);
      return SmallVector<Value>();
    });

    SmallVector<AdjointLayer> dense, sparse;
    for (AdjointLayer key : captures) {
      bool isDense = llvm::any_of(sides, [&](Side &side) {
        return side.adjoints.hasDense(key.first, key.second);
      });
      (isDense ? dense : sparse).push_back(key);
    }
    for (Side &side : sides) {
      OpBuilder::InsertionGuard restore(b);
      Operation *yield = side.backward->getTerminator();
      b.setInsertionPoint(yield);
      yield->setOperands(llvm::map_to_vector(dense, [&](AdjointLayer key) {
        return side.adjoints.get(key.first, key.second);
      }));
      adjoints.addReversal(*side.forward, *side.backward);
    }
    Block *backward = sides.front().backward;
    ResultRange results = appendResults(backward->getParentOp(),
                                        backward->back().getOperandTypes());
    for (auto [key, sum] : llvm::zip_equal(dense, results))
      adjoints.add(key.first, key.second, sum);
    for (auto [layer, capture] : sparse)
      deferAdditions(op, layer, capture, sides, adjoints);
    return status;
  }
};
} // namespace

void iu::registerSCFRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, scf::SCFDialect *) {
    attachRule<LoopRule, scf::ForOp, scf::WhileOp>(context);
    attachRule<BranchRule, scf::IfOp>(context);
  });
}
