//===- builder.cpp - Build a function and its gradient, and run it --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Execution/Executable.h"
#include "IndexedUpdate/Frontend/FunctionBuilder.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::iu::frontend;

template <typename T>
static T check(llvm::Expected<T> result) {
  return llvm::ExitOnError()(std::move(result));
}

/// Builds the gradient of `(table[ids] * weights).sum()` by `table`.
static LogicalResult build(ModuleOp module) {
  FunctionBuilder b(module, "gradient");
  Value table = b.addArgument(b.getF32Type(), {3, 2});
  Value ids = b.addArgument(b.getI64Type(), {ShapedType::kDynamic});
  Value weights = b.addArgument(b.getF32Type(), {2});
  Value zero = arith::ConstantOp::create(b, b.getF32FloatAttr(0));
  Value one = arith::ConstantOp::create(b, b.getF32FloatAttr(1));

  Closure loss = check(b.outline("loss", table, [&](ValueRange inputs) {
    Value rows = check(b.read({inputs[0], {iu::SubscriptItem::index(ids)}}));
    Value products = check(b.elementwise<arith::MulFOp>({rows, weights}));
    return b.reduce(products, /*axes=*/{0, 1}, zero, [&](ValueRange x) {
      return Values{arith::AddFOp::create(b, x[1], x[0])};
    });
  }));
  return b.finish(check(b.pullBack(loss, one)));
}

int main() {
  DialectRegistry registry;
  iu::registerDialects(registry);
  MLIRContext context(registry);
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  if (failed(build(*module)))
    return 1;
  FailureOr<iu::Executable> executable = iu::Executable::compile(*module);
  if (failed(executable))
    return 1;

  float table[6] = {}, weights[] = {1, 10};
  int64_t ids[] = {2, 0, -1};
  auto results = check(executable->call(
      "gradient", {iu::makeTensor(table, {3, 2}), iu::makeTensor(ids, {3}),
                   iu::makeTensor(weights, {2})}));
  ArrayRef gradient(static_cast<float *>(results[0]->dl_tensor.data), 6);
  llvm::outs() << llvm::formatv("{0:$[ ]@[F0]}\n",
                                llvm::iterator_range(gradient));
}
