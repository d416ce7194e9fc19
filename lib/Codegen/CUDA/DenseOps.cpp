//===- DenseOps.cpp - GPU code for dense ops that are not scatters --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/LinalgBody.h"
#include "Codegen/CUDA/Kernels.h"
#include "Codegen/CUDA/Lines.h"
#include "Codegen/Common/Prepare.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

namespace {
/// The terms of each result stay in the order of the loops.
class DenseEmitter {
public:
  DenseEmitter(ThreadMapper &mapper, linalg::LinalgOp op)
      : mapper(mapper), b(mapper.b), op(op), extents(buildExtents(op)) {}

  Plan run();

private:
  /// Returns the point of a result's term, or without a position of its first.
  Values getPoint(Value result, ValueRange termPosition);
  Values loadOutputs(ValueRange point);
  void storeOutputs(ValueRange elements, ValueRange point);
  /// Runs the body at `point`, given the elements of the outputs.
  Values buildBody(ValueRange point, ValueRange outputs, IRMapping known = {});

  void emitOneThread();
  void emitThreadPerResult();
  void emitStaged();

  ThreadMapper &mapper;
  IndexBuilder &b;
  linalg::LinalgOp op;
  Values extents;
  /// The loops of the results' axes, and the others, each with their extents.
  SmallVector<unsigned> kept, reduced;
  Values shape, termShape;
  /// The inputs that the body reads. A term is their elements, and its number.
  SmallVector<OpOperand *> inputs;
  SmallVector<Type> termTypes;
};
} // namespace

Values DenseEmitter::getPoint(Value result, ValueRange termPosition) {
  Values point(extents.size());
  for (auto [loop, at] : llvm::zip_equal(kept, b.delinearize(result, shape)))
    point[loop] = at;
  for (auto [i, loop] : llvm::enumerate(reduced))
    point[loop] = termPosition.empty() ? b.index(0) : termPosition[i];
  return point;
}

Values DenseEmitter::loadOutputs(ValueRange point) {
  Values elements;
  for (OpOperand &output : op.getDpsInitsMutable())
    elements.push_back(memref::LoadOp::create(
        b, output.get(), buildOperandPosition(b, op, output, point)));
  return elements;
}

void DenseEmitter::storeOutputs(ValueRange elements, ValueRange point) {
  for (auto [i, output] : llvm::enumerate(op.getDpsInitsMutable()))
    memref::StoreOp::create(b, elements[i], output.get(),
                            buildOperandPosition(b, op, output, point));
}

Values DenseEmitter::buildBody(ValueRange point, ValueRange outputs,
                               IRMapping known) {
  known.map(op.getRegionOutputArgs(), outputs);
  return cloneBodyAt(b, op, point, known);
}

void DenseEmitter::emitOneThread() {
  mapper.forEach(1, [&](Value) {
    b.forNest(extents, {}, [&](ValueRange point, ValueRange) {
      storeOutputs(buildBody(point, loadOutputs(point)), point);
      return Values();
    });
  });
}

void DenseEmitter::emitThreadPerResult() {
  mapper.forEach(b.product(shape), [&](Value result) {
    Values first = getPoint(result, {});
    auto step = [&](ValueRange term, ValueRange running) {
      return buildBody(getPoint(result, term), running);
    };
    storeOutputs(b.forNest(termShape, loadOutputs(first), step), first);
  });
}

void DenseEmitter::emitStaged() {
  Value count = b.product(shape), length = b.product(termShape);
  bool areTermsAdjacent =
      kept.empty() || llvm::is_contained(reduced, extents.size() - 1);
  PowerOfTwo width = chooseWidth(b, count, areTermsAdjacent);
  mapper.forEachTeam(width.ceilDiv(count), [&](Team &team, Value which) {
    Value first = width.mul(which);
    Sheet sheet = {width, b.min(b.sub(count, first), width.get()), length,
                   areTermsAdjacent};
    auto read = [&](Value step, Value column) {
      Value result = b.add(first, column);
      Values point = getPoint(result, b.delinearize(step, termShape)), term;
      for (OpOperand *input : inputs)
        term.push_back(memref::LoadOp::create(
            b, input->get(), buildOperandPosition(b, op, *input, point)));
      if (op.hasIndexSemantics())
        term.push_back(step);
      return term;
    };
    Value own = b.min(b.add(first, team.thread), b.sub(count, 1));
    auto merge = [&](ValueRange running, ValueRange term) {
      IRMapping known;
      for (auto [input, element] : llvm::zip(inputs, term))
        known.map(op.getMatchingBlockArgument(input), element);
      Values position;
      if (op.hasIndexSemantics())
        position = b.delinearize(term.back(), termShape);
      return buildBody(getPoint(own, position), running, known);
    };
    Value isOwner = b.lt(team.thread, sheet.numColumns);
    // The other threads read a result of their own team, and drop it.
    Values point = getPoint(b.select(isOwner, own, first), {});
    Values last =
        mergeInOrder(team, sheet, termTypes, read, loadOutputs(point), merge);
    b.ifThen(isOwner, [&] { storeOutputs(last, point); });
  });
}

Plan DenseEmitter::run() {
  if (StringRef reason = findSerialReason(op); !reason.empty()) {
    emitOneThread();
    return {Strategy::OneThread, reason};
  }
  AffineMap map = op.getIndexingMapsArray().back();
  for (unsigned axis : llvm::seq(map.getNumResults()))
    shape.push_back(extents[kept.emplace_back(map.getDimPosition(axis))]);
  for (unsigned loop : llvm::seq(map.getNumDims()))
    if (!map.isFunctionOfDim(loop))
      termShape.push_back(extents[reduced.emplace_back(loop)]);
  for (OpOperand *input : op.getDpsInputOperands())
    if (isa<MemRefType>(input->get().getType()) &&
        op.payloadUsesValueFromOperand(input))
      termTypes.push_back(
          getElementTypeOrSelf(inputs.emplace_back(input)->get()));
  if (op.hasIndexSemantics())
    termTypes.push_back(b.getIndexType());

  FoldFacts facts;
  facts.hasTeams = mapper.hasTeams();
  facts.terms = getStaticProduct(termShape);
  facts.isOrdered = true;
  facts.canStage = !inputs.empty() && canStage(termTypes);
  Plan plan = reduced.empty()
                  ? Plan(Strategy::ThreadPerResult, "it has several results")
                  : planFold(facts, mapper.target);
  mapper.follow(
      plan,
      [&] { return b.le(b.product(termShape), mapper.target.maxSerialTerms); },
      [&](Strategy strategy) {
        strategy == Strategy::StagedTerms ? emitStaged()
                                          : emitThreadPerResult();
      });
  return plan;
}

Plan cuda::emitDense(ThreadMapper &mapper, linalg::LinalgOp op) {
  return DenseEmitter(mapper, op).run();
}
