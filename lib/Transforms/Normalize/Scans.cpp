//===- Scans.cpp - Running results as kernels -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/TensorBuilder.h"
#include "IR/Values.h"
#include "Transforms/Common/Cumulate.h"
#include "Transforms/Normalize/Normalize.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

using Values = IndexBuilder::Values;

/// Returns a zero that changes no sum. Adding +0 would turn a -0 into +0.
static Attribute getNeutralZero(Builder &b, Type type) {
  if (auto complexType = dyn_cast<ComplexType>(type)) {
    Attribute part = getNeutralZero(b, complexType.getElementType());
    return b.getArrayAttr({part, part});
  }
  return type.isFloat() ? TypedAttr(b.getFloatAttr(type, -0.0))
                        : b.getZeroAttr(type);
}

/// A state is the running result. With `hasFlag`, it also says whether there is
/// one yet.
template <typename OpT>
static void replaceWithScan(TensorBuilder &b, OpT op, bool reverse,
                            bool hasFlag,
                            function_ref<Values(ValueRange)> merge) {
  Type type = op.getType().getElementType();
  Values shape = b.getShape(op.getSource());
  Value dest = b.castTo(b.empty(shape, type), op.getType());
  auto scan = ScanOp::create(b, op.getType(), dest, shape,
                             int64_t(op.getAxis()), reverse);
  b.fillKernel(scan, shape.size(), [&](ValueRange position) {
    Values term = {tensor::ExtractOp::create(b, op.getSource(), position)};
    SmallVector<Attribute> neutral = {getNeutralZero(b, type)};
    if (hasFlag) {
      term.push_back(b.boolean(true));
      neutral.push_back(b.getBoolAttr(false));
    }
    auto end = AccumulateOp::create(b, term, b.getArrayAttr(neutral));
    SmallVector<Type> two(end.getOperandTypes()), final = {type};
    llvm::append_range(two, end.getOperandTypes());
    llvm::append_range(final, end.getOperandTypes());
    b.fillRegion(end.getMerge(), two,
                 [&](ValueRange x) { YieldOp::create(b, merge(x)); });
    b.fillRegion(end.getFinish(), final,
                 [&](ValueRange x) { YieldOp::create(b, x[1]); });
  });
  op->replaceAllUsesWith(scan);
  op.erase();
}

static void normalizeCumsum(CumsumOp op) {
  TensorBuilder b(op);
  replaceWithScan(b, op, op.getReverse(), /*hasFlag=*/false, [&](ValueRange x) {
    return Values{x[0].getType().isInteger(1) ? b.either(x[0], x[1])
                                              : b.addNumbers(x[0], x[1])};
  });
}

static void normalizeCumulate(CumulateOp op) {
  // A scan also evaluates the region for the first element, and discards that.
  Block &body = op.getBody().front();
  if (!llvm::all_of(body, [](Operation &step) {
        return isPure(&step) && step.getNumRegions() == 0 &&
               llvm::none_of(step.getOperands(), isTensor);
      })) {
    IRRewriter rewriter(op);
    return convertToLoop(rewriter, op);
  }
  TensorBuilder b(op);
  replaceWithScan(b, op, /*reverse=*/false, /*hasFlag=*/true,
                  [&](ValueRange x) {
                    Value next = cloneBody(b, body, {x[0], x[2]}).front();
                    return Values{b.select(x[1], next, x[2]), x[3]};
                  });
}

void iu::normalizeScan(Operation *op) {
  if (auto cumsum = dyn_cast<CumsumOp>(op))
    normalizeCumsum(cumsum);
  else if (auto cumulate = dyn_cast<CumulateOp>(op))
    normalizeCumulate(cumulate);
}
