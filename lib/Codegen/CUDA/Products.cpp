//===- Products.cpp - GPU strategies for iu.contract ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A team sums one *tile* of the result. It moves the factors to shared memory a
// *slice* of terms at a time, so whatever is fused into a factor is computed
// once for each tile. Without tensor cores, each sum keeps the CPU's order.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Kernels.h"
#include "Codegen/CUDA/Lines.h"
#include "Codegen/CUDA/TileEngine.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

namespace {
class ProductEmitter {
public:
  ProductEmitter(ThreadMapper &mapper, ContractOp op);

  Plan run();

private:
  /// The part of the product that one team sums.
  struct Tile {
    Value batch;
    /// The first row and the first column.
    std::array<Value, 2> origin;
    Value begin, end;
  };
  using Visitor = function_ref<void(unsigned side, Value position, Value term)>;

  bool narrowFactors();
  void emitTiles(bool usesTensorCores);
  void forEachShare(Team &team, const TileEngine &engine, Visitor visit);
  Values loadSlice(Team &team, const TileEngine &engine, const Tile &tile,
                   Value first);
  Values sumTile(Team &team, const TileEngine &engine, const Tile &tile);
  void writeTile(Team &team, const TileEngine &engine, const Tile &tile,
                 ValueRange sums, function_ref<void(Value, Value)> write);

  Value buildZero(Type type) {
    return arith::ConstantOp::create(b, b.getZeroAttr(type));
  }

  ThreadMapper &mapper;
  IndexBuilder &b;
  ReductionBody body;
  Type sumType;
  std::array<Factor, 2> factors;
  /// The other kept loops.
  ReductionBody::Loops batchLoops;
  Value numBatches, numTerms;
};
} // namespace

ProductEmitter::ProductEmitter(ThreadMapper &mapper, ContractOp op)
    : mapper(mapper), b(mapper.b), body(op),
      sumType(body.getTerm().front().getType()) {
  factors[0].values = body.getTerm().take_front();
  factors[1].values = body.getTerm().drop_front();
  for (unsigned loop : body.getKeptLoops()) {
    auto varies = [&](const Factor &factor) {
      return llvm::any_of(factor.values,
                          [&](Value x) { return body.variesWith(x, loop); });
    };
    if (varies(factors[0]) && varies(factors[1]))
      batchLoops.push_back(loop);
    else
      factors[varies(factors[1])].loops.push_back(loop);
  }
  for (Factor &factor : factors) {
    factor.count = b.product(body.getExtents(factor.loops));
    factor.areTermsAdjacent = isAdjacentAlong(
        body, factor.values, body.getReducedLoops(), factor.loops);
  }
  numBatches = b.product(body.getExtents(batchLoops));
  numTerms = b.product(body.getExtents(body.getReducedLoops()));
}

/// If both factors are extended from the same type of 16 bits, and there is no
/// condition, replaces them by the narrow values.
bool ProductEmitter::narrowFactors() {
  auto lhs = factors[0].values.back().getDefiningOp<arith::ExtFOp>();
  auto rhs = factors[1].values.back().getDefiningOp<arith::ExtFOp>();
  if (!lhs || !rhs || !sumType.isF32() ||
      lhs.getIn().getType() != rhs.getIn().getType() ||
      !isa<Float16Type, BFloat16Type>(lhs.getIn().getType()))
    return false;
  factors[0].values = {lhs.getIn()};
  factors[1].values = {rhs.getIn()};
  return true;
}

/// Visits the elements of a slice that this thread moves to shared memory.
void ProductEmitter::forEachShare(Team &team, const TileEngine &engine,
                                  Visitor visit) {
  for (auto [side, factor] : llvm::enumerate(factors)) {
    int64_t inner =
        factor.areTermsAdjacent ? engine.sliceTerms : factor.tileExtent;
    for (int64_t first = 0; first < factor.tileExtent * engine.sliceTerms;
         first += kBlockThreads) {
      Value slow = b.add(b.div(team.thread, inner), first / inner);
      Value fast = b.rem(team.thread, inner);
      factor.areTermsAdjacent ? visit(side, slow, fast)
                              : visit(side, fast, slow);
    }
  }
}

/// Returns the thread's share of the slice that starts at the term `first`.
/// Past the last term it has zeros, which change no sum that starts from +0.
Values ProductEmitter::loadSlice(Team &team, const TileEngine &engine,
                                 const Tile &tile, Value first) {
  Values share;
  forEachShare(team, engine, [&](unsigned side, Value position, Value term) {
    const Factor &factor = factors[side];
    IRMapping scope;
    body.bindNumber(b, batchLoops, tile.batch, scope);
    position = b.add(tile.origin[side], position);
    body.bindNumber(b, factor.loops, b.min(position, b.sub(factor.count, 1)),
                    scope);
    term = b.add(first, term);
    body.bindNumber(b, body.getReducedLoops(), b.min(term, b.sub(tile.end, 1)),
                    scope);
    Type type = factor.values[0].getType();
    for (Value value : body.compute(b, factor.values, scope)) {
      if (value.getType() != type)
        value = arith::UIToFPOp::create(b, type, value);
      Value exists = b.lt(term, tile.end);
      share.push_back(b.select(exists, value, buildZero(type)));
    }
  });
  return share;
}

/// The loads of the next slice are in flight while one is multiplied.
Values ProductEmitter::sumTile(Team &team, const TileEngine &engine,
                               const Tile &tile) {
  auto join = [](Values sums, ValueRange share) {
    llvm::append_range(sums, share);
    return sums;
  };
  auto addSlice = [&](Value slice, ValueRange carried) {
    ValueRange share = carried.drop_front(engine.numSums);
    team.synchronize();
    forEachShare(team, engine, [&](unsigned side, Value position, Value term) {
      for (Value buffer : engine.buffers[side]) {
        memref::StoreOp::create(b, share.front(), buffer,
                                engine.locate(side, position, term));
        share = share.drop_front();
      }
    });
    team.synchronize();
    Values next = loadSlice(team, engine, tile,
                            b.mul(b.add(slice, 1), engine.sliceTerms));
    return join(engine.multiply(carried.take_front(engine.numSums)), next);
  };

  Values zeros(engine.numSums, buildZero(sumType));
  int64_t slicesPerBlock = ContractOp::kBlockTerms / engine.sliceTerms;
  Value numSlices = b.ceilDiv(tile.end, engine.sliceTerms);
  auto addBlock = [&](Value block, ValueRange carried) {
    Value first = b.mul(block, slicesPerBlock);
    Values found =
        b.forLoop(first, b.min(b.add(first, slicesPerBlock), numSlices),
                  join(zeros, carried.drop_front(zeros.size())), addSlice);
    for (size_t i = 0; i < zeros.size(); ++i)
      found[i] = arith::AddFOp::create(b, carried[i], found[i]);
    return found;
  };
  Values inits = join(zeros, loadSlice(team, engine, tile, tile.begin));
  Value first = b.div(tile.begin, ContractOp::kBlockTerms);
  Values totals = b.forLoop(first, b.ceilDiv(tile.end, ContractOp::kBlockTerms),
                            inits, addBlock);
  totals.truncate(zeros.size());
  return totals;
}

/// The sums pass through shared memory, so that neighbouring threads finish
/// neighbouring results. `write` takes a result's number and its sum.
void ProductEmitter::writeTile(Team &team, const TileEngine &engine,
                               const Tile &tile, ValueRange sums,
                               function_ref<void(Value, Value)> write) {
  int64_t rows = factors[0].tileExtent, columns = factors[1].tileExtent;
  team.freeAll();
  TupleArray staged(team, sumType, rows * (columns + 1));
  auto locate = [&](Value row, Value column) {
    return b.add(b.mul(row, columns + 1), column);
  };
  for (auto [i, sum] : llvm::enumerate(sums))
    staged.store(sum, std::apply(locate, engine.locateSum(int64_t(i))));
  team.synchronize();

  ArrayRef<unsigned> kept = body.getKeptLoops();
  bool isRowLast =
      !kept.empty() && llvm::is_contained(factors[0].loops, kept.back());
  b.forLoop(team.thread, rows * columns, kBlockThreads, [&](Value slot) {
    Value row = isRowLast ? b.rem(slot, rows) : b.div(slot, columns);
    Value column = isRowLast ? b.div(slot, rows) : b.rem(slot, columns);
    IRMapping scope;
    body.bindNumber(b, batchLoops, tile.batch, scope);
    Value exists = b.boolean(true);
    for (auto [factor, origin, offset] :
         llvm::zip_equal(factors, tile.origin, std::array{row, column})) {
      Value position = b.add(origin, offset);
      exists = b.both(b.lt(position, factor.count), exists);
      body.bindNumber(b, factor.loops, position, scope);
    }
    b.ifThen(exists, [&] {
      Value result =
          b.linearize(body.getPosition(scope), body.getExtents(kept));
      write(result, staged.load(locate(row, column)).front());
    });
  });
}

/// If the tiles are few, each block of terms gets a team of its own.
void ProductEmitter::emitTiles(bool usesTensorCores) {
  Values grid = {numBatches};
  for (Factor &factor : factors) {
    factor.tileExtent = TileEngine::chooseExtent(
        getConstantIntValue(factor.count), usesTensorCores);
    grid.push_back(b.ceilDiv(factor.count, factor.tileExtent));
  }
  Value isCut = mapper.isGrid()
                    ? b.lt(b.product(grid), mapper.target.minProductTiles)
                    : b.boolean(false);
  Value partTerms = b.select(isCut, ContractOp::kBlockTerms, numTerms);
  Value parts =
      b.select(isCut, b.ceilDiv(numTerms, ContractOp::kBlockTerms), 1);
  grid.insert(grid.begin(), parts);

  auto sumParts = [&](LineMerger::Receiver receive) {
    mapper.forEachTeam(b.product(grid), [&](Team &team, Value which) {
      std::unique_ptr<TileEngine> engine =
          TileEngine::create(team, factors, usesTensorCores);
      Values place = b.delinearize(which, grid);
      Value begin = b.mul(place[0], partTerms);
      Tile tile = {place[1],
                   {b.mul(place[2], factors[0].tileExtent),
                    b.mul(place[3], factors[1].tileExtent)},
                   begin,
                   b.min(b.add(begin, partTerms), numTerms)};
      writeTile(
          team, *engine, tile, sumTile(team, *engine, tile),
          [&](Value result, Value sum) { receive(result, place[0], sum); });
    });
  };
  Merger merger = {{sumType},
                   [&] { return Values{buildZero(sumType)}; },
                   [&](ValueRange x, ValueRange y) {
                     return Values{arith::AddFOp::create(b, x[0], y[0])};
                   }};
  ArrayRef<unsigned> kept = body.getKeptLoops();
  LineMerger(mapper, merger)
      .mergeInTwoPasses(b.product(body.getExtents(kept)), parts,
                        /*isOrdered=*/true, sumParts,
                        [&](Value result, ValueRange sum) {
                          IRMapping scope;
                          body.bindNumber(b, kept, result, scope);
                          body.store(b, body.getDest(), sum, scope);
                        });
}

Plan ProductEmitter::run() {
  Value results = b.mul(factors[0].count, factors[1].count);
  Value hasFewTerms = b.lt(numTerms, kMinTiledTerms);
  Value hasFewResults = b.lt(results, kMinTiledResults);
  Value isOneBlock = b.le(numTerms, ContractOp::kBlockTerms);
  Value isSmall = b.either(hasFewTerms, b.both(hasFewResults, isOneBlock));

  ProductFacts facts;
  facts.hasTeams = mapper.hasTeams();
  if (getConstantIntValue(isSmall))
    facts.isSmall = isKnownTrue(isSmall);
  facts.hasHalves = narrowFactors();
  Plan plan = planProduct(facts);
  mapper.follow(
      plan, [&] { return isSmall; },
      [&](Strategy strategy) {
        if (strategy == Strategy::ThreadPerResult)
          return emitThreadPerResult(mapper, body);
        b.ifThen(b.ne(b.mul(results, numBatches), 0),
                 [&] { emitTiles(strategy == Strategy::TensorCores); });
      });
  return plan;
}

Plan cuda::emitProduct(ThreadMapper &mapper, ContractOp op) {
  return ProductEmitter(mapper, op).run();
}
