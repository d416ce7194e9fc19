//===- LowerChecks.cpp - What a failed check does -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/Checks.h"
#include "IndexedUpdate-c/Types.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::iu {
#define GEN_PASS_DEF_LOWERCHECKSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static_assert(int(FailureKind::Index) == int(IuIndexError) &&
              int(FailureKind::Value) == int(IuValueError) &&
              int(FailureKind::Memory) == int(IuMemoryError));

llvm::cl::ValuesClass iu::getOnFailureValues() {
  return llvm::cl::values(
      clEnumValN(OnFailure::Abort, "abort", "Print the report and abort"),
      clEnumValN(OnFailure::Assert, "assert", "Use cf.assert"),
      clEnumValN(OnFailure::Status, "status",
                 "Hand the report to the runtime and return"));
}

void iu::convertToAssert(CheckOp op) {
  std::string message =
      op.formatReport([](StringRef text) { return text.str(); },
                      [](Value fact) -> std::string {
                        std::optional<int64_t> known =
                            getConstantIntValue(fact);
                        return known ? std::to_string(*known) : "?";
                      });
  OpBuilder builder(op);
  cf::AssertOp::create(builder, op.getLoc(), op.getCondition(), message);
  op.replaceAllUsesWith(op.getCondition());
  op.erase();
}

static std::string escapeForPrintf(StringRef text) {
  return llvm::join(llvm::split(text, '%'), "%%");
}

void iu::convertToCheck(cf::AssertOp op) {
  IndexBuilder(op).check(op.getArg(), FailureKind::Value,
                         llvm::join(llvm::split(op.getMsg(), "{}"), "{ }"));
  op.erase();
}

namespace {
/// Lowers checks to branches out of the function.
class CheckLowering {
public:
  CheckLowering(ModuleOp module, OnFailure onFailure)
      : module(module), symbols(module), onFailure(onFailure) {}

  LogicalResult run();

private:
  LogicalResult exitUnless(IndexBuilder &b, Value condition,
                           function_ref<LogicalResult()> report);
  LogicalResult lowerCheck(CheckOp op);
  LogicalResult propagateFailure(Operation *call);
  SmallVector<Operation *> findCallsThatMayFail();

  FailureOr<Value> callExternal(IndexBuilder &b, StringRef name, Type result,
                                ValueRange fixed, ValueRange variadic = {},
                                bool isVariadic = false);
  Value getString(IndexBuilder &b, const std::string &text);

  ModuleOp module;
  SymbolTable symbols;
  OnFailure onFailure;
  llvm::StringMap<LLVM::GlobalOp> strings;
};
} // namespace

FailureOr<Value> CheckLowering::callExternal(IndexBuilder &b, StringRef name,
                                             Type result, ValueRange fixed,
                                             ValueRange variadic,
                                             bool isVariadic) {
  Operation *existing = symbols.lookup(name);
  if (existing && !isa<LLVM::LLVMFuncOp>(existing))
    return existing->emitOpError("has the name '")
           << name << "', which reporting a failure needs";
  FailureOr<LLVM::LLVMFuncOp> function = LLVM::lookupOrCreateFn(
      b, module, name, llvm::to_vector(fixed.getTypes()), result, isVariadic);
  if (failed(function))
    return failure();
  SmallVector<Value> operands = fixed;
  llvm::append_range(operands, variadic);
  return LLVM::CallOp::create(b, *function, operands).getResult();
}

Value CheckLowering::getString(IndexBuilder &b, const std::string &text) {
  LLVM::GlobalOp &global = strings[text];
  if (!global) {
    OpBuilder detached(b.getContext());
    StringRef terminated(text.c_str(), text.size() + 1);
    global = LLVM::GlobalOp::create(
        detached, b.getLoc(),
        LLVM::LLVMArrayType::get(b.getI8Type(), terminated.size()),
        /*isConstant=*/true, LLVM::Linkage::Private,
        "iu.report." + std::to_string(strings.size()),
        b.getStringAttr(terminated));
    symbols.insert(global, module.getBody()->begin());
  }
  return LLVM::AddressOfOp::create(b, global);
}

/// Splits the block at the insertion point. Unless `condition` holds, the code
/// runs `report` and returns; the runtime frees what the call has allocated.
LogicalResult CheckLowering::exitUnless(IndexBuilder &b, Value condition,
                                        function_ref<LogicalResult()> report) {
  Block *block = b.getInsertionBlock();
  auto function = dyn_cast<func::FuncOp>(block->getParentOp());
  if (!function)
    return b.emitError("cannot leave the function from inside '")
           << block->getParentOp()->getName() << "' if this op fails";

  Block *rest = block->splitBlock(b.getInsertionPoint());
  Block *exit = b.createBlock(&function.getBody(), function.getBody().end());
  if (failed(report()))
    return failure();
  func::ReturnOp::create(
      b,
      llvm::map_to_vector(function.getResultTypes(), [&](Type type) -> Value {
        return ub::PoisonOp::create(b, type);
      }));

  // The weights that Clang gives to `[[likely]]`.
  b.setInsertionPointToEnd(block);
  cf::CondBranchOp::create(b, condition, rest, exit).setWeights({2000, 1});
  return success();
}

LogicalResult CheckLowering::lowerCheck(CheckOp op) {
  IndexBuilder b(op);
  op.replaceAllUsesWith(b.boolean(true));
  Type voidType = LLVM::LLVMVoidType::get(b.getContext());

  LogicalResult result =
      exitUnless(b, op.getCondition(), [&]() -> LogicalResult {
        std::string format =
            op.formatReport(escapeForPrintf, [](Value) { return "%lld"; });
        SmallVector<Value> facts =
            llvm::map_to_vector(op.getFacts(), [&](Value fact) -> Value {
              return arith::IndexCastOp::create(b, b.getI64Type(), fact);
            });
        auto getInt = [&](int64_t value) -> Value {
          return arith::ConstantIntOp::create(b, b.getI32Type(), value);
        };

        if (onFailure == OnFailure::Status)
          return callExternal(
              b, "iuFail", voidType,
              {getInt(int64_t(op.getKind())), getString(b, format)}, facts,
              /*isVariadic=*/true);
        constexpr int kStandardError = 2;
        if (failed(callExternal(
                b, "dprintf", b.getI32Type(),
                {getInt(kStandardError), getString(b, format + "\n")}, facts,
                /*isVariadic=*/true)))
          return failure();
        return callExternal(b, "abort", voidType, {});
      });
  op.erase();
  return result;
}

LogicalResult CheckLowering::propagateFailure(Operation *call) {
  IndexBuilder b(call);
  b.setInsertionPointAfter(call);
  FailureOr<Value> status = callExternal(b, "iuGetStatus", b.getI32Type(), {});
  if (failed(status))
    return failure();
  return exitUnless(b, b.eq(b.toIndex(*status), 0), [] { return success(); });
}

SmallVector<Operation *> CheckLowering::findCallsThatMayFail() {
  DenseMap<Operation *, SmallVector<Operation *>> callsOfFunction;
  SetVector<Operation *> failing;
  module.walk([&](Operation *op) {
    if (auto call = dyn_cast<func::CallOp>(op))
      callsOfFunction[symbols.lookup(call.getCallee())].push_back(op);
    if (isa<CheckOp, func::CallIndirectOp>(op) || op->hasAttr(kMayFailAttrName))
      failing.insert(op);
  });
  for (size_t i = 0; i < failing.size(); ++i) {
    auto calls =
        callsOfFunction.find(failing[i]->getParentOfType<func::FuncOp>());
    if (calls == callsOfFunction.end())
      continue;
    failing.insert_range(calls->second);
    callsOfFunction.erase(calls);
  }
  failing.remove_if(llvm::IsaPred<CheckOp>);
  return SmallVector<Operation *>(failing.getArrayRef());
}

LogicalResult CheckLowering::run() {
  if (onFailure == OnFailure::Status) {
    module.walk(convertToCheck);
    for (Operation *call : findCallsThatMayFail())
      if (failed(propagateFailure(call)))
        return failure();
  }

  // From the back, each split moves only the ops up to the next check.
  SmallVector<CheckOp> checks;
  module.walk([&](CheckOp op) { checks.push_back(op); });
  return success(llvm::all_of(llvm::reverse(checks), [&](CheckOp op) {
    return succeeded(lowerCheck(op));
  }));
}

/// With no guard between them, upstream folds two casts into one even if that
/// changes the rank. The check before the second lets no call reach it.
static void dropImpossibleCast(memref::CastOp op) {
  auto first = op.getSource().getDefiningOp<memref::CastOp>();
  if (!first)
    return;
  auto from = dyn_cast<MemRefType>(first.getSource().getType());
  auto to = dyn_cast<MemRefType>(op.getType());
  if (from && to && from.getRank() != to.getRank())
    IRRewriter(op).replaceOpWithNewOp<ub::PoisonOp>(op, to);
}

namespace {
struct LowerChecksPass : iu::impl::LowerChecksPassBase<LowerChecksPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](GuardOp guard) {
      guard.replaceAllUsesWith(guard.getSource());
      guard.erase();
    });
    getOperation().walk(dropImpossibleCast);
    if (onFailure == OnFailure::Assert)
      getOperation().walk(convertToAssert);
    else if (failed(CheckLowering(getOperation(), onFailure).run()))
      signalPassFailure();
  }
};
} // namespace
