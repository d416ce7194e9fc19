//===- ConvertToRuntime.cpp - Tasks on the runtime's threads --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Threads/Tasks.h"
#include "Codegen/Common/Outline.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "Workarounds/Lowering.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CONVERTTORUNTIMEPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static Value getField(IndexBuilder &b, Value address, Type record, size_t i) {
  return LLVM::GEPOp::create(b, address.getType(), record, address,
                             ArrayRef<LLVM::GEPArg>{0, int32_t(i)});
}

/// Builds the function that the runtime calls for each task. It loads the
/// captured values from a `record`, and passes them to `task`.
static func::FuncOp buildUnpacker(func::FuncOp task,
                                  LLVM::LLVMStructType record,
                                  SymbolTable &symbols) {
  IndexBuilder b(task);
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  auto unpacker = createInternalFunction(b.getLoc(), "iu.unpack", symbols);
  unpacker.setType(b.getFunctionType({pointer, b.getIndexType()}, {}));
  b.setInsertionPointToStart(unpacker.addEntryBlock());

  SmallVector<Value> operands = {unpacker.getArgument(1)};
  for (auto [i, field] : llvm::enumerate(record.getBody())) {
    Value raw = LLVM::LoadOp::create(
        b, field, getField(b, unpacker.getArgument(0), record, i));
    operands.push_back(
        buildConversionCast(b, raw, task.getArgumentTypes()[i + 1]));
  }
  func::CallOp::create(b, task, operands);
  func::ReturnOp::create(b);
  return unpacker;
}

static LogicalResult convertParallel(ParallelOp op, SymbolTable &symbols,
                                     const LLVMTypeConverter &converter) {
  Block &body = op.getBody().front();
  auto task = createInternalFunction(op.getLoc(), "iu.task", symbols);
  SmallVector<Value> operands = outline(body, task, body.getArguments());
  ValueRange captures = ValueRange(operands).drop_front();
  SmallVector<Type> fields;
  if (!op->getParentOfType<FunctionOpInterface>() ||
      failed(converter.convertTypes(captures.getTypes(), fields)))
    return op.emitOpError("expected to be in a function, and to use only "
                          "memrefs and scalars");
  IndexBuilder b(op);
  if (isOneInteger(op.getTasks())) {
    // Inlined, the task's buffers would add to the caller's stack frame.
    preventInlining(task);
    operands.front() = b.index(0);
    func::CallOp::create(b, task, operands);
    op.erase();
    return success();
  }

  auto record = LLVM::LLVMStructType::getLiteral(op.getContext(), fields);
  Value context = allocateInFrame(b, record);
  for (auto [i, capture] : llvm::enumerate(captures)) {
    Value raw = buildConversionCast(b, capture, fields[i]);
    LLVM::StoreOp::create(b, raw, getField(b, context, record, i));
  }
  func::FuncOp unpacker = buildUnpacker(task, record, symbols);
  Value callee = func::ConstantOp::create(b, unpacker.getFunctionType(),
                                          unpacker.getName());
  Value tasks = op.getTasks();
  LogicalResult result =
      callRuntime(b, symbols, "iuRunTasks", {tasks, callee, context}, {});
  op.erase();
  return result;
}

static LogicalResult convertMaxThreads(MaxThreadsOp op, SymbolTable &symbols) {
  IndexBuilder b(op);
  auto call = callRuntime(b, symbols, "iuGetMaxThreads", {}, op.getType());
  if (failed(call))
    return failure();
  IRRewriter(op).replaceOp(op, *call);
  return success();
}

namespace {
struct ConvertToRuntimePass
    : iu::impl::ConvertToRuntimePassBase<ConvertToRuntimePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    LLVMTypeConverter converter(&getContext());
    auto parallel = [&](ParallelOp op) -> WalkResult {
      return convertParallel(op, symbols, converter);
    };
    auto maxThreads = [&](MaxThreadsOp op) -> WalkResult {
      return convertMaxThreads(op, symbols);
    };
    // The runtime aligns every allocation to a cache line. An `alignment` would
    // make the code allocate more and align it again.
    module.walk([](memref::AllocOp op) {
      if (op.getAlignment() <= uint64_t(kBufferAlignment))
        op.removeAlignmentAttr();
    });
    if (module.walk(parallel).wasInterrupted() ||
        module.walk(maxThreads).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
