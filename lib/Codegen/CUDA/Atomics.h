//===- Atomics.h - Updates whose order cannot matter ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_ATOMICS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_ATOMICS_H

#include "Builders/IndexBuilder.h"

namespace mlir::iu::cuda {

/// A combiner that is one commutative and associative op, so that threads may
/// apply it in any order. Every atomic is relaxed, with at most device scope.
class Atomic {
public:
  /// `chip` is 80 for sm_80.
  static std::optional<Atomic> match(ScatterOp op, unsigned chip);

  /// Returns the operand that is not the old element.
  Value getOperand() const { return operand; }
  /// Returns how many neighbouring elements one instruction can update.
  int64_t getMaxLanes() const;
  /// Returns whether an instruction can update a single element. For 16-bit
  /// floats this class has only packed instructions, which update several.
  bool hasScalarForm() const;
  /// Returns whether shared memory has atomics for the combiner that need no
  /// compare-and-swap loop on 64 bits.
  bool hasSharedForm() const;
  /// Returns the combiner's identity element, or null if PTX's `red`
  /// instruction cannot apply the combiner to a single element.
  TypedAttr getIdentity() const;

  /// Combines `operands` into the elements from `address`, an `index`.
  void apply(IndexBuilder &b, Value address, ValueRange operands) const;
  /// As `apply`, for one element of shared memory.
  void applyShared(IndexBuilder &b, Value address, Value operand) const;
  /// Combines a shared bin, which began as the identity, into global memory.
  void merge(IndexBuilder &b, Value address, Value partial) const;

private:
  /// Returns the suffix for `red`, such as `add.f32`, or "".
  std::string getInstruction() const;
  Value toTerm(IndexBuilder &b, Value operand) const;
  void swapUntilDone(IndexBuilder &b, Value address, Value operand) const;

  Operation *combiner = nullptr;
  Value operand;
  unsigned chip = 0;
};

/// Builds `red` on global memory. `instruction` is, for example, `max.u32`.
void buildReduction(IndexBuilder &b, StringRef instruction, Value address,
                    Value operand);

/// Adds 1 to the `index` at `address` in global memory, and returns the old
/// one.
Value buildIncrement(IndexBuilder &b, Value address);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_ATOMICS_H
