//===- BufferTracker.h - The buffers behind tensors -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The state of `InPlaceAnalysis`, and the rules that do not depend on the op:
// when a buffer may be written, and when it may pass to a new owner.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_BUFFERTRACKER_H
#define INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_BUFFERTRACKER_H

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"

#include <deque>

namespace mlir::iu {

/// Memory that tensors lie in. Two buffers that are both still in use never
/// overlap.
struct Buffer {
  using Position = InPlaceAnalysis::Position;

  /// The first value to lie in it.
  Value source;
  Position birth;
  /// Set if it must not be written, to the value that makes it so.
  Value readOnly = nullptr;
  /// Whether it may after all overlap buffers from outside its region.
  bool isOpaque = false;
  /// The buffers of arguments and carries whose memory this may be.
  llvm::SmallSetVector<Buffer *, 2> origins = {};
  /// On such an origin, an op that writes the memory.
  Operation *update = nullptr;
  /// The uses of its tensors, less some that the walk has passed.
  SmallVector<OpOperand *> uses = {};
  /// Where it is written or passes to a new owner, in order.
  SmallVector<Position> deadlines = {};
};

/// Where a tensor lies.
struct Placement {
  void merge(const Placement &other) {
    buffers.insert_range(other.buffers);
    isStrided |= other.isStrided;
  }
  bool overlaps(const Placement &other) const {
    return llvm::any_of(
        buffers, [&](Buffer *own) { return other.buffers.contains(own); });
  }
  Value getReadOnly() const;

  /// It lies in one of these.
  llvm::SmallSetVector<Buffer *, 2> buffers;
  /// The first value that is known to have the very same memory, if any.
  Value first = nullptr;
  bool isStrided = false;
};

class BufferTracker {
public:
  using Position = InPlaceAnalysis::Position;
  /// The positions of an op and of the last op that it holds.
  struct Span {
    Position begin, end;
  };

  BufferTracker();

  /// Numbers `op` and the ops that it holds.
  void number(Operation *op);
  Span getSpan(Operation *op) const { return spans.at(op); }

  /// Returns a new buffer, for a value that `op` brings into being.
  Placement allocate(Value source, Operation *op);
  /// Likewise for an argument or a carry, whose buffer is its own origin.
  Placement allocateOrigin(BlockArgument source, Operation *op);
  /// Places `value`, and lets its buffers know of its uses.
  void define(Value value, Placement placement);
  /// Returns where the operand lies, which may be in its copy.
  Placement get(OpOperand &use) const;

  /// Returns why a write through `use` would be seen by other uses. If
  /// `staysPut`, the write's result keeps the operand's memory.
  std::optional<Copy> findConflict(OpOperand &use, bool staysPut);
  /// Notes that `update` writes the operand, or its copy if one is needed.
  void write(OpOperand &use, Operation *update, bool staysPut = true);
  void addCopy(Copy copy);
  /// Returns whether the buffers were made in the current scope, and have no
  /// use after `position`.
  bool diesBy(const Placement &placement, Position position);
  /// Gives memory that dies at `position` to `value`, as a buffer of its own.
  Placement transfer(const Placement &from, Value value, Position position);

  /// Returns whether a buffer is older than the innermost region that runs many
  /// times.
  bool isOutside(const Placement &placement) const {
    return llvm::any_of(placement.buffers,
                        [&](Buffer *buffer) { return buffer->birth < scope; });
  }

  /// The position at which that region begins.
  Position scope = 0;
  /// The branches that do not run if the current op does.
  SmallVector<Span> otherBranches;

  bufferization::BufferizationOptions options;
  bufferization::AnalysisState state;
  DenseMap<Value, Placement> placements;
  SmallVector<Copy, 0> copies;

private:
  SmallVector<OpOperand *> getUsesFrom(const Placement &placement,
                                       Position position);
  bool isHarmless(OpOperand &other, OpOperand &written, bool staysPut) const;
  bool isInSliceOf(Value tensor, OpOperand &use) const;
  bool isOverwritten(OpOperand &use) const;
  bool keepsDonatedBuffer(const Copy &copy) const;

  Position nextPosition = 0;
  DenseMap<Operation *, Span> spans;
  std::deque<Buffer> buffers;
  DenseMap<OpOperand *, Placement> copied;
  /// Operands to be overwritten whole, whose buffer an earlier write has taken.
  DenseSet<OpOperand *> evicted;
};

/// Returns the blocks of `region`, each after those that dominate it.
SmallVector<Block *> getOrderedBlocks(Region &region);

/// Sets `known` to `update`, unless it is already one that says as much.
/// Returns whether that changed it.
bool noteUpdate(Operation *&known, Operation *update);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_BUFFERTRACKER_H
