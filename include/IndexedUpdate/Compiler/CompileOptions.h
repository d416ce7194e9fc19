//===- CompileOptions.h - What to compile a module for --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_COMPILER_COMPILEOPTIONS_H
#define INDEXEDUPDATE_COMPILER_COMPILEOPTIONS_H

#include "IndexedUpdate/Codegen/Passes.h"

namespace mlir::iu {

enum class Target : uint8_t { CPU, CUDA };

struct CompileOptions {
  /// Test `unique` and `sorted` at run time.
  bool checkPromises = false;
  /// The fewest elements worth a thread; 0 builds no threaded code. For CUDA,
  /// four times the most that are left to one block.
  int64_t grain = kDefaultGrain;
  Target target = Target::CPU;
  /// For CUDA, such as "sm_90". The default is "sm_80", which every later
  /// chip runs too.
  std::vector<std::string> chips = {};
  /// Compute results in the buffers that a caller gives, where possible.
  /// Otherwise they are copied there.
  bool placeResults = true;
  /// Have long loops ask the runtime whether to stop, as Python's do.
  bool interruptible = false;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_COMPILER_COMPILEOPTIONS_H
