//===- Executable.cpp - Compile a module and call it ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Executable.h"

#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/OpenMP/OpenMPToLLVMIRTranslation.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::iu;

Executable::Executable() = default;
Executable::Executable(Executable &&) noexcept = default;
Executable &Executable::operator=(Executable &&) noexcept = default;
Executable::~Executable() = default;

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

static llvm::StringMap<void *> getRuntimeSymbols() {
  auto address = [](auto *function) {
    return reinterpret_cast<void *>(function);
  };
  return {{"iuFail", address(iuFail)},
          {"iuGetStatus", address(iuGetStatus)},
          {"_mlir_memref_to_llvm_alloc", address(_mlir_memref_to_llvm_alloc)},
          {"_mlir_memref_to_llvm_free", address(_mlir_memref_to_llvm_free)}};
}

/// Names the first op that was not lowered, or function that is not defined.
/// LLVM would report these too, but in its own terms.
static LogicalResult verifyLowered(ModuleOp module) {
  // A cast is left only where some other op is, so it is not the cause.
  WalkResult result = module.walk([](Operation *op) -> WalkResult {
    if (isa_and_present<BuiltinDialect, LLVM::LLVMDialect, omp::OpenMPDialect>(
            op->getDialect()))
      return success();
    return op->emitOpError("cannot be compiled for the CPU");
  });
  if (result.wasInterrupted())
    return failure();

  llvm::sys::DynamicLibrary process =
      llvm::sys::DynamicLibrary::getPermanentLibrary(nullptr);
  llvm::StringMap<void *> runtimeSymbols = getRuntimeSymbols();
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (function.isExternal() && !runtimeSymbols.contains(function.getName()) &&
        !process.getAddressOfSymbol(function.getName().str().c_str()) &&
        !function.symbolKnownUseEmpty(module))
      return function.emitError("function '")
             << function.getName() << "' is called but not defined";
  return success();
}

static llvm::Expected<std::unique_ptr<ExecutionEngine>>
createEngine(ModuleOp module) {
  static const bool hasNoTarget = llvm::InitializeNativeTarget() ||
                                  llvm::InitializeNativeTargetAsmPrinter();
  if (hasNoTarget)
    return makeError("LLVM has no back end for this CPU");
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  registerOpenMPDialectTranslation(*module.getContext());

  auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();

  // Without the target machine, LLVM's vectorizers would do nothing.
  auto optimize = makeOptimizingTransformer(/*optLevel=*/3, /*sizeLevel=*/0,
                                            machine->get());
  ExecutionEngineOptions options;
  options.transformer = optimize;
  options.enableGDBNotificationListener = false;
  options.enablePerfNotificationListener = false;
  auto engine = ExecutionEngine::create(module, options, std::move(*machine));
  if (!engine)
    return engine;

  (*engine)->registerSymbols([](llvm::orc::MangleAndInterner intern) {
    llvm::orc::SymbolMap symbols;
    for (auto &[name, address] : getRuntimeSymbols())
      symbols[intern(name)] = {llvm::orc::ExecutorAddr::fromPtr(address),
                               llvm::JITSymbolFlags::Exported};
    return symbols;
  });
  return engine;
}

FailureOr<Executable> Executable::compile(ModuleOp module,
                                          const Options &options) {
  Executable executable;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic())
      executable.functions[function.getName()].type =
          function.getFunctionType();

  CPUPipelineOptions pipelineOptions;
  pipelineOptions.checkPromises = options.checkPromises;
  pipelineOptions.grain = options.grain;
  pipelineOptions.onFailure = OnFailure::Status;
  PassManager pm(module->getName());
  buildLowerToCPUPipeline(pm, pipelineOptions);
  OwningOpRef<ModuleOp> lowered = module.clone();
  if (failed(pm.run(*lowered)) || failed(verifyLowered(*lowered)))
    return failure();

  auto engine = createEngine(*lowered);
  if (!engine)
    return module.emitError(llvm::toString(engine.takeError()));
  executable.engine = std::move(*engine);
  for (auto &[name, function] : executable.functions) {
    auto address = executable.engine->lookup(getEntryPointName(name));
    if (!address)
      return module.emitError(llvm::toString(address.takeError()));
    function.entryPoint = reinterpret_cast<EntryPoint>(*address);
  }
  return executable;
}

//===----------------------------------------------------------------------===//
// Calling
//===----------------------------------------------------------------------===//

namespace {
/// A memref descriptor of identity layout, whose rank is known at run time.
class Descriptor {
public:
  explicit Descriptor(size_t rank) : words(kSizes + (2 * rank)) {}

  explicit Descriptor(const HostTensor &tensor)
      : Descriptor(tensor.getShape().size()) {
    void *data = tensor.getStorage().get();
    words[kAllocated] = words[kAligned] = reinterpret_cast<intptr_t>(data);
    ArrayRef<int64_t> shape = tensor.getShape();
    llvm::copy(shape, words.begin() + kSizes);
    int64_t stride = 1;
    for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
      words[kSizes + shape.size() + axis] = stride;
  }

  void *getAddress() { return words.data(); }
  std::byte *getAllocated() const { return getPointer(kAllocated); }
  std::byte *getAligned() const { return getPointer(kAligned); }
  ArrayRef<int64_t> getShape() const {
    return ArrayRef(words).slice(kSizes, (words.size() - kSizes) / 2);
  }

private:
  enum : uint8_t { kAllocated, kAligned, kOffset, kSizes };

  std::byte *getPointer(size_t word) const {
    return llvm::bit_cast<std::byte *>(words[word]);
  }

  SmallVector<int64_t, 11> words;
};
} // namespace

/// Takes over the buffer of a result, which the call allocated or was donated.
static llvm::Expected<HostTensor> adopt(const Descriptor &result, Type element,
                                        const runtime::Call &call,
                                        ArrayRef<HostTensor> arguments) {
  runtime::Storage owner = call.share(result.getAllocated());
  for (const HostTensor &argument : arguments)
    if (argument.getStorage().get() == result.getAllocated())
      owner = argument.getStorage();
  HostTensor tensor(element, result.getShape(),
                    runtime::Storage(owner, result.getAligned()));
  if (owner)
    return tensor;
  return tensor.clone();
}

static llvm::Error verifyArguments(StringRef name, FunctionType type,
                                   ArrayRef<HostTensor> arguments) {
  if (!llvm::all_of(type.getResults(), isHostType))
    return makeError("cannot call @{0}, of type {1}", name, type);
  if (arguments.size() != type.getNumInputs())
    return makeError("@{0} takes {1} arguments, but got {2}", name,
                     type.getNumInputs(), arguments.size());
  for (auto [i, argument, wanted] :
       llvm::enumerate(arguments, type.getInputs()))
    if (!isHostType(wanted) || !argument.fits(wanted))
      return makeError("argument {0} of @{1} is {2}, but got {3}", i, name,
                       wanted, argument.getType());
  return llvm::Error::success();
}

llvm::Expected<SmallVector<HostTensor>>
Executable::call(StringRef name, ArrayRef<HostTensor> arguments) const {
  auto found = functions.find(name);
  if (found == functions.end())
    return makeError("there is no public function @{0}", name);
  FunctionType type = found->second.type;
  if (llvm::Error error = verifyArguments(name, type, arguments))
    return error;

  // Slots point into `descriptors`, which therefore must not grow.
  SmallVector<Descriptor, 8> descriptors;
  descriptors.reserve(type.getNumInputs() + type.getNumResults());
  SmallVector<void *, 8> slots;
  for (auto [argument, wanted] : llvm::zip_equal(arguments, type.getInputs())) {
    void *descriptor = descriptors.emplace_back(argument).getAddress();
    slots.push_back(isa<TensorType>(wanted) ? descriptor
                                            : argument.getStorage().get());
  }
  // A descriptor of rank 0 also has room for any scalar.
  for (Type result : type.getResults()) {
    auto tensor = dyn_cast<TensorType>(result);
    slots.push_back(
        descriptors.emplace_back(tensor ? tensor.getRank() : 0).getAddress());
  }

  runtime::Call call;
  found->second.entryPoint(slots.data(), slots.data() + arguments.size());
  if (call.getStatus() != runtime::Status::Success)
    return llvm::make_error<CallError>(call.getStatus(), call.getMessage());

  SmallVector<HostTensor> results;
  for (auto [i, result] : llvm::enumerate(type.getResults())) {
    Descriptor &descriptor = descriptors[arguments.size() + i];
    Type element = getElementTypeOrSelf(result);
    runtime::Storage borrowed(
        runtime::Storage(), static_cast<std::byte *>(descriptor.getAddress()));
    llvm::Expected<HostTensor> tensor =
        isa<TensorType>(result) ? adopt(descriptor, element, call, arguments)
                                : HostTensor(element, {}, borrowed).clone();
    if (!tensor)
      return tensor.takeError();
    results.push_back(std::move(*tensor));
  }
  return results;
}
