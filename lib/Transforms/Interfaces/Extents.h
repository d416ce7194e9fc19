//===- Extents.h - The extents of a selection, in upstream ops ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Reified shapes and tiles become part of the user's program, so they are built
// from upstream's ops alone. `iu-normalize` computes the same extents, but with
// ops that exist only inside the pipelines.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_INTERFACES_EXTENTS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_INTERFACES_EXTENTS_H

#include "Builders/IndexBuilder.h"
#include "IR/SubscriptLayout.h"
#include "IndexedUpdate/IR/Ops.h"

namespace mlir::iu {

/// Returns the layout of an op that has been verified.
SubscriptLayout getLayout(IndexedOpInterface op);

/// Returns the slice, window or `new` that produces dimension `dim` of the
/// selection, or null if index arrays and masks produce it.
const SubscriptLayout::Entry *findBasicEntry(const SubscriptLayout &layout,
                                             unsigned dim);

/// Returns the axis of `array`'s tensor that runs along dimension `dim` of the
/// selection, or nothing if the array is broadcast along that dimension.
std::optional<int64_t> findArrayAxis(const SubscriptLayout &layout,
                                     const SubscriptLayout::Entry &array,
                                     unsigned dim);

/// Asserts that `mask` has the shape of the axes of `tensor` that it covers.
void assertMaskShape(IndexBuilder &b, Value tensor,
                     const SubscriptLayout::Entry &mask);

/// Builds the extent of dimension `dim` of the selection, and asserts all that
/// the extent depends on, such as that index arrays broadcast together.
Value buildSelectionExtent(IndexBuilder &b, Value tensor,
                           const SubscriptLayout &layout, unsigned dim);

/// Attaches `Models` to `iu.at` and to every update.
template <typename... Models>
void attachToIndexedOps(MLIRContext *context) {
  for (OperationName name : context->getRegisteredOperations())
    if (isa<IUDialect>(name.getDialect()) &&
        name.hasInterface<IndexedOpInterface>())
      name.attachInterface<Models...>();
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_INTERFACES_EXTENTS_H
