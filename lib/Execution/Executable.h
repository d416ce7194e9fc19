//===- Executable.h - Compile a module and call it ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_EXECUTION_EXECUTABLE_H
#define INDEXEDUPDATE_LIB_EXECUTION_EXECUTABLE_H

#include "Conversion/EntryPoints.h"
#include "Host/CallError.h"
#include "Host/HostTensor.h"
#include "IndexedUpdate/Conversion/Passes.h"
#include "llvm/ADT/StringMap.h"

namespace mlir {
class ExecutionEngine;

namespace iu {

/// A module compiled for the host CPU. Many threads may call it at once. It
/// must not outlive the module's context.
class Executable {
public:
  struct Options {
    bool checkPromises = false;
    int64_t grain = kDefaultGrain;
  };

  /// Compiles a copy of `module`. Failures are reported as diagnostics.
  static FailureOr<Executable> compile(ModuleOp module, const Options &options);

  Executable(Executable &&) noexcept;
  Executable &operator=(Executable &&) noexcept;
  ~Executable();

  /// Calls a public function. The elements of a donated argument may change,
  /// and a result may share them.
  llvm::Expected<SmallVector<HostTensor>>
  call(StringRef name, ArrayRef<HostTensor> arguments) const;

private:
  struct Function {
    FunctionType type;
    EntryPoint entryPoint = nullptr;
  };

  Executable();

  std::unique_ptr<ExecutionEngine> engine;
  llvm::StringMap<Function> functions;
};

} // namespace iu
} // namespace mlir

#endif // INDEXEDUPDATE_LIB_EXECUTION_EXECUTABLE_H
