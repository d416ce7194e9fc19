//===- Passes.cpp - iu-autodiff and iu-grad -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Autodiff/Passes.h"

#include "Autodiff/Expand.h"
#include "Builders/TensorBuilder.h"
#include "IR/Values.h"
#include "Transforms/Common/Callees.h"
#include "Workarounds/UpstreamOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"

namespace mlir::iu {
#define GEN_PASS_DEF_AUTODIFFPASS
#define GEN_PASS_DEF_GRADPASS
#include "IndexedUpdate/Autodiff/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

namespace {
struct AutodiffPass : iu::impl::AutodiffPassBase<AutodiffPass> {
  void runOnOperation() override;
};

struct GradPass : iu::impl::GradPassBase<GradPass> {
  using Base::Base;

  void runOnOperation() override;
  LogicalResult verifyRequest(func::FuncOp loss, ArrayRef<int64_t> numbers);
  func::FuncOp buildGradient(func::FuncOp loss, ArrayRef<int64_t> numbers);
};
} // namespace

void AutodiffPass::runOnOperation() {
  if (failed(verifyUpstreamOps(getOperation())))
    return signalPassFailure();
  SetVector<func::FuncOp> callers, callees;
  WalkResult search = getOperation().walk([&](Operation *op) {
    if (!isa<JvpOp, VjpOp>(op))
      return WalkResult::advance();
    auto caller = op->getParentOfType<func::FuncOp>();
    if (!caller)
      return WalkResult(op->emitOpError("expected to be in a 'func.func'"));
    callers.insert(caller);
    callees.insert_range(getReachableFunctions(op));
    return WalkResult::advance();
  });
  if (search.wasInterrupted())
    return signalPassFailure();
  for (func::FuncOp caller : callers)
    if (failed(expandDerivatives(caller)))
      return signalPassFailure();
  eraseUnusedFunctions(callees.takeVector());
}

LogicalResult GradPass::verifyRequest(func::FuncOp loss,
                                      ArrayRef<int64_t> numbers) {
  auto emitError = [&] { return mlir::emitError(loss.getLoc()); };
  Type result = loss.getNumResults() ? loss.getResultTypes().front() : Type();
  if (auto type = dyn_cast_if_present<RankedTensorType>(result))
    result = type.getRank() == 0 ? type.getElementType() : result;
  if (!result || !result.isFloat())
    return emitError() << "expected the first result to be a real scalar, but "
                          "found ("
                       << loss.getResultTypes() << "); 'iu.vjp' takes others";
  for (int64_t number : numbers)
    if (number < 0 || number >= loss.getNumArguments())
      return emitError() << "expected 'wrt' to list some of the "
                         << loss.getNumArguments() << " arguments, but found "
                         << number;
  for (int64_t number : into)
    if (!llvm::is_contained(numbers, number) || llvm::count(into, number) > 1)
      return emitError() << "expected 'into' to list some of 'wrt', each once, "
                            "but found "
                         << number;
  return success();
}

func::FuncOp GradPass::buildGradient(func::FuncOp loss,
                                     ArrayRef<int64_t> numbers) {
  TensorBuilder b(loss);
  b.setInsertionPointAfter(loss);
  auto gradient = func::FuncOp::create(
      b, function + "_grad", b.getFunctionType(loss.getArgumentTypes(), {}));
  b.setInsertionPointToStart(gradient.addEntryBlock());

  SmallVector<Value> intos(numbers.size());
  for (int64_t number : into) {
    unsigned position = gradient.getNumArguments();
    (void)gradient.insertArgument(position, loss.getArgumentTypes()[number],
                                  DictionaryAttr(), b.getLoc());
    Value buffer = gradient.getArgument(position);
    if (isTensor(buffer))
      gradient.setArgAttr(position, IUDialect::kDonateAttrName,
                          b.getUnitAttr());
    intos[llvm::find(numbers, number) - numbers.begin()] = buffer;
  }

  Type type = loss.getResultTypes().front();
  Value one = b.castTo(b.constant(getElementTypeOrSelf(type), 1), type);
  auto vjp =
      VjpOp::create(b, function, loss.getResultTypes(),
                    gradient.getArguments().take_front(loss.getNumArguments()),
                    one, numbers, intos);
  ValueRange results = withValue ? vjp.getResults() : vjp.getGradients();
  func::ReturnOp::create(b, results);
  gradient.setType(
      b.getFunctionType(gradient.getArgumentTypes(), results.getTypes()));
  return gradient;
}

void GradPass::runOnOperation() {
  if (failed(verifyUpstreamOps(getOperation())))
    return signalPassFailure();
  ModuleOp module = getOperation();
  auto loss = module.lookupSymbol<func::FuncOp>(function);
  if (!loss) {
    emitError(module.getLoc(),
              "expected 'func' to name a function, but found '")
        << function << "'";
    return signalPassFailure();
  }
  if (Operation *other = module.lookupSymbol(function + "_grad")) {
    emitError(other->getLoc(), "cannot add @")
        << function << "_grad, as the name is taken";
    return signalPassFailure();
  }

  SmallVector<int64_t> numbers(wrt.begin(), wrt.end());
  if (numbers.empty())
    numbers.push_back(0);
  if (failed(verifyRequest(loss, numbers)))
    return signalPassFailure();
  func::FuncOp gradient = buildGradient(loss, numbers);
  if (failed(verify(gradient)) || failed(expandDerivatives(gradient)))
    signalPassFailure();
}
