//===- ShareKernels.cpp - Compile a repeated kernel once ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Threads/Tasks.h"
#include "IR/Values.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SHAREKERNELSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using Group = SmallVector<Operation *>;

static bool isShareable(Operation *op) {
  // A kernel without loops is no more code than a call, and a compaction needs
  // to see its count being made.
  if (!isa<linalg::GenericOp, ReduceOp, ScatterOp>(op) ||
      llvm::any_of(op->getOperands(), isTensor) ||
      llvm::any_of(op->getUsers(), llvm::IsaPred<CompactOp>) ||
      (isa<ScatterOp>(op) && cast<ScatterOp>(op).getExtents().empty()))
    return false;
  // A failure must report its own location.
  return onlyReads(op->getRegion(0));
}

static llvm::hash_code hashStructure(Operation *kernel) {
  llvm::hash_code hash(0);
  kernel->walk([&](Operation *op) {
    hash = llvm::hash_combine(
        hash, OperationEquivalence::computeHash(
                  op, [](Value x) { return hash_value(x.getType()); },
                  OperationEquivalence::ignoreHashValue,
                  OperationEquivalence::IgnoreLocations));
  });
  hash = llvm::hash_combine(hash, getInputs(kernel).size());
  // Static extents shape the loops, so they are not made arguments.
  for (Value operand : kernel->getOperands())
    if (std::optional<int64_t> extent = getConstantIntValue(operand))
      hash = llvm::hash_combine(hash, *extent);
  return hash;
}

static bool differOnlyInInputs(Operation *lhs, Operation *rhs) {
  SmallVector<Value> first = getInputs(lhs), second = getInputs(rhs);
  if (ValueRange(first).getTypes() != ValueRange(second).getTypes())
    return false;
  IRMapping same;
  same.map(first, second);
  return OperationEquivalence::isEquivalentTo(
      lhs, rhs,
      [&](Value x, Value y) { return success(same.lookupOrNull(x) == y); },
      [&](Value x, Value y) { same.map(x, y); },
      OperationEquivalence::IgnoreLocations);
}

static void share(const Group &group, SymbolTable &symbols) {
  Operation *first = group.front();
  func::FuncOp function = createSeparateFunction(first->getLoc(), symbols);
  Block *body = function.addEntryBlock();
  auto b = ImplicitLocOpBuilder::atBlockEnd(first->getLoc(), body);

  auto inputs = llvm::map_to_vector(group, getInputs);
  IRMapping inner;
  SmallVector<unsigned> passed;
  for (unsigned i : llvm::seq(inputs.front().size())) {
    Value input = inputs.front()[i];
    if (matchPattern(input, m_Constant()) &&
        llvm::all_of(inputs, [&](ValueRange other) {
          return getAsOpFoldResult(other[i]) == getAsOpFoldResult(input);
        })) {
      b.clone(*input.getDefiningOp(), inner);
      continue;
    }
    inner.map(input, body->addArgument(input.getType(), input.getLoc()));
    passed.push_back(i);
  }
  func::ReturnOp::create(b, b.clone(*first, inner)->getResults());
  function.setType(
      b.getFunctionType(body->getArgumentTypes(), first->getResultTypes()));

  for (Operation *kernel : group) {
    // An input may be the result of a kernel that has just been replaced.
    SmallVector<Value> own = getInputs(kernel);
    b.setInsertionPoint(kernel);
    SmallVector<Value> operands;
    for (unsigned i : passed)
      operands.push_back(own[i]);
    kernel->replaceAllUsesWith(
        func::CallOp::create(b, kernel->getLoc(), function, operands));
    kernel->erase();
  }
}

namespace {
struct ShareKernelsPass : iu::impl::ShareKernelsPassBase<ShareKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    llvm::MapVector<llvm::hash_code, Group> groups;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      function.walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (isShareable(op)) {
          Group &group = groups[hashStructure(op)];
          if (group.empty() || differOnlyInInputs(group.front(), op))
            group.push_back(op);
        }
        return isa<linalg::LinalgOp, CompactOp, ReduceOp, ScatterOp>(op)
                   ? WalkResult::skip()
                   : WalkResult::advance();
      });
    }
    SymbolTable symbols(getOperation());
    for (const auto &[hash, group] : groups)
      if (int64_t(group.size()) >= minCopies)
        share(group, symbols);
  }
};
} // namespace
