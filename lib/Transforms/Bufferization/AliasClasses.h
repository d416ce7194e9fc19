//===- AliasClasses.h - Which values may hold one allocation --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_ALIASCLASSES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_ALIASCLASSES_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace mlir::iu {

/// Partitions the memrefs of a function, so that those of different classes
/// never hold the same buffer if the function may have to free it. The carries
/// of a loop are thus in different classes, unless buffers move between them.
class AliasClasses {
public:
  explicit AliasClasses(Operation *function);

  /// Returns a value that stands for the class of `buffer`.
  Value getLeader(Value buffer) const;

private:
  llvm::EquivalenceClasses<Value> classes;
  /// If there is a memref whose origin is unknown, it leads the only class.
  Value unknown;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_ALIASCLASSES_H
