//===- Exports.h - The C functions of a compiled library ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_COMPILER_EXPORTS_H
#define INDEXEDUPDATE_LIB_COMPILER_EXPORTS_H

#include "Runtime/ABI/Function.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::iu {

/// A public function, as C sees it.
struct Export {
  func::FuncOp function;
  std::string symbol;
  runtime::Signature signature;
  /// Whether the caller gives the memory for the results.
  bool takesBuffers = false;
};

/// Replaces whatever a C identifier cannot hold with underscores.
std::string makeIdentifier(StringRef name);

/// Names each public function `<prefix>_<name>`. Its form that takes buffers is
/// `<prefix>_<name>_into`, unless another function has that name.
FailureOr<SmallVector<Export>> getExports(ModuleOp module, StringRef prefix);

/// Adds the C function to `module`, and hides the entry point that it calls.
LogicalResult defineExport(const Export &exported, llvm::Module &module);

/// Writes a header that needs no other file of this project.
void writeHeader(ArrayRef<Export> exports, StringRef prefix, StringRef cpu,
                 bool isCuda, llvm::raw_ostream &os);

/// Defines `<prefix>_set_stream` and `<prefix>_release_device_memory`, for a
/// library that runs on CUDA, or `<prefix>_set_communicator` for one on ranks.
LogicalResult defineControls(ArrayRef<Export> exports, StringRef prefix,
                             bool isCuda, llvm::Module &module);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_COMPILER_EXPORTS_H
