//===- Subscripts.cpp - Reads and updates ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frontend/Support.h"
#include "IR/SubscriptLayout.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::frontend;

/// Runs `verifier`, and turns the diagnostic of a failure into an error.
static llvm::Error captureFailure(MLIRContext *context, BuildError::Kind kind,
                                  function_ref<LogicalResult()> verifier) {
  std::string text;
  ScopedDiagnosticHandler handler(
      context, [&](Diagnostic &diagnostic) { text = diagnostic.str(); });
  if (succeeded(verifier()))
    return llvm::Error::success();
  // Drop the prefix "'iu.at' op", since the user did not write that op.
  StringRef message = text;
  return makeError(
      kind, message.starts_with("'") ? message.split("' op ").second : message);
}

/// Returns the result of `op`, or erases an op that its verifier rejects.
static Expected<Value> keepIfValid(Operation *op, BuildError::Kind kind) {
  if (llvm::Error error = captureFailure(op->getContext(), kind, [&] {
        return op->getName().verifyInvariants(op);
      })) {
    op->erase();
    return error;
  }
  return op->getResult(0);
}

/// Returns the subscript with a tensor in the place of each scalar mask.
static Subscript wrapScalarMasks(FunctionBuilder &b,
                                 const Subscript &subscript) {
  SmallVector<SubscriptItem> items(subscript.getItems());
  for (SubscriptItem &item : items) {
    Term index = item.getIndex();
    if (item.getKind() == SubscriptItem::Kind::Index && index.isValue() &&
        index.getValue().getType().isInteger(1))
      item = SubscriptItem::index(toTensor(b, index.getValue()));
  }
  return Subscript(items);
}

static Expected<SubscriptLayout> resolve(const Subscript &subscript,
                                         Value array) {
  auto type =
      RankedTensorType::get(getShape(array), getElementTypeOrSelf(array));
  FailureOr<SubscriptLayout> layout;
  if (llvm::Error error =
          captureFailure(array.getContext(), BuildError::Kind::Index, [&] {
            layout = SubscriptLayout::resolve(
                subscript, type, [&] { return emitError(array.getLoc()); });
            return LogicalResult(layout);
          }))
    return error;
  return std::move(*layout);
}

Expected<int64_t> FunctionBuilder::getIndexedAxis(const IndexedArray &source,
                                                  Value index) {
  Expected<SubscriptLayout> layout =
      resolve(wrapScalarMasks(*this, source.subscript), source.array);
  if (!layout)
    return layout.takeError();
  for (const SubscriptLayout::Entry &entry : layout->entries)
    if (entry.item.getIndex() == Term(index))
      return entry.axis;
  return makeValueError("the value is not an index of the subscript");
}

Expected<Value> FunctionBuilder::read(const IndexedArray &source,
                                      Attribute fill) {
  Subscript subscript = wrapScalarMasks(*this, source.subscript);
  Expected<SubscriptLayout> layout = resolve(subscript, source.array);
  if (!layout)
    return layout.takeError();
  Type type = getElementTypeOrSelf(source.array);
  if (!layout->shape.empty())
    type = RankedTensorType::get(layout->shape, type);
  return keepIfValid(AtOp::create(*this, type, toTensor(*this, source.array),
                                  subscript.getOperands(),
                                  subscript.getAttr(context), source.oob,
                                  source.flags, fill),
                     BuildError::Kind::Index);
}

/// Verifies an update's subscript with a temporary read, so that its errors
/// have the kind `Index`, and not `Value`.
static llvm::Error verifySubscript(FunctionBuilder &b, IndexedArray target) {
  target.flags = target.flags & Flags::Absolute;
  Expected<Value> read = b.read(target);
  if (read)
    read->getDefiningOp()->erase();
  return read.takeError();
}

static Expected<Value> finishUpdate(FunctionBuilder &b, Operation *op) {
  Expected<Value> result = keepIfValid(op, BuildError::Kind::Value);
  if (!result)
    return result;
  return toArray(b, *result);
}

Expected<Value> FunctionBuilder::update(StringRef name,
                                        const IndexedArray &target, Value value,
                                        Type acc) {
  OperationState state(getLoc(), name);
  if (!state.name.hasInterface<UpdateOpInterface>() ||
      !state.name.hasTrait<OpTrait::ZeroRegions>())
    return makeValueError("expected an update without a region, such as "
                          "'iu.add', but found '" +
                          name + "'");
  if (llvm::Error error = verifySubscript(*this, target))
    return error;

  // All such updates have the same operands and attributes.
  Subscript subscript = wrapScalarMasks(*this, target.subscript);
  state.addOperands(toTensor(*this, target.array));
  state.addOperands(subscript.getOperands());
  state.addOperands(value);
  state.addTypes(state.operands.front().getType());
  state.addAttribute("items", subscript.getAttr(context));
  state.addAttribute("oob", getAttr<OobModeAttr>(target.oob));
  state.addAttribute("flags", getAttr<FlagsAttr>(target.flags));
  if (acc)
    state.addAttribute("acc", TypeAttr::get(acc));
  return finishUpdate(*this, OpBuilder::create(state));
}

Expected<Value> FunctionBuilder::apply(const IndexedArray &target, Value value,
                                       ScalarBody body) {
  if (llvm::Error error = verifySubscript(*this, target))
    return error;
  SmallVector<Type> elements = {getElementTypeOrSelf(target.array)};
  if (value)
    elements.push_back(getElementTypeOrSelf(value));
  Expected<DetachedBlock> detached = buildBlock(*this, elements, asBody(body));
  if (!detached)
    return detached.takeError();

  Subscript subscript = wrapScalarMasks(*this, target.subscript);
  auto op = ApplyOp::create(*this, toTensor(*this, target.array), subscript,
                            value, target.oob, target.flags);
  attach(*this, std::move(*detached), op.getBody(),
         [&](ValueRange results) { YieldOp::create(*this, results); });
  return finishUpdate(*this, op);
}
