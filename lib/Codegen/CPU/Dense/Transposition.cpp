//===- Transposition.cpp - Tiles that are transposed in vectors -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A tile is copied in *pieces*, each as high as 16 bytes and as wide as a
// register. A piece is a row of squares, which are transposed all at once.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Dense/Transposition.h"

#include "Codegen/CPU/Prefetch.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

using Values = IndexBuilder::Values;

/// Shuffles are cheapest if no element leaves its part of so many bytes.
static constexpr int64_t kSquareBytes = 16;

//===----------------------------------------------------------------------===//
// In registers
//===----------------------------------------------------------------------===//

static int64_t getLength(Value lanes) {
  return cast<VectorType>(lanes.getType()).getNumElements();
}

/// Builds a vector whose lane `n` is lane `choose(n)` of `x` followed by `y`.
static Value shuffle(IndexBuilder &b, Value x, Value y, int64_t length,
                     function_ref<int64_t(int64_t)> choose) {
  return b.createOrFold<vector::ShuffleOp>(
      x, y, llvm::map_to_vector(llvm::seq(length), choose));
}

/// Drops the last lanes, or repeats the last.
static Value resize(IndexBuilder &b, Value lanes, int64_t length) {
  return shuffle(b, lanes, lanes, length, [&](int64_t lane) {
    return std::min(lane, getLength(lanes) - 1);
  });
}

Values iu::transposeVectors(IndexBuilder &b, Values rows) {
  // Each round interleaves the upper rows with the lower ones, which rotates
  // the bits of an element's number by one.
  auto size = int64_t(rows.size()), half = size / 2;
  int64_t length = getLength(rows.front());
  for (int64_t round = 1; round < size; round *= 2)
    rows = llvm::map_to_vector(llvm::seq(size), [&](int64_t row) {
      return shuffle(b, rows[row / 2], rows[(row / 2) + half], length,
                     [&](int64_t lane) {
                       return (lane / size * size) + (row % 2 * half) +
                              (lane % size / 2) + (lane % 2 * length);
                     });
    });
  return rows;
}

/// Returns the rows of a matrix of `columns`, each of up to `side` elements.
static Values transposePiece(IndexBuilder &b, Values columns, int64_t side) {
  int64_t height = getLength(columns.front());
  auto width = int64_t(columns.size());
  for (Value &column : columns)
    column = resize(b, column, side);
  columns.resize(std::max<int64_t>(llvm::PowerOf2Ceil(width), side),
                 columns.back());
  // Put the squares side by side.
  while (int64_t(columns.size()) > side)
    columns = llvm::map_to_vector(
        llvm::seq(int64_t(columns.size()) / 2), [&](int64_t number) {
          int64_t left = number + (number / side * side);
          return shuffle(b, columns[left], columns[left + side],
                         2 * getLength(columns[left]),
                         [](int64_t lane) { return lane; });
        });
  Values rows = transposeVectors(b, columns);
  rows.truncate(height);
  for (Value &row : rows)
    row = resize(b, row, width);
  return rows;
}

//===----------------------------------------------------------------------===//
// In memory
//===----------------------------------------------------------------------===//

bool iu::isContiguousAlong(const KernelBody &body, Value buffer,
                           ValueRange position, unsigned loop) {
  auto type = cast<MemRefType>(buffer.getType());
  return body.getLoops(buffer).none() && type.isLastDimUnitStride() &&
         type.getElementType().isIntOrFloat() &&
         llvm::is_contained({8U, 16U, 32U, 64U},
                            type.getElementTypeBitWidth()) &&
         movesByOne(body, position, loop);
}

void iu::transposeTile(IndexBuilder &b, Value height, Value width, Locator from,
                       Locator to, Locator later, const TargetInfo &target) {
  constexpr int64_t kMaxPieceWidth = 16;
  Value zero = b.index(0), source = from(zero, zero).buffer;
  int64_t bytes = getElementBytes(source), side = kSquareBytes / bytes;
  auto limit = [](int64_t most, Value extent) {
    return std::clamp<int64_t>(getConstantIntValue(extent).value_or(most), 1,
                               most);
  };
  int64_t pieceHeight = limit(side, height);
  int64_t pieceWidth =
      limit(std::min(target.registerBytes / bytes, kMaxPieceWidth), width);
  auto type = VectorType::get(pieceHeight, getElementTypeOrSelf(source));

  // The pieces that read a cache line take turns at prefetching.
  int64_t turns = target.cacheLineBytes / kSquareBytes;
  int64_t share = llvm::divideCeilSigned(pieceWidth, turns);
  auto prefetch = [&](Value row, Value column) {
    Value first = b.add(column, b.mul(b.rem(b.div(row, side), turns), share));
    for (int64_t i : llvm::seq(share)) {
      Address at = later(row, b.add(first, i));
      memref::PrefetchOp::create(b, at.buffer, at.position,
                                 /*isWrite=*/false, /*localityHint=*/3,
                                 /*isDataCache=*/true);
    }
  };
  auto copyPiece = [&](Value row, Value column) {
    if (later && pieceHeight == side)
      prefetch(row, column);
    Values columns;
    for (int64_t i : llvm::seq(pieceWidth)) {
      Address at = from(row, b.add(column, i));
      columns.push_back(
          vector::LoadOp::create(b, type, at.buffer, at.position));
    }
    for (auto [i, lanes] : llvm::enumerate(transposePiece(b, columns, side))) {
      Address at = to(b.add(row, int64_t(i)), column);
      vector::StoreOp::create(b, lanes, at.buffer, at.position);
    }
  };
  Value wholeHeight = b.sub(height, b.rem(height, pieceHeight));
  Value wholeWidth = b.sub(width, b.rem(width, pieceWidth));
  b.forLoop(0, wholeWidth, pieceWidth, [&](Value column) {
    b.forLoop(0, wholeHeight, pieceHeight,
              [&](Value row) { copyPiece(row, column); });
  });

  // The elements at the edges go one by one.
  Value firstRow = b.select(b.eq(wholeWidth, width), wholeHeight, 0);
  b.forLoop(firstRow, height, 1, [&](Value row) {
    Value first = b.select(b.lt(row, wholeHeight), wholeWidth, 0);
    b.forLoop(first, width, 1, [&](Value column) {
      Address read = from(row, column), written = to(row, column);
      memref::StoreOp::create(
          b, memref::LoadOp::create(b, read.buffer, read.position),
          written.buffer, written.position);
    });
  });
}

//===----------------------------------------------------------------------===//
// TransposedLoads
//===----------------------------------------------------------------------===//

TransposedLoads::TransposedLoads(const KernelBody &body, ValueRange values,
                                 unsigned rowLoop, unsigned columnLoop)
    : body(body), rowLoop(rowLoop), columnLoop(columnLoop) {
  // Further ones stay as they are, which bounds the code and the stack.
  constexpr size_t kMaxGroups = 8;
  for (Operation *op : body.getSlice(values)) {
    auto load = dyn_cast<memref::LoadOp>(op);
    if (!load || !body.getLoops(load).test(columnLoop) ||
        !isContiguousAlong(body, load.getMemRef(), load.getIndices(),
                           rowLoop) ||
        movesByOne(body, load.getIndices(), columnLoop))
      continue;
    auto *same = llvm::find_if(groups, [&](Group &group) {
      return llvm::equal(group.loads.front()->getOperands(), op->getOperands());
    });
    if (same != groups.end())
      same->loads.push_back(load);
    else if (groups.size() < kMaxGroups)
      groups.emplace_back().loads.push_back(load);
  }
}

int64_t TransposedLoads::getBytes() const {
  return llvm::sum_of(llvm::map_range(groups, [](const Group &group) {
    return getElementBytes(group.loads.front()->getOperand(0));
  }));
}

bool TransposedLoads::determine(ValueRange values) const {
  IRMapping known;
  for (const Group &group : groups)
    for (memref::LoadOp load : group.loads)
      known.map(load.getResult(), load.getResult());
  SmallVector<Value> inputs = values;
  for (Operation *op : body.getSlice(values, known))
    llvm::append_range(inputs, getInputs(op));
  return !llvm::is_contained(inputs, body.getCoordinate(rowLoop)) &&
         !llvm::is_contained(inputs, body.getCoordinate(columnLoop));
}

void TransposedLoads::allocate(IndexBuilder &b, int64_t height,
                               int64_t rowPitch) {
  pitch = rowPitch;
  for (Group &group : groups)
    group.tile =
        allocateInTask(b, height * pitch, group.loads.front().getType());
}

void TransposedLoads::fill(IndexBuilder &b, const IRMapping &scope,
                           PointRange rows, PointRange columns, NextTile next,
                           const TargetInfo &target) const {
  Value height = b.sub(rows.end, rows.begin),
        width = b.sub(columns.end, columns.begin);
  for (const Group &group : groups) {
    memref::LoadOp load = group.loads.front();
    auto inSource = [&](Value row, Value column) -> Address {
      IRMapping point = scope;
      point.map(body.getCoordinate(rowLoop), b.add(row, rows.begin));
      point.map(body.getCoordinate(columnLoop), b.add(column, columns.begin));
      return {body.compute(b, load.getMemRef(), point),
              body.compute(b, load.getIndices(), point)};
    };
    auto inTile = [&](Value row, Value column) -> Address {
      return {group.tile, {b.add(b.mul(row, pitch), column)}};
    };
    auto ahead = [&](Value row, Value column) {
      constexpr int64_t kColumnsAhead = 16;
      return next == NextTile::Below
                 ? inSource(b.add(row, height), column)
                 : inSource(row, b.add(column, kColumnsAhead));
    };
    // A position past the tile may be out of bounds, and so must need no load.
    bool prefetches =
        mayMissCache(load.getMemRef(), target) &&
        llvm::all_of(body.getSlice(load.getIndices()),
                     llvm::IsaPred<arith::AddIOp, arith::SubIOp, arith::MulIOp,
                                   arith::ConstantOp>);
    transposeTile(b, height, width, inSource, inTile,
                  prefetches ? Locator(ahead) : nullptr, target);
  }
}

void TransposedLoads::bind(IndexBuilder &b, Value offset,
                           IRMapping &scope) const {
  for (const Group &group : groups) {
    Value element = memref::LoadOp::create(b, group.tile, offset);
    for (memref::LoadOp load : group.loads)
      scope.map(load.getResult(), element);
  }
}
