//===- Chunks.h - A scatter's rows, in pieces of 16 bytes -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_CHUNKS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_CHUNKS_H

#include "Builders/IndexBuilder.h"
#include "Builders/KernelBody.h"

namespace mlir::iu::cuda {

/// The widest load of one thread, and the alignment of every buffer.
inline constexpr int64_t kChunkBytes = 16;

/// Views a bufferized scatter as *rows*, one for each point of its index loops.
/// A row consists of *chunks*: `lanes` neighbouring points of the last loop,
/// which one thread reads and writes as vectors.
class Rows {
public:
  /// With `isUnique`, every loop counts as a window loop, so there is one row.
  Rows(IndexBuilder &b, ScatterOp op, bool isUnique);

  /// Returns the lanes that fill a chunk, or 1 if chunks cannot be vectors.
  int64_t getMaxLanes() const;
  /// Builds whether `lanes` divides the length of a row, and the last axis of
  /// each buffer that is accessed in vectors.
  Value buildDivides(int64_t lanes);

  /// Builds `wide` if rows divide into chunks of `lanes`, and else `narrow`.
  void emitWithLanes(int64_t lanes, function_ref<void(int64_t)> wide,
                     function_ref<void()> narrow);
  /// Builds `body` for the widest chunks that divide the rows.
  void emitInChunks(function_ref<void(int64_t lanes)> body) {
    emitWithLanes(getMaxLanes(), body, [&] { body(1); });
  }

  Value countRows();
  Value countChunks(int64_t lanes);
  /// Gives the index loops the coordinates of the row `number`.
  void bindRow(Value number, IRMapping &scope);

  /// Returns whether `value` varies with an index loop, or with a window loop.
  bool variesByRow(Value value) const;
  bool variesInRow(Value value) const;

  IndexBuilder &b;
  mutable ScatterOp op;
  mutable CombineOp combine;
  KernelBody body;

private:
  friend class Chunk;

  bool variesByLane(Value value) const;
  bool isContiguous(Value buffer, ValueRange position) const;

  SmallVector<unsigned> indexLoops, windowLoops;
  /// The loads of the body in which adjacent lanes read adjacent elements.
  SmallVector<Operation *> contiguousLoads;
};

/// Builds one thread's work on one chunk. Copy it to bind several rows.
class Chunk {
public:
  using Lanes = SmallVector<Value>;

  Chunk(Rows &rows, int64_t lanes, Value number);

  /// Returns the number of the chunk in its row.
  Value getNumber() const { return numberInRow; }
  void bindRow(Value number) { rows.bindRow(number, scope); }
  /// Builds `body` under those conditions that all lanes share.
  void ifSelected(function_ref<void()> body);

  SmallVector<Value> computePosition();
  /// Computes a value of the scatter's body in each lane.
  Lanes compute(Value value);
  Lanes load();
  /// Applies the combiner, in the lanes that are selected.
  Lanes combine(const Lanes &old);
  void store(const Lanes &elements);
  /// Applies the row to the destination.
  void update() {
    ifSelected([&] { store(combine(load())); });
  }

  /// Computes values of the scatter's body: those of each lane in turn.
  SmallVector<Value> computeAll(ValueRange values);
  /// With one lane, applies the combiner to a row that has these `values`.
  Value combineWith(Value old, ValueRange values, ValueRange known) const;

private:
  SmallVector<IRMapping> getLaneScopes(ValueRange wanted);
  Lanes load(Value buffer, ValueRange position);

  Rows &rows;
  IndexBuilder &b;
  int64_t lanes;
  Value numberInRow;
  /// With several lanes, `scope` omits the last coordinate; lane 0 has `first`.
  IRMapping scope;
  Value first;
};

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_CHUNKS_H
