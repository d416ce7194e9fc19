//===- Outline.cpp - Moves ops into a function of their own ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/Outline.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::iu;

func::FuncOp iu::createInternalFunction(Location loc, StringRef name,
                                        SymbolTable &symbols) {
  MLIRContext *context = loc.getContext();
  auto function =
      func::FuncOp::create(loc, name, FunctionType::get(context, {}, {}));
  function.setPrivate();
  function->setAttr("llvm.linkage",
                    LLVM::LinkageAttr::get(context, LLVM::Linkage::Internal));
  symbols.insert(function);
  return function;
}

SmallVector<Value> iu::outline(ArrayRef<Operation *> ops, func::FuncOp function,
                               ValueRange leading, ValueRange results) {
  Block *body = function.addEntryBlock();
  IRMapping inner;
  SmallVector<Value> operands;
  auto addParameter = [&](Value value) {
    operands.push_back(value);
    inner.map(value, body->addArgument(value.getType(), value.getLoc()));
  };
  llvm::for_each(leading, addParameter);

  auto b = OpBuilder::atBlockEnd(body);
  auto ret = func::ReturnOp::create(b, function.getLoc(), results);
  for (Operation *op : ops)
    op->moveBefore(ret);
  b.setInsertionPointToStart(body);
  function.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      Value value = use.get();
      if (function.getBody().isAncestor(value.getParentRegion()))
        continue;
      if (!inner.contains(value) && matchPattern(value, m_Constant()))
        b.clone(*value.getDefiningOp(), inner);
      else if (!inner.contains(value))
        addParameter(value);
      use.set(inner.lookup(value));
    }
  });
  function.setType(
      b.getFunctionType(body->getArgumentTypes(), results.getTypes()));
  return operands;
}

SmallVector<Value> iu::outline(Block &block, func::FuncOp function,
                               ValueRange leading) {
  return outline(
      llvm::to_vector(llvm::make_pointer_range(block.without_terminator())),
      function, leading);
}
