//===- LowerChecks.cpp - What a failed check does -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/Checks.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "IR/Cause.h"
#include "IndexedUpdate-c/Types.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "Runtime/CheckFormat.h"
#include "Workarounds/Lowering.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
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
                      [](Value formatArg) -> std::string {
                        std::optional<int64_t> known =
                            getConstantIntValue(formatArg);
                        return known ? std::to_string(*known) : "?";
                      });
  OpBuilder builder(op);
  cf::AssertOp::create(builder, op.getLoc(), op.getCondition(), message);
  IRRewriter(op).replaceOp(op, op.getCondition());
}

std::string iu::encodeCheck(CheckOp op) {
  auto failure = runtime::Status::whileRunning(IuStatusCode(op.getKind()),
                                               op.getMessage().str());
  if (auto loc = op.getLoc()->findInstanceOf<FileLineColLoc>())
    failure.location = {loc.getFilename().str(), loc.getLine(),
                        loc.getColumn()};
  failure.cause = getCause(op);
  return runtime::encodeCheck(failure);
}

static std::string escapeForPrintf(StringRef text) {
  return llvm::join(llvm::split(text, '%'), "%%");
}

void iu::convertToCheck(cf::AssertOp op) {
  std::string message = llvm::join(llvm::split(op.getMsg(), "{}"), "{ }");
  setCause(IndexBuilder(op).check(op.getArg(), FailureKind::Value, message),
           getCause(op));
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
                                ValueRange fixed,
                                std::optional<ValueRange> variadic = {});
  Value getString(IndexBuilder &b, const std::string &text);

  ModuleOp module;
  SymbolTable symbols;
  OnFailure onFailure;
  llvm::StringMap<LLVM::GlobalOp> strings;
};
} // namespace

FailureOr<Value>
CheckLowering::callExternal(IndexBuilder &b, StringRef name, Type result,
                            ValueRange fixed,
                            std::optional<ValueRange> variadic) {
  Operation *existing = symbols.lookup(name);
  if (existing && !isa<LLVM::LLVMFuncOp>(existing))
    return existing->emitOpError("has the name '")
           << name << "', which reporting a failure needs";
  FailureOr<LLVM::LLVMFuncOp> function =
      LLVM::lookupOrCreateFn(b, module, name, llvm::to_vector(fixed.getTypes()),
                             result, variadic.has_value());
  if (failed(function))
    return failure();
  SmallVector<Value> operands = fixed;
  llvm::append_range(operands, variadic.value_or(ValueRange()));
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
        SmallVector<Value> formatArgs = llvm::map_to_vector(
            op.getFormatArgs(), [&](Value formatArg) -> Value {
              return arith::IndexCastOp::create(b, b.getI64Type(), formatArg);
            });
        auto getInt = [&](int64_t value) -> Value {
          return arith::ConstantIntOp::create(b, b.getI32Type(), value);
        };

        if (onFailure == OnFailure::Status)
          return callExternal(b, "iuFailCheck", voidType,
                              getString(b, encodeCheck(op)),
                              ValueRange(formatArgs));
        constexpr int kStandardError = 2;
        if (failed(callExternal(
                b, "dprintf", b.getI32Type(),
                {getInt(kStandardError), getString(b, format + "\n")},
                ValueRange(formatArgs))))
          return failure();
        return callExternal(b, "abort", voidType, {});
      });
  op.erase();
  return result;
}

/// Makes the function return after `call` if that has failed.
LogicalResult CheckLowering::propagateFailure(Operation *call) {
  IndexBuilder b(call);
  b.setInsertionPointAfter(call);
  FailureOr<Value> status = callExternal(b, "iuGetStatus", b.getI32Type(), {});
  if (failed(status))
    return failure();
  return exitUnless(b, b.eq(b.toIndex(*status), 0), [] { return success(); });
}

/// Returns the calls that reach a check, an indirect call or a function of the
/// runtime that can fail.
SmallVector<Operation *> CheckLowering::findCallsThatMayFail() {
  DenseMap<Operation *, SmallVector<Operation *>> callsOfFunction;
  SetVector<Operation *> failing;
  module.walk([&](Operation *op) {
    auto call = dyn_cast<func::CallOp>(op);
    if (call ? isFallibleRuntimeCall(call)
             : isa<CheckOp, func::CallIndirectOp>(op))
      failing.insert(op);
    if (!call)
      return;
    Operation *task = getTaskFunction(call, symbols);
    callsOfFunction[task ? task : symbols.lookup(call.getCallee())].push_back(
        op);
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

  // Splitting a block moves all ops after the split. Going from the last check
  // to the first keeps that linear.
  SmallVector<CheckOp> checks;
  module.walk([&](CheckOp op) { checks.push_back(op); });
  return success(llvm::all_of(llvm::reverse(checks), [&](CheckOp op) {
    return succeeded(lowerCheck(op));
  }));
}

namespace {
struct LowerChecksPass : iu::impl::LowerChecksPassBase<LowerChecksPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](GuardOp guard) {
      IRRewriter(guard).replaceOp(guard, guard.getSource());
    });
    poisonRankChangingCasts(getOperation());
    rewriteBackwardAccesses(getOperation());
    if (onFailure == OnFailure::Assert)
      getOperation().walk(convertToAssert);
    else if (failed(CheckLowering(getOperation(), onFailure).run()))
      signalPassFailure();
  }
};
} // namespace
