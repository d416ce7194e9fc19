//===- RuntimeCalls.cpp - Calls of the runtime, and their arguments -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/RuntimeCalls.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

FailureOr<func::FuncOp> iu::declareRuntimeFunction(SymbolTable &symbols,
                                                   StringRef name,
                                                   FunctionType type) {
  Operation *existing = symbols.lookup(name);
  auto function = dyn_cast_if_present<func::FuncOp>(existing);
  if (!existing) {
    function = func::FuncOp::create(symbols.getOp()->getLoc(), name, type);
    function.setPrivate();
    symbols.insert(function);
  } else if (!function || function.getFunctionType() != type) {
    return existing->emitOpError("has the name '")
           << name << "', which the runtime needs";
  }
  return function;
}

FailureOr<func::CallOp> iu::callRuntime(ImplicitLocOpBuilder &b,
                                        SymbolTable &symbols, StringRef name,
                                        ValueRange operands,
                                        TypeRange results) {
  FailureOr<func::FuncOp> function = declareRuntimeFunction(
      symbols, name, b.getFunctionType(operands.getTypes(), results));
  if (failed(function))
    return failure();
  return func::CallOp::create(b, *function, operands);
}

func::CallOp iu::callRuntime(ImplicitLocOpBuilder &b, StringRef name,
                             ValueRange operands, TypeRange results) {
  auto module = b.getInsertionBlock()->getParent()->getParentOfType<ModuleOp>();
  auto top = OpBuilder::atBlockBegin(module.getBody());
  if (!module.lookupSymbol(name))
    func::FuncOp::create(top, b.getLoc(), name,
                         b.getFunctionType(operands.getTypes(), results))
        .setPrivate();
  return func::CallOp::create(b, name, results, operands);
}

bool iu::isFallibleRuntimeCall(func::CallOp call) {
  // `iuCudaClear`, `iuCudaScan` and `iuCudaSort` give the host nothing to act
  // on, so their failures can wait for the next test.
  return llvm::is_contained({"iuCudaFetch", "iuCudaGetConstant", "iuCudaLaunch",
                             "iuExchange", "iuPoll", "iuSaveRows", "iuSort"},
                            call.getCallee());
}

func::FuncOp iu::getTaskFunction(func::CallOp call, SymbolTable &symbols) {
  for (Value operand : call.getOperands())
    if (auto task = operand.getDefiningOp<func::ConstantOp>();
        task && call.getCallee() == "iuRunTasks")
      return symbols.lookup<func::FuncOp>(task.getValue());
  return nullptr;
}

Value iu::buildI64(ImplicitLocOpBuilder &b, int64_t number) {
  return arith::ConstantIntOp::create(b, b.getI64Type(), number);
}

Value iu::allocateInFrame(ImplicitLocOpBuilder &b, Type type, int64_t count) {
  OpBuilder::InsertionGuard restore(b);
  Region *region = b.getBlock()->getParent();
  b.setInsertionPointToStart(
      &region->getParentOfType<FunctionOpInterface>().front());
  return LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(b.getContext()),
                                type, buildI64(b, count));
}

Value iu::buildConversionCast(ImplicitLocOpBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}
