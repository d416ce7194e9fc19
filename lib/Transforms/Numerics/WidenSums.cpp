//===- WidenSums.cpp - Accurate dense sums --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {
#define GEN_PASS_DEF_WIDENSUMSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// NumPy adds up to this many single- or double-precision terms one by one.
static constexpr int64_t kShortSum = 7;

namespace {
/// A running sum, held in several `f64`s. There is one for each real part, and
/// if that is no wider than the part, a second for what rounding has lost.
class Accumulator {
public:
  Accumulator(ImplicitLocOpBuilder &b, Type type)
      : b(b), type(type), complexType(dyn_cast<ComplexType>(type)),
        partType(complexType ? complexType.getElementType() : type),
        stride(partType.isF64() ? 2 : 1) {}

  bool isSupported() const {
    return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(partType);
  }
  bool isHalf() const { return partType.getIntOrFloatBitWidth() == 16; }
  size_t getSize() const { return complexType ? 2 * stride : stride; }

  SmallVector<Value> start(Value first);
  SmallVector<Value> add(ValueRange state, Value term);
  Value finish(ValueRange state);

private:
  SmallVector<Value> getWideParts(Value number);
  Value convert(Value real, Type to) {
    return convertScalarToDtype(b, b.getLoc(), real, to,
                                /*isUnsignedCast=*/false);
  }
  Value getZero() { return arith::ConstantOp::create(b, b.getF64FloatAttr(0)); }
  Value add(Value x, Value y) { return arith::AddFOp::create(b, x, y); }
  Value sub(Value x, Value y) { return arith::SubFOp::create(b, x, y); }

  ImplicitLocOpBuilder &b;
  Type type;
  ComplexType complexType;
  Type partType;
  size_t stride;
};
} // namespace

SmallVector<Value> Accumulator::getWideParts(Value number) {
  if (!complexType)
    return {convert(number, b.getF64Type())};
  return {convert(complex::ReOp::create(b, number), b.getF64Type()),
          convert(complex::ImOp::create(b, number), b.getF64Type())};
}

SmallVector<Value> Accumulator::start(Value first) {
  SmallVector<Value> state;
  for (Value part : getWideParts(first)) {
    state.push_back(part);
    if (stride == 2)
      state.push_back(getZero());
  }
  return state;
}

SmallVector<Value> Accumulator::add(ValueRange state, Value term) {
  SmallVector<Value> next;
  for (auto [i, part] : llvm::enumerate(getWideParts(term))) {
    Value old = state[i * stride];
    Value sum = next.emplace_back(add(old, part));
    if (stride == 1)
      continue;
    // Knuth's two-sum gives the rounding error exactly.
    Value taken = sub(sum, old);
    Value oldError = sub(old, sub(sum, taken));
    Value error = add(oldError, sub(part, taken));
    next.push_back(add(state[(i * stride) + 1], error));
  }
  return next;
}

Value Accumulator::finish(ValueRange state) {
  SmallVector<Value> parts;
  for (size_t i = 0; i < state.size(); i += stride) {
    Value sum = state[i];
    if (stride == 2) {
      // The error is NaN once the sum is infinite, and +0 would spoil a -0.
      Value matters = arith::CmpFOp::create(b, arith::CmpFPredicate::ONE,
                                            state[i + 1], getZero());
      sum = arith::SelectOp::create(b, matters, add(sum, state[i + 1]), sum);
    }
    parts.push_back(convert(sum, partType));
  }
  return complexType ? complex::CreateOp::create(b, type, parts[0], parts[1])
                     : parts.front();
}

/// Returns the addition, if `op` does nothing to its one result but add to it.
static Operation *matchSum(linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op.getNumDpsInits() != 1 ||
      op.getNumReductionLoops() == 0)
    return nullptr;
  BlockArgument sum = op.getRegionOutputArgs().front();
  Operation *add =
      op.getBlock()->getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, complex::AddOp>(add) ||
      !add->hasOneUse() || !sum.hasOneUse() || *sum.user_begin() != add)
    return nullptr;
  return add;
}

static bool isShort(linalg::LinalgOp op) {
  uint64_t terms = 1;
  for (auto [extent, kind] :
       llvm::zip_equal(op.getStaticLoopRanges(), op.getIteratorTypesArray()))
    if (kind == utils::IteratorType::reduction)
      terms = llvm::SaturatingMultiply<uint64_t>(terms, extent);
  return terms <= kShortSum;
}

/// Builds a `linalg.generic` that maps `inputs` to `count` tensors like them.
static ValueRange buildMap(ImplicitLocOpBuilder &b, ValueRange inputs,
                           Type element, size_t count,
                           function_ref<SmallVector<Value>(ValueRange)> body) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), inputs.front());
  SmallVector<Value> outputs(count);
  for (Value &output : outputs)
    output = tensor::EmptyOp::create(b, sizes, element);
  auto generic = linalg::GenericOp::create(
      b, ValueRange(outputs).getTypes(), inputs, outputs,
      SmallVector<AffineMap>(inputs.size() + count,
                             b.getMultiDimIdentityMap(sizes.size())),
      SmallVector<utils::IteratorType>(sizes.size(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange arguments) {
        linalg::YieldOp::create(b, body(arguments.take_front(inputs.size())));
      });
  return generic.getResults();
}

static void widenSum(linalg::LinalgOp op) {
  Operation *add = matchSum(op);
  if (!add)
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Type type = add->getResult(0).getType();
  Accumulator accumulator(b, type);
  if (!accumulator.isSupported() || (isShort(op) && !accumulator.isHalf()))
    return;

  size_t size = accumulator.getSize();
  ValueRange state =
      buildMap(b, op.getDpsInits(), b.getF64Type(), size,
               [&](ValueRange first) { return accumulator.start(first[0]); });

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.append(size - 1, maps.back());
  auto widened = linalg::GenericOp::create(
      b, state.getTypes(), op.getDpsInputs(), state, maps,
      op.getIteratorTypesArray(),
      [&](OpBuilder &, Location, ValueRange arguments) {
        IRMapping mapping;
        mapping.map(op.getRegionInputArgs(), arguments.drop_back(size));
        for (Operation &nested : op.getBlock()->without_terminator())
          if (&nested != add)
            b.clone(nested, mapping);
        bool sumIsFirst = add->getOperand(0) == op.getRegionOutputArgs()[0];
        Value term = mapping.lookupOrDefault(add->getOperand(sumIsFirst));
        linalg::YieldOp::create(
            b, accumulator.add(arguments.take_back(size), term));
      });

  op->replaceAllUsesWith(buildMap(b, widened.getResults(), type, 1,
                                  [&](ValueRange last) -> SmallVector<Value> {
                                    return {accumulator.finish(last)};
                                  }));
  op.erase();
}

namespace {
struct WidenSumsPass : iu::impl::WidenSumsPassBase<WidenSumsPass> {
  void runOnOperation() override { getOperation()->walk(widenSum); }
};
} // namespace
