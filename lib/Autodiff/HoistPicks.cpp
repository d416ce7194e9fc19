//===- HoistPicks.cpp - Read elements before computing with them ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Preprocess.h"

#include "Analysis/IndexAnalysis.h"
#include "IR/Values.h"
#include "Transforms/Common/Access.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;

/// Returns whether `op` has an index array for each axis, and selects no
/// element twice.
static bool picksDistinctElements(AtOp op) {
  IndexAnalysis indices(op);
  ArrayRef<Entry> entries = indices.getLayout().entries;
  return op.getOob() != OobMode::Drop && isTensor(op) &&
         llvm::all_of(entries,
                      [](const Entry &entry) {
                        return entry.kind == Entry::Array && !entry.row;
                      }) &&
         !entries.empty() && indices.isUnique();
}

/// Returns whether `op` maps tensors that it broadcasts as NumPy does, of which
/// one has the whole shape, and so gets every index checked.
static bool isElementwise(linalg::GenericOp op) {
  auto isIdentity = [&](OpOperand *operand) {
    return op.getMatchingIndexingMap(operand).isIdentity();
  };
  auto isBroadcast = [&](OpOperand *input) {
    return isTensor(input->get()) && op.getRank(input) != 0 &&
           op.getMatchingIndexingMap(input).isMinorIdentityWithBroadcasting() &&
           !getElementTypeOrSelf(input->get()).isIndex();
  };
  OpOperand *init = op.getDpsInitOperand(0);
  return op->getNumResults() == 1 && isIdentity(init) &&
         !op.payloadUsesValueFromOperand(init) &&
         llvm::any_of(op.getDpsInputOperands(), isIdentity) &&
         llvm::all_of(op.getDpsInputOperands(), isBroadcast) &&
         llvm::all_of(*op.getBlock(), [](Operation &step) {
           return isPure(&step) && step.getNumRegions() == 0 &&
                  !isa<linalg::IndexOp>(step) &&
                  llvm::none_of(step.getOperands(), isTensor);
         });
}

void iu::hoistPick(AtOp op) {
  auto map = op.getTensor().getDefiningOp<linalg::GenericOp>();
  if (!map || !map->hasOneUse() || map->getBlock() != op->getBlock() ||
      !isElementwise(map) || !picksDistinctElements(op))
    return;

  TensorBuilder b(op);
  IndexAnalysis indices(op);
  SmallVector<Value> shape = b.getShape(map.getDpsInits().front()), picked;
  for (OpOperand *input : map.getDpsInputOperands()) {
    AffineMap position = map.getMatchingIndexingMap(input);
    SmallVector<SubscriptItem> items;
    for (auto [expr, size] :
         llvm::zip_equal(position.getResults(), b.getShape(input->get()))) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      items.push_back(loop
                          ? indices.getLayout().entries[loop.getPosition()].item
                          : SubscriptItem::index(0));
      if (loop)
        b.assertThat(b.eq(size, shape[loop.getPosition()]),
                     "the sizes of operands do not match");
    }
    Access access = Access::get(op);
    access.subscript = Subscript(items);
    if (!position.isIdentity())
      access.flags = access.flags & Flags::Absolute;
    picked.push_back(access.read(b, input->get()));
  }

  b.setLoc(map.getLoc());
  Value result = b.map(picked, [&](ValueRange elements) {
    SmallVector<Value> arguments = elements;
    arguments.push_back(map.getRegionOutputArgs().front());
    return cloneBody(b, *map.getBlock(), arguments).front();
  });
  IRRewriter(op).replaceOp(op, b.castTo(result, op.getType()));
  map.erase();
  for (Value read : picked)
    if (auto next = read.getDefiningOp<AtOp>())
      hoistPick(next);
}
