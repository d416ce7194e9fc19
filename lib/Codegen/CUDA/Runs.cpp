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
             Lookup getRow)
      : mapper(mapper), b(mapper.b), keys(keys), rows(keys.rows),
        numRows(keys.numRows), getKey(getKey), getRow(getRow) {}

  void run(const ScatterPlan &plan);

private:
  void applyRun(const Chunk &unbound, Value begin,
                function_ref<Value()> findEnd);
  void emitByRow();
  void emitByKey();
  void applyLongRun(Team &team, Value begin, const Sheet &sheet, Value first);
  void emitLongRuns(Value capacity);

  ThreadMapper &mapper;
  IndexBuilder &b;
  const Keys &keys;
  Rows &rows;
  Value numRows;
  Lookup getKey, getRow;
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

/// Maps threads to keys, after filling a table with the bounds of each key's
/// run.
void RunEmitter::emitByKey() {
  Value size = b.mul(b.add(keys.count, 1), 2);
  Value bounds = buildScratch(b, size, getTypeFor(b, numRows));
  callRuntime(b, "iuCudaClear",
              {buildAddress(b, bounds), b.mul(size, getElementBytes(bounds))});
  auto beginOf = [&](Value key) { return b.mul(key, 2); };
  auto endOf = [&](Value key) { return b.add(beginOf(key), 1); };
  mapper.forEach(numRows, [&](Value offset) {
    Value key = getKey(offset), before = getKey(b.max(b.sub(offset, 1), 0));
    b.ifThen(b.ne(key, before), [&] {
      storeIndex(b, offset, bounds, beginOf(key));
      storeIndex(b, offset, bounds, endOf(before));
    });
    b.ifThen(b.eq(b.add(offset, 1), numRows),
             [&] { storeIndex(b, numRows, bounds, endOf(key)); });
  });

  rows.emitInChunks([&](int64_t lanes) {
    forEachChunk(mapper, rows, keys.count, lanes, [&](Chunk &chunk, Value key) {
      Value begin = loadIndex(b, bounds, beginOf(key));
      Value end = loadIndex(b, bounds, endOf(key));
      b.ifThen(b.lt(begin, end),
               [&] { applyRun(chunk, begin, [&] { return end; }); });
    });
  });
  memref::DeallocOp::create(b, bounds);
}

/// The columns of `sheet` are the elements of a row, from `first` on.
void RunEmitter::applyLongRun(Team &team, Value begin, const Sheet &sheet,
                              Value first) {
  Values values = getRowValues(rows);
  auto read = [&](Value step, Value column) {
    Chunk element(rows, /*lanes=*/1, b.add(first, column));
    element.bindRow(getRow(b.add(begin, step)));
    return element.computeAll(values);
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

/// A team takes one sector of the rows of a long run at a time, so that many
/// teams load even a single run. The host does not know how many runs there are.
void RunEmitter::emitLongRuns(Value capacity) {
  constexpr int64_t kSectorBytes = 32;
  Value elements = rows.countChunks(1);
  int64_t perSector =
      llvm::divideCeilSigned(kSectorBytes, getElementBytes(rows.op.getDest()));
  PowerOfTwo width(b, PowerOfTwo::findExponent(b, b.min(elements, perSector)));
  Value slices = width.ceilDiv(elements);
  Value teams = b.min(b.mul(capacity, slices), mapper.target.maxLoopingTeams);

  llvm::SaveAndRestore name(mapper.strategy, Strategy::StagedTerms);
  mapper.forEachTeam(teams, [&](Team &team, Value which) {
    auto load = [&](Value offset) -> Value {
      return memref::LoadOp::create(b, longRuns, offset);
    };
    b.forLoop(which, b.mul(load(b.index(0)), slices), teams, [&](Value task) {
      Values place = b.delinearize(task, {capacity, slices});
      Value entry = b.mul(place[0], 2), begin = load(b.add(entry, 1));
      Value first = width.mul(place[1]);
      Sheet sheet = {width, b.min(b.sub(elements, first), width.get()),
                     b.sub(load(b.add(entry, 2)), begin),
                     /*areStepsAdjacent=*/false};
      applyLongRun(team, begin, sheet, first);
    });
  });
}

void RunEmitter::run(const ScatterPlan &plan) {
  Value capacity = b.div(numRows, mapper.target.maxRunRows + 1);
  if (plan.stagesLongRuns) {
    longRuns = buildScratch(b, b.add(b.mul(capacity, 2), 1), b.getIndexType());
    callRuntime(b, "iuCudaClear",
                {buildAddress(b, longRuns), b.index(getElementBytes(longRuns))});
  }
  if (std::optional<bool> byKey = plan.mapsThreadsToKeys)
    *byKey ? emitByKey() : emitByRow();
  else
    b.ifThen(
        b.le(keys.count, numRows), [&] { emitByKey(); }, [&] { emitByRow(); });
  if (longRuns) {
    emitLongRuns(capacity);
    memref::DeallocOp::create(b, longRuns);
  }
}

void cuda::emitRuns(ThreadMapper &mapper, const Keys &keys,
                    const ScatterPlan &plan, Lookup getKey, Lookup getRow) {
  RunEmitter(mapper, keys, getKey, getRow).run(plan);
}
