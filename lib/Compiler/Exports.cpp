//===- Exports.cpp - The C functions of a compiled library ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Exports.h"

#include "Codegen/CUDA/Ptx.h"
#include "Codegen/Common/EntryPoints.h"
#include "Compiler/CodeGenerator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::iu;

/// The text of `IndexedUpdate-c/Types.h`.
static constexpr StringLiteral kTypesHeader =
#include "Compiler/Types.h.inc"
    ;

static constexpr StringLiteral kPreamble = R"(//
// Each function returns a status, whose code is IuSuccess or comes with a
// message. All may be called from many threads at once. IU_NUM_THREADS, or else
// OMP_NUM_THREADS, limits the threads that one call uses. Results do not depend
// on the thread's rounding or flush-to-zero mode.
//
// The caller keeps its arguments. They may have any strides, and a scalar is a
// tensor of rank 0. Only an argument that is marked as donated is written.
//
// The caller owns the results, and frees each with its deleter:
//
//   result->deleter(result);
//
// They are in row-major order. One may lie in a donated argument's memory,
// which the deleter then leaves alone; if that argument has an iu.layout, the
// result has its strides. On failure all results are null.
//
// A function whose name has _into appended writes the results into the caller's
// buffers instead. Each has its result's type and shape, is in row-major order,
// and overlaps no other. It may overlap an argument. On failure their elements
// are unspecified.
)";

static constexpr StringLiteral kCudaNote = R"(
// The functions run on an NVIDIA GPU. If any argument is there, so are the
// results that are tensors; otherwise all are copied there and back. A call with
// results on the GPU may return while its work is still queued on the stream.
// One that sorts or scans needs libIndexedUpdateCUB.so, beside this library or
// on the library path.
//
// This sets the cudaStream_t of the thread's later calls. Null is the default.
)";

static constexpr StringLiteral kMpiNote = R"(
// All ranks of an MPI communicator call a function together if it has a sharded
// argument or sums over ranks. Of P ranks, rank r passes and receives the rows
// r, r + P and so on of a sharded tensor. If one rank fails, all do.
//
// This sets the communicator of the thread's later calls. Pass
// MPI_Comm_c2f(comm). The default is MPI_COMM_WORLD.
)";

std::string iu::makeIdentifier(StringRef name) {
  std::string identifier = name.str();
  llvm::transform(identifier, identifier.begin(),
                  [](char c) { return llvm::isAlnum(c) ? c : '_'; });
  return identifier;
}

FailureOr<SmallVector<Export>> iu::getExports(ModuleOp module,
                                              StringRef prefix) {
  SmallVector<Export> exports;
  llvm::StringMap<StringRef> nameOfSymbol;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    std::optional<runtime::Signature> signature = getSignature(function);
    if (!signature)
      return function.emitOpError("expected a signature of tensors and scalars "
                                  "that DLPack can hold, but found ")
             << function.getFunctionType();

    std::string symbol = makeIdentifier((prefix + "_").str()) +
                         makeIdentifier(function.getName());
    auto [other, isNew] = nameOfSymbol.try_emplace(symbol, function.getName());
    if (!isNew)
      return function.emitOpError("would have the C name '")
             << symbol << "', which @" << other->second << " has";
    exports.push_back({function, symbol, std::move(*signature)});
  }
  if (exports.empty())
    return emitError(module.getLoc(), "the program has no public function");

  SmallVector<Export> both;
  for (const Export &plain : exports) {
    both.push_back(plain);
    std::string symbol = plain.symbol + "_into";
    if (!plain.signature.results.empty() && !nameOfSymbol.contains(symbol) &&
        !module.lookupSymbol(symbol))
      both.push_back(
          {plain.function, symbol, plain.signature, /*takesBuffers=*/true});
  }
  return both;
}

LogicalResult iu::defineExport(const Export &exported, llvm::Module &module) {
  func::FuncOp source = exported.function;
  if (module.getNamedValue(exported.symbol))
    return source.emitOpError("would have the C name '")
           << exported.symbol << "', which the program also calls";
  llvm::TargetLibraryInfoImpl library(module.getTargetTriple());
  if (llvm::LibFunc known{}; library.getLibFunc(exported.symbol, known))
    return source.emitOpError("would have the C name '")
           << exported.symbol << "', which the C library has";
  llvm::Function *entryPoint =
      module.getFunction(getEntryPointName(source.getName()));
  entryPoint->setLinkage(llvm::GlobalValue::InternalLinkage);

  llvm::IRBuilder<> b(module.getContext());
  llvm::Type *pointer = b.getPtrTy();
  // `IuStatus` is returned in two registers, as LLVM returns this pair.
  llvm::Type *status = llvm::StructType::get(b.getInt32Ty(), pointer);
  auto getType = [&](size_t numPointers) {
    return llvm::FunctionType::get(
        status, SmallVector<llvm::Type *>(numPointers, pointer), false);
  };
  unsigned numArguments = source.getNumArguments();
  unsigned numSlots = numArguments + source.getNumResults();
  llvm::Function *function =
      llvm::Function::Create(getType(numSlots), llvm::Function::ExternalLinkage,
                             exported.symbol, module);
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", function));

  llvm::Value *slots = b.CreateAlloca(pointer, b.getInt32(numSlots));
  for (llvm::Argument &slot : function->args())
    b.CreateStore(&slot, b.CreateConstGEP1_32(pointer, slots, slot.getArgNo()));

  std::vector<int64_t> words = exported.signature.encode();
  llvm::Constant *encoded = llvm::ConstantDataArray::get(b.getContext(), words);
  auto *signature = new llvm::GlobalVariable(
      module, encoded->getType(), /*isConstant=*/true,
      llvm::GlobalValue::PrivateLinkage, encoded, "iu.signature");
  llvm::Value *kernels = module.getNamedValue(cuda::kKernelsSymbol);
  SmallVector<llvm::Value *> operands = {
      b.CreateGlobalString(source.getName(), "iu.name"),
      signature,
      entryPoint,
      kernels ? kernels : llvm::Constant::getNullValue(pointer),
      slots,
      b.CreateConstGEP1_32(pointer, slots, numArguments)};
  StringRef callee =
      exported.takesBuffers ? "iuCallEntryPointInto" : "iuCallEntryPoint";
  b.CreateRet(b.CreateCall(
      module.getOrInsertFunction(callee, getType(operands.size())), operands));
  return success();
}

static std::string getStreamSetter(StringRef prefix) {
  return makeIdentifier(prefix) + "_set_stream";
}

static std::string getMemoryReleaser(StringRef prefix) {
  return makeIdentifier(prefix) + "_release_device_memory";
}

static std::string getCommunicatorSetter(StringRef prefix) {
  return makeIdentifier(prefix) + "_set_communicator";
}

static bool hasCollective(ArrayRef<Export> exports) {
  return llvm::any_of(exports, [](const Export &exported) {
    return exported.signature.isCollective;
  });
}

LogicalResult iu::defineControls(ArrayRef<Export> exports, StringRef prefix,
                                 bool isCuda, llvm::Module &module) {
  llvm::IRBuilder<> b(module.getContext());
  auto forward = [&](const std::string &symbol, StringRef callee,
                     ArrayRef<llvm::Type *> inputs,
                     StringRef purpose) -> LogicalResult {
    if (module.getNamedValue(symbol))
      return emitError(exports.front().function->getParentOp()->getLoc())
             << "the C name '" << symbol << "' is needed for " << purpose;
    auto *type = llvm::FunctionType::get(b.getVoidTy(), inputs, false);
    llvm::Function *function = llvm::Function::Create(
        type, llvm::Function::ExternalLinkage, symbol, module);
    b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", function));
    b.CreateCall(module.getOrInsertFunction(callee, type),
                 llvm::to_vector_of<llvm::Value *>(
                     llvm::make_pointer_range(function->args())));
    b.CreateRetVoid();
    return success();
  };
  if (hasCollective(exports))
    return forward(getCommunicatorSetter(prefix), "iuMpiSetCommunicator",
                   {b.getInt32Ty()}, "setting the communicator");
  if (!isCuda)
    return success();
  if (failed(forward(getStreamSetter(prefix), "iuCudaSetStream", {b.getPtrTy()},
                     "setting the stream")))
    return failure();
  return forward(getMemoryReleaser(prefix), "iuCudaReleaseMemory", {},
                 "releasing device memory");
}

static void declareExport(const Export &exported, llvm::raw_ostream &os) {
  func::FuncOp function = exported.function;
  // MLIR escapes the name, so it cannot end the comment.
  os << "\n// The function " << FlatSymbolRefAttr::get(function)
     << (exported.takesBuffers ? ", into the caller's buffers.\n" : ".\n");
  llvm::raw_ostream &types = exported.takesBuffers ? llvm::nulls() : os;
  auto describe = [](const runtime::Parameter &type) {
    return std::string(type.shardedRows ? ", sharded" : "") +
           (type.isDonated ? ", donated\n" : "\n");
  };
  SmallVector<std::string> parameters;
  for (auto [i, type] : llvm::enumerate(function.getArgumentTypes())) {
    types << "//   argument" << i << ": " << type
          << describe(exported.signature.arguments[i]);
    parameters.push_back(llvm::formatv("\n    const DLTensor *argument{0}", i));
  }
  for (auto [i, type] : llvm::enumerate(function.getResultTypes())) {
    types << "//   result" << i << ": " << type
          << describe(exported.signature.results[i]);
    parameters.push_back(llvm::formatv(
        "\n    {0}result{1}",
        exported.takesBuffers ? "const DLTensor *" : "DLManagedTensor **", i));
  }
  os << "IuStatus " << exported.symbol << "("
     << (parameters.empty() ? "void" : llvm::join(parameters, ",")) << ");\n";
}

void iu::writeHeader(ArrayRef<Export> exports, StringRef prefix, StringRef cpu,
                     bool isCuda, llvm::raw_ostream &os) {
  os << "// Generated by iu-compile, for CPUs with the instructions of " << cpu
     << ".\n"
     << kPreamble << '\n'
     << kTypesHeader.drop_front(kTypesHeader.find("#ifndef")) << '\n';

  std::string guard = "IU_LIBRARY_" + makeIdentifier(prefix) + "_H";
  os << "#ifndef " << guard << "\n#define " << guard << "\n\n"
     << "#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
  if (isCuda)
    os << kCudaNote << "void " << getStreamSetter(prefix) << "(void *stream);\n"
       << "\n// Waits for the GPUs, and frees the memory kept for later "
          "calls.\n"
       << "void " << getMemoryReleaser(prefix) << "(void);\n";
  if (hasCollective(exports))
    os << kMpiNote << "void " << getCommunicatorSetter(prefix)
       << "(int communicator);\n";
  for (const Export &exported : exports)
    declareExport(exported, os);
  os << "\n#ifdef __cplusplus\n}\n#endif\n\n#endif // " << guard << '\n';
}
