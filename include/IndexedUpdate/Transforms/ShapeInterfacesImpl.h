//===- ShapeInterfacesImpl.h - Result shapes and their bounds -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TRANSFORMS_SHAPEINTERFACESIMPL_H
#define INDEXEDUPDATE_TRANSFORMS_SHAPEINTERFACESIMPL_H

namespace mlir {
class DialectRegistry;

namespace iu {
/// Attaches `ReifyRankedShapedTypeOpInterface` and `ValueBoundsOpInterface` to
/// reads, updates and the derivative ops.
void registerShapeInterfaceExternalModels(DialectRegistry &registry);
} // namespace iu
} // namespace mlir

#endif // INDEXEDUPDATE_TRANSFORMS_SHAPEINTERFACESIMPL_H
