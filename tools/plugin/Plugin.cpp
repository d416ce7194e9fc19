//===- Plugin.cpp - The dialect and its passes, for mlir-opt --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

/// The library may be loaded as either kind of plugin, or as both.
static void registerPassesOnce() {
  static std::once_flag flag;
  std::call_once(flag, iu::registerPassesAndPipelines);
}

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "IndexedUpdate", IU_VERSION,
          [](DialectRegistry *registry) {
            iu::registerDialects(*registry);
            registerPassesOnce();
          }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "IndexedUpdate", IU_VERSION,
          registerPassesOnce};
}
