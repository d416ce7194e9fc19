//===- Tasks.cpp - Dividing work among CPU threads ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/CPU/Tasks.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::iu;

Value iu::countTasks(IndexBuilder &b, Value work, int64_t grain) {
  if (grain <= 0)
    return b.index(1);
  Value grains = b.div(work, grain);
  Value isSmall = b.le(grains, 1);
  if (isKnownTrue(isSmall))
    return b.index(1);
  auto askRuntime = [&] {
    return b.min(MaxThreadsOp::create(b), b.min(grains, kMaxTasks));
  };
  return b.ifElse(b.negate(isSmall), askRuntime, b.index(1));
}

void iu::forEachTask(IndexBuilder &b, Value tasks,
                     function_ref<void(Value)> body) {
  if (isOneInteger(tasks))
    return body(b.index(0));
  b.fillKernel(ParallelOp::create(b, tasks), 1, [&](ValueRange task) {
    body(task.front());
    YieldOp::create(b);
  });
}

PointRange iu::getShare(IndexBuilder &b, Value total, Value task, Value tasks) {
  if (isOneInteger(tasks))
    return {};
  Value share = b.ceilDiv(total, tasks);
  Value begin = b.min(b.mul(task, share), total);
  return {begin, b.min(b.add(begin, share), total)};
}

RangeLoop::RangeLoop(IndexBuilder &b, ValueRange extents, PointRange range)
    : begin(range.begin), end(range.end), range(range) {
  if (!range) {
    begin = b.index(0);
    end = extents.front();
  } else if (extents.size() > 1) {
    stride = b.product(extents.drop_front());
    begin = b.div(range.begin, stride);
    end = b.ceilDiv(range.end, stride);
  }
}

PointRange RangeLoop::getInnerRange(IndexBuilder &b, Value iv) const {
  if (!stride)
    return {};
  Value first = b.mul(iv, stride);
  return {b.max(b.sub(range.begin, first), 0),
          b.min(b.sub(range.end, first), stride)};
}

static Value walkRange(IndexBuilder &b, ValueRange extents, PointRange range,
                       Value carried, SmallVector<Value> &ivs,
                       function_ref<Value(ValueRange, Value)> body) {
  if (extents.empty())
    return body(ivs, carried);
  RangeLoop loop(b, extents, range);
  auto visit = [&](Value iv, ValueRange inner) -> IndexBuilder::Values {
    ivs.push_back(iv);
    return {walkRange(b, extents.drop_front(), loop.getInnerRange(b, iv),
                      inner.front(), ivs, body)};
  };
  return b.forLoop(loop.begin, loop.end, carried, visit).front();
}

Value iu::forEachPoint(IndexBuilder &b, ValueRange extents, PointRange range,
                       Value init,
                       function_ref<Value(ValueRange, Value)> body) {
  SmallVector<Value> ivs;
  auto walk = [&] { return walkRange(b, extents, range, init, ivs, body); };
  if (!range)
    return walk();
  return b.ifElse(b.lt(range.begin, range.end), walk, init);
}

func::FuncOp iu::createInternalFunction(Location loc, StringRef name,
                                        TypeRange arguments,
                                        SymbolTable &symbols) {
  MLIRContext *context = loc.getContext();
  auto function = func::FuncOp::create(
      loc, name, FunctionType::get(context, arguments, /*results=*/{}));
  function.setPrivate();
  function->setAttr("llvm.linkage",
                    LLVM::LinkageAttr::get(context, LLVM::Linkage::Internal));
  symbols.insert(function);
  return function;
}

func::FuncOp iu::createSeparateFunction(Location loc, SymbolTable &symbols) {
  func::FuncOp function = createInternalFunction(loc, "iu.part", {}, symbols);
  // Upstream's lowering drops `no_inline`.
  function->setAttr("passthrough",
                    Builder(function).getStrArrayAttr({"noinline"}));
  return function;
}

func::FuncOp iu::outlineTask(ParallelOp op, SymbolTable &symbols,
                             SmallVector<Value> &captures) {
  SetVector<Value> used;
  getUsedValuesDefinedAbove(op.getBody(), used);
  Block &body = op.getBody().front();
  IRRewriter rewriter(&body.front());
  for (Value value : used) {
    Value inner;
    if (matchPattern(value, m_Constant())) {
      inner = rewriter.clone(*value.getDefiningOp())->getResult(0);
    } else {
      inner = body.addArgument(value.getType(), value.getLoc());
      captures.push_back(value);
    }
    replaceAllUsesInRegionWith(value, inner, op.getBody());
  }

  rewriter.setInsertionPointToEnd(&body);
  rewriter.replaceOpWithNewOp<func::ReturnOp>(body.getTerminator());

  func::FuncOp function = createInternalFunction(
      op.getLoc(), "iu.task", body.getArgumentTypes(), symbols);
  function.getBody().takeBody(op.getBody());
  return function;
}
