//===- CodeGenerator.h - From a module to machine code --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_COMPILER_CODEGENERATOR_H
#define INDEXEDUPDATE_LIB_COMPILER_CODEGENERATOR_H

#include "Compiler/Processor.h"
#include "IndexedUpdate/Compiler/CompileOptions.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "Runtime/ABI/Function.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace mlir::iu {

/// Returns the signature of `function`, unless it has types that no array has.
std::optional<runtime::Signature> getSignature(func::FuncOp function);

/// Returns the handle of glibc's libmvec, or null if this machine has none with
/// all the routines that `iu-call-math-library` calls.
void *getVectorMathLibrary();

/// Takes one module through the steps that the JIT and `iu-compile` share.
/// Failures are reported as diagnostics. The steps fold constants in the
/// default floating-point mode, and fail if the host interrupts them.
class CodeGenerator {
public:
  enum class Format : uint8_t { LLVM, Assembly, Ptx, Object };

  explicit CodeGenerator(ModuleOp source, Processor processor = {});
  ~CodeGenerator();

  /// Runs the stages through `last` on a copy of the module. All of them leave
  /// the LLVM dialect, with entry points.
  FailureOr<ModuleOp> lower(const CompileOptions &options,
                            PipelineStage last = PipelineStage::Lower);
  /// Translates that dialect to LLVM IR.
  llvm::Module *translate();
  /// Optimizes the LLVM IR, and returns it in `format`.
  FailureOr<std::string> emit(Format format);

  ModuleOp getSource() const { return source; }
  /// After `lower`, returns the encoded kernels, or nothing for the CPU.
  StringRef getKernels() const;
  /// Returns their PTX, for one chip after another.
  std::string getPtx() const;
  /// Returns the name of the CPU that `lower` settled on.
  std::string getCPU() const;

private:
  LogicalResult createTargetMachine();

  ModuleOp source;
  Processor processor;
  OwningOpRef<ModuleOp> lowered;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> translated;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_COMPILER_CODEGENERATOR_H
