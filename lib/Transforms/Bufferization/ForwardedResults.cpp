//===- ForwardedResults.cpp - Results that are arguments ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Bufferization/ForwardedResults.h"

#include "IR/Donation.h"
#include "IR/Values.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;

/// Casts or reshapes `buffer` to `type`. A reshape needs a static `type`.
static Value viewAs(Operation *before, Value buffer, Type type) {
  ImplicitLocOpBuilder b(before->getLoc(), before);
  if (memref::CastOp::areCastCompatible(buffer.getType(), type))
    return b.createOrFold<memref::CastOp>(type, buffer);
  auto reshaped = cast<MemRefType>(type);
  return memref::ReinterpretCastOp::create(
      b, reshaped, buffer, /*offset=*/0, reshaped.getShape(),
      reshaped.getStridesAndOffset().first);
}

static bool isStaticRowMajor(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  return buffer && buffer.hasStaticShape() && buffer.getLayout().isIdentity();
}

/// Looks through casts, and through reshapes that `viewAs` can rebuild.
static Value getWholeBuffer(Value view) {
  Value buffer = skipOps<memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp, memref::ReshapeOp>(view);
  return isStaticRowMajor(view.getType()) && isStaticRowMajor(buffer.getType())
             ? buffer
             : skipOps<memref::CastOp>(view);
}

std::optional<SmallVector<func::CallOp>> iu::getCalls(func::FuncOp function) {
  std::optional<SymbolTable::UseRange> uses =
      function.getSymbolUses(function->getParentOp());
  if (!uses)
    return std::nullopt;
  SmallVector<func::CallOp> calls;
  for (const SymbolTable::SymbolUse &use : *uses) {
    auto call = dyn_cast<func::CallOp>(use.getUser());
    if (!call)
      return std::nullopt;
    calls.push_back(call);
  }
  return calls;
}

static SmallVector<func::ReturnOp> getReturns(func::FuncOp function) {
  SmallVector<func::ReturnOp> returns;
  for (Block &block : function.getBody())
    if (auto ret = dyn_cast<func::ReturnOp>(block.back()))
      returns.push_back(ret);
  return returns;
}

/// Rebuilds `call` after its callee gained or lost the forwarded result.
static void rebuildCall(func::CallOp call, const ForwardedResult &forwarded) {
  OpBuilder builder(call);
  auto rebuilt = func::CallOp::create(builder, call.getLoc(),
                                      forwarded.function, call.getOperands());
  SmallVector<Value> results = rebuilt.getResults();
  auto *changed = results.begin() + forwarded.result;
  if (results.size() > call.getNumResults())
    results.erase(changed);
  else
    results.insert(changed, viewAs(call, call.getOperand(forwarded.argument),
                                   forwarded.type));
  IRRewriter(call).replaceOp(call, results);
}

static std::optional<ForwardedResult> findForwarded(func::FuncOp function,
                                                    unsigned result) {
  Type type = function.getResultTypes()[result];
  if (!isa<MemRefType>(type))
    return std::nullopt;

  SmallVector<Value> returned;
  for (func::ReturnOp ret : getReturns(function))
    returned.push_back(getWholeBuffer(ret.getOperand(result)));
  if (returned.empty() || !llvm::all_equal(returned))
    return std::nullopt;

  auto argument = dyn_cast<BlockArgument>(returned.front());
  if (!argument || !argument.getOwner()->isEntryBlock() ||
      !(memref::CastOp::areCastCompatible(argument.getType(), type) ||
        (isStaticRowMajor(argument.getType()) && isStaticRowMajor(type))) ||
      (function.isPublic() && !isDonated(function, argument.getArgNumber())))
    return std::nullopt;
  return ForwardedResult{function, result, argument.getArgNumber(), type,
                         function.getResultAttrDict(result)};
}

/// Removes the result from its function, and has callers use their operand.
static void dropResult(ForwardedResult forwarded,
                       ArrayRef<func::CallOp> calls) {
  func::FuncOp function = forwarded.function;
  BitVector dropped(function.getNumResults());
  dropped.set(forwarded.result);
  (void)function.eraseResults(dropped);
  for (func::ReturnOp ret : getReturns(function))
    ret->eraseOperand(forwarded.result);
  for (func::CallOp call : calls)
    rebuildCall(call, forwarded);
}

static void restoreResult(ForwardedResult forwarded) {
  func::FuncOp function = forwarded.function;
  (void)function.insertResult(forwarded.result, forwarded.type,
                              forwarded.attributes);
  for (func::ReturnOp ret : getReturns(function))
    ret->insertOperands(
        forwarded.result,
        viewAs(ret, function.getArgument(forwarded.argument), forwarded.type));
  if (!forwarded.hasCalls)
    return;
  for (func::CallOp call :
       getCalls(function).value_or(SmallVector<func::CallOp>()))
    rebuildCall(call, forwarded);
}

void iu::restorePublicResults(ArrayRef<ForwardedResult> dropped) {
  for (ForwardedResult forwarded : llvm::reverse(dropped))
    if (forwarded.function.isPublic())
      restoreResult(forwarded);
}

bool iu::dropForwardedResults(ModuleOp module,
                              SmallVectorImpl<ForwardedResult> &dropped) {
  bool changedCaller = false;
  for (auto function : module.getOps<func::FuncOp>()) {
    // Searching the module for each result would take quadratic time.
    bool hasCalls = true;
    for (unsigned result : llvm::reverse(llvm::seq(function.getNumResults()))) {
      std::optional<ForwardedResult> forwarded =
          findForwarded(function, result);
      if (!forwarded)
        continue;
      std::optional<SmallVector<func::CallOp>> calls =
          hasCalls ? getCalls(function) : SmallVector<func::CallOp>();
      if (!calls)
        break;
      forwarded->hasCalls = hasCalls = !calls->empty();
      dropResult(*forwarded, *calls);
      dropped.push_back(*forwarded);
      changedCaller |= hasCalls;
    }
  }
  return changedCaller;
}
