//===- LaneAnalysis.h - Whether a loop can be vectorized ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_LANEANALYSIS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_LANEANALYSIS_H

#include "Codegen/Common/TargetInfo.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::iu {

/// How a value differs from one lane to the next.
enum class Lanes : uint8_t { Uniform, Consecutive, Varying };

/// Decides whether a loop should be vectorized, and classifies its values.
class LaneAnalysis {
public:
  LogicalResult run(scf::ParallelOp loop);

  Lanes get(Value value) const { return lanes.lookup(value); }
  bool isUniform(ValueRange values) const {
    return llvm::all_of(values,
                        [&](Value x) { return get(x) == Lanes::Uniform; });
  }
  /// Returns whether the lanes of an access are adjacent in memory.
  bool isContiguous(MemRefType type, ValueRange position) const;
  int64_t getNumLanes(const TargetInfo &target) const;
  /// Returns how the loop reduces, if it does. Zero is neutral in each kind.
  std::optional<vector::CombiningKind> getReduction() const {
    return reduction;
  }

private:
  LogicalResult visit(Block &block, bool isConditional);
  LogicalResult visit(Operation *op, bool isConditional);
  LogicalResult visitLoop(scf::ForOp loop);
  LogicalResult visitAccess(MemRefType type, ValueRange position);

  DenseMap<Value, Lanes> lanes;
  /// The bits of the widest element in memory, and of the narrowest operand of
  /// a math function.
  unsigned widestAccess = 0, narrowestMath = UINT_MAX;
  /// The gathers and scatters, and the float arithmetic that may repay them.
  int64_t numIrregular = 0, work = 0;
  bool hasPrefetches = false;
  std::optional<vector::CombiningKind> reduction;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_LANEANALYSIS_H
