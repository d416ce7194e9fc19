//===- Calls.cpp - Batches calls and derivatives --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A call, an `iu.vjp` or an `iu.jvp` of a function becomes the same op on a
// batched copy of it. The copy's rows do not mix, so its derivative is the
// batch of the rows' derivatives, provided that each row has its own copy of
// what is differentiated. A shared argument in `wrt` is therefore broadcast.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Batching/Batcher.h"
#include "Transforms/Common/Callees.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

static constexpr StringLiteral kInfix = "$vmap";

bool batching::isBatchedCopy(func::FuncOp function) {
  return function.getName().contains(kInfix);
}

VjpOp batching::findPullBack(func::CallOp call) {
  if (call.getOperands().empty())
    return nullptr;
  for (Operation *user : call.getOperand(0).getUsers())
    if (auto vjp = dyn_cast<VjpOp>(user); vjp && isForwardCall(call, vjp))
      return vjp;
  return nullptr;
}

/// Returns the name of a copy of `callee` on batches, which is built on first
/// use. It takes `arguments`: the function's, and then any active rows. The
/// name has the batch's static extent and lists `batched`, as in `f$vmap8.0.2`.
static FailureOr<std::string>
getBatchedCopy(Batcher &batcher, func::FuncOp callee, ValueRange arguments,
               ArrayRef<int64_t> batched, TypeRange results) {
  std::string name = (callee.getName() + kInfix).str();
  if (std::optional<int64_t> size = getConstantIntValue(batcher.getSize()))
    name += std::to_string(*size);
  for (int64_t number : batched)
    name += "." + std::to_string(number);
  if (batcher.getActive())
    name += ".active";
  TensorBuilder b(callee);
  if (SymbolTable::lookupNearestSymbolFrom(callee, b.getStringAttr(name)))
    return name;

  auto copy = func::FuncOp::create(
      b, name, b.getFunctionType(arguments.getTypes(), results));
  copy.setPrivate();
  b.setInsertionPointToStart(copy.addEntryBlock());
  auto ret = func::ReturnOp::create(b);
  b.setInsertionPoint(ret);
  FailureOr<Values> returned = batchFunction(
      b, callee, copy.getArguments().take_front(callee.getNumArguments()),
      batched, batcher.getActive() ? copy.getArguments().back() : Value());
  if (failed(returned))
    return failure();
  ret->setOperands(*returned);
  return name;
}

/// Returns the arguments that `op` differentiates. A call counts those of the
/// `iu.vjp` that will replace it, so that the two stay alike.
static ArrayRef<int64_t> getDifferentiated(Operation *op) {
  if (auto jvp = dyn_cast<JvpOp>(op))
    return jvp.getWrt();
  auto call = dyn_cast<func::CallOp>(op);
  VjpOp vjp = call ? findPullBack(call) : cast<VjpOp>(op);
  return vjp ? vjp.getWrt() : ArrayRef<int64_t>();
}

LogicalResult batching::batchCall(Batcher &batcher, Operation *op) {
  TensorBuilder &b = batcher.getBuilder();
  func::FuncOp callee = getCallee(op);
  ArrayRef<int64_t> wrt = getDifferentiated(op);
  Values arguments;
  SmallVector<int64_t> batched;
  for (auto [number, source] : llvm::enumerate(
           op->getOperands().take_front(callee.getNumArguments()))) {
    bool isBatch =
        batcher.isBatched(source) || llvm::is_contained(wrt, int64_t(number));
    if (isBatch)
      batched.push_back(number);
    arguments.push_back(isBatch ? batcher.getBatch(source)
                                : batcher.get(source));
  }
  if (batched.empty())
    return op->emitOpError("cannot be batched by its seeds if 'wrt' is empty");
  if (Value active = batcher.getActive())
    arguments.push_back(active);

  auto types = llvm::map_to_vector(callee.getResultTypes(), [&](Type type) {
    return Type(batcher.getBatchType(type));
  });
  FailureOr<std::string> name =
      getBatchedCopy(batcher, callee, arguments, batched, types);
  if (failed(name))
    return failure();

  auto getBatches = [&](auto &&sources) {
    return llvm::map_to_vector(sources, [&](Value source) {
      return source ? batcher.getBatch(source) : Value();
    });
  };
  Operation *built = nullptr;
  if (auto vjp = dyn_cast<VjpOp>(op))
    built =
        VjpOp::create(b, *name, types, arguments, getBatches(vjp.getSeeds()),
                      wrt, getBatches(vjp.getIntoValues()));
  else if (auto jvp = dyn_cast<JvpOp>(op))
    built = JvpOp::create(b, *name, types, arguments,
                          getBatches(jvp.getTangents()), wrt);
  else
    built = func::CallOp::create(b, *name, types, arguments);
  batcher.set(op->getResults(), built->getResults());
  return success();
}
