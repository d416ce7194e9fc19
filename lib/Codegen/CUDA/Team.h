//===- Team.h - The threads of a block, working together ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_TEAM_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_TEAM_H

#include "Codegen/CUDA/Launch.h"

namespace mlir::iu::cuda {

using Values = IndexBuilder::Values;

/// The address space of a block's shared memory.
inline constexpr unsigned kSharedSpace = 3;

/// The `kBlockThreads` threads of one block, which exchange values through
/// shared memory. All teams of a launch use the same memory, in turn.
class Team {
public:
  Team(IndexBuilder &b, gpu::LaunchOp launch)
      : b(b), thread(launch.getThreadIds().x), launch(launch) {}

  /// Returns a buffer in shared memory, which is aligned to 16 bytes.
  Value allocate(Type element, int64_t count);
  /// Waits for all threads, and then lets new buffers replace the old.
  void freeAll();
  void synchronize() { gpu::BarrierOp::create(b); }

  IndexBuilder &b;
  /// The thread's number in the team.
  Value thread;

private:
  gpu::LaunchOp launch;
  int64_t usedBytes = 0;
};

/// An array of tuples, with a buffer for each member.
class TupleArray {
public:
  /// In shared memory.
  TupleArray(Team &team, TypeRange types, int64_t count);
  /// In global memory, until `free`.
  TupleArray(IndexBuilder &b, TypeRange types, Value count);

  /// Returns the size of a tuple, or nothing if a buffer cannot hold a member.
  static std::optional<int64_t> countBytes(TypeRange types);

  Values load(Value offset) const;
  void store(ValueRange tuple, Value offset) const;
  void free() const;

private:
  IndexBuilder &b;
  Values buffers;
};

/// A number that may be known only at run time, but that divides by shifting.
class PowerOfTwo {
public:
  PowerOfTwo(IndexBuilder &b, Value exponent) : exponent(exponent), b(b) {}

  /// Returns the exponent of the least power of two that is at least `number`.
  static Value findExponent(IndexBuilder &b, Value number);

  Value get() const { return mul(b.index(1)); }
  Value mul(Value x) const;
  Value div(Value x) const;
  Value rem(Value x) const { return b.both(x, b.sub(get(), 1)); }
  Value ceilDiv(Value x) const { return div(b.add(x, b.sub(get(), 1))); }

  Value exponent;

private:
  IndexBuilder &b;
};

/// Chooses between two tuples, both of which are computed.
Values selectEach(IndexBuilder &b, Value condition, ValueRange ifTrue,
                  ValueRange ifFalse);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_TEAM_H
