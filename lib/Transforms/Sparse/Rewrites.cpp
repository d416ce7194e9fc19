//===- Rewrites.cpp - Ops that work on listed rows only -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/Rewrites.h"

#include "Analysis/Combiner.h"
#include "IR/Values.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

using Values = IndexBuilder::Values;
using Use = RowSparsity::Use;

/// Builds the coordinates of the row in `slot`, followed by `rest`.
static Values buildPoint(TensorBuilder &b, Value keys, Value slot,
                         ValueRange keyShape, ValueRange rest) {
  Value key = b.toIndex(tensor::ExtractOp::create(b, keys, slot));
  Values point = b.delinearize(key, keyShape);
  llvm::append_range(point, rest);
  return point;
}

/// Builds a vector for each key axis, with the coordinates of `rows`.
static Values buildCoordinates(TensorBuilder &b, const RowList &rows,
                               ValueRange keyShape) {
  return llvm::map_to_vector(llvm::seq(keyShape.size()), [&](size_t axis) {
    return b.generate(rows.count, [&](ValueRange slot) {
      return toStored(b, buildPoint(b, rows.keys, slot[0], keyShape, {})[axis]);
    });
  });
}

static Access selectListed(ValueRange coordinates) {
  Access access = selectRows(coordinates, Flags::Unique);
  access.oob = OobMode::Unchecked;
  return access;
}

Value iu::buildDense(TensorBuilder &b, const RowList &rows, Value background,
                     Value like) {
  Values shape = b.getShape(like);
  ArrayRef<Value> keyShape =
      ArrayRef(shape).drop_back(getStaticShape(rows.values).size() - 1);
  Value values =
      b.map(selectFirst(rows.count).read(b, rows.values), [&](ValueRange x) {
        return b.convert(x[0], background.getType());
      });
  Value dense = selectListed(buildCoordinates(b, rows, keyShape))
                    .set(b, b.full(shape, background), values);
  return b.castTo(dense, like.getType());
}

//===----------------------------------------------------------------------===//
// Steps and sweeps
//===----------------------------------------------------------------------===//

namespace {
/// Builds the two parts of an elementwise op's result.
class ListedMap {
public:
  ListedMap(TensorBuilder &b, Formula &formula, Value like, unsigned keyRank)
      : b(b), formula(formula), shape(b.getShape(like)), keyRank(keyRank),
        rows(formula.chooseListedRows()),
        coordinates(
            buildCoordinates(b, rows, ArrayRef(shape).take_front(keyRank))) {}

  /// Writes the listed rows into `base`, and the others only if `isKept` is
  /// false.
  Value buildStep(Value base, Value isKept);
  Value buildSweep() {
    Value unlisted = buildUnlisted(shape.front());
    return setListed(unlisted, buildListed());
  }

private:
  Value buildListed();
  /// Builds the start of the result, as if no row were listed.
  Value buildUnlisted(Value length);
  Value setListed(Value tensor, Value values) {
    return selectListed(coordinates).set(b, tensor, values);
  }
  Values getShapeFor(Value count) {
    return getListShape(count, ArrayRef(shape).drop_front(keyRank));
  }

  TensorBuilder &b;
  Formula &formula;
  Values shape;
  unsigned keyRank;
  RowList rows;
  Values coordinates;
};
} // namespace

Value ListedMap::buildListed() {
  // By `coordinates`, fusion sees that a table is read where it is written.
  return b.generate(getShapeFor(rows.count), [&](ValueRange at) {
    Values point = llvm::map_to_vector(coordinates, [&](Value axis) {
      return b.toIndex(tensor::ExtractOp::create(b, axis, at[0]));
    });
    llvm::append_range(point, at.drop_front());
    return formula.build(at[0], point);
  });
}

Value ListedMap::buildUnlisted(Value length) {
  return b.generate(
      getListShape(formula.guard(length), ArrayRef(shape).drop_front()),
      [&](ValueRange point) { return formula.build(/*slot=*/nullptr, point); });
}

Value ListedMap::buildStep(Value base, Value isKept) {
  if (isKnownTrue(isKept))
    return setListed(base, buildListed());

  // With a rate of NaN, say, the other rows change too. They are written in
  // place, so the listed rows are computed first.
  auto buildWhole = [&] {
    Access first = selectFirst(rows.count);
    Value room = b.empty(getShapeFor(b.getShape(rows.keys).front()),
                         getElementTypeOrSelf(base));
    Value saved = first.set(b, room, buildListed());
    Value stop = b.select(isKept, 0, shape.front());
    Value rest = selectFirst(stop).set(b, base, buildUnlisted(stop));
    return setListed(rest, first.read(b, saved));
  };
  return scf::IfOp::create(
             b, isKept,
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(b, setListed(base, buildListed()));
             },
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(b, buildWhole());
             })
      .getResult(0);
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

namespace {
/// A reduction in which one loop, over listed rows, replaces the key loops.
class ListedReduction {
public:
  ListedReduction(TensorBuilder &b, linalg::LinalgOp op,
                  const RowSparsity &analysis, Formula &formula);

  /// For an op that reduces all key loops, builds its result.
  Value buildTotal();
  /// For an op that keeps all key loops, builds the listed rows of its result.
  RowList buildRows();

private:
  Value reduceInto(Value init, bool keepsRows);

  TensorBuilder &b;
  linalg::LinalgOp op;
  Operation *combiner;
  const RowSparsity::Member &term;
  AffineMap kept;
  Values extents;
  RowList rows;
  Value terms;
};
} // namespace

ListedReduction::ListedReduction(TensorBuilder &b, linalg::LinalgOp op,
                                 const RowSparsity &analysis, Formula &formula)
    : b(b), op(op), combiner(matchCombiner(op)),
      term(analysis.getMember(combiner->getResult(0))),
      kept(op.getIndexingMapsArray().back()), rows(formula.chooseListedRows()) {
  for (const Range &range : op.createLoopRanges(b, b.getLoc()))
    extents.push_back(
        getValueOrCreateConstantIndexOp(b, b.getLoc(), range.size));
  ValueRange keyShape = ValueRange(extents).take_front(term.keyRank);
  terms = b.generate(
      getListShape(rows.count, ValueRange(extents).drop_front(term.keyRank)),
      [&](ValueRange at) {
        return formula.build(
            at[0], buildPoint(b, rows.keys, at[0], keyShape, at.drop_front()));
      });
}

Value ListedReduction::reduceInto(Value init, bool keepsRows) {
  unsigned merged = term.keyRank - 1, rank = extents.size() - merged;
  SmallVector<AffineExpr> position;
  for (unsigned axis : llvm::seq(keepsRows ? merged : 0, kept.getNumResults()))
    position.push_back(b.getAffineDimExpr(kept.getDimPosition(axis) - merged));
  AffineMap maps[] = {b.getMultiDimIdentityMap(rank),
                      AffineMap::get(rank, 0, position, b.getContext())};
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  return linalg::GenericOp::create(b, init.getType(), terms, init, maps,
                                   ArrayRef(iterators).drop_front(merged),
                                   [&](OpBuilder &, Location, ValueRange x) {
                                     Operation *step = b.clone(*combiner);
                                     step->setOperands({x[1], x[0]});
                                     linalg::YieldOp::create(
                                         b, step->getResults());
                                   })
      .getResult(0);
}

Value ListedReduction::buildTotal() {
  Value unlisted = b.sub(
      b.product(ValueRange(extents).take_front(term.keyRank)), rows.count);
  for (unsigned loop : llvm::seq<unsigned>(term.keyRank, extents.size()))
    if (!kept.isFunctionOfDim(loop))
      unlisted = b.mul(unlisted, extents[loop]);
  Value partial = reduceInto(op.getDpsInits().front(), /*keepsRows=*/false);
  Value total = b.map(partial, [&](ValueRange x) {
    return buildRepeated(b, combiner, x[0], term.background.sample, unlisted);
  });
  return b.castTo(total, partial.getType());
}

RowList ListedReduction::buildRows() {
  auto fill = op.getDpsInits().front().getDefiningOp<linalg::FillOp>();
  Values shape = applyPermutationMap<Value>(kept, extents);
  Value init = b.full(
      getListShape(rows.count, ValueRange(shape).drop_front(term.keyRank)),
      fill.value());
  return {rows.keys, rows.count, reduceInto(init, /*keepsRows=*/true)};
}

//===----------------------------------------------------------------------===//
// Reads
//===----------------------------------------------------------------------===//

static Value buildRead(TensorBuilder &b, Formula &formula, AtOp read,
                       unsigned keyRank) {
  // The read may take whole rows, or *pieces* of them.
  Values shape = b.getShape(read.getTensor());
  size_t pieceRank = std::min(shape.size() - keyRank, countWholeAxes(read));
  ValueRange outer = ValueRange(shape).drop_back(pieceRank);
  SelectedRows pieces = SelectedRows::get(b, read, pieceRank);
  Value numbers =
      mapIndices(b, pieces.keys, [&](ValueRange x) { return b.max(x[0], 0); });
  Value perRow = b.max(b.product(outer.drop_front(keyRank)), 1);
  formula.chooseRows(mapIndices(
      b, numbers, [&](ValueRange x) { return b.div(x[0], perRow); }));

  Value values = b.generate(
      getListShape(formula.guard(b.product(pieces.shape)),
                   ValueRange(shape).take_back(pieceRank)),
      [&](ValueRange at) {
        return formula.build(
            at[0], buildPoint(b, numbers, at[0], outer, at.drop_front()));
      });
  Value slots = b.generate(pieces.shape, [&](ValueRange position) {
    Value slot = b.linearize(position, pieces.shape);
    Value key = b.toIndex(tensor::ExtractOp::create(b, pieces.keys, slot));
    return toStored(b, b.select(b.eq(key, kNoKey), kNoKey, slot));
  });
  return b.castTo(selectRows(slots).read(b, values, read.getFillAttr()),
                  read.getType());
}

Value iu::buildSparseUse(Operation *op, Use use, const RowSparsity &analysis,
                         RowLists &lists) {
  TensorBuilder b(op);
  Formula formula(b, analysis, lists, op);
  Value result = op->getResult(0);
  if (formula.isDense())
    return nullptr;
  if (use == Use::Step) {
    const RowSparsity::Member &member = analysis.getMember(result);
    return ListedMap(b, formula, member.background.base, member.keyRank)
        .buildStep(member.background.base, member.background.condition);
  }
  if (use == Use::Read)
    return buildRead(b, formula, cast<AtOp>(op),
                     analysis.getMember(op->getOperand(0)).keyRank);

  auto dense = cast<linalg::LinalgOp>(op);
  Value init = dense.getDpsInits().front();
  if (use == Use::Sweep) {
    ListedMap map(b, formula, init, analysis.getMember(result).keyRank);
    return b.castTo(map.buildSweep(), result.getType());
  }
  ListedReduction reduction(b, dense, analysis, formula);
  if (use == Use::Total)
    return reduction.buildTotal();
  RowList rows = reduction.buildRows();
  lists[result] = rows;
  return buildDense(b, rows, analysis.getMember(result).background.sample,
                    init);
}
