//===- ShareKernels.cpp - Compile a repeated kernel once ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Builders/LinalgBody.h"
#include "Codegen/Common/Outline.h"
#include "IR/CoreOps.h"
#include "IR/Values.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "Workarounds/Lowering.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SHAREKERNELSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Kernels that differ only in their inputs.
using Group = SmallVector<Operation *>;

static bool isShareable(Operation *op) {
  // A scatter without loops is no more code than a call. The lowering of
  // `iu.compact` must see the `iu.reduce` that counts its mask.
  if (!isa<linalg::GenericOp, ContractOp, FoldOp, ReduceOp, ScanOp, ScatterOp>(
          op) ||
      llvm::any_of(op->getOperands(), isTensor) ||
      llvm::any_of(op->getUsers(), llvm::IsaPred<CompactOp>) ||
      (isa<ScatterOp>(op) && cast<ScatterOp>(op).getExtents().empty()))
    return false;
  // A kernel with a check is not shared, as the check reports its own location.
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
  // Constant extents decide how the loops are lowered, so kernels that differ
  // in one are not shared.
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

/// Replaces each kernel of `group` with a call of one new function.
static void share(const Group &group, SymbolTable &symbols) {
  // Every input is a parameter, unless all kernels have the same constant.
  auto inputs = llvm::map_to_vector(group, getInputs);
  SmallVector<unsigned> passed;
  SmallVector<Value> parameters;
  for (auto [i, input] : llvm::enumerate(inputs.front())) {
    auto agrees = [i = i, own = getAsOpFoldResult(input)](ValueRange other) {
      return isa<Attribute>(own) && getAsOpFoldResult(other[i]) == own;
    };
    if (llvm::all_of(inputs, agrees))
      continue;
    passed.push_back(i);
    parameters.push_back(input);
  }

  OpBuilder b(group.front());
  Operation *copy = b.clone(*group.front());
  copy->setLoc(b.getFusedLoc(
      llvm::map_to_vector(group, [](Operation *op) { return op->getLoc(); })));
  auto function = createInternalFunction(copy->getLoc(), "iu.part", symbols);
  preventInlining(function);
  outline(copy, function, parameters, copy->getResults());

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

/// Returns whether `op` is elementwise on contiguous buffers of one static
/// shape, and so is the same as a loop over their flattened elements.
static bool isFlatMap(linalg::GenericOp op) {
  if (!isShareable(op) || !op.isAllParallelLoops() || op.getNumLoops() == 0 ||
      op.getNumDpsInits() != 1 || op.hasDynamicShape())
    return false;
  auto isWhole = [&](Value buffer) {
    auto type = dyn_cast<MemRefType>(buffer.getType());
    return type && type.getLayout().isIdentity() &&
           type.getShape() == op.getShape(op.getDpsInitOperand(0));
  };
  auto readsOwnElement = [&](Operation *user) {
    auto load = dyn_cast<memref::LoadOp>(user);
    return load && isWhole(load.getMemRef()) &&
           load.getMemRef().getParentBlock() != op.getBlock() &&
           user->getBlock() == op.getBlock() &&
           isOwnPosition(load.getIndices());
  };
  return llvm::all_of(
             op->getOpOperands(),
             [&](OpOperand &operand) {
               return isUnreadInput(operand) ||
                      (isWhole(operand.get()) &&
                       op.getMatchingIndexingMap(&operand).isIdentity());
             }) &&
         llvm::all_of(*op.getBlock(), [&](Operation &step) {
           return step.getNumRegions() == 0 &&
                  (!isa<linalg::IndexOp>(step) ||
                   llvm::all_of(step.getUsers(), readsOwnElement));
         });
}

/// Replaces such an op with one on buffers of the type `memref<?x...>`.
static void forgetShape(linalg::GenericOp op) {
  IndexBuilder b(op);
  Value output = op.getDpsInits().front();
  Value size = b.index(cast<MemRefType>(output.getType()).getNumElements());
  auto flatten = [&](Value buffer) -> Value {
    auto type =
        MemRefType::get({ShapedType::kDynamic},
                        cast<MemRefType>(buffer.getType()).getElementType());
    return memref::ReinterpretCastOp::create(
        b, type, buffer, b.getIndexAttr(0), ArrayRef<OpFoldResult>(size),
        ArrayRef<OpFoldResult>(b.getIndexAttr(1)));
  };

  // Each element that the body uses becomes an input.
  SmallVector<Value> inputs, elements;
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (op.payloadUsesValueFromOperand(input)) {
      inputs.push_back(flatten(input->get()));
      elements.push_back(op.getMatchingBlockArgument(input));
    }
  }
  for (auto load : op.getBlock()->getOps<memref::LoadOp>()) {
    if (!load.getIndices().empty() &&
        load.getIndices().front().getDefiningOp<linalg::IndexOp>()) {
      inputs.push_back(flatten(load.getMemRef()));
      elements.push_back(load);
    }
  }
  elements.push_back(op.getRegionOutputArgs().front());
  linalg::GenericOp::create(
      b, inputs, flatten(output),
      SmallVector<AffineMap>(elements.size(), b.getDimIdentityMap()),
      utils::IteratorType::parallel,
      [&](OpBuilder &, Location, ValueRange arguments) {
        IRMapping mapping;
        mapping.map(elements, arguments);
        for (Operation &step : *op.getBlock())
          if (!isa<linalg::IndexOp>(step) &&
              (step.getNumResults() == 0 ||
               !mapping.contains(step.getResult(0))))
            b.clone(step, mapping);
      });
  op.erase();
}

/// Lets elementwise ops that differ only in their shapes share their code, if
/// there are at least `minShapes` shapes, as in an optimizer's step.
static void forgetShapes(ModuleOp module, int64_t minShapes) {
  struct Family {
    SmallVector<linalg::GenericOp> ops;
    DenseSet<Type> types;
  };
  llvm::MapVector<llvm::hash_code, Family> families;
  module.walk([&](linalg::GenericOp op) {
    if (!isFlatMap(op))
      return;
    llvm::hash_code hash(0);
    for (Operation &step : *op.getBlock())
      if (!isa<linalg::IndexOp, memref::LoadOp>(step))
        hash = llvm::hash_combine(hash, step.getName());
    families[hash].ops.push_back(op);
    families[hash].types.insert(op.getDpsInits().front().getType());
  });
  for (const auto &[hash, family] : families)
    if (int64_t(family.types.size()) >= minShapes)
      llvm::for_each(family.ops, forgetShape);
}

namespace {
struct ShareKernelsPass : iu::impl::ShareKernelsPassBase<ShareKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    forgetShapes(getOperation(), minCopies);
    llvm::MapVector<llvm::hash_code, Group> groups;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      function.walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (isShareable(op)) {
          Group &group = groups[hashStructure(op)];
          if (group.empty() || differOnlyInInputs(group.front(), op))
            group.push_back(op);
        }
        return isa<KernelOpInterface, linalg::LinalgOp>(op)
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
