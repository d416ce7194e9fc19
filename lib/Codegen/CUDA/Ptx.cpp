//===- Ptx.cpp - Kernels to PTX -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Upstream's `gpu-module-to-binary` lets LLVM fuse multiplications and
// additions, and succeeds even if math functions are left undefined.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Ptx.h"

#include "Runtime/CUDA/Algorithms.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Config/Targets.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::iu;

/// The chips, each with the oldest PTX version that has the instructions we
/// emit. LLVM ends the process if the version is too old for the chip.
static constexpr std::pair<unsigned, unsigned> kChips[] = {
    {80, 78},  {86, 78},  {87, 78},  {89, 78}, {90, 81},
    {100, 86}, {103, 88}, {120, 87}, {121, 88}};

FailureOr<unsigned> cuda::parseChip(StringRef chip, Location loc) {
  SmallVector<std::string> names;
  for (auto [number, version] : kChips)
    if (names.emplace_back("sm_" + std::to_string(number)) == chip)
      return number;
  return emitError(loc, "expected one of the chips ")
         << llvm::join(names, ", ") << ", but found '" << chip << "'";
}

static std::unique_ptr<llvm::TargetMachine> createMachine(unsigned chip) {
#if LLVM_HAS_NVPTX_TARGET
  [[maybe_unused]] static const bool isInitialized = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return true;
  }();
#endif
  llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string reason;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, reason);
  if (!target)
    return nullptr;
  // Also keeps ptxas from forming FMAs.
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  unsigned version = llvm::find_if(kChips, [&](auto entry) {
                       return entry.first == chip;
                     })->second;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, "sm_" + std::to_string(chip), "+ptx" + std::to_string(version),
      options, std::nullopt));
}

//===----------------------------------------------------------------------===//
// Math functions
//===----------------------------------------------------------------------===//

/// Returns the C name of the function that `instruction` needs, if it needs
/// one.
static StringRef getMathFunction(llvm::Instruction &instruction) {
  static constexpr StringLiteral kNames[] = {
      "acos",  "acosh", "asin",  "asinh", "atan", "atan2", "atanh",
      "cbrt",  "cos",   "cosh",  "erf",   "erfc", "exp",   "exp2",
      "expm1", "log",   "log10", "log1p", "log2", "pow",   "powi",
      "sin",   "sinh",  "tan",   "tanh"};
  if (instruction.getOpcode() == llvm::Instruction::FRem)
    return "fmod";
  auto *call = dyn_cast<llvm::CallInst>(&instruction);
  llvm::Function *callee = call ? call->getCalledFunction() : nullptr;
  if (!callee || !callee->isDeclaration())
    return "";
  StringRef name = callee->getName();
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  else if (call->getType()->isFloatTy())
    name.consume_back("f");
  return llvm::is_contained(kNames, name) ? name : "";
}

/// Replaces math with calls of libdevice. Returns whether there was any.
static bool callLibdevice(llvm::Module &module) {
  SmallVector<std::pair<llvm::Instruction *, StringRef>> uses;
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function))
      if (StringRef name = getMathFunction(instruction); !name.empty())
        uses.emplace_back(&instruction, name);

  for (auto [instruction, name] : uses) {
    llvm::IRBuilder<> b(instruction);
    llvm::Type *own = instruction->getType();
    llvm::Type *type = own->isDoubleTy() ? own : b.getFloatTy();
    SmallVector<llvm::Value *> arguments;
    SmallVector<llvm::Type *> types;
    for (llvm::Value *operand : instruction->operands()) {
      if (isa<llvm::Function>(operand))
        continue;
      arguments.push_back(operand->getType() == own
                              ? b.CreateFPCast(operand, type)
                              : b.CreateSExtOrTrunc(operand, b.getInt32Ty()));
      types.push_back(arguments.back()->getType());
    }
    llvm::FunctionCallee callee = module.getOrInsertFunction(
        ("__nv_" + name + (own->isDoubleTy() ? "" : "f")).str(),
        llvm::FunctionType::get(type, types, /*isVarArg=*/false));
    instruction->replaceAllUsesWith(
        b.CreateFPCast(b.CreateCall(callee, arguments), own));
    instruction->eraseFromParent();
  }
  return !uses.empty();
}

static LogicalResult linkLibdevice(llvm::Module &module, Location loc) {
  // The Python package carries a copy.
  std::string homes[] = {runtime::cuda::getOwnFolder() + "cuda",
                         llvm::sys::Process::GetEnv("CUDA_HOME").value_or(""),
                         llvm::sys::Process::GetEnv("CUDA_PATH").value_or(""),
                         IU_CUDA_HOME, "/usr/local/cuda"};
  for (const std::string &home : homes) {
    std::string path = home + "/nvvm/libdevice/libdevice.10.bc";
    if (home.empty() || !llvm::sys::fs::exists(path))
      continue;
    llvm::SMDiagnostic fault;
    std::unique_ptr<llvm::Module> library =
        llvm::getLazyIRFileModule(path, fault, module.getContext());
    if (!library)
      return emitError(loc, "cannot read '")
             << path << "': " << fault.getMessage();
    library->setTargetTriple(module.getTargetTriple());
    library->setDataLayout(module.getDataLayout());
    if (llvm::Linker::linkModules(module, std::move(library),
                                  llvm::Linker::LinkOnlyNeeded))
      return emitError(loc, "cannot link '") << path << "'";
    return success();
  }
  return emitError(loc, "math functions on the GPU need "
                        "nvvm/libdevice/libdevice.10.bc of the CUDA toolkit; "
                        "set CUDA_HOME to the folder that holds it");
}

//===----------------------------------------------------------------------===//
// Code generation
//===----------------------------------------------------------------------===//

/// Inlines everything into the kernels, and optimizes them.
static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  for (llvm::GlobalValue &global : module.global_values()) {
    auto *function = dyn_cast<llvm::Function>(&global);
    if (global.isDeclaration() || global.getName().starts_with("llvm.") ||
        (function &&
         function->getCallingConv() == llvm::CallingConv::PTX_Kernel))
      continue;
    global.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (function) {
      function->removeFnAttr(llvm::Attribute::NoInline);
      function->addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  // The lowering has chosen what to vectorize.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = false;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}

/// LLVM 22 folds `n < 64 ? x << n : 0` to PTX's `shl`, which clamps its count
/// but reads only 32 bits of it. Masking `n` prevents that fold. The mask keeps
/// counts above 63, for which libdevice relies on the clamp.
static void maskShiftCounts(llvm::Function &function) {
  for (llvm::Instruction &shift : llvm::instructions(function))
    if (shift.isLogicalShift() && shift.getType()->isIntOrIntVectorTy(64))
      shift.setOperand(
          1, llvm::IRBuilder<>(&shift).CreateAnd(shift.getOperand(1), 0xffff));
}

/// Returns whether `instruction` computes with or converts to a float, on more
/// than 64 bits. LLVM would need a library call for that, and aborts.
static bool isTooWide(llvm::Instruction &instruction) {
  if (!isa<llvm::BinaryOperator, llvm::CallInst, llvm::CastInst,
           llvm::FCmpInst>(instruction) ||
      isa<llvm::BitCastInst>(instruction) || instruction.getNumOperands() == 0)
    return false;
  llvm::Type *from = instruction.getOperand(0)->getType();
  llvm::Type *to = instruction.getType();
  return (from->isFPOrFPVectorTy() || to->isFPOrFPVectorTy()) &&
         std::max(from->getScalarSizeInBits(), to->getScalarSizeInBits()) > 64;
}

static LogicalResult verifyFunction(llvm::Function &function, Location loc) {
  if (function.isDeclaration() && !function.isIntrinsic() &&
      !function.use_empty())
    return emitError(loc, "cannot call '")
           << function.getName() << "' on the GPU";
  if (llvm::any_of(llvm::instructions(function), isTooWide))
    return emitError(loc, "floating-point arithmetic and conversions on the "
                          "GPU take types of at most 64 bits");
  return success();
}

FailureOr<std::string> cuda::emitPtx(ModuleOp kernels, unsigned chip) {
  Location loc = kernels.getLoc();
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(chip);
  if (!machine)
    return emitError(loc, "this LLVM was built without the NVPTX back end");
  // Without a data layout, translation would align `i64` to 4 bytes.
  kernels->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(loc.getContext(),
                      machine->createDataLayout().getStringRepresentation()));
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(kernels, context, "iu");
  if (!module)
    return failure();
  module->setTargetTriple(machine->getTargetTriple());
  if (callLibdevice(*module) && failed(linkLibdevice(*module, loc)))
    return failure();
  optimize(*module, *machine);
  llvm::for_each(*module, maskShiftCounts);
  for (llvm::Function &function : *module)
    if (failed(verifyFunction(function, loc)))
      return failure();

  SmallString<0> text;
  llvm::raw_svector_ostream os(text);
  llvm::legacy::PassManager pm;
  if (machine->addPassesToEmitFile(pm, os, nullptr,
                                   llvm::CodeGenFileType::AssemblyFile))
    return emitError(loc, "LLVM cannot emit PTX");
  pm.run(*module);
  return std::string(text);
}
