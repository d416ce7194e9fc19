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
#include "Codegen/CUDA/Chunks.h"
#include "Codegen/CUDA/Kernels.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

namespace {
class ScatterEmitter {
public:
  ScatterEmitter(ThreadMapper &mapper, ScatterOp op)
      : mapper(mapper), b(mapper.b), op(op), target(mapper.target),
        serialReason(findSerialReason(op)),
        rows(b, op,
             !serialReason.empty() ||
                 bitEnumContainsAny(op.getFlags(), Flags::Unique)),
        atomic(Atomic::match(op, target.chip)), numRows(rows.countRows()) {}

  Plan run();

private:
  ScatterFacts getFacts();
  void emit(Strategy strategy);

  /// Builds `wide` if rows divide into chunks of `lanes`, and else `narrow`.
  void emitWithLanes(int64_t lanes, function_ref<void(int64_t)> wide,
                     function_ref<void()> narrow);
  void emitInChunks(function_ref<void(int64_t)> body) {
    emitWithLanes(rows.getMaxLanes(), body, [&] { body(1); });
  }
  /// Gives each thread one chunk, and a number below `count`.
  void forEachChunk(Value count, int64_t lanes,
                    function_ref<void(Chunk &, Value)> body);

  bool findKeys();
  /// Returns the number of the row's position, or `numKeys` if it is dropped.
  Value buildKey(Value row);
  int64_t getAtomicLanes();

  void emitOneThread();
  void emitRowByRow();
  void emitLastWriter();
  void emitAtomics();
  void emitSharedBins();
  void emitSort();

  /// Maps an offset in the sequence of rows, sorted by key, to a key or a row.
  using Lookup = function_ref<Value(Value)>;
  void applyRun(const Chunk &unbound, Value begin,
                function_ref<Value()> findEnd, Lookup getRow);
  void emitRuns(Lookup getKey, Lookup getRow);
  void emitRunsByKey(Lookup getKey, Lookup getRow);
  void emitRunsByRow(Lookup getKey, Lookup getRow);

  ThreadMapper &mapper;
  IndexBuilder &b;
  ScatterOp op;
  const TargetInfo &target;
  StringRef serialReason;
  Rows rows;
  std::optional<Atomic> atomic;
  ScatterPlan plan;

  /// The coordinates and the conditions that depend on the row alone.
  SmallVector<Value> keyPosition, keyShape, keyConditions;
  Value numRows, numKeys;
};
} // namespace

static void update(Chunk &chunk) {
  chunk.ifSelected([&] { chunk.store(chunk.combine(chunk.load())); });
}

void ScatterEmitter::emitWithLanes(int64_t lanes,
                                   function_ref<void(int64_t)> wide,
                                   function_ref<void()> narrow) {
  Value divides = lanes > 1 ? rows.buildDivides(lanes) : b.boolean(false);
  if (isZeroInteger(divides))
    return narrow();
  b.ifThen(divides, [&] { wide(lanes); }, narrow);
}

void ScatterEmitter::forEachChunk(Value count, int64_t lanes,
                                  function_ref<void(Chunk &, Value)> body) {
  Value numChunks = rows.countChunks(lanes);
  mapper.forEach(b.mul(count, numChunks), [&](Value number) {
    SmallVector<Value> pair = b.delinearize(number, {count, numChunks});
    Chunk chunk(rows, lanes, pair[1]);
    body(chunk, pair[0]);
  });
}

/// The plain loop, in row-major order.
void ScatterEmitter::emitOneThread() {
  mapper.forEach(1, [&](Value) {
    b.forLoop(0, rows.countChunks(1), 1, [&](Value number) {
      Chunk point(rows, /*lanes=*/1, number);
      update(point);
    });
  });
}

/// Each thread updates the same chunk of every row, in order.
void ScatterEmitter::emitRowByRow() {
  emitInChunks([&](int64_t lanes) {
    mapper.forEach(rows.countChunks(lanes), [&](Value number) {
      Chunk chunk(rows, lanes, number);
      b.forLoop(0, numRows, 1, [&](Value row) {
        chunk.bindRow(row);
        update(chunk);
      });
    });
  });
}

//===----------------------------------------------------------------------===//
// Keys
//===----------------------------------------------------------------------===//

bool ScatterEmitter::findKeys() {
  for (Value input : rows.combine->getOperands())
    if (rows.variesByRow(input) && rows.variesInRow(input))
      return false;
  for (auto [axis, coordinate] : llvm::enumerate(rows.combine.getPosition())) {
    if (!rows.variesByRow(coordinate))
      continue;
    keyPosition.push_back(coordinate);
    keyShape.push_back(b.getSize(op.getDest(), axis));
  }
  keyConditions =
      llvm::filter_to_vector(rows.combine.getConditions(),
                             [&](Value x) { return rows.variesByRow(x); });
  numKeys = b.product(keyShape);
  return true;
}

Value ScatterEmitter::buildKey(Value row) {
  IRMapping scope;
  rows.bindRow(row, scope);
  Value key = b.linearize(rows.body.compute(b, keyPosition, scope), keyShape);
  return b.select(b.all(rows.body.compute(b, keyConditions, scope)), key,
                  numKeys);
}

static void storeIndex(IndexBuilder &b, Value index, Value buffer,
                       Value offset) {
  memref::StoreOp::create(
      b, arith::IndexCastUIOp::create(b, getElementTypeOrSelf(buffer), index),
      buffer, offset);
}

static Value loadIndex(IndexBuilder &b, Value buffer, Value offset) {
  return arith::IndexCastUIOp::create(
      b, b.getIndexType(), memref::LoadOp::create(b, buffer, offset));
}

/// Returns an integer type that holds the numbers up to `limit`.
static Type getTypeFor(IndexBuilder &b, Value limit) {
  return b.getIntegerType(isKnownTrue(b.inRange(limit, UINT32_MAX)) ? 32 : 64);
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
  Value lastRows = buildScratch(b, numKeys, b.getI32Type());
  auto ifKept = [&](Value row, function_ref<void(Value)> body) {
    Value key = buildKey(row);
    b.ifThen(keyConditions.empty() ? b.boolean(true) : b.ne(key, numKeys),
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
  emitInChunks([&](int64_t lanes) {
    forEachChunk(numRows, lanes, [&](Chunk &chunk, Value row) {
      ifKept(row, [&](Value key) {
        b.ifThen(b.eq(loadIndex(b, lastRows, key), row), [&] {
          chunk.bindRow(row);
          update(chunk);
        });
      });
    });
  });
  memref::DeallocOp::create(b, lastRows);
}

//===----------------------------------------------------------------------===//
// Runs
//===----------------------------------------------------------------------===//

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

/// Asks LLVM to unroll `loop`, unless its body is so long that it would spill.
static void requestUnrolling(scf::ForOp loop, int32_t count) {
  int64_t budget = 128;
  loop.walk([&](Operation *op) {
    budget -= isa<math::MathDialect>(op->getDialect()) ? 32 : 1;
  });
  if (budget < 0)
    return;
  Builder b(loop);
  auto unroll = b.getAttr<LLVM::LoopUnrollAttr>(
      /*disable=*/nullptr, b.getI32IntegerAttr(count), nullptr, nullptr,
      nullptr, nullptr, nullptr);
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       b.getContext(), {}, {}, {}, unroll, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}, {}, {}));
}

/// Keeps a chunk in registers through a run of equal keys. The run's end is
/// found first, so that the loop can be unrolled and its loads overlap.
void ScatterEmitter::applyRun(const Chunk &unbound, Value begin,
                              function_ref<Value()> findEnd, Lookup getRow) {
  Chunk head = unbound;
  head.bindRow(getRow(begin));
  head.ifSelected([&] {
    Value end = findEnd();
    Chunk::Lanes elements =
        b.forLoop(begin, end, head.load(), [&](Value offset, ValueRange old) {
          Chunk next = unbound;
          next.bindRow(getRow(offset));
          return next.combine(old);
        });
    if (auto loop = elements.front().getDefiningOp<scf::ForOp>())
      requestUnrolling(loop, target.runUnrollFactor);
    head.store(elements);
  });
}

/// Maps threads to rows. The threads of a run's first row apply the whole run.
void ScatterEmitter::emitRunsByRow(Lookup getKey, Lookup getRow) {
  emitInChunks([&](int64_t lanes) {
    forEachChunk(numRows, lanes, [&](Chunk &chunk, Value offset) {
      Value key = getKey(offset);
      auto findEnd = [&] {
        return findEndOfRun(b, offset, numRows, [&](Value probe) {
          return b.eq(getKey(probe), key);
        });
      };
      Value differs = b.ne(getKey(b.max(b.sub(offset, 1), 0)), key);
      b.ifThen(b.either(b.eq(offset, 0), differs),
               [&] { applyRun(chunk, offset, findEnd, getRow); });
    });
  });
}

/// Maps threads to keys, after filling a table with the bounds of each key's
/// run.
void ScatterEmitter::emitRunsByKey(Lookup getKey, Lookup getRow) {
  Value size = b.mul(b.add(numKeys, 1), 2);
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

  emitInChunks([&](int64_t lanes) {
    forEachChunk(numKeys, lanes, [&](Chunk &chunk, Value key) {
      Value begin = loadIndex(b, bounds, beginOf(key));
      Value end = loadIndex(b, bounds, endOf(key));
      b.ifThen(b.lt(begin, end),
               [&] { applyRun(chunk, begin, [&] { return end; }, getRow); });
    });
  });
  memref::DeallocOp::create(b, bounds);
}

void ScatterEmitter::emitRuns(Lookup getKey, Lookup getRow) {
  if (std::optional<bool> byKey = plan.mapsThreadsToKeys)
    return *byKey ? emitRunsByKey(getKey, getRow)
                  : emitRunsByRow(getKey, getRow);
  b.ifThen(
      b.le(numKeys, numRows), [&] { emitRunsByKey(getKey, getRow); },
      [&] { emitRunsByRow(getKey, getRow); });
}

/// A stable sort by key keeps the rows of each position in order.
void ScatterEmitter::emitSort() {
  checkRowCount(b, numRows);
  Type keyType = getTypeFor(b, numKeys);
  // The keys and the row numbers, before and after sorting.
  SmallVector<Value> buffers;
  for (Type type :
       {keyType, Type(b.getI32Type()), keyType, Type(b.getI32Type())})
    buffers.push_back(buildScratch(b, numRows, type));
  mapper.forEach(numRows, [&](Value row) {
    storeIndex(b, buildKey(row), buffers[0], row);
    storeIndex(b, row, buffers[1], row);
  });

  SmallVector<Value> operands = llvm::map_to_vector(
      buffers, [&](Value buffer) { return buildAddress(b, buffer); });
  operands.append({numRows, b.index(getElementBytes(buffers[0])), numKeys});
  callRuntime(b, "iuCudaSort", operands);
  emitRuns([&](Value offset) { return loadIndex(b, buffers[2], offset); },
           [&](Value offset) { return loadIndex(b, buffers[3], offset); });
  for (Value buffer : buffers)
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
    forEachChunk(numRows, lanes, [&](Chunk &chunk, Value row) {
      chunk.bindRow(row);
      chunk.ifSelected([&] {
        Value address = buildAddress(b, op.getDest(), chunk.computePosition());
        atomic->apply(b, address, chunk.compute(atomic->getOperand()));
      });
    });
  };
  emitWithLanes(getAtomicLanes(), apply, [&] {
    plan.getLast() == Strategy::Sort ? emitSort() : apply(1);
  });
}

/// Each block accumulates its updates in a copy of the tensor in shared memory.
void ScatterEmitter::emitSharedBins() {
  auto type = cast<MemRefType>(op.getDest().getType());
  Type element = type.getElementType();
  int64_t size = type.getNumElements();
  OpBuilder detached(b.getContext());
  constexpr unsigned kShared = 3;
  auto bins = LLVM::GlobalOp::create(
      detached, b.getLoc(), LLVM::LLVMArrayType::get(element, size),
      /*isConstant=*/false, LLVM::Linkage::Internal, "iu.bins", Attribute(),
      /*alignment=*/8, kShared);
  auto module = op->getParentOfType<ModuleOp>();
  SymbolTable(module).insert(bins, module.getBody()->begin());

  Value numChunks = rows.countChunks(1), total = b.mul(numRows, numChunks);
  SmallVector<Value> shape = b.getSizes(op.getDest());
  auto body = [&](gpu::LaunchOp launch, Value first, Value stride) {
    Value base = LLVM::AddressOfOp::create(b, bins);
    Value identity = arith::ConstantOp::create(b, atomic->getIdentity());
    auto locate = [&](Value bin) -> Value {
      return LLVM::GEPOp::create(
          b, base.getType(), element, base,
          ValueRange{arith::IndexCastOp::create(b, b.getI32Type(), bin)});
    };
    ThreadMapper block(b, target, launch);
    block.forEach(size, [&](Value bin) {
      LLVM::StoreOp::create(b, identity, locate(bin));
    });
    b.forLoop(first, total, stride, [&](Value number) {
      SmallVector<Value> pair = b.delinearize(number, {numRows, numChunks});
      Chunk chunk(rows, /*lanes=*/1, pair[1]);
      chunk.bindRow(pair[0]);
      chunk.ifSelected([&] {
        Value bin = locate(b.linearize(chunk.computePosition(), shape));
        atomic->applyShared(b, bin,
                            chunk.compute(atomic->getOperand()).front());
      });
    });
    block.forEach(size, [&](Value bin) {
      Value partial = LLVM::LoadOp::create(b, element, locate(bin));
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
  facts.rows = getConstantIntValue(numRows);
  facts.hasKeys = findKeys();
  if (facts.hasKeys)
    facts.keys = getConstantIntValue(numKeys);
  if (StaticCount size = getStaticSize(op.getDest()))
    facts.destBytes = llvm::checkedMul(*size, getElementBytes(op.getDest()));
  facts.isSorted =
      bitEnumContainsAny(op.getFlags(), Flags::Sorted) && keyConditions.empty();
  facts.overwrites = rows.combine.getBody().getArgument(0).use_empty();
  facts.canUseSharedAtomics = atomic && atomic->getIdentity();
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
  case Strategy::LastWriter:
    return ifNotEmpty([&] { emitLastWriter(); });
  case Strategy::SharedBins:
    return ifNotEmpty([&] { emitSharedBins(); });
  case Strategy::SortedRuns:
    return ifNotEmpty([&] {
      emitRuns([&](Value row) { return buildKey(row); },
               [](Value row) { return row; });
    });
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
  emit(plan.getFirst());
  return plan;
}

Plan cuda::emitScatter(ThreadMapper &mapper, ScatterOp op) {
  return ScatterEmitter(mapper, op).run();
}
