//===- Stage.h - Values computed a block ahead of their use ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_STAGE_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_STAGE_H

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/KernelBody.h"

namespace mlir::iu {

/// Updates that may collide are applied one by one, but their positions and
/// values need not be computed so. A stage holds those of a block of points,
/// which a vector loop fills.
class Stage {
public:
  Stage(ScatterOp op, const KernelBody &body, ArrayRef<unsigned> indexLoops,
        ArrayRef<unsigned> windowLoops);

  /// Returns whether the detour pays. It does if a point takes much arithmetic,
  /// and in a loop that `isTight`, where loading operands is most of the work.
  bool isWorthwhile(bool isTight) const;

  /// Returns whether a slot holds all that its update needs to know of the
  /// point, in types that a `Packer` can move.
  bool canBePacked() const;

  /// Makes room for the points, with a buffer of each type from `make`.
  void allocate(function_ref<Value(Type)> make);
  ValueRange getBuffers() const { return buffers; }
  /// Computes the values of the point in `scope`, and stores them in `slot`.
  void store(IndexBuilder &b, Value slot, IRMapping &scope) const;
  /// Adds the values in `slot` to `scope`.
  void load(IndexBuilder &b, Value slot, IRMapping &scope) const;

private:
  Type getStoredType(Value value);

  ScatterOp op;
  const KernelBody &body;
  /// The values that vary with the index loops alone, and whose users do not.
  SetVector<Value> staged;
  /// Whether a value like those could not be staged.
  bool isPartial = false;
  SmallVector<Value> buffers;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_STAGE_H
