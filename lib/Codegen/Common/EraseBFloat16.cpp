//===- EraseBFloat16.cpp - Moving bf16 values as integers -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::iu {
#define GEN_PASS_DEF_ERASEBFLOAT16PASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static AttrTypeReplacer makeReplacer(Type i16) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([=](BFloat16Type) { return i16; });
  replacer.addReplacement([=](FloatAttr real) -> std::optional<Attribute> {
    if (!real.getType().isBF16())
      return std::nullopt;
    return IntegerAttr::get(i16, real.getValue().bitcastToAPInt());
  });
  replacer.addReplacement(
      [=](DenseFPElementsAttr dense) -> std::optional<Attribute> {
        if (!dense.getElementType().isBF16())
          return std::nullopt;
        return dense.bitcast(i16);
      });
  return replacer;
}

/// Builds a bitcast, field by field for the struct of several results.
static Value bitcast(ImplicitLocOpBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  auto fields = dyn_cast<LLVM::LLVMStructType>(type);
  if (!fields)
    return LLVM::BitcastOp::create(b, type, value);
  Value result = LLVM::PoisonOp::create(b, type);
  for (auto [i, field] : llvm::enumerate(fields.getBody())) {
    Value element = LLVM::ExtractValueOp::create(b, value, int64_t(i));
    result = LLVM::InsertValueOp::create(b, result, bitcast(b, element, field),
                                         int64_t(i));
  }
  return result;
}

static void castOperands(Operation *op, MutableOperandRange operands,
                         TypeRange types) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (auto [operand, type] : llvm::zip(operands, types))
    operand.set(bitcast(b, operand.get(), type));
}

/// Gives `value` the type `type`, and its uses a bitcast to the present one.
static void retype(Value value, Type type) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(value.getUses()));
  ImplicitLocOpBuilder b(value.getLoc(), value.getContext());
  b.setInsertionPointAfterValue(value);
  Type present = value.getType();
  value.setType(type);
  Value cast = bitcast(b, value, present);
  for (OpOperand *use : uses)
    use->set(cast);
}

static void restoreSignature(LLVM::LLVMFuncOp function,
                             LLVM::LLVMFunctionType type) {
  function.setFunctionType(type);
  for (auto [argument, parameter] :
       llvm::zip(function.getBody().getArguments(), type.getParams()))
    retype(argument, parameter);
  for (auto ret : function.getOps<LLVM::ReturnOp>())
    castOperands(ret, ret.getArgMutable(), type.getReturnType());
}

static void restoreSignature(LLVM::CallOp call, LLVM::LLVMFunctionType type) {
  castOperands(call, call.getArgOperandsMutable(), type.getParams());
  if (call.getResult())
    retype(call.getResult(), type.getReturnType());
}

namespace {
struct EraseBFloat16Pass : iu::impl::EraseBFloat16PassBase<EraseBFloat16Pass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    AttrTypeReplacer replacer =
        makeReplacer(IntegerType::get(&getContext(), 16));

    // A signature must stay if code that is not rewritten here might rely on
    // it.
    DenseSet<StringRef> addressTaken;
    module.walk(
        [&](LLVM::AddressOfOp op) { addressTaken.insert(op.getGlobalName()); });
    SymbolTable symbols(module);
    auto isShared = [&](LLVM::LLVMFuncOp function) {
      return !function || function.getLinkage() != LLVM::Linkage::Internal ||
             addressTaken.contains(function.getName());
    };

    SmallVector<std::pair<Operation *, LLVM::LLVMFunctionType>> signatures;
    module.walk([&](Operation *op) {
      auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
      auto call = dyn_cast<LLVM::CallOp>(op);
      if (!function && !call)
        return;
      LLVM::LLVMFunctionType type =
          call ? call.getCalleeFunctionType() : function.getFunctionType();
      if (call && call.getCallee())
        function = symbols.lookup<LLVM::LLVMFuncOp>(*call.getCallee());
      if (replacer.replace(type) != type && isShared(function))
        signatures.emplace_back(op, type);
    });

    replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                          /*replaceLocs=*/false,
                                          /*replaceTypes=*/true);
    for (auto [op, type] : signatures) {
      if (auto call = dyn_cast<LLVM::CallOp>(op))
        restoreSignature(call, type);
      else
        restoreSignature(cast<LLVM::LLVMFuncOp>(op), type);
    }
  }
};
} // namespace
