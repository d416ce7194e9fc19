//===- TilingInterfaceImpl.h - Tiling of reads and updates ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TRANSFORMS_TILINGINTERFACEIMPL_H
#define INDEXEDUPDATE_TRANSFORMS_TILINGINTERFACEIMPL_H

namespace mlir {
class DialectRegistry;

namespace iu {
/// Attaches `TilingInterface` to reads and updates. Tiling also needs the
/// models of `registerShapeInterfaceExternalModels`, and the value bounds of
/// upstream's dialects. `registerDialects` adds all of these.
void registerTilingInterfaceExternalModels(DialectRegistry &registry);
} // namespace iu
} // namespace mlir

#endif // INDEXEDUPDATE_TRANSFORMS_TILINGINTERFACEIMPL_H
