//===- Cumulate.cpp - iu.cumulate as a loop -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/Cumulate.h"

#include "IR/Values.h"
#include "Transforms/Common/Access.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::iu;

void iu::convertToLoop(RewriterBase &rewriter, CumulateOp op) {
  TensorBuilder b(op);
  b.setListener(rewriter.getListener());
  auto getSlice = [&](Value i) {
    SmallVector<SubscriptItem> items(op.getAxis(), SubscriptItem::slice());
    items.push_back(SubscriptItem::index(i));
    return Access::trusted(items);
  };
  auto step = [&](Value i, ValueRange carried) -> SmallVector<Value> {
    Value previous = getSlice(b.sub(i, 1)).read(b, carried.front());
    Value next = b.map({previous, getSlice(i).read(b, op.getSource())},
                       [&](ValueRange elements) {
                         return cloneBody(b, op.getBody().front(), elements)[0];
                       });
    return {getSlice(i).set(b, carried.front(), next)};
  };
  Value size = b.getSize(op.getSource(), op.getAxis());
  rewriter.replaceOp(op, b.forLoop(1, size, op.getSource(), step));
}
