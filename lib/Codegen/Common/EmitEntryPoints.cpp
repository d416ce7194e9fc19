//===- EmitEntryPoints.cpp - How a host calls compiled functions ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/EntryPoints.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::iu {
#define GEN_PASS_DEF_EMITENTRYPOINTSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static constexpr StringLiteral kInternalPrefix = "iu.internal.";

/// Makes the symbols that `module` defines private, under prefixed names.
static void internalize(ModuleOp module) {
  MLIRContext *context = module.getContext();
  DenseMap<StringAttr, StringAttr> renamed;
  for (auto symbol : module.getOps<SymbolOpInterface>()) {
    if (symbol.isDeclaration())
      continue;
    StringAttr name =
        StringAttr::get(context, kInternalPrefix + symbol.getName());
    renamed[symbol.getNameAttr()] = name;
    symbol.setName(name);
    symbol.setPrivate();
    if (isa<func::FuncOp>(symbol)) {
      symbol->removeAttr(LLVM::LLVMDialect::getEmitCWrapperAttrName());
      symbol->setAttr("llvm.linkage",
                      LLVM::LinkageAttr::get(context, LLVM::Linkage::Internal));
    }
  }

  AttrTypeReplacer replacer;
  replacer.addReplacement([&](SymbolRefAttr reference) {
    StringAttr root = reference.getRootReference();
    return std::pair(SymbolRefAttr::get(renamed.lookup_or(root, root),
                                        reference.getNestedReferences()),
                     WalkResult::skip());
  });
  replacer.recursivelyReplaceElementsIn(module);
}

/// Adds `void iu.entry.<name>(void **arguments, void **results)`.
static LogicalResult emitEntryPoint(func::FuncOp function, StringRef name,
                                    const LLVMTypeConverter &converter) {
  SmallVector<Type> argumentTypes, resultTypes;
  if (failed(
          converter.convertTypes(function.getArgumentTypes(), argumentTypes)) ||
      failed(converter.convertTypes(function.getResultTypes(), resultTypes)))
    return function.emitOpError("expected a signature of memrefs and scalars, "
                                "but found ")
           << function.getFunctionType();

  ImplicitLocOpBuilder b(function.getLoc(), function);
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  auto entry = func::FuncOp::create(b, getEntryPointName(name),
                                    b.getFunctionType({pointer, pointer}, {}));
  b.setInsertionPointToStart(entry.addEntryBlock());

  auto loadPointer = [&](Value pointers, size_t i) -> Value {
    Value address = LLVM::GEPOp::create(b, pointer, pointer, pointers,
                                        ArrayRef<LLVM::GEPArg>{int32_t(i)});
    return LLVM::LoadOp::create(b, pointer, address);
  };

  SmallVector<Value> arguments;
  for (auto [i, type] : llvm::enumerate(argumentTypes)) {
    Value raw =
        LLVM::LoadOp::create(b, type, loadPointer(entry.getArgument(0), i));
    arguments.push_back(
        buildConversionCast(b, raw, function.getArgumentTypes()[i]));
  }
  auto call = func::CallOp::create(b, function, arguments);
  for (auto [i, type] : llvm::enumerate(resultTypes)) {
    Value raw = buildConversionCast(b, call.getResult(i), type);
    LLVM::StoreOp::create(b, raw, loadPointer(entry.getArgument(1), i));
  }
  func::ReturnOp::create(b);
  return success();
}

namespace {
struct EmitEntryPointsPass
    : iu::impl::EmitEntryPointsPassBase<EmitEntryPointsPass> {
  void runOnOperation() override {
    SmallVector<std::pair<func::FuncOp, StringRef>> exported;
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.isPublic())
        exported.emplace_back(function, function.getName());

    internalize(getOperation());
    LLVMTypeConverter converter(&getContext());
    for (auto [function, name] : exported)
      if (failed(emitEntryPoint(function, name, converter)))
        return signalPassFailure();
  }
};
} // namespace
