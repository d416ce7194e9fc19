//===- BufferizableOpInterfaceImpl.h - Bufferization ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TRANSFORMS_BUFFERIZABLEOPINTERFACEIMPL_H
#define INDEXEDUPDATE_TRANSFORMS_BUFFERIZABLEOPINTERFACEIMPL_H

namespace mlir {
class DialectRegistry;

namespace iu {
/// Lets One-Shot Bufferize handle the ops that `iu-normalize` produces.
void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);
} // namespace iu
} // namespace mlir

#endif // INDEXEDUPDATE_TRANSFORMS_BUFFERIZABLEOPINTERFACEIMPL_H
