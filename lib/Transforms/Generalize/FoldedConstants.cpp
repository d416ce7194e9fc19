//===- FoldedConstants.cpp - Constants that must stay constant ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Generalize/FoldedConstants.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
/// Says which values each is computed from.
class Flow {
public:
  explicit Flow(ModuleOp module);

  /// Returns `roots`, and all that is computed from them or that they are
  /// computed from.
  SetVector<Value> follow(ArrayRef<Value> roots, bool isForward) const;

private:
  void link(ValueRange from, ValueRange to);

  DenseMap<Value, SmallVector<Value, 2>> sources, targets;
};
} // namespace

/// Links the values in pairs.
void Flow::link(ValueRange from, ValueRange to) {
  for (auto [source, target] : llvm::zip(from, to)) {
    sources[target].push_back(source);
    targets[source].push_back(target);
  }
}

Flow::Flow(ModuleOp module) {
  SymbolTable symbols(module);
  module.walk([&](Operation *op) {
    SmallVector<Region *> bodies(llvm::make_pointer_range(op->getRegions()));
    if (auto callee = op->getAttrOfType<FlatSymbolRefAttr>("callee"))
      if (auto function = symbols.lookup<func::FuncOp>(callee.getAttr()))
        bodies.push_back(&function.getBody());
    if (bodies.empty())
      for (Value result : op->getResults())
        for (Value operand : op->getOperands())
          link(operand, result);
    for (Region *body : bodies) {
      if (!body->hasOneBlock() || op->getNumResults() == 0)
        continue;
      // A loop's bounds come before the values that it carries.
      ValueRange operands = op->getOperands(), arguments = body->getArguments();
      if (isa<LoopLikeOpInterface>(op))
        operands = operands.take_back(arguments.size());
      link(operands, arguments);
      link(body->front().back().getOperands().take_back(op->getNumResults()),
           op->getResults());
    }
  });
}

SetVector<Value> Flow::follow(ArrayRef<Value> roots, bool isForward) const {
  const auto &edges = isForward ? targets : sources;
  SetVector<Value> found(llvm::from_range, roots);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < found.size(); ++i)
    if (auto next = edges.find(found[i]); next != edges.end())
      found.insert_range(next->second);
  return found;
}

static bool isInexact(Operation *op) {
  if (isa<complex::ComplexDialect>(op->getDialect()))
    return !isa<complex::AddOp, complex::ConjOp, complex::ConstantOp,
                complex::CreateOp, complex::DivOp, complex::EqualOp,
                complex::ImOp, complex::MulOp, complex::NegOp,
                complex::NotEqualOp, complex::ReOp, complex::SubOp>(op);
  return isa<math::MathDialect>(op->getDialect()) &&
         op->getResult(0).getType().isFloat() &&
         !isa<math::AbsFOp, math::CeilOp, math::CopySignOp, math::FloorOp,
              math::RoundEvenOp, math::SqrtOp, math::TruncOp>(op);
}

DenseSet<Operation *> iu::findFoldedConstants(ModuleOp module) {
  SmallVector<Value> inexact, arguments;
  module.walk([&](Operation *op) {
    if (auto function = dyn_cast<func::FuncOp>(op);
        function && function.isPublic())
      llvm::append_range(arguments, function.getArguments());
    else if (op->getDialect() && op->getNumResults() == 1 && isInexact(op))
      inexact.push_back(op->getResult(0));
    else if (isa<linalg::IndexOp>(op))
      arguments.push_back(op->getResult(0));
  });
  if (inexact.empty())
    return {};

  Flow flow(module);
  SetVector<Value> varying = flow.follow(arguments, /*isForward=*/true);
  llvm::erase_if(inexact, [&](Value x) { return varying.contains(x); });
  DenseSet<Operation *> found;
  for (Value value : flow.follow(inexact, /*isForward=*/false))
    if (Operation *op = value.getDefiningOp())
      found.insert(op);
  return found;
}
