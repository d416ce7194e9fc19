//===- ProductToLoops.cpp - CPU loops for a matrix product ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task takes blocks of the result, and shares nothing with other tasks:
//
//   for each block of 256 terms
//     pack the right factor for the block's columns     (stays in the L2 cache)
//     for each panel, which is one row of tiles
//       pack the left factor for the panel's rows       (stays in the L1 cache)
//       for each tile: sum in registers, and add to the block's sums
//       after the last terms, finish the panel into the destination
//
// The factors are padded to whole tiles, so the innermost loop has no edge.
//
// If the whole result is one small block, tasks take blocks of terms instead.
// The sums of those are kept apart, and then added in order.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Dense/Packing.h"
#include "Codegen/CPU/Dense/Transposition.h"
#include "Codegen/CPU/Kernels.h"
#include "Codegen/CPU/Prefetch.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::iu;

using Values = IndexBuilder::Values;

namespace {
/// A buffer of a task, which is a part of one allocation for all tasks.
struct Scratch {
  Value buffer, base;

  Value at(IndexBuilder &b, Value offset) const { return b.add(offset, base); }
};

/// Where a task is in its work.
struct Place {
  /// The coordinates of the batch.
  IRMapping scope;
  PointRange rows, columns, terms;
  /// Whether `terms` is the first block of terms, and whether the last.
  Value isFirst, isLast;
};

class ProductEmitter {
public:
  ProductEmitter(ContractOp op, const TargetInfo &target);

  Plan run();

private:
  void assignLoops();
  void shareResult(Value tasks);
  void shareTerms(Value tasks);
  void forEachTaskWithScratch(Value tasks, int64_t numSums,
                              function_ref<void(Value)> body);
  void emitTerms(const Place &place);
  void emitTask(PointRange share, ValueRange space, Value blockWidth);
  void emitBlock(Place &place);
  void packRight(const Place &place);
  void packLeftByTerm(const Place &place);
  void emitPanel(const Place &place, Value row);
  Values sumTile(const Place &place, Value leftBase, Value rightBase,
                 bool skipsTerms);
  void prefetch(const Place &place, PointRange rows, Value column);
  void finishPanel(const Place &place, PointRange rows, Value sumsBase);

  Value count(ArrayRef<unsigned> loops) {
    return b.product(body.getExtents(loops));
  }
  Value size(PointRange range) { return b.sub(range.end, range.begin); }
  Value allocate(Value length) {
    return memref::AllocOp::create(
        b, MemRefType::get({ShapedType::kDynamic}, type), length,
        b.getI64IntegerAttr(kBufferAlignment));
  }
  VectorType getVectorType() const { return VectorType::get(plan.lanes, type); }
  Value loadVector(const Scratch &from, Value offset) {
    return vector::LoadOp::create(b, getVectorType(), from.buffer,
                                  from.at(b, offset));
  }
  void store(Value value, const Scratch &to, Value offset) {
    if (isa<VectorType>(value.getType()))
      vector::StoreOp::create(b, value, to.buffer, to.at(b, offset));
    else
      memref::StoreOp::create(b, value, to.buffer, to.at(b, offset));
  }

  IndexBuilder b;
  ContractOp op;
  const TargetInfo &target;
  ReductionBody body;
  Type type;
  Factor left, right;
  ReductionBody::Loops batch;
  cpu::ProductPlan plan;

  /// The most terms in a block, rounded up to whole vectors.
  int64_t blockTerms = 0;
  bool hasOneTermBlock = false, packsLeftByLine = false;
  /// The distance between lines that were packed by line, between the terms of
  /// a left factor that was packed by term, and between rows of `sums`.
  int64_t linePitch = 0, termPitch = 0, sumsPitch = 0;
  Scratch packedLeft, packedRight, staged, sums;
};
} // namespace

static MultiplyAddOp getProduct(ContractOp op) {
  return cast<MultiplyAddOp>(op.getBody().front().getTerminator());
}

ProductEmitter::ProductEmitter(ContractOp op, const TargetInfo &target)
    : b(op), op(op), target(target), body(op),
      type(getProduct(op).getLhs().getType()),
      left(body, getProduct(op).getLhs(), /*condition=*/nullptr),
      right(body, getProduct(op).getRhs(), getProduct(op).getCondition()) {
  assignLoops();
  auto countStatic = [&](ArrayRef<unsigned> loops) {
    return getStaticProduct(body.getExtents(loops));
  };
  StaticCount terms = countStatic(body.getReducedLoops());
  plan = cpu::planProduct(
      {countStatic(left.lineLoops), countStatic(right.lineLoops), terms,
       type.getIntOrFloatBitWidth() / CHAR_BIT, countStatic(batch)},
      target);

  hasOneTermBlock =
      terms && *terms <= ContractOp::kBlockTerms && plan.termBlocksPerTask == 0;
  blockTerms = int64_t(llvm::alignTo(
      hasOneTermBlock ? *terms : ContractOp::kBlockTerms, plan.lanes));
  packsLeftByLine = left.runsAlongTerms();
  // A vector of padding keeps the lines from sharing a few sets of the cache.
  linePitch = blockTerms + plan.lanes;
  termPitch = int64_t(llvm::alignTo(plan.blockRows, plan.lanes)) + plan.lanes;
  sumsPitch = plan.blockColumns;
}

/// Makes each kept loop one of the rows, of the columns or of the batch.
void ProductEmitter::assignLoops() {
  // Vectors of sums run along the columns, as the destination should.
  ReductionBody::Loops kept = body.dropUnitLoops(body.getKeptLoops());
  if (!kept.empty() && left.getLoops().test(kept.back()) &&
      !right.getLoops().test(kept.back()))
    std::swap(left, right);
  for (unsigned loop : kept) {
    if (!right.getLoops().test(loop))
      left.lineLoops.push_back(loop);
    else if (!left.getLoops().test(loop))
      right.lineLoops.push_back(loop);
    else
      batch.push_back(loop);
  }
}

//===----------------------------------------------------------------------===//
// A tile
//===----------------------------------------------------------------------===//

/// Sums one block of terms for one tile, in registers. With `skipsTerms`, the
/// products whose condition is false are left out, and not just zero.
Values ProductEmitter::sumTile(const Place &place, Value leftBase,
                               Value rightBase, bool skipsTerms) {
  int64_t numVectors = plan.tileColumns / plan.lanes;
  Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(getVectorType()));
  auto isSkipped = [&](Value factor) {
    unsigned width = type.getIntOrFloatBitWidth();
    auto words = VectorType::get(plan.lanes, b.getIntegerType(width));
    Value minusZero = arith::ConstantOp::create(
        b, DenseElementsAttr::get(words, APInt::getSignMask(width)));
    return b.eq(arith::BitcastOp::create(b, words, factor).getResult(),
                minusZero);
  };

  auto addTerm = [&](Value term, ValueRange running) {
    Values columns, next;
    Value inRight = b.add(rightBase, b.mul(term, plan.tileColumns));
    for (int64_t i : llvm::seq(numVectors))
      columns.push_back(
          loadVector(packedRight, b.add(inRight, i * plan.lanes)));
    Value inLeft = packedLeft.at(
        b, b.add(leftBase, b.mul(term, packsLeftByLine ? 1 : termPitch)));
    for (int64_t row : llvm::seq(plan.tileRows)) {
      Value x = vector::BroadcastOp::create(
          b, getVectorType(),
          memref::LoadOp::create(
              b, packedLeft.buffer,
              b.add(inLeft, row * (packsLeftByLine ? linePitch : 1))));
      for (Value y : columns) {
        Value old = running[next.size()];
        Value sum = math::FmaOp::create(b, x, y, old);
        if (skipsTerms)
          sum = b.select(isSkipped(left.isConditional() ? x : y), old, sum);
        next.push_back(sum);
      }
    }
    return next;
  };
  return b.forLoop(0, size(place.terms),
                   Values(plan.tileRows * numVectors, zeros), addTerm);
}

/// Builds whether a lane of `vectors` may be NaN.
static Value mayHaveNaN(IndexBuilder &b, Values vectors) {
  for (size_t i = 0; i + 1 < vectors.size(); i += 2)
    vectors.push_back(arith::AddFOp::create(b, vectors[i], vectors[i + 1]));
  Value isNaN = arith::CmpFOp::create(b, arith::CmpFPredicate::UNO,
                                      vectors.back(), vectors.back());
  return vector::ReductionOp::create(b, vector::CombiningKind::OR, isNaN);
}

//===----------------------------------------------------------------------===//
// A panel: one row of tiles
//===----------------------------------------------------------------------===//

void ProductEmitter::finishPanel(const Place &place, PointRange rows,
                                 Value sumsBase) {
  b.forLoop(0, size(rows), 1, [&](Value row) {
    IRMapping scope = place.scope;
    body.bindNumber(b, left.lineLoops, b.add(rows.begin, row), scope);
    Value first = sums.at(b, b.add(sumsBase, b.mul(row, sumsPitch)));
    forEachInParallel(b, body, right.lineLoops, place.columns, scope,
                      body.getFinishInputs(), [&](IRMapping &at, Value column) {
                        Value sum = memref::LoadOp::create(
                            b, sums.buffer, b.add(column, first));
                        body.store(b, op.getDest(), sum, at);
                      });
  });
}

/// Runs before the tile at `column` of the panel `rows`, so that memory works
/// while the tile is summed. Fetches the tile's part of the destination, and a
/// share of the next panel's left factor.
void ProductEmitter::prefetch(const Place &place, PointRange rows,
                              Value column) {
  if (packsLeftByLine) {
    Value share =
        b.ceilDiv(plan.tileRows,
                  b.max(b.ceilDiv(size(place.columns), plan.tileColumns), 1));
    Value first =
        b.add(rows.end, b.mul(b.div(column, plan.tileColumns), share));
    Value end = b.min(b.add(rows.end, plan.tileRows), place.rows.end);
    left.prefetchLines(b, place.scope, {first, b.min(b.add(first, share), end)},
                       place.terms, target);
  }
  if (!mayMissCache(op.getDest(), target))
    return;
  Value first = b.add(place.columns.begin, column);
  int64_t step = target.cacheLineBytes / getElementBytes(op.getDest());
  b.forLoop(rows.begin, b.select(place.isLast, rows.end, rows.begin), 1,
            [&](Value row) {
              IRMapping at = place.scope;
              body.bindNumber(b, left.lineLoops, row, at);
              for (int64_t offset = 0; offset < plan.tileColumns;
                   offset += step) {
                body.bindNumber(b, right.lineLoops, b.add(first, offset), at);
                prefetchForLater(b, op.getDest(), body.getPosition(at));
              }
            });
}

/// Adds a block of terms to the panel that starts `row` rows into the block.
void ProductEmitter::emitPanel(const Place &place, Value row) {
  Value first = b.add(place.rows.begin, row);
  PointRange rows = {first, b.min(b.add(first, plan.tileRows), place.rows.end)};
  if (packsLeftByLine)
    left.packByLine(b, place.scope, rows, plan.tileRows, place.terms,
                    [&](Value element, Value line, Value term) {
                      store(element, packedLeft,
                            b.add(term, b.mul(line, linePitch)));
                    });
  Value leftBase = packsLeftByLine ? b.index(0) : row;
  Value sumsBase = hasOneTermBlock ? b.index(0) : b.mul(row, sumsPitch);

  b.forLoop(0, size(place.columns), plan.tileColumns, [&](Value column) {
    prefetch(place, rows, column);
    Value rightBase = b.mul(column, blockTerms);
    auto addToSums = [&](ValueRange tile) {
      Value corner = b.add(sumsBase, column);
      int64_t numVectors = plan.tileColumns / plan.lanes;
      Value zeros =
          arith::ConstantOp::create(b, b.getZeroAttr(getVectorType()));
      for (auto [i, sum] : llvm::enumerate(tile)) {
        Value offset =
            b.add(corner, (int64_t(i) / numVectors * sumsPitch) +
                              (int64_t(i) % numVectors * plan.lanes));
        Value old = b.select(place.isFirst, zeros, loadVector(sums, offset));
        store(arith::AddFOp::create(b, old, sum), sums, offset);
      }
    };
    // A false condition makes its factor zero. That differs from leaving the
    // product out only if the other is not finite, and then gives NaN.
    Values tile = sumTile(place, leftBase, rightBase, /*skipsTerms=*/false);
    if (!left.isConditional() && !right.isConditional())
      return addToSums(tile);
    auto checked = scf::IfOp::create(
        b, mayHaveNaN(b, tile),
        [&](OpBuilder &, Location) {
          scf::YieldOp::create(
              b, sumTile(place, leftBase, rightBase, /*skipsTerms=*/true));
        },
        [&](OpBuilder &, Location) { scf::YieldOp::create(b, tile); });
    addToSums(checked.getResults());
  });
  b.ifThen(place.isLast, [&] { finishPanel(place, rows, sumsBase); });
}

//===----------------------------------------------------------------------===//
// A block
//===----------------------------------------------------------------------===//

/// Packs the right factor a tile's width at a time, with the terms outermost.
void ProductEmitter::packRight(const Place &place) {
  int64_t width = plan.tileColumns;
  if (!right.runsAlongTerms())
    return right.packByTerm(
        b, place.scope, place.columns, width, place.terms,
        [&](Value element, Value piece, Value line, Value term) {
          Value first =
              b.add(b.mul(piece, blockTerms * width), b.mul(term, width));
          store(element, packedRight, b.add(line, first));
        });

  // Read a vector's width of lines as they lie, and transpose them in squares.
  Value padded = b.mul(b.ceilDiv(size(place.columns), width), width);
  b.forLoop(0, padded, plan.lanes, [&](Value column) {
    right.packByLine(
        b, place.scope, {b.add(place.columns.begin, column), place.columns.end},
        plan.lanes, place.terms, [&](Value element, Value line, Value term) {
          store(element, staged, b.add(term, b.mul(line, linePitch)));
        });
    Value first = b.add(b.mul(b.div(column, width), blockTerms * width),
                        b.rem(column, width));
    b.forLoop(0, size(place.terms), plan.lanes, [&](Value term) {
      Values square;
      for (int64_t line : llvm::seq(plan.lanes))
        square.push_back(loadVector(staged, b.add(term, line * linePitch)));
      Value corner = b.add(first, b.mul(term, width));
      for (auto [i, lanes] : llvm::enumerate(transposeVectors(b, square)))
        store(lanes, packedRight, b.add(corner, int64_t(i) * width));
    });
  });
}

void ProductEmitter::packLeftByTerm(const Place &place) {
  // The last panel may reach past the last vector. Its sums there are unused,
  // but subnormal garbage would slow them down.
  Value numRows = size(place.rows);
  Value padding =
      b.rem(b.sub(plan.tileRows, b.rem(numRows, plan.tileRows)), plan.tileRows);
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  b.forLoop(0, size(place.terms), 1, [&](Value term) {
    Value first = b.add(b.mul(term, termPitch), numRows);
    forEachLane(b, padding,
                [&](Value row) { store(zero, packedLeft, b.add(row, first)); });
  });
  left.packByTerm(b, place.scope, place.rows, plan.lanes, place.terms,
                  [&](Value element, Value piece, Value line, Value term) {
                    Value start =
                        b.add(b.mul(term, termPitch), b.mul(piece, plan.lanes));
                    store(element, packedLeft, b.add(line, start));
                  });
}

void ProductEmitter::emitTerms(const Place &place) {
  packRight(place);
  if (!packsLeftByLine)
    packLeftByTerm(place);
  b.forLoop(0, size(place.rows), plan.tileRows,
            [&](Value row) { emitPanel(place, row); });
}

void ProductEmitter::emitBlock(Place &place) {
  Value numTerms = count(body.getReducedLoops());
  auto addTerms = [&](Value first, Value isFirst, Value isLast) {
    place.terms = {first,
                   b.min(b.add(first, ContractOp::kBlockTerms), numTerms)};
    place.isFirst = isFirst;
    place.isLast = isLast;
    emitTerms(place);
  };
  if (hasOneTermBlock)
    return addTerms(b.index(0), b.boolean(true), b.boolean(true));
  b.forLoop(0, b.max(numTerms, 1), ContractOp::kBlockTerms, [&](Value first) {
    addTerms(first, b.eq(first, 0),
             b.le(numTerms, b.add(first, ContractOp::kBlockTerms)));
  });
}

//===----------------------------------------------------------------------===//
// Tasks
//===----------------------------------------------------------------------===//

/// `share` is a range of `space`, which is the batch, the blocks of columns and
/// the panels.
void ProductEmitter::emitTask(PointRange share, ValueRange space,
                              Value blockWidth) {
  Value numRows = count(left.lineLoops), numColumns = count(right.lineLoops);
  auto visitPanels = [&](PointRange panels, ValueRange outer, Value unused) {
    Place place;
    place.scope = body.bindUnitLoops(b);
    body.bindNumber(b, batch, outer[0], place.scope);
    place.columns = {b.index(0), numColumns};
    if (!isOneInteger(space[1])) {
      Value first = b.mul(outer[1], blockWidth);
      place.columns = {first, b.min(b.add(first, blockWidth), numColumns)};
    }

    // Only `sums`, and a left factor that is packed whole, limit the rows.
    Value numPanels = size(panels), step = numPanels;
    if (!hasOneTermBlock || !packsLeftByLine)
      step = b.ceilDiv(
          numPanels,
          b.max(b.ceilDiv(numPanels, plan.blockRows / plan.tileRows), 1));
    b.forLoop(panels.begin, panels.end, b.max(step, 1), [&](Value panel) {
      Value end = b.min(b.add(panel, step), panels.end);
      place.rows = {b.mul(panel, plan.tileRows),
                    b.min(b.mul(end, plan.tileRows), numRows)};
      emitBlock(place);
    });
    return unused;
  };
  forEachRow(b, space, share, b.index(0), visitPanels);
}

/// Runs `body` in each task, with buffers of its own. `sums` has `numSums`
/// elements.
void ProductEmitter::forEachTaskWithScratch(Value tasks, int64_t numSums,
                                            function_ref<void(Value)> body) {
  std::pair<Scratch *, int64_t> parts[] = {
      {&packedLeft,
       packsLeftByLine ? plan.tileRows * linePitch : blockTerms * termPitch},
      {&packedRight, blockTerms * plan.blockColumns},
      {&staged, right.runsAlongTerms() ? plan.lanes * linePitch : 0},
      {&sums, numSums}};
  int64_t perTask = 0;
  for (auto [part, length] : parts)
    perTask += length;
  perTask = int64_t(llvm::alignTo(perTask, target.cacheLineBytes));
  Value all = allocate(b.mul(tasks, perTask));
  forEachTask(b, tasks, [&](Value task) {
    Value base = b.mul(task, perTask);
    for (auto [part, length] : parts)
      *part = {all, std::exchange(base, b.add(base, length))};
    body(task);
  });
  memref::DeallocOp::create(b, all);
}

void ProductEmitter::shareResult(Value tasks) {
  Value numBatches = count(batch), numColumns = count(right.lineLoops);
  // The blocks of columns are equal, and more if the tasks lack panels.
  Value numPanels = b.ceilDiv(count(left.lineLoops), plan.tileRows);
  Value numBlocks = b.ceilDiv(numColumns, plan.blockColumns);
  Value numOthers = b.max(b.mul(numBatches, numPanels), 1);
  if (!isKnownTrue(b.le(numColumns, plan.tileColumns)) &&
      !isKnownTrue(b.le(target.maxTasks, numOthers)))
    numBlocks = b.max(numBlocks, b.ceilDiv(tasks, numOthers));
  Value blockWidth =
      b.mul(b.ceilDiv(numColumns, b.mul(b.max(numBlocks, 1), plan.tileColumns)),
            plan.tileColumns);
  Values space = {numBatches, b.ceilDiv(numColumns, b.max(blockWidth, 1)),
                  numPanels};
  int64_t numRows = hasOneTermBlock ? plan.tileRows : plan.blockRows;
  forEachTaskWithScratch(tasks, numRows * sumsPitch, [&](Value task) {
    emitTask(getShare(b, b.product(space), task, tasks), space, blockWidth);
  });
}

/// Works in rounds, each of as many blocks of terms as the tasks have room for
/// the sums of. Those lie behind the running total in `blockSums`.
void ProductEmitter::shareTerms(Value tasks) {
  Value numTerms = count(body.getReducedLoops());
  Value numBlocks = b.max(b.ceilDiv(numTerms, ContractOp::kBlockTerms), 1);
  tasks = b.min(tasks, numBlocks);
  Value perRound = b.min(b.mul(tasks, plan.termBlocksPerTask), numBlocks);
  int64_t pitch = plan.blockRows * sumsPitch;
  Value blockSums = allocate(b.mul(b.add(perRound, 1), pitch));
  Place whole;
  whole.scope = body.bindUnitLoops(b);
  whole.rows = {b.index(0), count(left.lineLoops)};
  whole.columns = {b.index(0), count(right.lineLoops)};
  whole.isFirst = b.boolean(true);
  whole.isLast = b.boolean(false);

  b.forLoop(0, numBlocks, perRound, [&](Value firstBlock) {
    Value numSums = b.min(b.sub(numBlocks, firstBlock), perRound);
    forEachTaskWithScratch(tasks, /*numSums=*/0, [&](Value task) {
      PointRange share = getShare(b, numSums, task, tasks);
      b.forLoop(share.begin, share.end, 1, [&](Value number) {
        Value first = b.mul(b.add(firstBlock, number), ContractOp::kBlockTerms);
        Place place = whole;
        place.terms = {first,
                       b.min(b.add(first, ContractOp::kBlockTerms), numTerms)};
        sums = {blockSums, b.mul(b.add(number, 1), pitch)};
        emitTerms(place);
      });
    });

    forEachTask(b, tasks, [&](Value task) {
      sums = {blockSums, b.index(0)};
      PointRange rows = getShare(b, whole.rows.end, task, tasks);
      Value zeros =
          arith::ConstantOp::create(b, b.getZeroAttr(getVectorType()));
      Value begin = b.mul(rows.begin, sumsPitch);
      b.forLoop(begin, b.mul(rows.end, sumsPitch), plan.lanes, [&](Value at) {
        Value old = b.select(b.eq(firstBlock, 0), zeros, loadVector(sums, at));
        auto add = [&](Value number, ValueRange total) -> Values {
          Value offset = b.add(at, b.mul(b.add(number, 1), pitch));
          return {arith::AddFOp::create(b, total.front(),
                                        loadVector(sums, offset))};
        };
        store(b.forLoop(0, numSums, old, add).front(), sums, at);
      });
      b.ifThen(b.eq(b.add(firstBlock, numSums), numBlocks),
               [&] { finishPanel(whole, rows, begin); });
    });
  });
  memref::DeallocOp::create(b, blockSums);
}

Plan ProductEmitter::run() {
  Value numBatches = count(batch), numRows = count(left.lineLoops),
        numColumns = count(right.lineLoops);
  Value numResults = b.product({numBatches, numRows, numColumns});
  b.ifThen(b.lt(0, numResults), [&] {
    Value numTerms = count(body.getReducedLoops());
    Value moved =
        b.mul(b.mul(numBatches, numTerms), b.add(numRows, numColumns));
    Value summed = b.div(b.mul(numResults, numTerms), target.productsPerPoint);
    Value tasks =
        countTasks(b, b.add(b.add(moved, numResults), summed), target);
    if (plan.termBlocksPerTask != 0)
      shareTerms(tasks);
    else
      shareResult(tasks);
  });
  return plan;
}

Plan iu::emitProduct(ContractOp op, const TargetInfo &target) {
  return ProductEmitter(op, target).run();
}
