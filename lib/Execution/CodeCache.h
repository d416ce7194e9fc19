//===- CodeCache.h - Machine code, kept on disk ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_EXECUTION_CODECACHE_H
#define INDEXEDUPDATE_LIB_EXECUTION_CODECACHE_H

#include "IndexedUpdate/Compiler/CompileOptions.h"

namespace mlir::iu {

/// What a module is compiled to.
struct MachineCode {
  /// An object file for this machine.
  std::string object;
  /// The encoded kernels, or nothing for the CPU.
  std::string kernels;
};

/// The place of one module's code in the disk cache. No failure is reported,
/// since the module can always be compiled again.
class CacheEntry {
public:
  /// Returns nothing if the cache is off, or its folder cannot be trusted.
  static std::optional<CacheEntry> find(ModuleOp module,
                                        const CompileOptions &options);

  /// Returns nothing if the entry is missing, damaged or cannot be trusted.
  std::optional<MachineCode> load() const;
  /// Replaces the entry atomically, and prunes the cache.
  void store(const MachineCode &code) const;

private:
  std::string getPath() const;

  std::string folder, key;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_EXECUTION_CODECACHE_H
