//===- Subscript.cpp - What stands between the brackets -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Subscript.h"

#include "IR/SubscriptLayout.h"
#include "IndexedUpdate/IR/Attributes.h"

using namespace mlir;
using namespace mlir::iu;

llvm::hash_code iu::hash_value(const SubscriptItem &item) {
  llvm::hash_code hash = llvm::hash_value(item.getKind());
  for (Term term : item.getTerms())
    hash = llvm::hash_combine(hash, term.isValue(),
                              term.isLiteral() ? term.getLiteral() : 0);
  return hash;
}

Subscript::Subscript(SubscriptAttr attr, ValueRange operands)
    : items(attr.getItems()) {
  auto operand = operands.begin();
  for (SubscriptItem &item : items)
    for (Term &term : item.terms)
      if (term.isValue())
        term = *operand++;
  assert(operand == operands.end() && "wrong number of index operands");
}

SmallVector<Value> Subscript::getOperands() const {
  SmallVector<Value> operands;
  for (const SubscriptItem &item : items)
    for (Term term : item.terms)
      if (term.isValue())
        operands.push_back(term.getValue());
  return operands;
}

SubscriptAttr Subscript::getAttr(MLIRContext *context) const {
  SmallVector<SubscriptItem> unbound = items;
  for (SubscriptItem &item : unbound)
    for (Term &term : item.terms)
      if (term.isValue())
        term = Value();
  return SubscriptAttr::get(context, unbound);
}

FailureOr<SmallVector<int64_t>>
Subscript::inferShape(RankedTensorType type,
                      function_ref<InFlightDiagnostic()> emitError) const {
  FailureOr<SubscriptLayout> layout =
      SubscriptLayout::resolve(*this, type, emitError);
  if (failed(layout))
    return failure();
  return std::move(layout->shape);
}
