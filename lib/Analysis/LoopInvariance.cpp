//===- LoopInvariance.cpp - Values that no turn changes -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/LoopInvariance.h"

#include "IR/CoreOps.h"
#include "IR/Values.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::iu;

/// Returns whether every write to `buffer` goes through this value.
static bool isOnlyName(Value buffer) {
  // Bufferization never passes a function two aliases of what it writes.
  if (auto argument = dyn_cast<BlockArgument>(buffer))
    return argument.getOwner()->isEntryBlock() &&
           isa<FunctionOpInterface>(argument.getOwner()->getParentOp());
  if (auto op = buffer.getDefiningOp<memref::GetGlobalOp>())
    return SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
               op, op.getNameAttr())
        .getConstant();
  return buffer.getDefiningOp<memref::AllocOp>();
}

bool LoopInvariance::contains(Operation *op) const {
  if (loop == last)
    return loop->isAncestor(op);
  Operation *own = loop->getBlock()->findAncestorOpInBlock(*op);
  return own && !own->isBeforeInBlock(loop) && !last->isBeforeInBlock(own);
}

/// Returns whether the loop can write neither `buffer` nor a view of it.
bool LoopInvariance::isOnlyRead(Value buffer) const {
  return llvm::all_of(buffer.getUsers(), [&](Operation *user) {
    if (isa<ViewLikeOpInterface>(user))
      return llvm::all_of(llvm::make_filter_range(user->getResults(), isBuffer),
                          [&](Value view) { return isOnlyRead(view); });
    // Any other op that passes a buffer on makes an alias that we lose track
    // of.
    Operation *receiver =
        user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
    if (llvm::any_of(receiver->getResults(), isBuffer) ||
        isa<RegionBranchOpInterface>(receiver) || user->getNumSuccessors() != 0)
      return false;
    return !contains(user) || isa<memref::PrefetchOp>(user) ||
           !(mightHaveEffect<MemoryEffects::Write>(user, buffer) ||
             mightHaveEffect<MemoryEffects::Free>(user, buffer));
  });
}

bool LoopInvariance::analyze(Value value) {
  // A buffer stands for its contents.
  if (auto buffer = dyn_cast<MemrefValue>(value)) {
    Value root = memref::skipViewLikeOps(buffer);
    if (!isDefinedOutside(root) || !isOnlyName(root) || !isOnlyRead(root))
      return false;
  }
  if (isDefinedOutside(value))
    return true;

  Operation *op = value.getDefiningOp();
  if (!op)
    return isa<KernelOpInterface>(value.getParentBlock()->getParentOp());
  // A witness is always true, and a confined index that sets its flag once ends
  // the call.
  if (isa<CheckOp>(op))
    return true;
  if (auto confine = dyn_cast<ConfineIndexOp>(op))
    return isInvariant(confine.getSource()) && isInvariant(confine.getSize());
  if (auto dim = dyn_cast<memref::DimOp>(op))
    return isDefinedOutside(dim.getSource()) && isInvariant(dim.getIndex());
  bool isFunctionOfInputs =
      isa<memref::LoadOp>(op) || isMemoryEffectFree(op) ||
      (op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
       llvm::all_of(op->getRegions(), onlyReads));
  return isFunctionOfInputs && llvm::all_of(getInputs(op), [&](Value input) {
           return isInvariant(input);
         });
}

bool LoopInvariance::isInvariant(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  bool result = analyze(value);
  return known[value] = result;
}
