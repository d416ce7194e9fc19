//===- SubscriptSyntax.cpp - Textual form of subscripts -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// subscript ::= `[` (item (`,` item)*)? `]`
// item      ::= term | term? `:` term? (`:` term?)? | term `+:` integer
//             | `...` | `new` | `*` value
// term      ::= integer | value
//
//===----------------------------------------------------------------------===//

#include "IR/Syntax.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
class SubscriptParser {
public:
  SubscriptParser(AsmParser &parser,
                  function_ref<OptionalParseResult()> parseOptionalValue)
      : parser(parser), parseOptionalValue(parseOptionalValue) {}

  FailureOr<SubscriptItem> parseItem();

private:
  ParseResult parseOptionalTerm(Term &term);

  AsmParser &parser;
  function_ref<OptionalParseResult()> parseOptionalValue;
};
} // namespace

/// Parses a term into `term`, which stays absent if no term comes next.
ParseResult SubscriptParser::parseOptionalTerm(Term &term) {
  if (OptionalParseResult result = parseOptionalValue(); result.has_value()) {
    term = Value();
    return *result;
  }

  // `parseOptionalInteger` would read `true` as -1.
  SMLoc loc = parser.getCurrentLocation();
  StringRef keyword;
  if (succeeded(parser.parseOptionalKeyword(&keyword, {"true", "false"})))
    return parser.emitError(loc, "expected an integer, but found '")
           << keyword << "'; a mask must be a tensor of i1";

  APInt literal;
  OptionalParseResult result = parser.parseOptionalInteger(literal);
  if (!result.has_value())
    return success();
  if (failed(*result))
    return failure();
  if (!literal.isSignedIntN(64))
    return parser.emitError(loc, "expected an integer that fits in 64 bits, "
                                 "but found ")
           << llvm::toString(literal, 10, /*Signed=*/true);
  term = literal.getSExtValue();
  return success();
}

FailureOr<SubscriptItem> SubscriptParser::parseItem() {
  if (succeeded(parser.parseOptionalEllipsis()))
    return SubscriptItem::ellipsis();
  if (succeeded(parser.parseOptionalKeyword("new")))
    return SubscriptItem::newAxis();

  SMLoc loc = parser.getCurrentLocation();
  bool isUnpack = succeeded(parser.parseOptionalStar());
  Term first;
  if (parseOptionalTerm(first))
    return failure();
  if (isUnpack) {
    if (!first.isValue())
      return parser.emitError(loc, "expected an SSA value after '*'");
    return SubscriptItem::unpack(Value());
  }

  if (succeeded(parser.parseOptionalColon())) {
    Term stop, step;
    if (parseOptionalTerm(stop) ||
        (succeeded(parser.parseOptionalColon()) && parseOptionalTerm(step)))
      return failure();
    return SubscriptItem::slice(first, stop, step);
  }

  if (first.isAbsent())
    return parser.emitError(loc, "expected an integer, an SSA value, a slice, "
                                 "'...' or 'new'");
  if (failed(parser.parseOptionalPlus()))
    return SubscriptItem::index(first);

  Term length;
  if (parser.parseColon() || parseOptionalTerm(length))
    return failure();
  if (!length.isLiteral())
    return parser.emitError(loc, "expected an integer literal after '+:'");
  return SubscriptItem::window(first, length.getLiteral());
}

FailureOr<SubscriptAttr>
iu::parseSubscript(AsmParser &parser,
                   function_ref<OptionalParseResult()> parseOptionalValue) {
  SubscriptParser itemParser(parser, parseOptionalValue);
  SmallVector<SubscriptItem> items;
  auto parseItem = [&]() -> ParseResult {
    FailureOr<SubscriptItem> item = itemParser.parseItem();
    if (failed(item))
      return failure();
    items.push_back(*item);
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseItem))
    return failure();
  return SubscriptAttr::get(parser.getContext(), items);
}

void iu::printSubscript(AsmPrinter &printer, ArrayRef<SubscriptItem> items,
                        function_ref<void(Value)> printValue) {
  auto printTerm = [&](StringRef prefix, Term term) {
    printer << prefix;
    if (term.isLiteral())
      printer << term.getLiteral();
    else if (term.isValue())
      printValue(term.getValue());
  };

  printer << '[';
  llvm::interleaveComma(items, printer, [&](const SubscriptItem &item) {
    switch (item.getKind()) {
    case SubscriptItem::Kind::Index:
      printTerm("", item.getIndex());
      break;
    case SubscriptItem::Kind::Slice:
      printTerm("", item.getStart());
      printTerm(":", item.getStop());
      if (!item.getStep().isAbsent())
        printTerm(":", item.getStep());
      break;
    case SubscriptItem::Kind::Window:
      printTerm("", item.getStart());
      printTerm(" +: ", item.getLength());
      break;
    case SubscriptItem::Kind::Ellipsis:
      printer << "...";
      break;
    case SubscriptItem::Kind::NewAxis:
      printer << "new";
      break;
    case SubscriptItem::Kind::Unpack:
      printTerm("*", item.getIndex());
      break;
    }
  });
  printer << ']';
}

Attribute SubscriptAttr::parse(AsmParser &parser, Type) {
  if (parser.parseLess())
    return {};
  FailureOr<SubscriptAttr> attr =
      parseSubscript(parser, [&]() -> OptionalParseResult {
        if (failed(parser.parseOptionalQuestion()))
          return std::nullopt;
        return success();
      });
  if (failed(attr) || parser.parseGreater())
    return {};
  return *attr;
}

void SubscriptAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printSubscript(printer, getItems(), [&](Value) { printer << '?'; });
  printer << '>';
}
