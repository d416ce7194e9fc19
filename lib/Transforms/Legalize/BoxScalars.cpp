//===- BoxScalars.cpp - Scalars as tensors of rank 0 ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {
#define GEN_PASS_DEF_BOXSCALARSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static bool isScalar(Type type) {
  return type.isIntOrIndexOrFloat() || isa<ComplexType>(type);
}

static Type box(Type type) {
  return isScalar(type) ? RankedTensorType::get({}, type) : type;
}

static void boxArgument(func::FuncOp function, BlockArgument argument) {
  if (!isScalar(argument.getType()))
    return;
  OpBuilder b(function.getBody());
  argument.setType(box(argument.getType()));
  auto element = tensor::ExtractOp::create(b, argument.getLoc(), argument);
  argument.replaceAllUsesExcept(element, element);
}

static void boxResult(OpOperand &result) {
  Value scalar = result.get();
  OpBuilder b(result.getOwner());
  if (isScalar(scalar.getType()))
    result.set(tensor::FromElementsOp::create(b, result.getOwner()->getLoc(),
                                              box(scalar.getType()), scalar));
}

namespace {
struct BoxScalarsPass : iu::impl::BoxScalarsPassBase<BoxScalarsPass> {
  using Base::Base;

  LogicalResult boxScalars(func::FuncOp function) {
    auto exceeds = [](auto &numbers, unsigned count) {
      return llvm::any_of(numbers, [&](unsigned i) { return i >= count; });
    };
    if (exceeds(arguments, function.getNumArguments()) ||
        exceeds(results, function.getNumResults()))
      return function.emitError("has no such argument or result to box");
    if (!function.symbolKnownUseEmpty(getOperation()))
      return function.emitError("cannot change its type, since it is used");

    for (unsigned number : arguments)
      boxArgument(function, function.getArgument(number));
    auto types = llvm::to_vector(function.getResultTypes());
    for (unsigned number : results) {
      types[number] = box(types[number]);
      for (auto ret : function.getOps<func::ReturnOp>())
        boxResult(ret->getOpOperand(number));
    }
    function.setType(FunctionType::get(
        &getContext(), function.front().getArgumentTypes(), types));
    return success();
  }

  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.isPublic() && failed(boxScalars(function)))
        return signalPassFailure();
  }
};
} // namespace
