//===- SerializeKernels.cpp - Replacing the kernels by their PTX ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Ptx.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "Runtime/CUDA/Format.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SERIALIZEKERNELSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

/// Adds the symbols that `symbols` refer to, transitively.
static void addUsedSymbols(SetVector<Operation *> &symbols,
                           const SymbolTable &table) {
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < symbols.size(); ++i)
    if (auto uses = SymbolTable::getSymbolUses(symbols[i]))
      for (const SymbolTable::SymbolUse &use : *uses)
        if (Operation *used =
                table.lookup(use.getSymbolRef().getRootReference()))
          symbols.insert(used);
}

/// Moves the kernels to a module of their own, with what they use.
static OwningOpRef<ModuleOp> extractKernels(ModuleOp module) {
  SymbolTable table(module);
  SetVector<Operation *> onDevice, onHost;
  Builder b(module);
  for (Operation &op : *module.getBody()) {
    Attribute threads = op.removeAttr(kThreadsAttrName);
    if (!threads)
      continue;
    op.setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
    op.setAttr(NVVM::NVVMDialect::getMaxntidAttrName(), threads);
    // Otherwise ptxas spills a few registers, to fit one more block.
    op.setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
               b.getI32IntegerAttr(1));
    onDevice.insert(&op);
  }
  addUsedSymbols(onDevice, table);
  for (Operation &op : *module.getBody())
    if (!onDevice.contains(&op))
      onHost.insert(&op);
  addUsedSymbols(onHost, table);

  OwningOpRef<ModuleOp> kernels = ModuleOp::create(module.getLoc());
  for (Operation *op : onDevice) {
    kernels->push_back(op->clone());
    if (!onHost.contains(op))
      op->erase();
  }
  return kernels;
}

namespace {
struct SerializeKernelsPass
    : iu::impl::SerializeKernelsPassBase<SerializeKernelsPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect, NVVM::NVVMDialect>();
    registerBuiltinDialectTranslation(registry);
    registerLLVMDialectTranslation(registry);
    registerNVVMDialectTranslation(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    OwningOpRef<ModuleOp> kernels = extractKernels(module);
    SmallVector<std::string> names(chips.begin(), chips.end());
    if (names.empty())
      names.push_back("sm_80");

    runtime::cuda::KernelImage image;
    for (auto function : kernels->getOps<LLVM::LLVMFuncOp>())
      if (function->hasAttr(NVVM::NVVMDialect::getKernelFuncAttrName()))
        image.names.push_back(function.getName().str());
    for (StringRef name : names) {
      FailureOr<unsigned> chip = parseChip(name, module.getLoc());
      if (failed(chip))
        return signalPassFailure();
      FailureOr<std::string> ptx = emitPtx(*kernels, *chip);
      if (failed(ptx))
        return signalPassFailure();
      image.ptx[*chip] = *ptx;
    }
    module.walk([&](LLVM::GlobalOp global) {
      auto report = dyn_cast_if_present<StringAttr>(global.getValueOrNull());
      if (!report || !global.getName().starts_with(kReportPrefix))
        return;
      image.reports.push_back(report.str());
      global.erase();
    });

    std::string text = image.encode();
    auto b = OpBuilder::atBlockBegin(module.getBody());
    LLVM::GlobalOp::create(b, module.getLoc(),
                           LLVM::LLVMArrayType::get(b.getI8Type(), text.size()),
                           /*isConstant=*/true, LLVM::Linkage::Internal,
                           kKernelsSymbol, b.getStringAttr(text));
  }
};
} // namespace
