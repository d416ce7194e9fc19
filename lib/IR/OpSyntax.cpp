//===- OpSyntax.cpp - Textual form of reads and updates -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// read   ::= value subscript flag* attr-dict `:` types `->` type
// update ::= value subscript `,` value flag* attr-dict `:` types `,` type
// types  ::= type (`[` type (`,` type)* `]`)?
//
//===----------------------------------------------------------------------===//

#include "IR/Syntax.h"

using namespace mlir;
using namespace mlir::iu;

using UnresolvedOperand = OpAsmParser::UnresolvedOperand;

//===----------------------------------------------------------------------===//
// Parsing
//===----------------------------------------------------------------------===//

/// Parses the tensor and its subscript into `operands` and `state`.
static ParseResult parseSelection(OpAsmParser &parser, OperationState &state,
                                  SmallVector<UnresolvedOperand> &operands) {
  if (parser.parseOperand(operands.emplace_back()))
    return failure();
  FailureOr<SubscriptAttr> items = parseSubscript(parser, [&] {
    UnresolvedOperand operand;
    OptionalParseResult result = parser.parseOptionalOperand(operand);
    if (result.has_value())
      operands.push_back(operand);
    return result;
  });
  if (failed(items))
    return failure();
  state.addAttribute("items", *items);
  return success();
}

/// Parses the parenthesized argument of `oob`, `fill` or `acc`.
static ParseResult parseFlagArgument(OpAsmParser &parser, StringRef flag,
                                     Attribute &argument) {
  if (parser.parseLParen())
    return failure();
  if (flag != "oob")
    return failure(parser.parseAttribute(argument) || parser.parseRParen());

  SMLoc loc = parser.getCurrentLocation();
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  std::optional<OobMode> mode = symbolizeOobMode(name);
  if (!mode)
    return parser.emitError(loc, "expected 'error', 'drop', 'clip', 'wrap' or "
                                 "'unchecked', but found '")
           << name << "'";
  argument = OobModeAttr::get(parser.getContext(), *mode);
  return parser.parseRParen();
}

/// Parses flags, in any order, and the attribute dictionary. `ownFlag` is the
/// op's other flag with an argument besides `oob`: `fill` or `acc`.
static ParseResult parseFlags(OpAsmParser &parser, OperationState &state,
                              StringRef ownFlag) {
  Flags flags = Flags::None;
  while (true) {
    SMLoc loc = parser.getCurrentLocation();
    StringRef name;
    if (failed(parser.parseOptionalKeyword(&name)))
      break;

    Flags flag = symbolizeFlags(name).value_or(Flags::None);
    if (state.attributes.get(name) || bitEnumContainsAny(flags, flag))
      return parser.emitError(loc, "expected each flag once, but found '")
             << name << "' again";
    if (flag != Flags::None) {
      flags = flags | flag;
      continue;
    }
    if (name != "oob" && name != ownFlag)
      return parser.emitError(loc, "expected a flag of '")
             << state.name << "', but found '" << name << "'";
    Attribute argument;
    if (parseFlagArgument(parser, name, argument))
      return failure();
    state.addAttribute(name, argument);
  }
  if (flags != Flags::None)
    state.addAttribute("flags", FlagsAttr::get(parser.getContext(), flags));
  return parser.parseOptionalAttrDict(state.attributes);
}

/// Parses the types of the tensor and its subscript, and resolves `operands`.
static ParseResult parseSelectionTypes(OpAsmParser &parser,
                                       OperationState &state,
                                       ArrayRef<UnresolvedOperand> operands) {
  SmallVector<Type> types;
  auto parseType = [&] { return parser.parseType(types.emplace_back()); };
  if (parser.parseColon() || parseType())
    return failure();
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::OptionalSquare,
                                     parseType))
    return failure();
  if (types.size() != operands.size())
    return parser.emitError(loc, "expected a type in brackets for each of the "
                                 "subscript's ")
           << operands.size() - 1 << " SSA values, but found "
           << types.size() - 1;
  return parser.resolveOperands(operands, types, loc, state.operands);
}

ParseResult AtOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<UnresolvedOperand> operands;
  return failure(parseSelection(parser, state, operands) ||
                 parseFlags(parser, state, "fill") ||
                 parseSelectionTypes(parser, state, operands) ||
                 parser.parseArrow() ||
                 parser.parseType(state.types.emplace_back()));
}

ParseResult iu::parseUpdateHead(OpAsmParser &parser, OperationState &state,
                                bool isValueOptional) {
  SmallVector<UnresolvedOperand> operands;
  if (parseSelection(parser, state, operands))
    return failure();

  bool hasValue = succeeded(parser.parseOptionalComma());
  if (!hasValue && !isValueOptional)
    return parser.emitError(parser.getCurrentLocation(),
                            "expected ',' and a value after the subscript");
  UnresolvedOperand value;
  if ((hasValue && parser.parseOperand(value)) ||
      parseFlags(parser, state, "acc") ||
      parseSelectionTypes(parser, state, operands))
    return failure();

  Type valueType;
  if (hasValue && (parser.parseComma() || parser.parseType(valueType) ||
                   parser.resolveOperand(value, valueType, state.operands)))
    return failure();

  if (isValueOptional)
    state.addAttribute(ApplyOp::getOperandSegmentSizeAttr(),
                       parser.getBuilder().getDenseI32ArrayAttr(
                           {1, int32_t(operands.size() - 1), hasValue}));
  state.addTypes(state.operands.front().getType());
  return success();
}

ParseResult iu::parseApplyBody(OpAsmParser &parser, OperationState &state) {
  return parser.parseRegion(*state.addRegion());
}

//===----------------------------------------------------------------------===//
// Printing
//===----------------------------------------------------------------------===//

/// Prints an op up to the end of its subscript's types.
static void printHead(OpAsmPrinter &p, IndexedOpInterface op, Value value,
                      StringRef ownFlag) {
  Subscript subscript = op.getSubscript();
  p << ' ' << op.getTensor();
  printSubscript(p, subscript.getItems(), [&](Value index) { p << index; });
  if (value)
    p << ", " << value;

  if (op.getOob() != OobMode::Error)
    p << " oob(" << stringifyOobMode(op.getOob()) << ')';
  if (Attribute argument = op->getAttr(ownFlag))
    p << ' ' << ownFlag << '(' << argument << ')';
  for (uint32_t bit = 1; bit <= uint32_t(op.getFlags()); bit <<= 1)
    if (op.hasFlag(Flags(bit)))
      p << ' ' << stringifyFlags(Flags(bit));
  p.printOptionalAttrDict(op->getDiscardableAttrDictionary().getValue());

  p << " : " << op.getTensor().getType();
  SmallVector<Value> indices = subscript.getOperands();
  if (!indices.empty())
    p << '[' << ValueRange(indices).getTypes() << ']';
}

void AtOp::print(OpAsmPrinter &p) {
  printHead(p, *this, /*value=*/nullptr, "fill");
  p << " -> " << getType();
}

void iu::printUpdateOp(OpAsmPrinter &printer, UpdateOpInterface op) {
  printHead(printer, op, op.getValue(), "acc");
  if (op.getValue())
    printer << ", " << op.getValue().getType();
  for (Region &body : op->getRegions()) {
    printer << ' ';
    printer.printRegion(body);
  }
}
