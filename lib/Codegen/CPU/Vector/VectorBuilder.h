//===- VectorBuilder.h - A loop's body for a vector of lanes --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_VECTORBUILDER_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_VECTORBUILDER_H

#include "Builders/IndexBuilder.h"
#include "Codegen/CPU/Vector/LaneAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {

/// Builds the body of an `scf.parallel` for one vector of iterations. A null
/// mask stands for all lanes.
class VectorBuilder {
public:
  VectorBuilder(IndexBuilder &b, const LaneAnalysis &analysis, int64_t numLanes)
      : b(b), analysis(analysis), numLanes(numLanes) {}

  /// Returns the terms of the reduction, if there is one.
  Value build(scf::ParallelOp loop, Value firstIv, Value mask);
  /// Has `store`, which must be aligned, keep its `nontemporal` hint.
  void keepNontemporal(memref::StoreOp store) { nontemporal = store; }

private:
  /// A position, and each lane's distance from it in elements.
  struct Addresses {
    SmallVector<Value> base;
    Value offsets;
  };

  void build(Block &block, Value mask);
  SmallVector<Value> buildAndYield(Region &region, Value mask);
  void buildBranch(scf::IfOp op, Value mask);
  void buildLoop(scf::ForOp op, Value mask);
  Addresses buildAddresses(Value buffer, ValueRange position);
  void buildLoad(memref::LoadOp op, Value mask);
  void buildStore(memref::StoreOp op, Value mask);
  void buildConfine(ConfineIndexOp op, Value mask);
  void buildElementwise(Operation *op, Value mask);

  VectorType widen(Type type) const { return VectorType::get(numLanes, type); }
  Value splat(Type type, int64_t number);
  Value getVector(Value value);
  SmallVector<Value> getFirstLane(ValueRange values) const {
    return llvm::map_to_vector(
        values, [&](Value value) { return scalars.lookupOrDefault(value); });
  }

  IndexBuilder &b;
  const LaneAnalysis &analysis;
  int64_t numLanes;
  memref::StoreOp nontemporal;
  /// The first lane of uniform and consecutive values, and all of varying ones.
  IRMapping scalars, vectors;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_VECTORBUILDER_H
