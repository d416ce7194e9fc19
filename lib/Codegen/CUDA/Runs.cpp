//===- Runs.cpp - Applying rows that are sorted by key --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Runs.h"

#include "Codegen/CUDA/Atomics.h"
#include "Codegen/CUDA/Staging.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

/// Returns the values that the combiner takes from each row.
static Values getRowValues(const Rows &rows) {
  return llvm::filter_to_vector(getCaptures(rows.combine.getBody()),
                                [&](Value x) { return rows.variesByRow(x); });
}

bool cuda::canStageRuns(const Rows &rows) {
  return canStage(ValueRange(getRowValues(rows)).getTypes()) &&
         llvm::none_of(rows.combine.getConditions(),
                       [&](Value x) { return rows.variesInRow(x); });
}

namespace {
class RunEmitter {
public:
  RunEmitter(ThreadMapper &mapper, const Keys &keys, Lookup getKey,
             Lookup getRow, Value bounds)
      : mapper(mapper), b(mapper.b), keys(keys), rows(keys.rows),
        numRows(keys.numRows), getKey(getKey), getRow(getRow), bounds(bounds) {}

  void run(const ScatterPlan &plan);

private:
  void applyRun(const Chunk &unbound, Value begin,
                function_ref<Value()> findEnd);
  void emitByRow();
  void emitByKey();
  void applyLongRun(Team &team, Value begin, const Sheet &sheet, Value first);
  void emitLongRuns(int64_t lanes);

  ThreadMapper &mapper;
  IndexBuilder &b;
  const Keys &keys;
  Rows &rows;
  Value numRows;
  Lookup getKey, getRow;
  Value bounds;
  /// How many runs are left to teams, and then the bounds of each. Null if none
  /// is.
  Value longRuns;
};
} // namespace

/// Finds the first offset after `begin` that `isInRun` rejects, by an
/// exponential search.
static Value findEndOfRun(IndexBuilder &b, Value begin, Value limit,
                          function_ref<Value(Value)> isInRun) {
  SmallVector<Value> inits = {begin, b.index(1), b.boolean(true)};
  auto search = scf::WhileOp::create(
      b, ValueRange(inits).getTypes(), inits,
      [&](OpBuilder &, Location, ValueRange state) {
        scf::ConditionOp::create(b, b.ne(state[1], 0), state);
      },
      [&](OpBuilder &, Location, ValueRange state) {
        Value last = state[0], step = state[1], probe = b.add(last, step);
        Value isInside = b.lt(probe, limit);
        Value hits = b.ifElse(
            isInside, [&] { return isInRun(probe); }, b.boolean(false));
        Value grows = b.both(state[2], hits), doubled = b.mul(step, 2);
        Value next = b.select(grows, doubled, b.div(step, 2));
        scf::YieldOp::create(
            b, ValueRange{b.select(hits, probe, last), next, grows});
      });
  return b.add(search.getResult(0), 1);
}

/// Keeps a chunk in registers through a run. The run's end is found first, so
/// that the loop can be unrolled and its loads overlap.
void RunEmitter::applyRun(const Chunk &unbound, Value begin,
                          function_ref<Value()> findEnd) {
  Chunk head = unbound;
  head.bindRow(getRow(begin));
  head.ifSelected([&] {
    Value end = findEnd();
    auto applyRow = [&](Value offset, ValueRange old) {
      Chunk next = unbound;
      next.bindRow(getRow(offset));
      return next.combine(old);
    };
    auto apply = [&] {
      Chunk::Lanes old = head.load();
      head.store(buildUnrolledLoop(b, begin, end, b.index(1), old, applyRow));
    };
    if (!longRuns)
      return apply();
    b.ifThen(b.le(b.sub(end, begin), mapper.target.maxRunRows), apply, [&] {
      b.ifThen(b.eq(unbound.getNumber(), 0), [&] {
        Value entry = b.mul(buildIncrement(b, buildAddress(b, longRuns)), 2);
        memref::StoreOp::create(b, begin, longRuns, b.add(entry, 1));
        memref::StoreOp::create(b, end, longRuns, b.add(entry, 2));
      });
    });
  });
}

/// Maps threads to rows. The threads of a run's first row apply the whole run.
void RunEmitter::emitByRow() {
  rows.emitInChunks([&](int64_t lanes) {
    forEachChunk(mapper, rows, numRows, lanes, [&](Chunk &chunk, Value offset) {
      Value key = getKey(offset);
      auto findEnd = [&] {
        return findEndOfRun(b, offset, numRows, [&](Value probe) {
          return b.eq(getKey(probe), key);
        });
      };
      Value differs = b.ne(getKey(b.max(b.sub(offset, 1), 0)), key);
      b.ifThen(b.either(b.eq(offset, 0), differs),
               [&] { applyRun(chunk, offset, findEnd); });
    });
  });
}

Value cuda::allocateBounds(IndexBuilder &b, Value numRows, Value numKeys) {
  Value size = b.mul(b.add(numKeys, 1), 2);
  return buildScratch(b, b.select(b.le(numKeys, numRows), size, 0),
                      getTypeFor(b, numRows));
}

static Value locateBegin(IndexBuilder &b, Value key) { return b.mul(key, 2); }
static Value locateEnd(IndexBuilder &b, Value key) {
  return b.add(locateBegin(b, key), 1);
}

void cuda::findBounds(ThreadMapper &mapper, const Keys &keys,
                      const ScatterPlan &plan, Lookup getKey, Value bounds) {
  if (plan.mapsThreadsToKeys == false)
    return;
  IndexBuilder &b = mapper.b;
  auto visit = [&](Value offset) {
    Value key = getKey(offset), before = getKey(b.max(b.sub(offset, 1), 0));
    b.ifThen(b.ne(key, before), [&] {
      storeIndex(b, offset, bounds, locateBegin(b, key));
      storeIndex(b, offset, bounds, locateEnd(b, before));
    });
    b.ifThen(b.eq(b.add(offset, 1), keys.numRows),
             [&] { storeIndex(b, keys.numRows, bounds, locateEnd(b, key)); });
  };
  b.ifThen(b.le(keys.count, keys.numRows), [&] {
    Value bytes = b.mul(b.getSize(bounds, 0), getElementBytes(bounds));
    callRuntime(b, "iuCudaClear", {buildAddress(b, bounds), bytes});
    mapper.forEach(keys.numRows, visit);
  });
}

void RunEmitter::emitByKey() {
  rows.emitInChunks([&](int64_t lanes) {
    forEachChunk(mapper, rows, keys.count, lanes, [&](Chunk &chunk, Value key) {
      Value begin = loadIndex(b, bounds, locateBegin(b, key));
      Value end = loadIndex(b, bounds, locateEnd(b, key));
      b.ifThen(b.lt(begin, end),
               [&] { applyRun(chunk, begin, [&] { return end; }); });
    });
  });
}

/// The columns of `sheet` are the elements of a row, from `first` on.
void RunEmitter::applyLongRun(Team &team, Value begin, const Sheet &sheet,
                              Value first) {
  Values values = getRowValues(rows);
  auto read = [&](Value step, Value column) {
    Chunk chunk(rows, sheet.lanes, b.div(b.add(first, column), sheet.lanes));
    chunk.bindRow(getRow(b.add(begin, step)));
    return chunk.computeAll(values);
  };
  Value column = b.min(team.thread, b.sub(sheet.numColumns, 1));
  Chunk own(rows, /*lanes=*/1, b.add(first, column));
  own.bindRow(getRow(begin));
  Values old = own.load();
  // What does not change from row to row is computed once.
  own.computeAll(llvm::filter_to_vector(
      getInputs(rows.combine), [&](Value x) { return !rows.variesByRow(x); }));
  Values last =
      mergeInOrder(team, sheet, ValueRange(values).getTypes(), read, old,
                   [&](ValueRange element, ValueRange known) {
                     return Values{own.combineWith(element[0], values, known)};
                   });
  b.ifThen(b.lt(team.thread, sheet.numColumns), [&] { own.store(last); });
}

/// A team takes one *slice* of the rows of a long run at a time. The longest
/// runs have slices of one sector, so that many teams load them. The host does
/// not know how many runs there are.
void RunEmitter::emitLongRuns(int64_t lanes) {
  constexpr int64_t kSectorBytes = 32, kElementsPerTeam = 16384;
  Value elements = rows.countChunks(1);
  auto getExponent = [&](int64_t most) {
    return PowerOfTwo::findExponent(b, b.min(elements, most));
  };
  Value wide = getExponent(1 << kMaxColumnsExponent);
  Value narrow = getExponent(
      llvm::divideCeilSigned(kSectorBytes, getElementBytes(rows.op.getDest())));
  Value maxSlices = PowerOfTwo(b, narrow).ceilDiv(elements);
  Value teams = b.min(b.ceilDiv(b.mul(numRows, elements), kElementsPerTeam),
                      mapper.target.maxLoopingTeams);

  llvm::SaveAndRestore name(mapper.strategy, Strategy::StagedTerms);
  mapper.forEachTeam(teams, [&](Team &team, Value which) {
    auto load = [&](Value offset) -> Value {
      return memref::LoadOp::create(b, longRuns, offset);
    };
    Value count = load(b.index(0));
    b.forLoop(which, b.mul(count, maxSlices), teams, [&](Value task) {
      Values place = b.delinearize(task, {maxSlices, count});
      Value entry = b.mul(place[1], 2), begin = load(b.add(entry, 1));
      Value length = b.sub(load(b.add(entry, 2)), begin);
      PowerOfTwo width(b, b.select(b.le(length, mapper.target.maxWideRunRows),
                                   wide, narrow));
      Value first = width.mul(place[0]);
      b.ifThen(b.lt(first, elements), [&] {
        Sheet sheet = {width, b.min(b.sub(elements, first), width.get()),
                       length, /*areStepsAdjacent=*/false, lanes};
        applyLongRun(team, begin, sheet, first);
      });
    });
  });
}

void RunEmitter::run(const ScatterPlan &plan) {
  if (plan.stagesLongRuns) {
    Value capacity = b.div(numRows, mapper.target.maxRunRows + 1);
    longRuns = buildScratch(b, b.add(b.mul(capacity, 2), 1), b.getIndexType());
    callRuntime(
        b, "iuCudaClear",
        {buildAddress(b, longRuns), b.index(getElementBytes(longRuns))});
  }
  if (std::optional<bool> byKey = plan.mapsThreadsToKeys)
    *byKey ? emitByKey() : emitByRow();
  else
    b.ifThen(
        b.le(keys.count, numRows), [&] { emitByKey(); }, [&] { emitByRow(); });
  if (longRuns) {
    int64_t depth = chooseDepth(ValueRange(getRowValues(rows)).getTypes());
    int64_t lanes = rows.getMaxLanes();
    rows.emitWithLanes(
        depth % lanes == 0 ? lanes : 1, [&](int64_t own) { emitLongRuns(own); },
        [&] { emitLongRuns(/*lanes=*/1); });
    memref::DeallocOp::create(b, longRuns);
  }
}

void cuda::emitRuns(ThreadMapper &mapper, const Keys &keys,
                    const ScatterPlan &plan, Lookup getKey, Lookup getRow,
                    Value bounds) {
  RunEmitter(mapper, keys, getKey, getRow, bounds).run(plan);
}
