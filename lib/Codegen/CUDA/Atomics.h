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
/// apply it in any order. Every atomic is relaxed, and no wider than the
/// device.
class Atomic {
public:
  /// `chip` is 80 for sm_80.
  static std::optional<Atomic> match(ScatterOp op, unsigned chip);

  /// Returns the operand that is not the old element.
  Value getOperand() const { return operand; }
  /// Returns how many neighbouring elements one instruction can update.
  int64_t getMaxLanes() const;
  /// Returns false for halves, which have only packed instructions.
  bool hasScalarForm() const;
  /// Returns what changes no element, if there is an instruction for the op.
  TypedAttr getIdentity() const;

  /// Combines `operands` into the elements from `address`, an `index`.
  void apply(IndexBuilder &b, Value address, ValueRange operands) const;
  /// As `apply`, for one element of shared memory.
  void applyShared(IndexBuilder &b, Value pointer, Value operand) const;
  /// Combines what `applyShared` has gathered, from the identity on.
  void merge(IndexBuilder &b, Value address, Value partial) const;

private:
  /// Returns the operation and type of `red`, or nothing if it has none.
  std::string getInstruction() const;
  Value toTerm(IndexBuilder &b, Value operand) const;
  void swapUntilDone(IndexBuilder &b, Value address, Value operand) const;

  Operation *combiner = nullptr;
  Value operand;
  unsigned chip = 0;
};

/// Builds `red` on global memory. `instruction` is such as `max.u32`.
void buildReduction(IndexBuilder &b, StringRef instruction, Value address,
                    Value operand);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_ATOMICS_H
