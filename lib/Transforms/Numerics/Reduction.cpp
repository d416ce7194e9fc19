//===- Reduction.cpp - The terms and running value of a reduction ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Numerics/Reduction.h"

#include "Analysis/Combiner.h"
#include "Builders/LinalgBody.h"
#include "IR/Values.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;

std::optional<Reduction> Reduction::match(TensorBuilder &b, LinalgOp op) {
  Operation *combiner =
      op.hasPureTensorSemantics() ? matchCombiner(op) : nullptr;
  if (!combiner)
    return std::nullopt;
  return Reduction(b, op, combiner);
}

Reduction::Reduction(TensorBuilder &b, LinalgOp op, Operation *combiner)
    : b(b), op(op), combiner(combiner), term(getCombinedTerm(combiner)),
      type(combiner->getResult(0).getType()), partType(type) {
  if (auto complexType = dyn_cast<ComplexType>(type))
    partType = complexType.getElementType();
  // A sum in `f64` of narrower terms is wide already.
  wide = isa<arith::AddFOp, complex::AddOp>(combiner) &&
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(partType) &&
         !(type.isF64() && term.getDefiningOp<arith::ExtFOp>());
}

//===----------------------------------------------------------------------===//
// The state
//===----------------------------------------------------------------------===//

SmallVector<Type> Reduction::getStateTypes() const {
  if (!wide)
    return {type};
  size_t numParts = type == partType ? 1 : 2;
  return SmallVector<Type>(partType.isF64() ? 2 * numParts : numParts,
                           b.getF64Type());
}

Reduction::State Reduction::buildNeutral() {
  if (!wide && !isa<arith::AddFOp>(combiner))
    return {arith::ConstantOp::create(b, *arith::getNeutralElement(combiner))};
  // Adding +0 would turn a -0 into +0.
  return llvm::map_to_vector(getStateTypes(),
                             [&](Type part) { return b.constant(part, -0.0); });
}

Reduction::State Reduction::toState(Value number) {
  if (!wide)
    return {number};
  State parts = {number}, state;
  if (type != partType)
    parts = {complex::ReOp::create(b, number),
             complex::ImOp::create(b, number)};
  for (Value part : parts) {
    state.push_back(b.convert(part, b.getF64Type()));
    if (partType.isF64())
      state.push_back(b.constant(partType, -0.0));
  }
  return state;
}

Reduction::State Reduction::merge(ValueRange running, ValueRange added) {
  if (!wide)
    return {applyCombiner(b, combiner, running[0], added[0])};
  auto add = [&](Value x, Value y) { return b.addNumbers(x, y); };
  auto sub = [&](Value x, Value y) { return arith::SubFOp::create(b, x, y); };
  State next;
  while (!running.empty()) {
    Value sum = next.emplace_back(add(running[0], added[0]));
    if (partType.isF64()) {
      // Knuth's two-sum gives the rounding error exactly.
      Value taken = sub(sum, running[0]);
      Value oldError = sub(running[0], sub(sum, taken));
      Value error = add(oldError, sub(added[0], taken));
      next.push_back(add(running[1], add(error, added[1])));
    }
    running = running.drop_front(partType.isF64() ? 2 : 1);
    added = added.take_back(running.size());
  }
  return next;
}

Value Reduction::fromState(ValueRange state) {
  if (!wide)
    return state.front();
  State parts;
  for (size_t i = 0; i < state.size(); ++i) {
    Value sum = state[i];
    if (partType.isF64()) {
      // Skip an error that is NaN (the sum is infinite) or zero (-0 + 0 is +0).
      Value error = state[++i];
      Value matters = arith::CmpFOp::create(b, arith::CmpFPredicate::ONE, error,
                                            b.constant(partType, 0));
      sum = b.select(matters, b.addNumbers(sum, error), sum);
    }
    parts.push_back(b.convert(sum, partType));
  }
  if (type == partType)
    return parts.front();
  return complex::CreateOp::create(b, type, parts[0], parts[1]);
}

//===----------------------------------------------------------------------===//
// Terms and results
//===----------------------------------------------------------------------===//

Value Reduction::buildTerm(ValueRange elements) {
  IRMapping mapping;
  mapping.map(op.getRegionInputArgs(), elements);
  for (Operation &nested : op.getBlock()->without_terminator())
    if (&nested != combiner)
      b.clone(nested, mapping);
  return mapping.lookupOrDefault(term);
}

bool Reduction::canLoadTerms() {
  return op.getIndexingMapsArray().back().isProjectedPermutation() &&
         isMemoryEffectFree(op) &&
         !containsOp(op, llvm::IsaPred<linalg::IndexOp>);
}

Value Reduction::loadTerm(ValueRange position, ValueRange reduced) {
  AffineMap kept = op.getIndexingMapsArray().back();
  SmallVector<Value> point;
  auto next = reduced.begin();
  for (unsigned loop : llvm::seq(kept.getNumDims())) {
    std::optional<unsigned> axis =
        kept.getResultPosition(b.getAffineDimExpr(loop));
    point.push_back(axis ? position[*axis] : *next++);
  }
  IRMapping mapping;
  // Only the combiner uses the running value, so the init is not loaded.
  Value running = op.getRegionOutputArgs().front();
  mapping.map(running, running);
  cloneBodyAt(b, op, point, mapping,
              [&](Operation *nested) { return nested != combiner; });
  return mapping.lookupOrDefault(term);
}

Value Reduction::buildResult(ValueRange inputs, TensorBuilder::Body body) {
  auto build = [&](ValueRange x) -> State { return {body(x.drop_back())}; };
  return buildParallel(b, inputs, op.getDpsInits(), build).front();
}
