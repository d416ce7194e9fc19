//===- Scatters.cpp - GPU strategies for scatters -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// All but the atomic ones apply the updates of a position in order, on one
// thread. Neighbouring threads take neighbouring chunks of a row.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Atomics.h"
#include "Codegen/CUDA/Chunks.h"
#include "Codegen/CUDA/Kernels.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

/// The most shared memory for bins, which lets several blocks run at once.
static constexpr int64_t kMaxBinBytes = 16 << 10;
static constexpr int64_t kMaxBinBlocks = 512;
static constexpr int32_t kRowsInFlight = 8;

namespace {
class ScatterLowering {
public:
  ScatterLowering(Team &team, ScatterOp op, const Target &target)
      : team(team), b(team.b), op(op), target(target),
        rows(b, op, bitEnumContainsAny(op.getFlags(), Flags::Unique)) {}

  void run();

private:
  void runWithLanes(int64_t lanes, function_ref<void(int64_t)> wide,
                    function_ref<void()> narrow);
  void runInChunks(function_ref<void(int64_t)> body) {
    runWithLanes(rows.getMaxLanes(), body, [&] { body(1); });
  }
  /// Gives each thread one chunk, and a number below `count`.
  void forEachChunk(Value count, int64_t lanes,
                    function_ref<void(Chunk &, Value)> body);

  bool findKeys();
  /// Returns the number of the row's position, or `numKeys` if it is dropped.
  Value buildKey(Value row);

  void runRowByRow();
  void runWinners();
  void runAtomics(const Atomic &atomic);
  void runBins(const Atomic &atomic);
  void runSorted();

  /// Gives something of the row at a *place* in the order of keys.
  using Lookup = function_ref<Value(Value)>;
  void runRuns(Lookup getKey, Lookup getRow);
  void runRunsByKey(Lookup getKey, Lookup getRow);
  void runRunsByPlace(Lookup getKey, Lookup getRow);

  Team &team;
  IndexBuilder &b;
  ScatterOp op;
  const Target &target;
  Rows rows;

  /// The coordinates and the conditions that depend on the row alone.
  SmallVector<Value> keyPosition, keyShape, keyConditions;
  Value numRows, numKeys;
};
} // namespace

static void update(Chunk &chunk) {
  chunk.ifSelected([&] { chunk.store(chunk.combine(chunk.load())); });
}

void ScatterLowering::runWithLanes(int64_t lanes,
                                   function_ref<void(int64_t)> wide,
                                   function_ref<void()> narrow) {
  Value divides = lanes > 1 ? rows.buildDivides(lanes) : b.boolean(false);
  if (isZeroInteger(divides))
    return narrow();
  b.ifThen(divides, [&] { wide(lanes); }, narrow);
}

void ScatterLowering::forEachChunk(Value count, int64_t lanes,
                                   function_ref<void(Chunk &, Value)> body) {
  Value numChunks = rows.countChunks(lanes);
  team.forEach(b.mul(count, numChunks), [&](Value number) {
    SmallVector<Value> pair = b.delinearize(number, {count, numChunks});
    Chunk chunk(rows, lanes, pair[1]);
    body(chunk, pair[0]);
  });
}

/// For few rows: a thread takes its chunk through all of them.
void ScatterLowering::runRowByRow() {
  runInChunks([&](int64_t lanes) {
    team.forEach(rows.countChunks(lanes), [&](Value number) {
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

bool ScatterLowering::findKeys() {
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

Value ScatterLowering::buildKey(Value row) {
  IRMapping scope;
  rows.bindRow(row, scope);
  Value key = b.linearize(rows.body.compute(b, keyPosition, scope), keyShape);
  return b.select(b.all(rows.body.compute(b, keyConditions, scope)), key,
                  numKeys);
}

static void storeIndex(IndexBuilder &b, Value index, Value buffer,
                       Value place) {
  memref::StoreOp::create(
      b, arith::IndexCastUIOp::create(b, getElementTypeOrSelf(buffer), index),
      buffer, place);
}

static Value loadIndex(IndexBuilder &b, Value buffer, Value place) {
  return arith::IndexCastUIOp::create(b, b.getIndexType(),
                                      memref::LoadOp::create(b, buffer, place));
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

/// For `set`: only the last row of each key writes. The table of those is
/// cleared only where it is used.
void ScatterLowering::runWinners() {
  checkRowCount(b, numRows);
  Value winners = buildScratch(b, numKeys, b.getI32Type());
  auto ifKept = [&](Value row, function_ref<void(Value)> body) {
    Value key = buildKey(row);
    b.ifThen(keyConditions.empty() ? b.boolean(true) : b.ne(key, numKeys),
             [&] { body(key); });
  };
  team.forEach(numRows, [&](Value row) {
    ifKept(row, [&](Value key) { storeIndex(b, b.index(0), winners, key); });
  });
  team.forEach(numRows, [&](Value row) {
    ifKept(row, [&](Value key) {
      Value address = buildAddress(b, winners, key);
      buildReduction(b, "max.u32", address,
                     arith::IndexCastUIOp::create(b, b.getI32Type(), row));
    });
  });
  runInChunks([&](int64_t lanes) {
    forEachChunk(numRows, lanes, [&](Chunk &chunk, Value row) {
      ifKept(row, [&](Value key) {
        b.ifThen(b.eq(loadIndex(b, winners, key), row), [&] {
          chunk.bindRow(row);
          update(chunk);
        });
      });
    });
  });
  memref::DeallocOp::create(b, winners);
}

//===----------------------------------------------------------------------===//
// Runs
//===----------------------------------------------------------------------===//

/// Returns the first place after `begin` that `isInRun` rejects. The step
/// doubles until it overshoots, and then halves.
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

/// A long body, or one with math functions, would run out of registers.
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

/// Keeps a chunk in registers through a run of equal keys. With its end known,
/// the loads of several rows can be under way at once.
static void applyRun(IndexBuilder &b, const Chunk &unbound, Value begin,
                     function_ref<Value()> findEnd,
                     function_ref<Value(Value)> getRow) {
  Chunk head = unbound;
  head.bindRow(getRow(begin));
  head.ifSelected([&] {
    Value end = findEnd();
    Chunk::Lanes elements =
        b.forLoop(begin, end, head.load(), [&](Value place, ValueRange old) {
          Chunk next = unbound;
          next.bindRow(getRow(place));
          return next.combine(old);
        });
    if (auto loop = elements.front().getDefiningOp<scf::ForOp>())
      requestUnrolling(loop, kRowsInFlight);
    head.store(elements);
  });
}

/// The threads at the first place of each run take it. The others end at once.
void ScatterLowering::runRunsByPlace(Lookup getKey, Lookup getRow) {
  runInChunks([&](int64_t lanes) {
    forEachChunk(numRows, lanes, [&](Chunk &chunk, Value place) {
      Value key = getKey(place);
      auto findEnd = [&] {
        return findEndOfRun(b, place, numRows, [&](Value probe) {
          return b.eq(getKey(probe), key);
        });
      };
      Value differs = b.ne(getKey(b.max(b.sub(place, 1), 0)), key);
      b.ifThen(b.either(b.eq(place, 0), differs),
               [&] { applyRun(b, chunk, place, findEnd, getRow); });
    });
  });
}

/// Long runs would leave most of those threads idle. Here a table has the
/// bounds of each key's run, and threads are given to keys.
void ScatterLowering::runRunsByKey(Lookup getKey, Lookup getRow) {
  Value size = b.mul(b.add(numKeys, 1), 2);
  Value bounds = buildScratch(b, size, getTypeFor(b, numRows));
  callRuntime(b, "iuCudaClear",
              {buildAddress(b, bounds), b.mul(size, getElementBytes(bounds))});
  auto beginOf = [&](Value key) { return b.mul(key, 2); };
  auto endOf = [&](Value key) { return b.add(beginOf(key), 1); };
  team.forEach(numRows, [&](Value place) {
    Value key = getKey(place), before = getKey(b.max(b.sub(place, 1), 0));
    b.ifThen(b.ne(key, before), [&] {
      storeIndex(b, place, bounds, beginOf(key));
      storeIndex(b, place, bounds, endOf(before));
    });
    b.ifThen(b.eq(b.add(place, 1), numRows),
             [&] { storeIndex(b, numRows, bounds, endOf(key)); });
  });

  runInChunks([&](int64_t lanes) {
    forEachChunk(numKeys, lanes, [&](Chunk &chunk, Value key) {
      Value begin = loadIndex(b, bounds, beginOf(key));
      Value end = loadIndex(b, bounds, endOf(key));
      b.ifThen(b.lt(begin, end),
               [&] { applyRun(b, chunk, begin, [&] { return end; }, getRow); });
    });
  });
  memref::DeallocOp::create(b, bounds);
}

void ScatterLowering::runRuns(Lookup getKey, Lookup getRow) {
  b.ifThen(
      b.le(numKeys, numRows), [&] { runRunsByKey(getKey, getRow); },
      [&] { runRunsByPlace(getKey, getRow); });
}

/// A stable sort by key keeps the rows of each position in order.
void ScatterLowering::runSorted() {
  checkRowCount(b, numRows);
  Type keyType = getTypeFor(b, numKeys);
  // The keys and the rows, and then both in order.
  SmallVector<Value> buffers;
  for (Type type :
       {keyType, Type(b.getI32Type()), keyType, Type(b.getI32Type())})
    buffers.push_back(buildScratch(b, numRows, type));
  team.forEach(numRows, [&](Value row) {
    storeIndex(b, buildKey(row), buffers[0], row);
    storeIndex(b, row, buffers[1], row);
  });

  SmallVector<Value> operands = llvm::map_to_vector(
      buffers, [&](Value buffer) { return buildAddress(b, buffer); });
  operands.append({numRows, b.index(getElementBytes(buffers[0])), numKeys});
  callRuntime(b, "iuCudaSort", operands);
  runRuns([&](Value place) { return loadIndex(b, buffers[2], place); },
          [&](Value place) { return loadIndex(b, buffers[3], place); });
  for (Value buffer : buffers)
    memref::DeallocOp::create(b, buffer);
}

//===----------------------------------------------------------------------===//
// Atomics
//===----------------------------------------------------------------------===//

void ScatterLowering::runAtomics(const Atomic &atomic) {
  auto apply = [&](int64_t lanes) {
    forEachChunk(numRows, lanes, [&](Chunk &chunk, Value row) {
      chunk.bindRow(row);
      chunk.ifSelected([&] {
        Value address = buildAddress(b, op.getDest(), chunk.computePosition());
        atomic.apply(b, address, chunk.compute(atomic.getOperand()));
      });
    });
  };
  bool selectsWholeChunks =
      rows.getMaxLanes() > 1 &&
      llvm::none_of(rows.combine.getConditions(), [&](Value condition) {
        return rows.variesInRow(condition);
      });
  runWithLanes(selectsWholeChunks ? atomic.getMaxLanes() : 1, apply,
               [&] { atomic.hasScalarForm() ? apply(1) : runSorted(); });
}

/// Each block gathers its updates in a copy of the tensor in shared memory.
void ScatterLowering::runBins(const Atomic &atomic) {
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
    Value identity = arith::ConstantOp::create(b, atomic.getIdentity());
    auto locate = [&](Value bin) -> Value {
      return LLVM::GEPOp::create(
          b, base.getType(), element, base,
          ValueRange{arith::IndexCastOp::create(b, b.getI32Type(), bin)});
    };
    Team block(b, launch);
    block.forEach(size, [&](Value bin) {
      LLVM::StoreOp::create(b, identity, locate(bin));
    });
    b.forLoop(first, total, stride, [&](Value number) {
      SmallVector<Value> pair = b.delinearize(number, {numRows, numChunks});
      Chunk chunk(rows, /*lanes=*/1, pair[1]);
      chunk.bindRow(pair[0]);
      chunk.ifSelected([&] {
        Value bin = locate(b.linearize(chunk.computePosition(), shape));
        atomic.applyShared(b, bin, chunk.compute(atomic.getOperand()).front());
      });
    });
    block.forEach(size, [&](Value bin) {
      Value partial = LLVM::LoadOp::create(b, element, locate(bin));
      Type bits = b.getIntegerType(element.getIntOrFloatBitWidth());
      Value found = b.createOrFold<arith::BitcastOp>(bits, partial);
      b.ifThen(
          b.ne(found, b.createOrFold<arith::BitcastOp>(bits, identity)), [&] {
            atomic.merge(
                b, buildAddress(b, op.getDest(), b.delinearize(bin, shape)),
                partial);
          });
    });
  };
  buildStridedLaunch(b, total, kMaxBinBlocks, body);
}

//===----------------------------------------------------------------------===//
// The choice
//===----------------------------------------------------------------------===//

static bool fitsInBins(Value dest) {
  auto type = cast<MemRefType>(dest.getType());
  return type.hasStaticShape() && type.getNumElements() > 0 &&
         type.getNumElements() * getElementBytes(dest) <= kMaxBinBytes;
}

void ScatterLowering::run() {
  numRows = rows.countRows();
  if (!team.isGrid() || isOneInteger(numRows) ||
      isKnownTrue(b.le(numRows, target.getMaxSteps() / 8)) || !findKeys())
    return runRowByRow();

  bool isSorted =
      bitEnumContainsAny(op.getFlags(), Flags::Sorted) && keyConditions.empty();
  std::optional<Atomic> atomic = Atomic::match(op, target.chip);
  // The indices of an empty selection may not have been checked.
  b.ifThen(b.negate(b.anyIsZero(op.getExtents())), [&] {
    if (rows.combine.getBody().getArgument(0).use_empty())
      runWinners();
    else if (atomic && atomic->getIdentity() && fitsInBins(op.getDest()))
      runBins(*atomic);
    else if (isSorted)
      runRuns([&](Value row) { return buildKey(row); },
              [](Value row) { return row; });
    else if (atomic)
      runAtomics(*atomic);
    else
      runSorted();
  });
}

/// The plain loop, in row-major order.
static void lowerSerially(Team &team, ScatterOp op) {
  IndexBuilder &b = team.b;
  Rows rows(b, op, /*isUnique=*/true);
  team.forEach(1, [&](Value) {
    b.forLoop(0, rows.countChunks(1), 1, [&](Value number) {
      Chunk point(rows, /*lanes=*/1, number);
      update(point);
    });
  });
}

void cuda::lowerScatter(Team &team, ScatterOp op, const Target &target) {
  if (isSerial(op))
    lowerSerially(team, op);
  else
    ScatterLowering(team, op, target).run();
}
