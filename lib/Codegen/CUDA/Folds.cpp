//===- Folds.cpp - GPU strategies for iu.fold and iu.scan -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Sums keep the order that the specification gives, and so the CPU's bits.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Combiner.h"
#include "Builders/SerialReduction.h"
#include "Codegen/CUDA/Kernels.h"
#include "Codegen/CUDA/Lines.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

void cuda::emitThreadPerResult(ThreadMapper &mapper,
                               const ReductionBody &body) {
  IndexBuilder &b = mapper.b;
  SmallVector<Value> shape = body.getExtents(body.getKeptLoops());
  mapper.forEach(b.product(shape), [&](Value number) {
    reduceSerially(b, body, b.delinearize(number, shape), body.getDest());
  });
}

/// Returns the length of the pieces into which `groups` groups of lines are cut
/// to keep the GPU busy, as a multiple of `unit`.
static Value choosePiece(ThreadMapper &mapper, Value groups, Value length,
                         Value unit) {
  IndexBuilder &b = mapper.b;
  if (!mapper.isGrid())
    return length;
  Value pieces = b.ceilDiv(mapper.target.minTeams, groups);
  return b.mul(b.ceilDiv(b.ceilDiv(length, unit), pieces), unit);
}

//===----------------------------------------------------------------------===//
// Folds
//===----------------------------------------------------------------------===//

static void foldInTeams(ThreadMapper &mapper, const ReductionBody &body,
                        const Lines &lines, std::optional<uint64_t> numLanes) {
  IndexBuilder &b = mapper.b;
  Merger merger = Merger::get(b, body);
  LineMerger teams(mapper, merger);
  PowerOfTwo lanes = numLanes ? PowerOfTwo(b, b.index(llvm::Log2_64(*numLanes)))
                              : teams.chooseLanes(lines);
  Value chunkTerms = b.index(FoldOp::kChunkTerms);
  if (!numLanes)
    chunkTerms =
        choosePiece(mapper, b.ceilDiv(lanes.mul(lines.count), kBlockThreads),
                    lines.length, lanes.mul(b.index(8)));

  teams.mergeInTwoPasses(
      lines.count, b.ceilDiv(lines.length, chunkTerms),
      /*isOrdered=*/numLanes.has_value(),
      [&](LineMerger::Receiver receive) {
        if (numLanes == 1)
          teams.mergeStaged(lines, chunkTerms, receive);
        else
          teams.mergeInLanes(lines, chunkTerms, lanes, receive);
      },
      [&](Value line, ValueRange state) {
        IRMapping scope;
        body.bindNumber(b, body.getKeptLoops(), line, scope);
        body.store(b, body.getDest(), state, scope);
      });
}

//===----------------------------------------------------------------------===//
// Scans
//===----------------------------------------------------------------------===//

namespace {
class ScanEmitter {
public:
  ScanEmitter(ThreadMapper &mapper, const ReductionBody &body,
              const Lines &lines)
      : mapper(mapper), b(mapper.b), body(body), lines(lines),
        merger(Merger::get(b, body)) {}

  void emitInOrder();
  void emitTreeScan();

private:
  /// The steps that a thread scans by itself. They are odd, so that adjacent
  /// threads use different banks of shared memory.
  static constexpr int64_t kSegmentSteps = 7;

  void write(Value line, Value step, ValueRange state);
  std::pair<Values, Values> scanSegments(Team &team, PowerOfTwo width,
                                         const TupleArray &totals,
                                         ValueRange own);
  void scanPiece(Team &team, const Sheet &sheet, const TupleArray &totals,
                 Value firstLine, Value firstStep, ValueRange carry);

  ThreadMapper &mapper;
  IndexBuilder &b;
  const ReductionBody &body;
  const Lines &lines;
  Merger merger;
};
} // namespace

void ScanEmitter::write(Value line, Value step, ValueRange state) {
  IRMapping scope;
  body.bindNumber(b, body.getKeptLoops(), line, scope);
  body.bindStep(b, step, scope);
  body.store(b, body.getDest(), state, scope);
}

void ScanEmitter::emitInOrder() {
  PowerOfTwo width = chooseWidth(b, lines.count, lines.areTermsAdjacent);
  mapper.forEachTeam(width.ceilDiv(lines.count), [&](Team &team, Value which) {
    Value first = width.mul(which);
    Sheet sheet = {width, b.min(b.sub(lines.count, first), width.get()),
                   lines.length, lines.areTermsAdjacent};
    mergeInOrder(
        team, sheet, merger.types,
        [&](Value step, Value column) {
          return lines.read(b.add(first, column), step);
        },
        merger.buildNeutral(), merger.merge,
        [&](Value step, Value column, ValueRange state) {
          write(b.add(first, column), step, state);
        });
  });
}

/// Each thread has a *segment* of a column, with the total `own`. Returns the
/// total of the column's earlier segments, and that of all.
std::pair<Values, Values> ScanEmitter::scanSegments(Team &team,
                                                    PowerOfTwo width,
                                                    const TupleArray &totals,
                                                    ValueRange own) {
  auto loadEarlier = [&](Value distance) {
    Value source = b.sub(team.thread, distance);
    Values found = totals.load(b.max(source, 0)), none = merger.buildNeutral();
    return selectEach(b, b.le(0, source), found, none);
  };
  auto publish = [&](ValueRange total) {
    team.synchronize();
    totals.store(total, team.thread);
    team.synchronize();
  };
  publish(own);
  b.forLoop(width.exponent, llvm::ConstantLog2<kBlockThreads>(), own,
            [&](Value round, ValueRange total) {
              Values next =
                  merger.merge(loadEarlier(PowerOfTwo(b, round).get()), total);
              publish(next);
              return next;
            });
  Value lastSegment = b.sub(kBlockThreads, width.get());
  return {loadEarlier(width.get()),
          totals.load(b.add(lastSegment, width.rem(team.thread)))};
}

void ScanEmitter::scanPiece(Team &team, const Sheet &sheet,
                            const TupleArray &totals, Value firstLine,
                            Value firstStep, ValueRange carry) {
  Tiles tiles(team, sheet, merger.types, kBlockThreads, kSegmentSteps,
              /*count=*/1);
  Value column = sheet.width.rem(team.thread);
  Value begin = b.mul(sheet.width.div(team.thread), kSegmentSteps);
  auto scanSegment = [&](Value tile, ValueRange before, bool writes) {
    auto visit = [&](Value offset, ValueRange running) {
      Value step = b.add(begin, offset);
      Values next = merger.merge(running, tiles.load(tile, step, column));
      if (writes)
        tiles.store(next, tile, step, column);
      return next;
    };
    return b.forLoop(0, kSegmentSteps, before, visit);
  };
  // What the last tile holds past the end reaches only steps past the end.
  auto scanTile = [&](Value tile, ValueRange before) {
    tiles.fill(tile, team.thread, [&](Value step, Value which) {
      Value line = b.add(firstLine, which);
      return lines.read(line, b.add(firstStep, step));
    });
    team.synchronize();
    auto [earlier, all] =
        scanSegments(team, sheet.width, totals,
                     scanSegment(tile, merger.buildNeutral(), false));
    scanSegment(tile, merger.merge(before, earlier), /*writes=*/true);
    team.synchronize();
    tiles.drain(tile, team.thread, [&](Value step, Value which, ValueRange x) {
      Value line = b.add(firstLine, which);
      write(line, b.add(firstStep, step), x);
    });
    return merger.merge(before, all);
  };
  b.forLoop(0, tiles.countTiles(), carry, scanTile);
}

/// If the lines are few, they are cut into pieces. One kernel totals those, and
/// another scans each from the total of the pieces before it.
void ScanEmitter::emitTreeScan() {
  constexpr int64_t kTileSize = kBlockThreads * kSegmentSteps;
  // Short lines share a tile.
  Value fitting = PowerOfTwo::findExponent(b, b.div(kTileSize, lines.length));
  PowerOfTwo width = chooseWidth(b, lines.count, lines.areTermsAdjacent);
  if (lines.areTermsAdjacent)
    width.exponent = b.min(fitting, kMaxColumnsExponent);
  Value groups = width.ceilDiv(lines.count);
  Value size =
      choosePiece(mapper, groups, lines.length, width.div(b.index(kTileSize)));
  Value pieces = mapper.isGrid() ? b.ceilDiv(lines.length, size) : b.index(1);

  std::optional<TupleArray> sums;
  auto locate = [&](Value line, Value piece) {
    return b.add(b.mul(piece, lines.count), line);
  };
  if (!isOneInteger(pieces)) {
    sums.emplace(b, merger.types, b.mul(b.sub(pieces, 1), lines.count));
    b.ifThen(b.ne(pieces, 1), [&] {
      Lines allButLast = lines;
      allButLast.length = b.mul(b.sub(pieces, 1), size);
      LineMerger teams(mapper, merger);
      teams.mergeInLanes(allButLast, size, teams.chooseLanes(allButLast),
                         [&](Value line, Value piece, ValueRange sum) {
                           sums->store(sum, locate(line, piece));
                         });
    });
  }

  mapper.forEachTeam(b.mul(pieces, groups), [&](Team &team, Value which) {
    Values place = b.delinearize(which, {pieces, groups});
    Value firstStep = b.mul(place[0], size), firstLine = width.mul(place[1]);
    Sheet sheet = {width, b.min(b.sub(lines.count, firstLine), width.get()),
                   b.min(b.sub(lines.length, firstStep), size),
                   lines.areTermsAdjacent};
    TupleArray totals(team, merger.types, kBlockThreads);
    Values carry = merger.buildNeutral();
    if (sums) {
      Value line = b.add(firstLine, width.rem(team.thread));
      line = b.min(line, b.sub(lines.count, 1));
      Value first = width.div(team.thread);
      Values share = buildUnrolledLoop(
          b, first, place[0], width.div(b.index(kBlockThreads)), carry,
          [&](Value piece, ValueRange running) {
            return merger.merge(running, sums->load(locate(line, piece)));
          });
      carry = scanSegments(team, width, totals, share).second;
    }
    scanPiece(team, sheet, totals, firstLine, firstStep, carry);
  });
  if (sums)
    sums->free();
}

//===----------------------------------------------------------------------===//
// Following the plan
//===----------------------------------------------------------------------===//

Plan cuda::emitFoldOrScan(ThreadMapper &mapper, Operation *op) {
  IndexBuilder &b = mapper.b;
  ReductionBody body(op);
  Lines lines = Lines::get(b, body);
  auto fold = dyn_cast<FoldOp>(op);
  Operation *step = body.getIntegerMerge();

  FoldFacts facts;
  facts.hasTeams = mapper.hasTeams();
  facts.terms = getConstantIntValue(lines.length);
  facts.isScan = !fold;
  facts.isOrdered = fold ? fold.getLanes() == 1 : !step || !isAssociative(step);
  facts.canStage = canStage(body.getTerm().getTypes());
  Plan plan = planFold(facts, mapper.target);
  if (isZeroInteger(lines.count))
    return plan;

  auto emit = [&](Strategy strategy) {
    if (strategy == Strategy::ThreadPerResult)
      return emitThreadPerResult(mapper, body);
    b.ifThen(b.ne(lines.count, 0), [&] {
      if (fold)
        foldInTeams(mapper, body, lines, fold.getLanes());
      else if (strategy == Strategy::StagedTerms)
        ScanEmitter(mapper, body, lines).emitInOrder();
      else
        ScanEmitter(mapper, body, lines).emitTreeScan();
    });
  };
  mapper.follow(
      plan, [&] { return b.le(lines.length, mapper.target.maxSerialTerms); },
      emit);
  return plan;
}
