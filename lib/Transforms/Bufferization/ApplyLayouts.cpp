//===- ApplyLayouts.cpp - Arguments that are used where they lie ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Layouts are applied after bufferization, when canonicalization can show that
// a loop, a branch or a call hands on the buffer that it was given. The ops in
// it then use the argument itself, and few types have to change.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Bufferization/ApplyLayouts.h"

#include "Builders/IndexBuilder.h"
#include "IR/Donation.h"
#include "IR/Layout.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Bufferization/ForwardedResults.h"
#include "Transforms/Common/Reshapes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::iu {
#define GEN_PASS_DEF_APPLYLAYOUTSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

bool iu::hasLayouts(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>())
    for (unsigned argument : llvm::seq(function.getNumArguments()))
      if (getArgumentLayout(function, argument))
        return true;
  return false;
}

//===----------------------------------------------------------------------===//
// Reshapes
//===----------------------------------------------------------------------===//

/// Maps a `position` in the result of `reshape` to the position in its source.
static SmallVector<Value> translate(IndexBuilder &b, Operation *reshape,
                                    ValueRange position) {
  if (auto expand = dyn_cast<memref::ExpandShapeOp>(reshape))
    return linearizeGroups(b, expand.getReassociationIndices(), position,
                           b.getSizes(expand));
  SmallVector<Value> source;
  auto collapse = cast<memref::CollapseShapeOp>(reshape);
  SmallVector<Value> sizes = b.getSizes(collapse.getSrc());
  for (auto [group, x] :
       llvm::zip_equal(collapse.getReassociationIndices(), position))
    source.append(
        b.delinearize(x, ValueRange(sizes).slice(group.front(), group.size())));
  // A collapse to rank 0 has no groups.
  source.resize(sizes.size(), b.index(0));
  return source;
}

/// Makes the accesses of a reshaped buffer access its source, and erases
/// `reshape`. No strides can describe every reshape of a strided buffer.
static void bypassReshape(Operation *reshape) {
  for (Operation *user : llvm::to_vector(reshape->getUsers()))
    if (isStaticBufferReshape(user))
      bypassReshape(user);
  auto move = [&](Operation *access, MutableOperandRange position) {
    IndexBuilder b(access);
    position.assign(translate(b, reshape, OperandRange(position)));
  };
  for (Operation *user : llvm::to_vector(reshape->getUsers())) {
    if (auto load = dyn_cast<memref::LoadOp>(user)) {
      move(load, load.getIndicesMutable());
    } else if (auto store = dyn_cast<memref::StoreOp>(user)) {
      move(store, store.getIndicesMutable());
    } else {
      CombineOp combine = cast<ScatterOp>(user).getCombineOp();
      move(combine, combine.getPositionMutable());
    }
  }
  IRRewriter(reshape).replaceOp(reshape, reshape->getOperand(0));
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

static MemRefType withLayout(Value buffer, MemRefLayoutAttrInterface layout) {
  return MemRefType::Builder(cast<MemRefType>(buffer.getType()))
      .setLayout(layout);
}

/// Makes the type of `function` that of its arguments and of what it returns.
static void updateSignature(func::FuncOp function) {
  TypeRange results = function.getResultTypes();
  if (auto ret = dyn_cast<func::ReturnOp>(function.front().getTerminator()))
    results = TypeRange(ret.getOperands());
  function.setType(FunctionType::get(
      function.getContext(), function.front().getArgumentTypes(), results));
}

static func::FuncOp clonePrivately(func::FuncOp function,
                                   SymbolTable &symbols) {
  func::FuncOp clone = function.clone();
  clone.setPrivate();
  clone.removeResAttrsAttr();
  symbols.insert(clone, function->getIterator());
  return clone;
}

/// Changes the type of a buffer whose uses `findLayoutCopy` has accepted, and
/// those of its views.
static void retype(Value buffer, MemRefType type) {
  for (Operation *user : llvm::to_vector(buffer.getUsers()))
    if (isStaticBufferReshape(user))
      bypassReshape(user);
  buffer.setType(type);
  for (Operation *user : buffer.getUsers()) {
    if (isa<GuardOp, memref::CastOp>(user))
      retype(user->getResult(0),
             withLayout(user->getResult(0), type.getLayout()));
    else if (auto view = dyn_cast<memref::SubViewOp>(user))
      retype(view, memref::SubViewOp::inferRankReducedResultType(
                       view.getType().getShape(), type, view.getStaticOffsets(),
                       view.getStaticSizes(), view.getStaticStrides()));
  }
}

/// Gives each call in `callers` whose operands have changed their types a clone
/// of its callee for those types.
static void specializeCalls(SmallVector<func::FuncOp> callers,
                            SymbolTable &symbols) {
  DenseMap<std::pair<Operation *, Type>, func::FuncOp> clones;
  SetVector<func::FuncOp> replaced;
  auto specialize = [&](func::CallOp call) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (!callee || callee.getFunctionType() == call.getCalleeType())
      return;
    func::FuncOp &clone = clones[{callee, call.getCalleeType()}];
    if (!clone) {
      clone = clonePrivately(callee, symbols);
      for (auto [argument, type] :
           llvm::zip_equal(clone.getArguments(), call.getOperandTypes()))
        if (argument.getType() != type)
          retype(argument, cast<MemRefType>(type));
      clone.setType(call.getCalleeType());
      callers.push_back(clone);
      replaced.insert(callee);
    }
    call.setCallee(clone.getName());
  };
  while (!callers.empty())
    callers.pop_back_val().walk(specialize);
  for (func::FuncOp function : replaced)
    if (function.isPrivate() && function.symbolKnownUseEmpty(symbols.getOp()))
      symbols.erase(function);
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Makes the function work on a copy of `argument`. If it returns the argument,
/// which is donated, it first copies the elements back.
static void useCopy(BlockArgument argument, bool isDonated) {
  Block *entry = argument.getOwner();
  IndexBuilder b(ImplicitLocOpBuilder::atBlockBegin(argument.getLoc(), entry));
  auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
  auto type = cast<MemRefType>(argument.getType());
  SmallVector<Value> sizes;
  for (auto [axis, extent] : llvm::enumerate(type.getShape()))
    if (ShapedType::isDynamic(extent))
      sizes.push_back(b.getSize(argument, axis));
  Value copy = memref::AllocOp::create(b, type, sizes, b.getI64IntegerAttr(64));
  memref::CopyOp::create(b, argument, copy);

  for (OpOperand *use : uses) {
    Operation *user = use->getOwner();
    if (isDonated && isa<func::ReturnOp>(user) && user->getBlock() == entry &&
        entry->getParent()->hasOneBlock()) {
      b.setInsertionPoint(user);
      memref::CopyOp::create(b, copy, argument);
    } else {
      use->set(copy);
    }
  }
}

namespace {
struct ApplyLayoutsPass : iu::impl::ApplyLayoutsPassBase<ApplyLayoutsPass> {
  using Layouts = SmallVector<std::pair<BlockArgument, StridedLayoutAttr>>;

  void runOnOperation() override {
    if (!hasLayouts(getOperation()))
      return markAllAnalysesPreserved();
    SymbolTable symbols(getOperation());
    Layouts layouts;
    for (func::FuncOp function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (failed(takeLayouts(function, symbols, layouts)))
        return signalPassFailure();
    if (failed(forwardBuffers()))
      return signalPassFailure();

    SetVector<func::FuncOp> functions;
    for (auto [argument, layout] : layouts) {
      auto function = cast<func::FuncOp>(argument.getOwner()->getParentOp());
      if (std::optional<CopyReport> copy =
              findLayoutCopy(argument, layout, symbols)) {
        useCopy(argument, isDonated(function, argument.getArgNumber()));
        if (copies)
          copies->push_back(std::move(*copy));
      }
      retype(argument, withLayout(argument, layout));
      updateSignature(function);
      functions.insert(function);
    }
    specializeCalls(functions.takeVector(), symbols);
  }

  /// Moves the layouts of `function` to `layouts`, if it is public. Callers in
  /// the module pass row-major buffers, and so get a clone.
  LogicalResult takeLayouts(func::FuncOp function, SymbolTable &symbols,
                            Layouts &layouts) {
    size_t numKnown = layouts.size();
    for (auto [i, type] : llvm::enumerate(function.getArgumentTypes())) {
      StridedLayoutAttr layout = getArgumentLayout(function, i);
      if (!layout)
        continue;
      if (!isa<MemRefType>(type))
        return function.emitOpError("was expected to be bufferized");
      function.removeArgAttr(i, kLayoutAttrName);
      if (function.isPublic() && !function.isExternal() &&
          !layout.getStrides().empty())
        layouts.emplace_back(function.getArgument(i), layout);
    }
    if (layouts.size() == numKnown ||
        function.symbolKnownUseEmpty(getOperation()))
      return success();
    return function.replaceAllSymbolUses(
        clonePrivately(function, symbols).getNameAttr(), getOperation());
  }

  /// Makes the users of a buffer that leaves a loop, a branch or a call as it
  /// entered use that buffer.
  LogicalResult forwardBuffers() {
    OpPassManager pm(ModuleOp::getOperationName());
    pm.addPass(createCanonicalizePass({/*isBufferized=*/true}));
    SmallVector<ForwardedResult> dropped;
    do {
      if (failed(runPipeline(pm, getOperation())))
        return failure();
    } while (dropForwardedResults(getOperation(), dropped));
    restorePublicResults(dropped);
    return success();
  }

  SmallVectorImpl<CopyReport> *copies = nullptr;
};
} // namespace

std::unique_ptr<Pass>
iu::createApplyLayoutsPass(SmallVectorImpl<CopyReport> &copies) {
  auto pass = std::make_unique<ApplyLayoutsPass>();
  pass->copies = &copies;
  return pass;
}
