//===- JitModule.h - A module loaded into this process --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_EXECUTION_JITMODULE_H
#define INDEXEDUPDATE_LIB_EXECUTION_JITMODULE_H

#include "IndexedUpdate/Execution/Executable.h"
#include "Runtime/ABI/Function.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::iu {

class LoadedObject;

/// A module that is compiled and loaded. `Executable`, the C interface and the
/// Python package each wrap one.
class JitModule {
public:
  /// Returns null after reporting diagnostics.
  static std::shared_ptr<const JitModule> compile(ModuleOp module,
                                                  const CompileOptions &given);

  /// Finds a public function that can be called on arrays.
  runtime::Status lookup(StringRef name,
                         const runtime::Function *&function) const;

private:
  std::shared_ptr<LoadedObject> code;
  llvm::StringMap<runtime::Function> functions;
  /// The types of the public functions that cannot be called on arrays.
  llvm::StringMap<std::string> uncallable;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_EXECUTION_JITMODULE_H
