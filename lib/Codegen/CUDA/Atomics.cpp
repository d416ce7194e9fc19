//===- Atomics.cpp - Updates whose order cannot matter --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The instructions are inline PTX, since LLVM has none for vectors or packed
// halves, and gives `memref.atomic_rmw` a fence for the whole system.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Atomics.h"

#include "Analysis/Combiner.h"
#include "Codegen/CUDA/Team.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

static Value toWord(IndexBuilder &b, Value value) {
  if (!value.getType().isIndex())
    return value;
  return arith::IndexCastOp::create(b, b.getI64Type(), value);
}

/// Builds `instruction [address], operands`, with several operands in braces.
static void buildAssembly(IndexBuilder &b, const Twine &instruction,
                          Value address, ValueRange operands) {
  SmallVector<Value> words = {toWord(b, address)};
  SmallVector<std::string> names;
  std::string constraints = "l";
  for (Value operand : operands) {
    names.push_back("$" + std::to_string(words.size()));
    Type type = words.emplace_back(toWord(b, operand)).getType();
    bool isWide = type.getIntOrFloatBitWidth() == 64;
    constraints += ',';
    constraints += (type.isFloat() ? "fd" : "rl")[isWide];
  }
  std::string list = llvm::join(names, ", ");
  std::string text = (instruction + " [$0], " +
                      (names.size() > 1 ? "{" + list + "}" : list) + ";")
                         .str();
  LLVM::InlineAsmOp::create(
      b, TypeRange(), words, text, constraints + ",~{memory}",
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
}

void cuda::buildReduction(IndexBuilder &b, StringRef instruction, Value address,
                          Value operand) {
  buildAssembly(b, "red.relaxed.gpu.global." + instruction, address, operand);
}

/// Builds a relaxed atomic addition that returns the old value.
static Value fetchAndAdd(IndexBuilder &b, Value address, Value term,
                         bool isShared) {
  Value pointer = LLVM::IntToPtrOp::create(
      b,
      LLVM::LLVMPointerType::get(b.getContext(), isShared ? kSharedSpace : 1),
      toWord(b, address));
  return LLVM::AtomicRMWOp::create(b, LLVM::AtomicBinOp::add, pointer, term,
                                   LLVM::AtomicOrdering::monotonic,
                                   isShared ? "block" : "device");
}

Value cuda::buildIncrement(IndexBuilder &b, Value address) {
  return b.toIndex(fetchAndAdd(b, address, buildI64(b, 1), /*isShared=*/false));
}

std::optional<Atomic> Atomic::match(ScatterOp op, unsigned chip) {
  Atomic atomic;
  atomic.chip = chip;
  Operation *step = atomic.combiner = matchOrderFreeCombiner(op);
  if (!step)
    return std::nullopt;
  atomic.operand = getCombinedTerm(step);
  if (atomic.hasScalarForm() || atomic.getMaxLanes() > 1)
    return atomic;
  return std::nullopt;
}

bool Atomic::hasScalarForm() const {
  return llvm::is_contained({32U, 64U},
                            operand.getType().getIntOrFloatBitWidth());
}

bool Atomic::hasSharedForm() const {
  return getIdentity() && (operand.getType().getIntOrFloatBitWidth() == 32 ||
                           isa<arith::AddIOp, arith::SubIOp, arith::AndIOp,
                               arith::OrIOp, arith::XOrIOp>(combiner));
}

int64_t Atomic::getMaxLanes() const {
  Type type = operand.getType();
  if (!isa<arith::AddFOp, arith::SubFOp>(combiner) || type.isF64())
    return 1;
  if (chip >= 90)
    return 128 / type.getIntOrFloatBitWidth();
  return type.isF16() ? 2 : 1;
}

std::string Atomic::getInstruction() const {
  StringRef name =
      llvm::TypeSwitch<Operation *, StringRef>(combiner)
          .Case<arith::AddIOp, arith::SubIOp>([](auto) { return "add.u"; })
          .Case<arith::AddFOp, arith::SubFOp>([](auto) { return "add.f"; })
          .Case([](arith::AndIOp) { return "and.b"; })
          .Case([](arith::OrIOp) { return "or.b"; })
          .Case([](arith::XOrIOp) { return "xor.b"; })
          .Case([](arith::MaxSIOp) { return "max.s"; })
          .Case([](arith::MaxUIOp) { return "max.u"; })
          .Case([](arith::MinSIOp) { return "min.s"; })
          .Case([](arith::MinUIOp) { return "min.u"; })
          .Default(StringRef());
  if (name.empty() || !hasScalarForm())
    return "";
  return (name + Twine(operand.getType().getIntOrFloatBitWidth())).str();
}

TypedAttr Atomic::getIdentity() const {
  Type type = operand.getType();
  if (getInstruction().empty())
    return nullptr;
  // A subtraction adds the negated terms.
  if (isa<arith::SubFOp>(combiner))
    return FloatAttr::get(type, -0.0);
  return iu::getIdentity(combiner);
}

Value Atomic::toTerm(IndexBuilder &b, Value operand) const {
  if (isa<arith::SubFOp>(combiner))
    return arith::NegFOp::create(b, operand);
  if (isa<arith::SubIOp>(combiner))
    return b.sub(arith::ConstantIntOp::create(b, operand.getType(), 0),
                 operand);
  return operand;
}

/// A compare-and-swap loop, on bits so that a NaN cannot make it spin. It skips
/// the swap if nothing changes, as for most minima and maxima.
void Atomic::swapUntilDone(IndexBuilder &b, Value address,
                           Value operand) const {
  constexpr auto kRelaxed = LLVM::AtomicOrdering::monotonic;
  Type type = operand.getType();
  unsigned width = type.getIntOrFloatBitWidth();
  Type bits = b.getIntegerType(width);
  Value pointer = LLVM::IntToPtrOp::create(
      b, LLVM::LLVMPointerType::get(b.getContext(), 1), toWord(b, address));
  Value seen = LLVM::LoadOp::create(
      b, bits, pointer, width / 8, /*isVolatile=*/false,
      /*isNonTemporal=*/false,
      /*isInvariant=*/false, /*isInvariantGroup=*/false, kRelaxed, "device");

  auto attempt = [&](OpBuilder &, Location, ValueRange state) {
    Value old = state.front();
    Value element = b.createOrFold<arith::BitcastOp>(type, old);
    Value next = b.createOrFold<arith::BitcastOp>(
        bits, applyCombiner(b, combiner, element, operand));
    auto swap = [&]() -> Value {
      return LLVM::ExtractValueOp::create(
          b,
          LLVM::AtomicCmpXchgOp::create(b, pointer, old, next, kRelaxed,
                                        kRelaxed, "device"),
          0);
    };
    Value found = b.ifElse(b.ne(next, old), swap, old);
    scf::ConditionOp::create(b, b.ne(found, old), found);
  };
  scf::WhileOp::create(b, bits, seen, attempt,
                       [&](OpBuilder &, Location, ValueRange state) {
                         scf::YieldOp::create(b, state);
                       });
}

void Atomic::apply(IndexBuilder &b, Value address, ValueRange operands) const {
  SmallVector<Value> terms = llvm::map_to_vector(
      operands, [&](Value operand) { return toTerm(b, operand); });
  if (terms.size() == 1)
    return getInstruction().empty() ? swapUntilDone(b, address, terms.front())
                                    : merge(b, address, terms.front());

  Type type = operand.getType();
  if (type.isF32())
    return buildAssembly(b, "red.relaxed.gpu.global.add.v4.f32", address,
                         terms);
  SmallVector<Value> pairs;
  for (size_t i = 0; i < terms.size(); i += 2)
    pairs.push_back(LLVM::BitcastOp::create(
        b, b.getI32Type(),
        vector::FromElementsOp::create(b, VectorType::get(2, type),
                                       ArrayRef(terms).slice(i, 2))));
  buildAssembly(b,
                Twine("red.relaxed.gpu.global.add.noftz") +
                    (pairs.size() > 1 ? ".v4" : "") +
                    (type.isF16() ? ".f16x2" : ".bf16x2"),
                address, pairs);
}

/// Shared memory has no atomics of 64 bits, so each half gets one of 32. The
/// thread whose addition wraps the low half carries into the high one.
void Atomic::applyShared(IndexBuilder &b, Value address, Value operand) const {
  std::string instruction = "red.relaxed.cta.shared." + getInstruction();
  Value term = toTerm(b, operand);
  if (!term.getType().isInteger(64))
    return buildAssembly(b, instruction, address, term);

  instruction.replace(instruction.size() - 2, 2, "32");
  Type word = b.getI32Type();
  Value low = arith::TruncIOp::create(b, word, term);
  Value high = arith::TruncIOp::create(
      b, word, arith::ShRUIOp::create(b, term, buildI64(b, 32)));
  auto applyHigh = [&] {
    buildAssembly(b, instruction, b.add(address, 4), high);
  };
  if (!isa<arith::AddIOp, arith::SubIOp>(combiner)) {
    buildAssembly(b, instruction, address, low);
    return applyHigh();
  }
  Value sum = b.add(fetchAndAdd(b, address, low, /*isShared=*/true), low);
  Value carry = arith::ExtUIOp::create(b, word, b.inRange(sum, low));
  high = b.add(high, carry);
  Value zero = arith::ConstantIntOp::create(b, word, 0);
  b.ifThen(b.ne(high, zero), applyHigh);
}

void Atomic::merge(IndexBuilder &b, Value address, Value partial) const {
  buildReduction(b, getInstruction(), address, partial);
}
