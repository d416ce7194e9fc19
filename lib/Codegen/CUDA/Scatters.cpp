//===- Scatters.cpp - GPU strategies for scatters -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The strategies without atomics apply the updates of a position in order, on
// one thread. Neighbouring threads take neighbouring chunks of a row.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Atomics.h"
#include "Codegen/CUDA/Reuse.h"
#include "Codegen/CUDA/Runs.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

namespace {
class ScatterEmitter {
public:
  ScatterEmitter(ThreadMapper &mapper, ScatterOp op, Memo *memo)
      : mapper(mapper), b(mapper.b), op(op), memo(memo), target(mapper.target),
        serialReason(findSerialReason(op)),
        rows(b, op,
             !serialReason.empty() ||
                 bitEnumContainsAny(op.getFlags(), Flags::Unique)),
        atomic(Atomic::match(op, target.chip)), numRows(rows.countRows()) {}

  Plan run();

private:
  ScatterFacts getFacts();
  void emit(Strategy strategy);

  int64_t getAtomicLanes();
  bool overwrites() {
    return rows.combine.getBody().getArgument(0).use_empty();
  }

  void emitOneThread();
  void emitRowByRow();
  void emitLinkedRows();
  void followLinks(const Chunk &unbound, Value first, Value links);
  void emitLastWriter();
  void emitAtomics();
  void emitSharedBins();
  void emitSortedRuns();
  void emitSort();

  ThreadMapper &mapper;
  IndexBuilder &b;
  ScatterOp op;
  Memo *memo;
  const TargetInfo &target;
  StringRef serialReason;
  Rows rows;
  std::optional<Atomic> atomic;
  ScatterPlan plan;

  Value numRows;
  /// Absent if rows may overlap in part.
  std::optional<Keys> keys;
};
} // namespace

/// The plain loop, in row-major order.
void ScatterEmitter::emitOneThread() {
  mapper.forEach(1, [&](Value) {
    b.forLoop(0, rows.countChunks(1), 1, [&](Value number) {
      Chunk point(rows, /*lanes=*/1, number);
      point.update();
    });
  });
}

/// Each thread updates the same chunk of every row, in order.
void ScatterEmitter::emitRowByRow() {
  rows.emitInChunks([&](int64_t lanes) {
    mapper.forEach(rows.countChunks(lanes), [&](Value number) {
      Chunk chunk(rows, lanes, number);
      b.forLoop(0, numRows, 1, [&](Value row) {
        chunk.bindRow(row);
        chunk.update();
      });
    });
  });
}

//===----------------------------------------------------------------------===//
// Finding the rows of each key
//===----------------------------------------------------------------------===//

/// Each team compares all keys in shared memory, and links each row to the next
/// with its key. The threads of a key's first row then follow the links.
void ScatterEmitter::emitLinkedRows() {
  constexpr int64_t kChunksPerTeam = 2 * kBlockThreads;
  Value size = b.mul(numRows, rows.countChunks(rows.getMaxLanes()));
  Value teams = mapper.isGrid() ? b.clamp(b.div(size, kChunksPerTeam), 1,
                                          target.maxLoopingTeams)
                                : b.index(1);
  mapper.forEachTeam(teams, [&](Team &team, Value which) {
    Type word = b.getI32Type();
    Value table = team.allocate(getTypeFor(b, keys->count), kBlockThreads);
    Value earlier = team.allocate(word, kBlockThreads);
    Value later = team.allocate(word, kBlockThreads);
    Value own = team.thread, isRow = b.lt(own, numRows);
    b.ifThen(isRow, [&] { storeIndex(b, keys->build(own), table, own); });
    team.synchronize();
    b.ifThen(isRow, [&] {
      // Each loop ends on the nearest row, or else leaves `numRows`.
      Value key = loadIndex(b, table, own), last = b.sub(numRows, 1);
      auto link = [&](Value links, Value end, function_ref<Value(Value)> at) {
        auto visit = [&](Value step, ValueRange found) {
          Value row = at(step), isSame = b.eq(loadIndex(b, table, row), key);
          return Values{b.select(isSame, row, found[0])};
        };
        Values found =
            buildUnrolledLoop(b, b.index(0), end, b.index(1), numRows, visit);
        storeIndex(b, found[0], links, own);
      };
      link(later, b.sub(last, own), [&](Value i) { return b.sub(last, i); });
      if (!overwrites())
        link(earlier, own, [](Value i) { return i; });
    });
    team.synchronize();

    rows.emitInChunks([&](int64_t lanes) {
      Value numChunks = rows.countChunks(lanes);
      Value first = b.add(b.mul(which, kBlockThreads), team.thread);
      Value end = b.mul(numRows, numChunks);
      b.forLoop(first, end, b.mul(teams, kBlockThreads), [&](Value number) {
        Values pair = b.delinearize(number, {numRows, numChunks});
        Chunk unbound(rows, lanes, pair[1]);
        // If rows overwrite, only the last of a key matters.
        Value link = loadIndex(b, overwrites() ? later : earlier, pair[0]);
        b.ifThen(b.eq(link, numRows),
                 [&] { followLinks(unbound, pair[0], later); });
      });
    });
  });
}

void ScatterEmitter::followLinks(const Chunk &unbound, Value first,
                                 Value links) {
  Chunk head = unbound;
  head.bindRow(first);
  if (overwrites())
    return head.update();
  head.ifSelected([&] {
    Values inits = head.load();
    inits.push_back(first);
    auto apply = [&](OpBuilder &, Location, ValueRange state) {
      Chunk chunk = unbound;
      chunk.bindRow(state.back());
      Values next = chunk.combine(state.drop_back());
      next.push_back(loadIndex(b, links, state.back()));
      scf::ConditionOp::create(b, b.ne(next.back(), numRows), next);
    };
    auto loop =
        scf::WhileOp::create(b, ValueRange(inits).getTypes(), inits, apply,
                             [&](OpBuilder &, Location, ValueRange state) {
                               scf::YieldOp::create(b, state);
                             });
    head.store(loop.getResults().drop_back());
  });
}

/// Rows are numbered in 32 bits.
static void checkRowCount(IndexBuilder &b, Value count) {
  b.check(b.le(count, UINT32_MAX), FailureKind::Memory,
          "an update on the GPU takes fewer than 2^32 indices, but has {}",
          count);
}

/// Only the last row of each key writes. An atomic maximum finds it, in a table
/// of which only the entries for keys that occur are initialized.
void ScatterEmitter::emitLastWriter() {
  checkRowCount(b, numRows);
  Value lastRows = buildScratch(b, keys->count, b.getI32Type());
  auto ifKept = [&](Value row, function_ref<void(Value)> body) {
    Value key = keys->build(row);
    b.ifThen(keys->mayDropRows() ? b.ne(key, keys->count) : b.boolean(true),
             [&] { body(key); });
  };
  mapper.forEach(numRows, [&](Value row) {
    ifKept(row, [&](Value key) { storeIndex(b, b.index(0), lastRows, key); });
  });
  mapper.forEach(numRows, [&](Value row) {
    ifKept(row, [&](Value key) {
      Value address = buildAddress(b, lastRows, key);
      buildReduction(b, "max.u32", address,
                     arith::IndexCastUIOp::create(b, b.getI32Type(), row));
    });
  });
  rows.emitInChunks([&](int64_t lanes) {
    forEachChunk(mapper, rows, numRows, lanes, [&](Chunk &chunk, Value row) {
      ifKept(row, [&](Value key) {
        b.ifThen(b.eq(loadIndex(b, lastRows, key), row), [&] {
          chunk.bindRow(row);
          chunk.update();
        });
      });
    });
  });
  memref::DeallocOp::create(b, lastRows);
}

void ScatterEmitter::emitSortedRuns() {
  auto getKey = [&](Value row) { return keys->build(row); };
  Value bounds = allocateBounds(b, numRows, keys->count);
  findBounds(mapper, *keys, plan, getKey, bounds);
  emitRuns(mapper, *keys, plan, getKey, [](Value row) { return row; }, bounds);
  memref::DeallocOp::create(b, bounds);
}

/// A stable sort by key keeps the rows of each position in order.
void ScatterEmitter::emitSort() {
  checkRowCount(b, numRows);
  auto allocate = [](IndexBuilder &b, Value numRows, Value numKeys) -> Values {
    return {buildScratch(b, numRows, getTypeFor(b, numKeys)),
            buildScratch(b, numRows, b.getI32Type()),
            allocateBounds(b, numRows, numKeys)};
  };
  Values sorted =
      memo ? memo->getBuffers(allocate) : allocate(b, numRows, keys->count);
  Value sortedKeys = sorted[0], sortedRows = sorted[1], bounds = sorted[2];
  auto getKey = [&](Value offset) { return loadIndex(b, sortedKeys, offset); };
  auto getRow = [&](Value offset) { return loadIndex(b, sortedRows, offset); };

  auto sort = [&] {
    Value ownKeys = buildScratch(b, numRows, getElementTypeOrSelf(sortedKeys));
    Value ownRows = buildScratch(b, numRows, b.getI32Type());
    mapper.forEach(numRows, [&](Value row) {
      storeIndex(b, keys->build(row), ownKeys, row);
      storeIndex(b, row, ownRows, row);
    });
    callRuntime(b, "iuCudaSort",
                {buildAddress(b, ownKeys), buildAddress(b, ownRows),
                 buildAddress(b, sortedKeys), buildAddress(b, sortedRows),
                 numRows, b.index(getElementBytes(ownKeys)), keys->count});
    for (Value buffer : {ownKeys, ownRows})
      memref::DeallocOp::create(b, buffer);
    findBounds(mapper, *keys, plan, getKey, bounds);
  };
  if (memo) {
    memo->once(b, sort);
    plan.notes.emplace_back(
        "its indices are sorted only once, for all turns of "
        "a loop or for several updates");
  } else {
    sort();
  }
  mapper.strategy = Strategy::SortedRuns;
  emitRuns(mapper, *keys, plan, getKey, getRow, bounds);
  for (Value buffer : memo ? Values() : sorted)
    memref::DeallocOp::create(b, buffer);
}

//===----------------------------------------------------------------------===//
// Atomics
//===----------------------------------------------------------------------===//

/// Returns how many elements one atomic instruction is to update.
int64_t ScatterEmitter::getAtomicLanes() {
  bool selectsWholeChunks =
      rows.getMaxLanes() > 1 &&
      llvm::none_of(rows.combine.getConditions(), [&](Value condition) {
        return rows.variesInRow(condition);
      });
  return selectsWholeChunks ? atomic->getMaxLanes() : 1;
}

void ScatterEmitter::emitAtomics() {
  auto apply = [&](int64_t lanes) {
    forEachChunk(mapper, rows, numRows, lanes, [&](Chunk &chunk, Value row) {
      chunk.bindRow(row);
      chunk.ifSelected([&] {
        Value address = buildAddress(b, op.getDest(), chunk.computePosition());
        atomic->apply(b, address, chunk.compute(atomic->getOperand()));
      });
    });
  };
  // The plan has tested the rows if there is no instruction for one element.
  if (atomic->hasScalarForm())
    rows.emitWithLanes(getAtomicLanes(), apply, [&] { apply(1); });
  else
    apply(getAtomicLanes());
}

/// Each block accumulates its updates in a copy of the tensor in shared memory.
void ScatterEmitter::emitSharedBins() {
  auto type = cast<MemRefType>(op.getDest().getType());
  Type element = type.getElementType();
  int64_t size = type.getNumElements();

  Value numChunks = rows.countChunks(1), total = b.mul(numRows, numChunks);
  SmallVector<Value> shape = b.getSizes(op.getDest());
  auto body = [&](gpu::LaunchOp launch, Value first, Value stride) {
    Value bins = Team(b, launch).allocate(element, size);
    Value identity = arith::ConstantOp::create(b, atomic->getIdentity());
    ThreadMapper block(b, target, launch);
    block.forEach(size, [&](Value bin) {
      memref::StoreOp::create(b, identity, bins, bin);
    });
    b.forLoop(first, total, stride, [&](Value number) {
      SmallVector<Value> pair = b.delinearize(number, {numRows, numChunks});
      Chunk chunk(rows, /*lanes=*/1, pair[1]);
      chunk.bindRow(pair[0]);
      chunk.ifSelected([&] {
        Value bin =
            buildAddress(b, bins, b.linearize(chunk.computePosition(), shape));
        atomic->applyShared(b, bin,
                            chunk.compute(atomic->getOperand()).front());
      });
    });
    block.forEach(size, [&](Value bin) {
      Value partial = memref::LoadOp::create(b, bins, bin);
      Type bits = b.getIntegerType(element.getIntOrFloatBitWidth());
      Value found = b.createOrFold<arith::BitcastOp>(bits, partial);
      b.ifThen(
          b.ne(found, b.createOrFold<arith::BitcastOp>(bits, identity)), [&] {
            atomic->merge(
                b, buildAddress(b, op.getDest(), b.delinearize(bin, shape)),
                partial);
          });
    });
  };
  mapper.launchStrided(total, target.maxBinBlocks, body);
}

//===----------------------------------------------------------------------===//
// Facts, and following the plan
//===----------------------------------------------------------------------===//

ScatterFacts ScatterEmitter::getFacts() {
  ScatterFacts facts;
  facts.serialReason = serialReason;
  facts.isInBlock = !mapper.isGrid();
  facts.hasTeams = mapper.hasTeams();
  facts.rows = getConstantIntValue(numRows);
  facts.rowElements = getConstantIntValue(rows.countChunks(1));
  facts.hasKeys = Keys::exist(rows);
  if (facts.hasKeys) {
    facts.keys = getConstantIntValue(keys.emplace(rows).count);
    facts.isSorted = bitEnumContainsAny(op.getFlags(), Flags::Sorted) &&
                     !keys->mayDropRows();
  }
  if (StaticCount size = getStaticSize(op.getDest()))
    facts.destBytes = llvm::checkedMul(*size, getElementBytes(op.getDest()));
  facts.overwrites = overwrites();
  facts.canStage = canStageRuns(rows);
  facts.canUseSharedAtomics = atomic && atomic->hasSharedForm();
  facts.canUseAtomics = atomic && atomic->hasScalarForm();
  if (atomic && !atomic->hasScalarForm() && getAtomicLanes() > 1) {
    Value divides = rows.buildDivides(getAtomicLanes());
    facts.canUseAtomics = isKnownTrue(divides);
    if (!getConstantIntValue(divides))
      facts.canUseAtomics.reset();
  }
  return facts;
}

void ScatterEmitter::emit(Strategy strategy) {
  // The indices of an empty selection may not have been checked.
  auto ifNotEmpty = [&](function_ref<void()> body) {
    b.ifThen(b.logicalNot(b.anyIsZero(op.getExtents())), body);
  };
  switch (strategy) {
  case Strategy::OneThread:
    return emitOneThread();
  case Strategy::ThreadPerChunk:
  case Strategy::RowByRow:
    return emitRowByRow();
  case Strategy::LinkedRows:
    return ifNotEmpty([&] { emitLinkedRows(); });
  case Strategy::LastWriter:
    return ifNotEmpty([&] { emitLastWriter(); });
  case Strategy::SharedBins:
    return ifNotEmpty([&] { emitSharedBins(); });
  case Strategy::SortedRuns:
    return ifNotEmpty([&] { emitSortedRuns(); });
  case Strategy::Atomics:
    return ifNotEmpty([&] { emitAtomics(); });
  case Strategy::Sort:
    return ifNotEmpty([&] { emitSort(); });
  default:
    llvm_unreachable("not a strategy for a scatter on the GPU");
  }
}

Plan ScatterEmitter::run() {
  plan = planScatter(getFacts(), target);
  auto takesFirst = [&] {
    return plan.getFirst() == Strategy::LinkedRows
               ? b.le(numRows, target.maxThreadSteps)
               : rows.buildDivides(getAtomicLanes());
  };
  mapper.follow(plan, takesFirst, [&](Strategy strategy) { emit(strategy); });
  return plan;
}

Plan cuda::emitScatter(ThreadMapper &mapper, ScatterOp op, Memo *memo) {
  return ScatterEmitter(mapper, op, memo).run();
}

void cuda::splitOverlappingRows(ScatterOp op, const TargetInfo &target) {
  if (isSerial(op) || bitEnumContainsAny(op.getFlags(), Flags::Unique))
    return;
  IndexBuilder b(op);
  Rows rows(b, op, /*isUnique=*/false);
  if (Keys::exist(rows))
    return;
  StaticCount numRows = getConstantIntValue(rows.countRows());
  if (numRows == 1 ||
      hasFewRows(numRows, getConstantIntValue(rows.countChunks(1)), target))
    return;
  op.setIndexLoops(llvm::to_vector(llvm::seq(int64_t(op.getExtents().size()))));
  op.setFlags(bitEnumClear(op.getFlags(), Flags::Sorted));
}
