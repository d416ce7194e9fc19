//===- VmapOp.cpp - The verifier of iu.vmap -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

/// C27.
LogicalResult VmapOp::verify() {
  if (getBatched().empty())
    return emitOpError("expected at least one batched argument");
  SmallVector<Type> batches(getResultTypes());
  int64_t previous = -1;
  for (int64_t number : getBatched()) {
    if (number <= previous || number >= int64_t(getArguments().size()))
      return emitOpError("expected 'batched' to list some of the ")
             << getArguments().size()
             << " arguments in increasing order, but found " << getBatched();
    batches.push_back(getArguments()[number].getType());
    previous = number;
  }

  SmallVector<int64_t> extents;
  for (Type type : batches) {
    auto batch = dyn_cast<RankedTensorType>(type);
    if (!batch || batch.getRank() == 0)
      return emitOpError("expected a tensor with a batch axis, but found ")
             << type;
    extents.push_back(batch.getDimSize(0));
  }
  if (failed(verifyCompatibleDims(extents)))
    return emitOpError("expected batch axes of one extent");
  return success();
}

/// Returns whether `batch` stacks values of the type `row`.
static bool isBatchOf(Type batch, Type row) {
  RankedTensorType type =
      RankedTensorType::Builder(cast<RankedTensorType>(batch)).dropDim(0);
  return row == type || (type.getRank() == 0 && row == type.getElementType());
}

/// C28.
LogicalResult VmapOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getCalleeAttr());
  if (!callee)
    return emitOpError("expected a 'func.func' named ")
           << getCalleeAttr() << ", but found none";
  auto fits = [&](size_t number) {
    Type given = getArguments()[number].getType();
    Type taken = callee.getArgumentTypes()[number];
    return llvm::is_contained(getBatched(), int64_t(number))
               ? isBatchOf(given, taken)
               : given == taken;
  };
  if (getArguments().size() != callee.getNumArguments() ||
      !llvm::all_of(llvm::seq(getArguments().size()), fits) ||
      !llvm::all_of_zip(getResultTypes(), callee.getResultTypes(), isBatchOf))
    return emitOpError("expected the types of ")
           << callee.getFunctionType()
           << ", with a leading axis on each result and batched argument";
  return success();
}
