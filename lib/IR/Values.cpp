//===- Values.cpp - Queries on SSA values ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/Values.h"

#include "IR/CoreOps.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::iu;

Type iu::withElement(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

SmallVector<Value> iu::getCaptures(MutableArrayRef<Region> regions) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(regions, captures);
  return SmallVector<Value>(captures.getArrayRef());
}

SmallVector<Value> iu::getInputs(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return SmallVector<Value>(inputs.getArrayRef());
}

SmallVector<Value> iu::cloneBody(OpBuilder &b, Block &block,
                                 ValueRange arguments) {
  IRMapping mapping;
  mapping.map(block.getArguments(), arguments);
  return cloneBody(b, block, mapping);
}

SmallVector<Value> iu::cloneBody(OpBuilder &b, Block &block,
                                 IRMapping &mapping) {
  for (Operation &op : block.without_terminator())
    b.clone(op, mapping);
  return llvm::map_to_vector(block.back().getOperands(), [&](Value result) {
    return mapping.lookupOrDefault(result);
  });
}

bool iu::onlyReads(Region &region) {
  return llvm::all_of(region.getOps(), [](Operation &op) {
    auto effects = getEffectsRecursively(&op);
    return effects && llvm::all_of(*effects, [](const auto &effect) {
             return isa<MemoryEffects::Read>(effect.getEffect());
           });
  });
}

bool iu::hasNoEffects(Operation *op) {
  auto call = dyn_cast<CallOpInterface>(op);
  if (!call)
    return isMemoryEffectFree(op);
  auto callee =
      dyn_cast_if_present<CallableOpInterface>(call.resolveCallable());
  Region *body = callee ? callee.getCallableRegion() : nullptr;
  return body && llvm::all_of(body->getOps(), [](Operation &nested) {
           return isMemoryEffectFree(&nested);
         });
}

Value iu::skipCasts(Value value) {
  return skipOps<GuardOp, tensor::CastOp>(value);
}

/// Looks through updates, including updates of a statically reshaped tensor.
static Value skipUpdates(Value tensor) {
  Value earliest = tensor;
  auto type = dyn_cast<ShapedType>(tensor.getType());
  for (Operation *op = tensor.getDefiningOp();
       isa_and_present<UpdateOpInterface>(op) ||
       (isa_and_present<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op) &&
        type.hasStaticShape());
       op = tensor.getDefiningOp()) {
    tensor = op->getOperand(0);
    if (tensor.getType() == type)
      earliest = tensor;
  }
  return earliest;
}

/// `depth` is how many more loops and branches may be looked into.
static Value findShapeSource(Value tensor, unsigned depth) {
  tensor = skipUpdates(tensor);
  auto result = dyn_cast<OpResult>(tensor);
  if (!result || depth == 0)
    return tensor;
  auto findYielded = [&](Region &region) {
    return findShapeSource(
        region.front().back().getOperand(result.getResultNumber()), depth - 1);
  };
  if (auto branch = dyn_cast<scf::IfOp>(result.getOwner())) {
    Value source = findYielded(branch.getThenRegion());
    return source == findYielded(branch.getElseRegion()) ? source : tensor;
  }
  if (auto loop = dyn_cast<scf::WhileOp>(result.getOwner())) {
    unsigned i = result.getResultNumber();
    bool keepsShape =
        i < loop.getInits().size() &&
        findShapeSource(loop.getConditionOp().getArgs()[i], depth - 1) ==
            loop.getBeforeArguments()[i] &&
        findYielded(loop.getAfter()) == loop.getAfterArguments()[i];
    return keepsShape ? findShapeSource(loop.getInits()[i], depth - 1) : tensor;
  }
  auto loop = dyn_cast<scf::ForOp>(result.getOwner());
  if (loop &&
      findYielded(loop.getRegion()) == loop.getTiedLoopRegionIterArg(result))
    return findShapeSource(loop.getTiedLoopInit(result)->get(), depth - 1);
  return tensor;
}

Value iu::getShapeSource(Value tensor) { return findShapeSource(tensor, 4); }

/// `budget` is how many more pairs of ops may be compared.
static bool compare(Value lhs, Value rhs, int &budget) {
  lhs = skipCasts(lhs);
  rhs = skipCasts(rhs);
  if (lhs == rhs)
    return true;
  Operation *first = lhs.getDefiningOp(), *second = rhs.getDefiningOp();
  if (!first || !second || --budget < 0 || first->getNumResults() != 1 ||
      first->getName() != second->getName() || !isMemoryEffectFree(first))
    return false;
  // The value of a `linalg.index` depends on the enclosing `linalg` op.
  if (isa<linalg::IndexOp>(first) &&
      first->getParentOfType<linalg::LinalgOp>() !=
          second->getParentOfType<linalg::LinalgOp>())
    return false;

  DenseMap<Value, Value> inner;
  return OperationEquivalence::isEquivalentTo(
      first, second,
      [&](Value x, Value y) {
        return success(inner.lookup(x) == y || compare(x, y, budget));
      },
      [&](Value x, Value y) { inner[x] = y; },
      OperationEquivalence::IgnoreLocations);
}

bool iu::areEqual(Value lhs, Value rhs) {
  int budget = 64;
  return compare(lhs, rhs, budget);
}

Operation *iu::getEnclosingLoop(Operation *op) {
  do
    op = op->getParentOp();
  while (op && !isa<scf::ForOp, scf::WhileOp>(op));
  return op;
}
