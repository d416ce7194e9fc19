//===- Registration.cpp - What the pipelines need -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Dialect.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "IndexedUpdate/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"

using namespace mlir;

void iu::registerDialects(DialectRegistry &registry) {
  // Registering is cheap: a dialect is loaded only when something uses it.
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registry.insert<IUDialect>();
  registerBufferizableOpInterfaceExternalModels(registry);
}
