//===- CancelTransposes.cpp - Updates through a transpose -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/CoreOps.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Simplify/Algebra.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CANCELTRANSPOSESPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

namespace {
/// A `linalg.transpose`, or a `linalg.generic` that does the same, on tensors.
struct Transpose {
  static std::optional<Transpose> match(Operation *op);

  OpOperand &getInput() const { return op->getOpOperand(0); }
  Type getType() const { return op->getResult(0).getType(); }

  Operation *op;
  SmallVector<int64_t> permutation;
};

/// The way of a tensor from a transpose to the one that undoes it.
struct RoundTrip {
  /// The tensors that are transposed at the start.
  SetVector<Value> sources;
  /// The results of the updates and branches on the way, from the end.
  SetVector<Value> versions;
  /// The operands that pass the tensor on.
  SmallVector<OpOperand *> links;
};
} // namespace

std::optional<Transpose> Transpose::match(Operation *op) {
  auto isPlainTensor = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && !tensor.getEncoding();
  };
  auto dense = dyn_cast_if_present<linalg::LinalgOp>(op);
  if (!dense || !dense.isSingleInputOutput() || !dense.isAllParallelLoops() ||
      !llvm::all_of(op->getOperandTypes(), isPlainTensor))
    return std::nullopt;
  Block *body = dense.getBlock();
  SmallVector<AffineMap> maps = dense.getIndexingMapsArray();
  if (!llvm::hasSingleElement(*body) ||
      body->getTerminator()->getOperand(0) != body->getArgument(0) ||
      !maps[0].isPermutation() || !maps[1].isPermutation() ||
      maps[0] == maps[1])
    return std::nullopt;
  return Transpose{op, llvm::map_to_vector(maps[1].getResults(),
                                           [&](AffineExpr loop) -> int64_t {
                                             return *maps[0].getResultPosition(
                                                 loop);
                                           })};
}

static FailureOr<RoundTrip> matchRoundTrip(const Transpose &back) {
  SmallVector<int64_t> forth = invertPermutationVector(back.permutation);
  RoundTrip trip;
  trip.links.push_back(&back.getInput());
  for (size_t i = 0; i < trip.links.size(); ++i) {
    Value tensor = trip.links[i]->get();
    if (auto start = Transpose::match(tensor.getDefiningOp())) {
      if (start->permutation != forth ||
          start->getInput().get().getType() != back.getType())
        return failure();
      trip.sources.insert(start->getInput().get());
    } else if (auto update = tensor.getDefiningOp<ScatterOp>()) {
      if (trip.versions.insert(tensor))
        trip.links.push_back(&update.getDestMutable());
    } else if (auto branch = tensor.getDefiningOp<scf::IfOp>()) {
      if (trip.versions.insert(tensor))
        for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
          trip.links.push_back(
              &yield->getOpOperand(cast<OpResult>(tensor).getResultNumber()));
    } else {
      return failure();
    }
  }
  return trip;
}

/// Makes the op that gives `version` give what `back` would make of it. Its
/// users get a transpose of that.
static void untranspose(Value version, const Transpose &back) {
  Operation *op = version.getDefiningOp();
  if (auto update = dyn_cast<ScatterOp>(op)) {
    CombineOp combine = update.getCombineOp();
    combine.getPositionMutable().assign(applyPermutation(
        SmallVector<Value>(combine.getPosition()), back.permutation));
    // The flag spoke of the transpose, which was a new tensor.
    update.setFlags(bitEnumClear(update.getFlags(), Flags::Inplace));
  }

  auto uses = llvm::to_vector(llvm::make_pointer_range(version.getUses()));
  version.setType(back.getType());
  ImplicitLocOpBuilder b(back.op->getLoc(), op->getBlock(),
                         std::next(op->getIterator()));
  SmallVector<int64_t> forth = invertPermutationVector(back.permutation);
  Value empty = tensor::EmptyOp::create(
      b, applyPermutation(tensor::getMixedSizes(b, b.getLoc(), version), forth),
      getElementTypeOrSelf(version));
  Value transposed =
      linalg::TransposeOp::create(b, version, empty, forth)->getResult(0);
  for (OpOperand *use : uses)
    use->set(transposed);
}

/// Moves `update` below the later uses of `sources`, as far as its own users
/// allow. Otherwise, writing a source in place would cost a copy for them.
static void sinkBelowUses(Operation *update, ArrayRef<Value> sources) {
  Block *block = update->getBlock();
  Operation *limit = &block->back(), *last = update;
  for (Operation *user : update->getUsers())
    if (Operation *op = block->findAncestorOpInBlock(*user);
        op && op->isBeforeInBlock(limit))
      limit = op;
  for (Value source : sources)
    for (Operation *user : source.getUsers())
      if (Operation *op = block->findAncestorOpInBlock(*user);
          op && last->isBeforeInBlock(op) && op->isBeforeInBlock(limit))
        last = op;
  if (last != update && isMemoryEffectFree(update))
    update->moveAfter(last);
}

static void cancel(Operation *op) {
  std::optional<Transpose> back = Transpose::match(op);
  if (!back)
    return;
  FailureOr<RoundTrip> trip = matchRoundTrip(*back);
  if (failed(trip))
    return;
  for (Value version : trip->versions)
    untranspose(version, *back);
  for (OpOperand *link : trip->links) {
    Operation *forth = link->get().getDefiningOp();
    link->set(forth->getOperand(0));
    if (forth->use_empty())
      replaceAndPrune(forth, forth->getOperand(1));
  }
  IRRewriter(op).replaceOp(op, op->getOperand(0));
  for (Value version : trip->versions)
    sinkBelowUses(version.getDefiningOp(), trip->sources.getArrayRef());
}

namespace {
struct CancelTransposesPass
    : iu::impl::CancelTransposesPassBase<CancelTransposesPass> {
  void runOnOperation() override { getOperation()->walk(cancel); }
};
} // namespace
