//===- JitModule.cpp - A module loaded into this process ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/JitModule.h"

#include "Codegen/Common/EntryPoints.h"
#include "Compiler/CodeGenerator.h"
#include "Execution/CodeCache.h"
#include "Runtime/CUDA/Session.h"
#include "Runtime/MPI/Collective.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

#include <dlfcn.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

using namespace mlir;
using namespace mlir::iu;
namespace orc = llvm::orc;

/// Finds a function of the runtime, or of a library that the runtime can see.
static void *findExternal(StringRef name) {
  auto address = [](auto *function) {
    return reinterpret_cast<void *>(function);
  };
  void *own =
      llvm::StringSwitch<void *>(name)
          .Case("iuAnnounceResult", address(iuAnnounceResult))
          .Case("iuCudaClear", address(iuCudaClear))
          .Case("iuCudaFetch", address(iuCudaFetch))
          .Case("iuCudaGetConstant", address(iuCudaGetConstant))
          .Case("iuCudaLaunch", address(iuCudaLaunch))
          .Case("iuCudaScan", address(iuCudaScan))
          .Case("iuCudaSort", address(iuCudaSort))
          .Case("iuExchange", address(iuExchange))
          .Case("iuFail", address(iuFail))
          .Case("iuFailCheck", address(iuFailCheck))
          .Case("iuGetStatus", address(iuGetStatus))
          .Case("iuGetMaxThreads", address(iuGetMaxThreads))
          .Case("iuGetNumRanks", address(iuGetNumRanks))
          .Case("iuGetNumRows", address(iuGetNumRows))
          .Case("iuGetRank", address(iuGetRank))
          .Case("iuMayRecurse", address(iuMayRecurse))
          .Case("iuPoll", address(iuPoll))
          .Case("iuPost", address(iuPost))
          .Case("iuRequireSame", address(iuRequireSame))
          .Case("iuRunTasks", address(iuRunTasks))
          .Case("iuSaveRows", address(iuSaveRows))
          .Case("iuSort", address(iuSort))
          .Case("_mlir_memref_to_llvm_alloc",
                address(_mlir_memref_to_llvm_alloc))
          .Case("_mlir_memref_to_llvm_free", address(_mlir_memref_to_llvm_free))
          .Default(nullptr);
  if (void *math = getVectorMathLibrary(); math && name.starts_with("_ZGV"))
    return dlsym(math, name.str().c_str());
  // Unlike LLVM's search of the process, this also finds the libraries that
  // were loaded only for us, as in a Python extension.
  return own ? own : dlsym(RTLD_DEFAULT, name.str().c_str());
}

static LogicalResult verifyDefined(ModuleOp module) {
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (function.isExternal() && !findExternal(function.getName()) &&
        !function.symbolKnownUseEmpty(module))
      return function.emitError("function '")
             << function.getName() << "' is called but not defined";
  return success();
}

namespace {
struct ExternalGenerator : orc::DefinitionGenerator {
  llvm::Error tryToGenerate(orc::LookupState &, orc::LookupKind,
                            orc::JITDylib &library, orc::JITDylibLookupFlags,
                            const orc::SymbolLookupSet &wanted) override {
    orc::SymbolMap found;
    for (const auto &[name, flags] : wanted)
      if (void *address = findExternal(*name))
        found[name] = {orc::ExecutorAddr::fromPtr(address),
                       llvm::JITSymbolFlags::Exported};
    if (found.empty())
      return llvm::Error::success();
    return library.define(orc::absoluteSymbols(std::move(found)));
  }
};
} // namespace

/// An object file, linked into memory.
class mlir::iu::LoadedObject {
public:
  explicit LoadedObject(std::unique_ptr<orc::ExecutorProcessControl> process)
      : session(std::move(process)), linker(session),
        library(session.createBareJITDylib("iu")) {
    session.setErrorReporter([this](llvm::Error error) {
      linkErrors += llvm::toString(std::move(error)) + "; ";
    });
    library.addGenerator(std::make_unique<ExternalGenerator>());
  }
  ~LoadedObject() { llvm::consumeError(session.endSession()); }

  static llvm::Expected<std::shared_ptr<LoadedObject>> load(StringRef object) {
    auto process = orc::SelfExecutorProcessControl::Create(
        nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
    if (!process)
      return process.takeError();
    auto loaded = std::make_shared<LoadedObject>(std::move(*process));
    if (llvm::Error error = loaded->linker.add(
            loaded->library, llvm::MemoryBuffer::getMemBufferCopy(object)))
      return error;
    return loaded;
  }

  llvm::Expected<runtime::EntryPoint> getEntryPoint(StringRef function) {
    auto symbol = session.lookup({&library}, getEntryPointName(function));
    if (!symbol)
      return llvm::createStringError(linkErrors +
                                     llvm::toString(symbol.takeError()));
    return symbol->getAddress().toPtr<runtime::EntryPoint>();
  }

private:
  std::string linkErrors;
  orc::ExecutionSession session;
  orc::ObjectLinkingLayer linker;
  orc::JITDylib &library;
};

static std::optional<MachineCode> generateCode(ModuleOp module,
                                               const CompileOptions &options) {
#ifdef __GLIBC__
  // The compiler's memory is freed in small pieces, which malloc would keep
  // while the program runs.
  llvm::scope_exit trim([] { malloc_trim(0); });
#endif
  CodeGenerator generator(module);
  FailureOr<ModuleOp> lowered = generator.lower(options);
  if (failed(lowered) || failed(verifyDefined(*lowered)) ||
      !generator.translate())
    return std::nullopt;
  FailureOr<std::string> object = generator.emit(CodeGenerator::Format::Object);
  if (failed(object))
    return std::nullopt;
  return MachineCode{std::move(*object), generator.getKernels().str()};
}

std::shared_ptr<const JitModule>
JitModule::compile(ModuleOp module, const CompileOptions &options) {
  std::optional<CacheEntry> entry = CacheEntry::find(module, options);
  std::optional<MachineCode> code = entry ? entry->load() : std::nullopt;
  if (!code) {
    code = generateCode(module, options);
    if (!code)
      return nullptr;
    if (entry)
      entry->store(*code);
  }

  auto report = [&](llvm::Error error) {
    emitError(module.getLoc(), llvm::toString(std::move(error)));
    return nullptr;
  };
  auto result = std::make_shared<JitModule>();
  if (llvm::Error error =
          LoadedObject::load(code->object).moveInto(result->code))
    return report(std::move(error));

  std::shared_ptr<runtime::cuda::KernelLibrary> kernels;
  if (options.target == Target::CUDA)
    kernels =
        std::make_shared<runtime::cuda::KernelLibrary>(code->kernels.c_str());
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    StringRef name = function.getName();
    std::optional<runtime::Signature> signature = getSignature(function);
    if (!signature) {
      llvm::raw_string_ostream(result->uncallable[name])
          << function.getFunctionType();
      continue;
    }
    auto entryPoint = result->code->getEntryPoint(name);
    if (!entryPoint)
      return report(entryPoint.takeError());
    result->functions[name] = {name.str(), std::move(*signature), *entryPoint,
                               kernels};
  }
  return result;
}

runtime::Status JitModule::lookup(StringRef name,
                                  const runtime::Function *&function) const {
  auto found = functions.find(name);
  if (found != functions.end()) {
    function = &found->second;
    return {};
  }
  if (uncallable.contains(name))
    return {
        IuTypeError,
        ("cannot call @" + name + ", of type " + uncallable.at(name)).str()};
  return {IuTypeError, ("there is no public function @" + name).str()};
}
