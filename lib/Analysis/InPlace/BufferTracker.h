//===- BufferTracker.h - The buffers behind tensors -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The state of `InPlaceAnalysis`, and the rules that do not depend on the op:
// when a buffer may be written, and when its memory may pass to a result.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_BUFFERTRACKER_H
#define INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_BUFFERTRACKER_H

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"

#include <deque>

namespace mlir::iu {

/// The memory that bufferization will give to one or more tensors. Two buffers
/// that are both live never overlap.
struct Buffer {
  using Time = InPlaceAnalysis::Time;

  /// The first value that is stored in the buffer.
  Value source;
  Time birth;
  /// The constant or argument that makes the buffer read-only, if any.
  Value readOnly = nullptr;
  /// Whether the buffer is a block argument under unknown control flow, and so
  /// may alias buffers from outside its region.
  bool isOpaque = false;
  /// The buffers of function arguments and loop carries that this may alias.
  llvm::SmallSetVector<Buffer *, 2> origins = {};
  /// For the buffer of an argument or a carry: an op that writes it, if any.
  Operation *update = nullptr;
  /// The uses of the buffer's tensors. Uses that the walk has passed are
  /// dropped lazily.
  SmallVector<OpOperand *> uses = {};
  /// When the buffer is written or its memory is transferred, in order.
  SmallVector<Time> writes = {};
};

/// The buffers that a tensor may be stored in.
struct BufferSet {
  void merge(const BufferSet &other) {
    buffers.insert_range(other.buffers);
    isStrided |= other.isStrided;
  }
  bool overlaps(const BufferSet &other) const {
    return llvm::any_of(
        buffers, [&](Buffer *own) { return other.buffers.contains(own); });
  }
  Value getReadOnly() const;

  llvm::SmallSetVector<Buffer *, 2> buffers;
  /// The earliest value that is known to have exactly the same memory, if any.
  Value representative = nullptr;
  bool isStrided = false;
};

class BufferTracker {
public:
  using Time = InPlaceAnalysis::Time;
  /// The times of an op and of its last nested op.
  struct Span {
    Time begin, end;
  };

  BufferTracker();

  /// Assigns times to `op` and its nested ops, in program order.
  void number(Operation *op);
  Span getSpan(Operation *op) const { return spans.at(op); }

  /// Returns a new buffer, for the value `source` that `op` defines.
  BufferSet allocate(Value source, Operation *op);
  /// Like `allocate`, for an argument or a carry: the buffer is its own origin.
  BufferSet allocateOrigin(BlockArgument source, Operation *op);
  /// Records the buffers of `value`, and adds the value's uses to each buffer.
  void define(Value value, BufferSet set);
  /// Returns the buffers of the operand, or of its copy if it is copied.
  BufferSet get(OpOperand &use) const;

  /// Returns the copy that is needed if other uses would see a write through
  /// `use`. If `keepsBuffer`, the result of the write has the operand's buffer.
  std::optional<Copy> findConflict(OpOperand &use, bool keepsBuffer);
  /// Records that `update` writes the operand, and adds a copy if needed.
  void write(OpOperand &use, Operation *update, bool keepsBuffer = true);
  void addCopy(Copy copy);
  /// Returns whether no buffer of `set` is older than `scope` or is used after
  /// `time`.
  bool diesBy(const BufferSet &set, Time time);
  /// Returns a new buffer for `value` that takes over the memory of `from`,
  /// which dies at `time`. This keeps sets of buffers small.
  BufferSet transfer(const BufferSet &from, Value value, Time time);

  /// Returns whether any buffer of `set` is older than `scope`.
  bool isOutside(const BufferSet &set) const {
    return llvm::any_of(set.buffers,
                        [&](Buffer *buffer) { return buffer->birth < scope; });
  }

  /// The start time of the innermost enclosing region that may run many times.
  Time scope = 0;
  /// The later branches of the enclosing `scf.if`s and switches.
  SmallVector<Span> otherBranches;

  bufferization::BufferizationOptions options;
  bufferization::AnalysisState state;
  DenseMap<Value, BufferSet> bufferSets;
  SmallVector<Copy, 0> copies;

private:
  SmallVector<OpOperand *> getUsesFrom(const BufferSet &set, Time time);
  bool isHarmless(OpOperand &other, OpOperand &written, bool keepsBuffer) const;
  bool isInSliceOf(Value tensor, OpOperand &use) const;
  bool isOverwritten(OpOperand &use) const;
  bool keepsDonatedBuffer(const Copy &copy) const;

  Time nextTime = 0;
  DenseMap<Operation *, Span> spans;
  std::deque<Buffer> buffers;
  DenseMap<OpOperand *, BufferSet> copied;
  /// Operands that will be overwritten whole, and need a new buffer because an
  /// earlier write has taken theirs.
  DenseSet<OpOperand *> displaced;
};

/// Returns the blocks of `region`, each after those that dominate it.
SmallVector<Block *> getOrderedBlocks(Region &region);

/// Sets `known` to `update` if `known` is null, or if only `update` is marked
/// `inplace`. Returns whether `known` changed.
bool noteUpdate(Operation *&known, Operation *update);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_BUFFERTRACKER_H
