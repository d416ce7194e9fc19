//===- Lines.cpp - Merging many sequences of terms ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Lines.h"

#include "Codegen/CUDA/Plans.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

static constexpr int64_t kBlockExponent = llvm::ConstantLog2<kBlockThreads>();

Merger Merger::get(IndexBuilder &b, const ReductionBody &body) {
  return {llvm::to_vector(body.getTerm().getTypes()),
          [&] { return body.buildNeutral(b); },
          [&](ValueRange x, ValueRange y) { return body.merge(b, x, y); }};
}

bool cuda::isAdjacentAlong(const ReductionBody &body, ValueRange values,
                           ArrayRef<unsigned> along,
                           ArrayRef<unsigned> across) {
  ReductionBody::Loops first = body.dropUnitLoops(along),
                       second = body.dropUnitLoops(across);
  if (first.empty() || second.empty())
    return second.empty();
  // Each load that varies with both has a vote, by its last varying index.
  int64_t votes = 0;
  for (Operation *op : body.getSlice(values)) {
    auto load = dyn_cast<memref::LoadOp>(op);
    if (!load || !body.variesWith(load, first) ||
        !body.variesWith(load, second))
      continue;
    Value last = *llvm::find_if(llvm::reverse(op->getOperands()), [&](Value x) {
      return body.getLoops(x).any();
    });
    votes += int(body.variesWith(last, first)) - body.variesWith(last, second);
  }
  return votes != 0 ? votes > 0 : first.back() > second.back();
}

Lines Lines::get(IndexBuilder &b, const ReductionBody &body) {
  ArrayRef<unsigned> kept = body.getKeptLoops(),
                     reduced = body.getReducedLoops();
  auto read = [&, kept, reduced](Value line, Value number) {
    IRMapping scope;
    body.bindNumber(b, kept, line, scope);
    if (isa<ScanOp>(*body.getOp()))
      body.bindStep(b, number, scope);
    else
      body.bindNumber(b, reduced, number, scope);
    return body.compute(b, body.getTerm(), scope);
  };
  Value count = b.product(body.getExtents(kept));
  return {count, b.product(body.getExtents(reduced)),
          isAdjacentAlong(body, body.getTerm(), reduced, kept), read};
}

PowerOfTwo cuda::chooseWidth(IndexBuilder &b, Value count,
                             bool areTermsAdjacent) {
  constexpr int64_t kNarrowestExponent = 4, kTeamsExponent = 7;
  Value all = PowerOfTwo::findExponent(b, count);
  Value least = b.min(all, areTermsAdjacent ? 0 : kNarrowestExponent);
  return {b, b.clamp(b.sub(all, kTeamsExponent), least, kMaxColumnsExponent)};
}

namespace {
/// Numbers the chunks of all lines, in the order of memory.
struct Chunks {
  Chunks(IndexBuilder &b, const Lines &lines, Value size)
      : b(b), lines(lines), size(size), perLine(b.ceilDiv(lines.length, size)),
        count(b.mul(perLine, lines.count)) {}

  /// Returns the line, and the chunk's number in it.
  std::pair<Value, Value> locate(Value number) const {
    if (isOneInteger(perLine))
      return {number, b.index(0)};
    Values pair = lines.areTermsAdjacent
                      ? b.delinearize(number, {lines.count, perLine})
                      : b.delinearize(number, {perLine, lines.count});
    return {pair[!lines.areTermsAdjacent], pair[lines.areTermsAdjacent]};
  }

  IndexBuilder &b;
  const Lines &lines;
  Value size, perLine, count;
};
} // namespace

void LineMerger::mergeStaged(const Lines &lines, Value chunkTerms,
                             Receiver receive) {
  Chunks chunks(b, lines, b.min(chunkTerms, lines.length));
  PowerOfTwo width = chooseWidth(b, chunks.count, lines.areTermsAdjacent);
  mapper.forEachTeam(width.ceilDiv(chunks.count), [&](Team &team, Value which) {
    Value first = width.mul(which);
    Sheet sheet = {width, b.min(b.sub(chunks.count, first), width.get()),
                   chunks.size, lines.areTermsAdjacent};
    // A line's last chunk may be short.
    auto read = [&](Value step, Value column) {
      auto [line, chunk] = chunks.locate(b.add(first, column));
      Value number = b.add(b.mul(chunk, chunks.size), step);
      Value nearest = b.min(number, b.sub(lines.length, 1));
      Values term = lines.read(line, nearest), none = merger.buildNeutral();
      return selectEach(b, b.eq(nearest, number), term, none);
    };
    Values state = mergeInOrder(team, sheet, merger.types, read,
                                merger.buildNeutral(), merger.merge);
    b.ifThen(b.lt(team.thread, sheet.numColumns), [&] {
      auto [line, chunk] = chunks.locate(b.add(first, team.thread));
      receive(line, chunk, state);
    });
  });
}

PowerOfTwo LineMerger::chooseLanes(const Lines &lines) {
  // Adjacent lanes fill a sector, and each takes about eight terms.
  if (lines.areTermsAdjacent)
    return {b, b.clamp(b.sub(PowerOfTwo::findExponent(b, lines.length), 3), 3,
                       kBlockExponent)};
  PowerOfTwo width = chooseWidth(b, lines.count, /*areTermsAdjacent=*/false);
  return {b, b.sub(kBlockExponent, width.exponent)};
}

void LineMerger::mergeInLanes(const Lines &lines, Value chunkTerms,
                              PowerOfTwo lanes, Receiver receive) {
  Chunks chunks(b, lines, chunkTerms);
  PowerOfTwo width(b, b.sub(kBlockExponent, lanes.exponent));
  mapper.forEachTeam(width.ceilDiv(chunks.count), [&](Team &team, Value which) {
    bool isLaneLast = lines.areTermsAdjacent;
    Value lane = isLaneLast ? lanes.rem(team.thread) : width.div(team.thread);
    Value column = isLaneLast ? lanes.div(team.thread) : width.rem(team.thread);
    Value number = b.add(width.mul(which), column);
    Value exists = b.lt(number, chunks.count);
    std::pair<Value, Value> place = chunks.locate(number);
    Value begin = b.mul(place.second, chunkTerms);
    Value end = b.min(b.add(begin, chunkTerms), lines.length);
    end = b.select(exists, end, 0);
    begin = b.add(begin, lane);
    Value step = lanes.get();
    Values state = buildUnrolledLoop(
        b, begin, end, step, merger.buildNeutral(),
        [&](Value term, ValueRange running) {
          return merger.merge(running, lines.read(place.first, term));
        });

    // The upper half of the lanes is merged into the lower, until one is left.
    TupleArray states(team, merger.types, kBlockThreads);
    states.store(state, team.thread);
    b.forLoop(0, lanes.exponent, 1, [&](Value round) {
      Value half = PowerOfTwo(b, b.add(round, 1)).div(lanes.get());
      team.synchronize();
      b.ifThen(b.lt(lane, half), [&] {
        Value partner = b.add(team.thread, isLaneLast ? half : width.mul(half));
        Values own = states.load(team.thread);
        states.store(merger.merge(own, states.load(partner)), team.thread);
      });
    });
    b.ifThen(b.both(exists, b.eq(lane, 0)), [&] {
      receive(place.first, place.second, states.load(team.thread));
    });
  });
}

void LineMerger::mergeWhole(const Lines &lines, bool isOrdered,
                            FinalReceiver receive) {
  auto receiveChunk = [&](Value line, Value, ValueRange state) {
    receive(line, state);
  };
  auto mergeAlone = [&](Value line) {
    auto step = [&](Value number, ValueRange running) {
      return merger.merge(running, lines.read(line, number));
    };
    Values none = merger.buildNeutral();
    receive(line, buildUnrolledLoop(b, b.index(0), lines.length, b.index(1),
                                    none, step));
  };
  FoldFacts facts;
  facts.terms = getConstantIntValue(lines.length);
  facts.isOrdered = isOrdered;
  llvm::SaveAndRestore restore(mapper.strategy);
  mapper.follow(
      planFold(facts, mapper.target),
      [&] { return b.le(lines.length, mapper.target.maxSerialTerms); },
      [&](Strategy strategy) {
        // These kernels complete those that came before, and share their name.
        mapper.strategy = restore.get();
        if (strategy == Strategy::ThreadPerResult)
          mapper.forEach(lines.count, mergeAlone);
        else if (strategy == Strategy::StagedTerms)
          mergeStaged(lines, lines.length, receiveChunk);
        else
          mergeInLanes(lines, lines.length, chooseLanes(lines), receiveChunk);
      });
}

void LineMerger::mergeInTwoPasses(Value count, Value chunks, bool isOrdered,
                                  function_ref<void(Receiver)> mergeChunks,
                                  FinalReceiver receive) {
  Value isCut = mapper.isGrid() ? b.ne(chunks, 1) : b.boolean(false);
  if (isZeroInteger(isCut))
    return mergeChunks(
        [&](Value line, Value, ValueRange state) { receive(line, state); });

  TupleArray states(b, merger.types, b.select(isCut, b.mul(chunks, count), 0));
  auto locate = [&](Value line, Value chunk) {
    return b.add(b.mul(chunk, count), line);
  };
  mergeChunks([&](Value line, Value chunk, ValueRange state) {
    b.ifThen(
        isCut, [&] { states.store(state, locate(line, chunk)); },
        [&] { receive(line, state); });
  });
  auto read = [&](Value line, Value chunk) {
    return states.load(locate(line, chunk));
  };
  b.ifThen(isCut, [&] {
    mergeWhole({count, chunks, isOneInteger(count), read}, isOrdered, receive);
  });
  states.free();
}
