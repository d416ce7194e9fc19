//===- PrecomputedValues.h - Buffers for a block of a scatter's rows ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_PRECOMPUTEDVALUES_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_PRECOMPUTEDVALUES_H

#include "Builders/IndexBuilder.h"
#include "Builders/KernelBody.h"

namespace mlir::iu {

/// Updates that may collide are applied one by one, but their positions and
/// values can be computed in vectors. A vector loop stores those of a block of
/// rows in these buffers, and a scalar loop then loads and applies them.
class PrecomputedValues {
public:
  PrecomputedValues(ScatterOp op, const KernelBody &body,
                    ArrayRef<unsigned> indexLoops,
                    ArrayRef<unsigned> windowLoops);

  int64_t size() const { return values.size(); }
  /// Counts the ops that compute the values, unless they cannot be vectorized.
  std::optional<int64_t> countVectorOps() const;
  /// Returns whether the buffers hold all that an update needs to know of its
  /// row, in types that a `Packer` can move.
  bool canBePacked() const;

  /// Gets a buffer for each value from `make`.
  void allocate(function_ref<Value(Type)> make);
  ValueRange getBuffers() const { return buffers; }
  /// Computes the values of the row in `scope`, and stores them at `offset`.
  void store(IndexBuilder &b, Value offset, IRMapping &scope) const;
  /// Adds the values at `offset` to `scope`.
  void load(IndexBuilder &b, Value offset, IRMapping &scope) const;

private:
  Type getStoredType(Value value);

  ScatterOp op;
  const KernelBody &body;
  /// The values that vary with the index loops alone, and whose users do not.
  SetVector<Value> values;
  /// Whether a value like those cannot be buffered.
  bool isPartial = false;
  SmallVector<Value> buffers;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_PRECOMPUTEDVALUES_H
