//===- TraceSubscripts.cpp - Traced reads and updates ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Trace.h"
#include "IR/SubscriptLayout.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::python;

static OobMode getOob(const Access &access) {
  return symbolizeOobMode(access.oob).value();
}

static Flags getFlags(const Access &access) {
  if (access.flags.empty())
    return Flags::None;
  return symbolizeFlags(llvm::join(access.flags, ",")).value();
}

static RankedTensorType getTensorType(Value array) {
  return RankedTensorType::get(getShape(array), getElementTypeOrSelf(array));
}

Subscript Trace::getSubscript(const Access &access) {
  SmallVector<SubscriptItem> items;
  for (const auto &[kind, arguments] : access.items) {
    std::array<Term, 3> terms;
    for (auto [term, argument] : llvm::zip(terms, arguments))
      if (argument)
        term = std::visit([](auto given) { return Term(given); }, *argument);

    if (kind == "index" && terms[0].isValue() &&
        terms[0].getValue().getType().isInteger(1))
      items.push_back(SubscriptItem::index(toTensor(terms[0].getValue())));
    else if (kind == "index")
      items.push_back(SubscriptItem::index(terms[0]));
    else if (kind == "slice")
      items.push_back(SubscriptItem::slice(terms[0], terms[1], terms[2]));
    else if (kind == "window")
      items.push_back(SubscriptItem::window(terms[0], terms[1].getLiteral()));
    else if (kind == "unpack")
      items.push_back(SubscriptItem::unpack(terms[0].getValue()));
    else
      items.push_back(kind == "ellipsis" ? SubscriptItem::ellipsis()
                                         : SubscriptItem::newAxis());
  }
  return Subscript(items);
}

/// Verifies `op`, but not its regions, and says what is wrong with it.
static std::optional<std::string> findFault(Operation *op) {
  std::optional<std::string> fault;
  ScopedDiagnosticHandler handler(
      op->getContext(), [&](Diagnostic &diagnostic) {
        std::string text = diagnostic.str();
        StringRef message = text;
        message.consume_front(
            ("'" + op->getName().getStringRef() + "' op ").str());
        fault = message.str();
      });
  (void)op->getName().verifyInvariants(op);
  return fault;
}

static SubscriptLayout resolve(const Subscript &subscript, Value array) {
  std::string fault;
  ScopedDiagnosticHandler handler(
      array.getContext(),
      [&](Diagnostic &diagnostic) { fault = diagnostic.str(); });
  FailureOr<SubscriptLayout> layout =
      SubscriptLayout::resolve(subscript, getTensorType(array),
                               [&] { return emitError(array.getLoc()); });
  if (failed(layout))
    throw TraceError(TraceError::IndexError, fault);
  return std::move(*layout);
}

int64_t Trace::getIndexedAxis(const Access &access, Value index) {
  SubscriptLayout layout = resolve(getSubscript(access), access.array);
  return llvm::find_if(layout.entries,
                       [&](const auto &entry) {
                         return entry.item.getIndex() == Term(index);
                       })
      ->axis;
}

Value Trace::read(const Access &access, std::optional<Value> fill) {
  Subscript subscript = getSubscript(access);
  SmallVector<int64_t> shape = resolve(subscript, access.array).shape;
  Type type = getElementTypeOrSelf(access.array);
  if (!shape.empty())
    type = RankedTensorType::get(shape, type);
  Attribute fillAttr;
  if (fill)
    matchPattern(*fill, m_Constant(&fillAttr));

  auto op = AtOp::create(b, type, toTensor(access.array),
                         subscript.getOperands(), subscript.getAttr(&context),
                         getOob(access), getFlags(access), fillAttr);
  if (std::optional<std::string> fault = findFault(op)) {
    op.erase();
    throw TraceError(TraceError::IndexError, *fault);
  }
  return op;
}

Value Trace::update(const std::string &name, const Access &access,
                    std::optional<Value> value, const std::optional<Body> &body,
                    bool accumulates) {
  // A read finds the faults of the subscript. Any other is the value's.
  read({access.array, access.items, access.oob,
        llvm::is_contained(access.flags, "absolute")
            ? std::vector<std::string>{"absolute"}
            : std::vector<std::string>{}},
       /*fill=*/std::nullopt)
      .getDefiningOp()
      ->erase();
  std::optional<TracedBlock> traced;
  if (body) {
    SmallVector<Type> elements = {getElementTypeOrSelf(access.array)};
    if (value)
      elements.push_back(getElementTypeOrSelf(*value));
    traced = traceBlock(elements, *body);
  }

  Subscript subscript = getSubscript(access);
  Value tensor = toTensor(access.array);
  auto finish = [&](Operation *op) {
    if (std::optional<std::string> fault = findFault(op)) {
      op->erase();
      throw TraceError(TraceError::ValueError, *fault);
    }
    return toArray(op->getResult(0));
  };
  if (traced) {
    auto op = ApplyOp::create(b, tensor, subscript, value.value_or(nullptr),
                              getOob(access), getFlags(access));
    attach(std::move(*traced), op.getBody(),
           [&](ValueRange results) { YieldOp::create(b, results); });
    return finish(op);
  }

  // The other updates have the same operands and properties.
  OperationState state(b.getLoc(), name);
  state.addOperands(tensor);
  state.addOperands(subscript.getOperands());
  state.addOperands(value.value());
  state.addTypes(tensor.getType());
  state.addAttribute("items", subscript.getAttr(&context));
  state.addAttribute("oob", b.getAttr<OobModeAttr>(getOob(access)));
  state.addAttribute("flags", b.getAttr<FlagsAttr>(getFlags(access)));
  if (accumulates)
    state.addAttribute("acc", TypeAttr::get(b.getF32Type()));
  return finish(b.create(state));
}
