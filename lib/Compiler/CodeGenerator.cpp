//===- CodeGenerator.cpp - From a module to machine code ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/CodeGenerator.h"

#include "Codegen/CUDA/Ptx.h"
#include "Compiler/Stages.h"
#include "Host/HostTensor.h"
#include "IR/Donation.h"
#include "IR/Layout.h"
#include "Runtime/CUDA/Format.h"
#include "Runtime/FloatMode.h"
#include "Transforms/Sharding/Ranks.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "llvm/Transforms/Instrumentation/AddressSanitizer.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::iu;

static runtime::Parameter getParameter(Type type, bool isDonated = false,
                                       StridedLayoutAttr layout = nullptr) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  std::vector<int64_t> shape, strides;
  if (tensor)
    shape = tensor.getShape();
  if (layout)
    strides = layout.getStrides();
  llvm::replace(shape, ShapedType::kDynamic, runtime::kDynamic);
  llvm::replace(strides, ShapedType::kDynamic, runtime::kDynamic);
  return {getDLPackType(getElementTypeOrSelf(type)), /*isScalar=*/!tensor,
          tensor && isDonated, std::move(shape), std::move(strides)};
}

/// Marks the shards among the arguments and the results. Only the pass that
/// partitions can tell which results are. If it fails, so does the compilation,
/// which then says why.
static void markShards(func::FuncOp function, runtime::Signature &signature) {
  auto mark = [](runtime::Parameter &type) {
    type.shardedRows = std::exchange(type.shape.front(), runtime::kDynamic);
  };
  for (auto [i, type] : llvm::enumerate(signature.arguments))
    if (isSharded(function, i))
      mark(type);

  MLIRContext *context = function.getContext();
  ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
  OwningOpRef<ModuleOp> copy = function->getParentOfType<ModuleOp>().clone();
  PassManager pm(context);
  buildPartitionPipeline(pm);
  if (failed(pm.run(*copy)))
    return;
  auto partitioned = copy->lookupSymbol<func::FuncOp>(function.getName());
  for (auto [i, type] : llvm::enumerate(signature.results))
    if (partitioned.getResultAttr(i, kShardAttrName))
      mark(type);
}

std::optional<runtime::Signature> iu::getSignature(func::FuncOp function) {
  if (!llvm::all_of(function.getArgumentTypes(), isHostType) ||
      !llvm::all_of(function.getResultTypes(), isHostType))
    return std::nullopt;
  runtime::Signature signature;
  for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
    signature.arguments.push_back(getParameter(type, isDonated(function, i),
                                               getArgumentLayout(function, i)));
  for (Type type : function.getResultTypes())
    signature.results.push_back(getParameter(type));
  signature.isCollective = isCollective(function);
  if (signature.isCollective)
    markShards(function, signature);
  return signature;
}

void *iu::getVectorMathLibrary() {
  // `tanhf` is among the routines that came last, in glibc 2.35.
  static void *library = dlopen("libmvec.so.1", RTLD_NOW);
  return library && dlsym(library, "_ZGVbN4v_tanhf") ? library : nullptr;
}

static VectorSupport getVectorSupport(const llvm::TargetMachine &machine) {
  if (!machine.getTargetTriple().isX86())
    return {/*bits=*/128, /*hasMathLibrary=*/false};
  auto has = [&](StringRef features) {
    return machine.getMCSubtargetInfo()->checkFeatures(features);
  };
  unsigned bits = has("+avx2,+fma") ? 256 : 128;
  return {has("+avx512f") ? 512 : bits, getVectorMathLibrary() != nullptr};
}

CodeGenerator::CodeGenerator(ModuleOp source, Processor processor)
    : source(source), processor(std::move(processor)) {}
CodeGenerator::~CodeGenerator() = default;

/// Names the first op that was not lowered. LLVM would report it too, but in
/// its own terms.
static LogicalResult verifyLowered(ModuleOp module) {
  // A cast is left only where some other op is, so it is not the cause.
  WalkResult result = module.walk([](Operation *op) -> WalkResult {
    if (isa_and_present<BuiltinDialect, LLVM::LLVMDialect>(op->getDialect()))
      return success();
    return op->emitOpError("cannot be compiled for the CPU");
  });
  return failure(result.wasInterrupted());
}

/// Reports that the host has asked to stop, if it has.
static LogicalResult verifyNotInterrupted(Operation *op) {
  if (runtime::isInterruptRequested())
    return emitError(op->getLoc(), "the compilation was interrupted");
  return success();
}

namespace {
struct InterruptInstrumentation : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *op) override {
    if (failed(verifyNotInterrupted(op)))
      signalPassFailure(pass);
  }
};
} // namespace

FailureOr<ModuleOp> CodeGenerator::lower(const CompileOptions &options,
                                         PipelineStage last) {
  runtime::DefaultFloatMode mode;
  if (options.grain < 0)
    return emitError(source.getLoc(),
                     "expected a grain of at least 0, but found ")
           << options.grain;
  if (failed(createTargetMachine()))
    return failure();
  PassManager pm(source->getName());
  pm.addInstrumentation(std::make_unique<InterruptInstrumentation>());
  addCompilerStages(pm, options, last, getVectorSupport(*machine));
  lowered = source.clone();
  if (failed(pm.run(*lowered)) ||
      (last == PipelineStage::Lower && failed(verifyLowered(*lowered))))
    return failure();
  return *lowered;
}

LogicalResult CodeGenerator::createTargetMachine() {
  static const bool hasNoTarget = llvm::InitializeNativeTarget() ||
                                  llvm::InitializeNativeTargetAsmPrinter();
  llvm::Triple triple = processor.getTriple();
  if (!processor.triple.empty() &&
      (!triple.isOSLinux() ||
       !llvm::is_contained({llvm::Triple::aarch64, llvm::Triple::x86_64},
                           triple.getArch())))
    return emitError(source.getLoc(), "expected the triple aarch64-linux-gnu "
                                      "or x86_64-linux-gnu, but found '")
           << processor.triple << "'";
  std::string reason;
  const llvm::Target *target =
      hasNoTarget ? nullptr
                  : llvm::TargetRegistry::lookupTarget(triple, reason);
  if (!target)
    return emitError(source.getLoc(), "LLVM has no back end for ")
           << triple.str();

  llvm::SubtargetFeatures features;
  StringRef cpu = processor.cpu;
  if (cpu.empty())
    cpu = processor.isLikeHost() ? "native" : "generic";
  if (cpu == "native" && processor.isLikeHost()) {
    cpu = llvm::sys::getHostCPUName();
    for (const auto &[feature, isPresent] : llvm::sys::getHostCPUFeatures())
      features.AddFeature(feature, isPresent);
  } else {
    // LLVM would end the process over a CPU that lacks the 64-bit mode.
    std::unique_ptr<llvm::MCSubtargetInfo> info(
        target->createMCSubtargetInfo(triple, "", ""));
    bool isKnown = info->isCPUStringValid(cpu);
    if (isKnown && triple.isX86()) {
      info->setDefaultFeatures(cpu, cpu, "");
      isKnown = info->checkFeatures("+64bit");
    }
    if (!isKnown)
      return emitError(source.getLoc(), "'")
             << cpu << "' is not a CPU of " << triple.getArchName();
  }

  // LLVM takes Zen's gathers and scatters to be faster than plain accesses.
  if (cpu.starts_with("znver"))
    for (StringRef feature : {"prefer-no-gather", "prefer-no-scatter"})
      features.AddFeature(feature);

  llvm::TargetOptions options;
  // A fused multiply-add rounds once, where NumPy rounds twice.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  machine.reset(target->createTargetMachine(triple, cpu, features.getString(),
                                            options, llvm::Reloc::PIC_));
  return success();
}

StringRef CodeGenerator::getKernels() const {
  auto global =
      lowered.get().lookupSymbol<LLVM::GlobalOp>(cuda::kKernelsSymbol);
  return global ? cast<StringAttr>(global.getValueAttr()).getValue() : "";
}

std::string CodeGenerator::getPtx() const {
  std::string text;
  for (const auto &[chip, ptx] :
       runtime::cuda::KernelImage::decode(getKernels().str().c_str()).ptx)
    text += ptx;
  return text;
}

std::string CodeGenerator::getCPU() const {
  StringRef name = machine->getTargetCPU();
  return (name == "generic" ? machine->getTargetTriple().getArchName() : name)
      .str();
}

llvm::Module *CodeGenerator::translate() {
  runtime::DefaultFloatMode mode;
  registerBuiltinDialectTranslation(*source.getContext());
  registerLLVMDialectTranslation(*source.getContext());
  context = std::make_unique<llvm::LLVMContext>();
  translated = translateModuleToLLVMIR(*lowered, *context, "iu");
  if (!translated)
    return nullptr;
  translated->setTargetTriple(machine->getTargetTriple());
  translated->setDataLayout(machine->createDataLayout());
  return translated.get();
}

/// The lowering has already shaped the loops, and they mostly wait for memory.
/// `default<O3>` makes them no faster, and takes longer to compile.
/// `deadargelim` drops the fields of memrefs that a function does not use.
static constexpr StringLiteral kOptimizations =
    "function(instsimplify),deadargelim,cgscc(inline),function("
    "lower-expect,instsimplify,mem2reg,simplifycfg,early-cse,"
    "instcombine<no-verify-fixpoint>,sroa<preserve-cfg>,"
    "loop-mssa(loop-rotate,licm,simple-loop-unswitch<nontrivial>),"
    "loop(loop-idiom,indvars,loop-deletion),"
    "loop-vectorize<interleave-forced-only>,"
    "instcombine<no-verify-fixpoint>,simplifycfg)";

/// x86 lowers a select of floats to a branch, which data would often make it
/// mispredict, unless the condition compares floats. So select on the bits.
static void keepSelectsBranchless(llvm::Function &function) {
  for (llvm::Instruction &instruction :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    auto *select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
    if (!select || !select->getType()->isFloatingPointTy())
      continue;
    llvm::IRBuilder<> b(select);
    llvm::MDNode *unpredictable =
        llvm::MDBuilder(b.getContext()).createUnpredictable();
    select->setMetadata(llvm::LLVMContext::MD_unpredictable, unpredictable);
    if (llvm::isa<llvm::FCmpInst>(select->getCondition()))
      continue;
    llvm::Type *bits = b.getIntNTy(select->getType()->getScalarSizeInBits());
    llvm::Value *ifTrue = b.CreateBitCast(select->getTrueValue(), bits);
    llvm::Value *ifFalse = b.CreateBitCast(select->getFalseValue(), bits);
    llvm::Value *chosen =
        b.CreateSelect(select->getCondition(), ifTrue, ifFalse, "", select);
    select->replaceAllUsesWith(b.CreateBitCast(chosen, select->getType()));
    select->eraseFromParent();
  }
}

/// Returns whether the back end's optimizations could matter to `instruction`.
static bool computes(const llvm::Instruction &instruction) {
  llvm::Type *type = instruction.getType();
  if (type->isVectorTy() || llvm::isa<llvm::IntrinsicInst>(instruction))
    return true;
  if (type->isFloatingPointTy())
    return !llvm::isa<llvm::LoadInst>(instruction);
  return instruction.isBinaryOp() && !type->isIntegerTy(1);
}

/// Most parts of a program over many arrays only pass values from one call to
/// the next. Such a function runs as fast without the back end's optimizations,
/// which take most of its compile time.
static void hurryIfOnlyCalls(llvm::Function &function) {
  constexpr int64_t kMinCalls = 8, kMaxInstructionsPerCall = 32;
  // Variadic calls report failures, and so do not run.
  int64_t calls = llvm::count_if(
      llvm::instructions(function), [](const llvm::Instruction &instruction) {
        const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        return call && !call->getFunctionType()->isVarArg();
      });
  if (calls < kMinCalls ||
      function.getInstructionCount() > calls * kMaxInstructionsPerCall ||
      llvm::any_of(llvm::instructions(function), computes))
    return;
  SmallVector<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>>
      loops;
  llvm::FindFunctionBackedges(function, loops);
  if (!loops.empty())
    return;
  function.addFnAttr(llvm::Attribute::NoInline);
  function.addFnAttr(llvm::Attribute::OptimizeNone);
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(
      [isInterrupted = false](StringRef, const llvm::Any &) mutable {
        isInterrupted = isInterrupted || runtime::isInterruptRequested();
        return !isInterrupted;
      });
  // Without the target machine, LLVM's vectorizer would do nothing.
  llvm::PassBuilder builder(&machine, llvm::PipelineTuningOptions(),
                            std::nullopt, &callbacks);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kOptimizations));
#ifdef IU_SANITIZE
  for (llvm::Function &function : module)
    function.addFnAttr(llvm::Attribute::SanitizeAddress);
  // Nothing runs the constructors of code that is loaded into this process.
  passes.addPass(llvm::AddressSanitizerPass(
      {}, /*UseGlobalGC=*/false, /*UseOdrIndicator=*/false,
      llvm::AsanDtorKind::None, llvm::AsanCtorKind::None));
#endif
  passes.run(module, modules);
  llvm::for_each(module, keepSelectsBranchless);
  llvm::for_each(module, hurryIfOnlyCalls);
}

FailureOr<std::string> CodeGenerator::emit(Format format) {
  if (format == Format::Ptx)
    return getPtx();
  runtime::DefaultFloatMode mode;
  optimize(*translated, *machine);
  if (failed(verifyNotInterrupted(source)))
    return failure();

  SmallString<0> output;
  llvm::raw_svector_ostream os(output);
  if (format == Format::LLVM) {
    os << *translated;
    return std::string(output);
  }
  llvm::legacy::PassManager pm;
  if (machine->addPassesToEmitFile(pm, os, nullptr,
                                   format == Format::Object
                                       ? llvm::CodeGenFileType::ObjectFile
                                       : llvm::CodeGenFileType::AssemblyFile))
    return emitError(source.getLoc(), "LLVM cannot emit code for this CPU");
  pm.run(*translated);
  return std::string(output);
}
