//===- HalfPrecision.cpp - Keeps f16 and bf16 from upstream's lowering ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/Lowering.h"

#include "IR/Values.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

/// Converts an integer to f64. One that f64 cannot hold is first rounded to
/// odd: its low 11 bits are cleared, and the next is set if any of them was.
static Value convertToOddF64(ImplicitLocOpBuilder &b, Value integer,
                             bool isUnsigned) {
  Type type = integer.getType(), wide = withElement(type, b.getF64Type());
  auto convert = [&](Value x) -> Value {
    if (isUnsigned)
      return arith::UIToFPOp::create(b, wide, x);
    return arith::SIToFPOp::create(b, wide, x);
  };
  Value nearest = convert(integer);
  if (getElementTypeOrSelf(type).getIntOrFloatBitWidth() != 64)
    return nearest;

  Value low = createScalarOrSplatConstant(b, b.getLoc(), type, 0x7ff);
  Value rest = arith::AndIOp::create(b, integer, low);
  Value sticky =
      arith::OrIOp::create(b, integer, arith::AddIOp::create(b, rest, low));
  Value odd = convert(
      arith::SubIOp::create(b, sticky, arith::AndIOp::create(b, sticky, low)));
  Value isExact = arith::CmpFOp::create(
      b, arith::CmpFPredicate::OLT, math::AbsFOp::create(b, nearest),
      createScalarOrSplatConstant(b, b.getLoc(), wide, APFloat(0x1p53)));
  return arith::SelectOp::create(b, isExact, nearest, odd);
}

/// Truncates an f64 to an f32, and sets the last bit if any were lost.
static Value truncateToOddF32(ImplicitLocOpBuilder &b, Value x) {
  Type narrow = withElement(x.getType(), b.getF32Type());
  Type word = withElement(narrow, b.getI32Type());
  Value nearest = arith::TruncFOp::create(b, narrow, x);
  Value size = math::AbsFOp::create(b, x);
  Value rounded =
      math::AbsFOp::create(b, arith::ExtFOp::create(b, x.getType(), nearest));
  auto count = [&](arith::CmpFPredicate predicate) {
    return arith::ExtUIOp::create(
        b, word, arith::CmpFOp::create(b, predicate, rounded, size));
  };
  Value bits = arith::BitcastOp::create(b, word, nearest);
  bits = arith::SubIOp::create(b, bits, count(arith::CmpFPredicate::OGT));
  bits = arith::OrIOp::create(b, bits, count(arith::CmpFPredicate::ONE));
  return arith::BitcastOp::create(b, narrow, bits);
}

/// Upstream expands a conversion to bf16 only from f32, and rounding to nearest
/// twice can be wrong. Rounding to odd on the way to f32 gives the right
/// result.
static void roundOnce(Operation *op) {
  if (!isa<arith::SIToFPOp, arith::TruncFOp, arith::UIToFPOp>(op) ||
      !getElementTypeOrSelf(op->getResult(0)).isBF16())
    return;
  Value x = op->getOperand(0);
  Type source = getElementTypeOrSelf(x);
  if (source.isFloat() ? !source.isF64() : source.getIntOrFloatBitWidth() <= 24)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (source.isInteger())
    x = convertToOddF64(b, x, isa<arith::UIToFPOp>(op));
  x = truncateToOddF32(b, x);
  IRRewriter(op).replaceOpWithNewOp<arith::TruncFOp>(
      op, op->getResult(0).getType(), x);
}

/// Computes `op` in f32 if it is arithmetic on bf16, or a math function of f16.
/// Upstream's passes for this mark the conversions `contract`, which lets
/// folding skip the rounding between two ops.
static void widenHalves(Operation *op) {
  bool isMath = isa_and_present<math::MathDialect>(op->getDialect());
  if ((!isMath && !isa_and_present<arith::ArithDialect>(op->getDialect())) ||
      isa<arith::ConstantOp, arith::BitcastOp, arith::SelectOp>(op))
    return;
  auto isNarrow = [&](Value value) {
    Type element = getElementTypeOrSelf(value);
    return element.isBF16() || (isMath && element.isF16());
  };
  auto isF32 = [](Value value) { return getElementTypeOrSelf(value).isF32(); };
  if (isa<arith::ExtFOp, arith::TruncFOp>(op) &&
      (isF32(op->getOperand(0)) || isF32(op->getResult(0))))
    return;

  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (OpOperand &operand : op->getOpOperands())
    if (isNarrow(operand.get()))
      operand.set(arith::ExtFOp::create(
          b, withElement(operand.get().getType(), b.getF32Type()),
          operand.get()));

  b.setInsertionPointAfter(op);
  for (Value result : llvm::make_filter_range(op->getResults(), isNarrow))
    widenInPlace<arith::TruncFOp>(b, result, b.getF32Type());
}

void iu::computeHalvesInF32(Operation *root) {
  root->walk(roundOnce);
  root->walk(widenHalves);
}

//===----------------------------------------------------------------------===//
// Moves
//===----------------------------------------------------------------------===//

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

void iu::eraseBFloat16(ModuleOp module) {
  AttrTypeReplacer replacer =
      makeReplacer(IntegerType::get(module.getContext(), 16));

  // Externally visible functions keep `bf16` in their signatures.
  DenseSet<StringRef> addressTaken;
  module.walk(
      [&](LLVM::AddressOfOp op) { addressTaken.insert(op.getGlobalName()); });
  SymbolTable symbols(module);
  auto isVisibleOutside = [&](LLVM::LLVMFuncOp function) {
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
    if (replacer.replace(type) != type && isVisibleOutside(function))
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
