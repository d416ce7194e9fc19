//===- DerivativeOps.cpp - iu.vjp and iu.jvp ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// vjp  ::= call `seed` `(` values `)` `wrt` `[` (integer (`into` value)?)* `]`
// jvp  ::= call `tangent` `(` values `)` `wrt` `[` integer* `]`
// call ::= symbol `(` values `)`
//
// Both end in attr-dict `:` function-type. Labels such as C21 refer to the
// constraints in docs/specification.md.
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

using Operands = SmallVector<OpAsmParser::UnresolvedOperand>;

bool iu::isDifferentiable(Type type) {
  if (auto tensorType = dyn_cast<TensorType>(type))
    type = tensorType.getElementType();
  if (auto complexType = dyn_cast<ComplexType>(type))
    type = complexType.getElementType();
  return type.isFloat();
}

static SmallVector<Type> getDifferentiable(TypeRange types) {
  return llvm::filter_to_vector(types, isDifferentiable);
}

static SmallVector<Type> pick(TypeRange types, ArrayRef<int64_t> wrt) {
  return llvm::map_to_vector(wrt, [&](int64_t i) { return types[i]; });
}

void VjpOp::build(OpBuilder &builder, OperationState &state, StringRef callee,
                  TypeRange calleeResults, ValueRange arguments,
                  ValueRange seeds, ArrayRef<int64_t> wrt,
                  ArrayRef<Value> intos) {
  SmallVector<Type> results(calleeResults);
  results.append(pick(arguments.getTypes(), wrt));
  auto isGiven = [](Value into) { return bool(into); };
  SmallVector<bool> adds = llvm::map_to_vector(intos, isGiven);
  adds.resize(wrt.size());
  build(builder, state, results, callee, arguments, seeds,
        llvm::filter_to_vector(intos, isGiven), wrt, adds);
}

void JvpOp::build(OpBuilder &builder, OperationState &state, StringRef callee,
                  TypeRange calleeResults, ValueRange arguments,
                  ValueRange tangents, ArrayRef<int64_t> wrt) {
  SmallVector<Type> results(calleeResults);
  results.append(getDifferentiable(calleeResults));
  build(builder, state, results, callee,
        llvm::to_vector(llvm::concat<Value>(arguments, tangents)), wrt);
}

SmallVector<Value> VjpOp::getIntoValues() {
  auto next = getIntos().begin();
  return llvm::map_to_vector(
      getAdds(), [&](bool adds) { return adds ? *next++ : Value(); });
}

//===----------------------------------------------------------------------===//
// Verification
//===----------------------------------------------------------------------===//

/// C21.
static LogicalResult verifyWrt(ArrayRef<int64_t> wrt, TypeRange arguments,
                               function_ref<InFlightDiagnostic()> emitError) {
  for (auto [i, number] : llvm::enumerate(wrt)) {
    if (number < 0 || number >= int64_t(arguments.size()))
      return emitError() << "expected 'wrt' to list some of the "
                         << arguments.size() << " arguments, but found "
                         << number;
    if (llvm::is_contained(wrt.take_front(i), number))
      return emitError() << "expected 'wrt' to list each argument once, but "
                            "found "
                         << number << " again";
    if (!isDifferentiable(arguments[number]))
      return emitError() << "expected 'wrt' to list float and complex "
                            "arguments, but argument "
                         << number << " is " << arguments[number];
  }
  return success();
}

static LogicalResult verifyTypes(Operation *op, StringRef what,
                                 TypeRange expected, TypeRange found) {
  if (expected == found)
    return success();
  return op->emitOpError("expected ")
         << what << " (" << expected << "), but found (" << found << ")";
}

/// C20. Returns the types of the function's results.
template <typename OpT>
static FailureOr<TypeRange> verifyCallee(OpT op,
                                         SymbolTableCollection &symbols) {
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(op, op.getCalleeAttr());
  if (!callee)
    return op.emitOpError("expected a 'func.func' named ")
           << op.getCalleeAttr() << ", but found none";
  if (failed(verifyTypes(op, "arguments", callee.getArgumentTypes(),
                         op.getArguments().getTypes())))
    return failure();
  return TypeRange(callee.getResultTypes());
}

LogicalResult VjpOp::verify() {
  if (getAdds().size() != getWrt().size() ||
      size_t(llvm::count(getAdds(), true)) != getIntos().size())
    return emitOpError("expected 'adds' to say which of 'wrt' have the ")
           << getIntos().size() << " 'into' operands";
  if (failed(verifyWrt(getWrt(), getArguments().getTypes(),
                       [&] { return emitOpError(); })))
    return failure();
  // C22.
  for (auto [number, into] : llvm::zip_equal(getWrt(), getIntoValues()))
    if (into &&
        failed(verifyTypes(*this, "to add into",
                           getArguments()[number].getType(), into.getType())))
      return failure();
  return success();
}

LogicalResult VjpOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<TypeRange> primal = verifyCallee(*this, symbols);
  if (failed(primal))
    return failure();
  // C22.
  SmallVector<Type> seeds = getDifferentiable(*primal);
  seeds.truncate(std::min(seeds.size(), getSeeds().size()));
  if (failed(verifyTypes(*this, "seeds", seeds, getSeeds().getTypes())))
    return failure();
  // C23.
  SmallVector<Type> results(*primal);
  results.append(pick(getArguments().getTypes(), getWrt()));
  return verifyTypes(*this, "results", results, getResultTypes());
}

LogicalResult JvpOp::verify() {
  if (getInputs().size() < getWrt().size())
    return emitOpError("expected a tangent for each of 'wrt'");
  if (failed(verifyWrt(getWrt(), getArguments().getTypes(),
                       [&] { return emitOpError(); })))
    return failure();
  // C22.
  return verifyTypes(*this, "tangents",
                     pick(getArguments().getTypes(), getWrt()),
                     getTangents().getTypes());
}

LogicalResult JvpOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<TypeRange> primal = verifyCallee(*this, symbols);
  if (failed(primal))
    return failure();
  // C23.
  SmallVector<Type> results(*primal);
  results.append(getDifferentiable(*primal));
  return verifyTypes(*this, "results", results, getResultTypes());
}

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

namespace {
struct Syntax {
  ParseResult parse(OpAsmParser &parser, OperationState &state,
                    StringRef keyword);
  /// Resolves the operands. `implied` holds the types of the seeds, tangents
  /// and `into` operands, which the function type may leave out.
  ParseResult resolve(OpAsmParser &parser, OperationState &state,
                      ArrayRef<Type> implied);

  Operands arguments, directions, intos;
  SmallVector<int64_t> wrt;
  SmallVector<bool> adds;
  FunctionType type;
};
} // namespace

ParseResult Syntax::parse(OpAsmParser &parser, OperationState &state,
                          StringRef keyword) {
  auto parseEntry = [&]() -> ParseResult {
    if (parser.parseInteger(wrt.emplace_back()))
      return failure();
    adds.push_back(keyword == "seed" &&
                   succeeded(parser.parseOptionalKeyword("into")));
    return adds.back() ? parser.parseOperand(intos.emplace_back()) : success();
  };
  FlatSymbolRefAttr callee;
  if (parser.parseAttribute(callee, "callee", state.attributes) ||
      parser.parseOperandList(arguments, AsmParser::Delimiter::Paren) ||
      parser.parseKeyword(keyword) ||
      parser.parseOperandList(directions, AsmParser::Delimiter::Paren) ||
      parser.parseKeyword("wrt") ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                     parseEntry) ||
      parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(type))
    return failure();

  auto emitError = [&] { return parser.emitError(parser.getNameLoc()); };
  if (type.getNumInputs() < arguments.size())
    return emitError() << "expected a type for each of the " << arguments.size()
                       << " arguments, but found " << type.getNumInputs();
  state.addAttribute("wrt", parser.getBuilder().getDenseI64ArrayAttr(wrt));
  state.addTypes(type.getResults());
  return verifyWrt(wrt, type.getInputs().take_front(arguments.size()),
                   emitError);
}

ParseResult Syntax::resolve(OpAsmParser &parser, OperationState &state,
                            ArrayRef<Type> implied) {
  SmallVector<Type> types(type.getInputs());
  llvm::append_range(
      types, implied.drop_front(
                 std::min(implied.size(), types.size() - arguments.size())));
  Operands operands = arguments;
  operands.append(directions);
  operands.append(intos);
  return parser.resolveOperands(operands, types, parser.getNameLoc(),
                                state.operands);
}

ParseResult VjpOp::parse(OpAsmParser &parser, OperationState &state) {
  Syntax syntax;
  if (syntax.parse(parser, state, "seed"))
    return failure();

  ArrayRef<Type> results = syntax.type.getResults();
  SmallVector<Type> implied = getDifferentiable(
      results.drop_back(std::min(results.size(), syntax.wrt.size())));
  if (implied.size() < syntax.directions.size())
    return parser.emitError(parser.getNameLoc(), "expected at most ")
           << implied.size() << " seeds, and a result for each of 'wrt', but "
           << "found " << syntax.directions.size() << " seeds";
  implied.truncate(syntax.directions.size());
  for (auto [number, adds] : llvm::zip_equal(syntax.wrt, syntax.adds))
    if (adds)
      implied.push_back(syntax.type.getInput(number));

  Builder &b = parser.getBuilder();
  state.addAttribute("adds", b.getDenseBoolArrayAttr(syntax.adds));
  state.addAttribute(getOperandSegmentSizeAttr(),
                     b.getDenseI32ArrayAttr({int32_t(syntax.arguments.size()),
                                             int32_t(syntax.directions.size()),
                                             int32_t(syntax.intos.size())}));
  return syntax.resolve(parser, state, implied);
}

ParseResult JvpOp::parse(OpAsmParser &parser, OperationState &state) {
  Syntax syntax;
  if (syntax.parse(parser, state, "tangent"))
    return failure();
  if (syntax.directions.size() != syntax.wrt.size())
    return parser.emitError(parser.getNameLoc(), "expected ")
           << syntax.wrt.size()
           << " tangents, one for each of 'wrt', but found "
           << syntax.directions.size();
  return syntax.resolve(parser, state,
                        pick(syntax.type.getInputs(), syntax.wrt));
}

template <typename OpT>
static void printDerivative(OpAsmPrinter &p, OpT op, StringRef keyword,
                            ValueRange directions, ArrayRef<Value> intos) {
  p << ' ' << op.getCalleeAttr() << '(' << op.getArguments() << ") " << keyword
    << '(' << directions << ") wrt [";
  llvm::interleaveComma(llvm::enumerate(op.getWrt()), p, [&](auto entry) {
    p << entry.value();
    if (!intos.empty() && intos[entry.index()])
      p << " into " << intos[entry.index()];
  });
  p << ']';
  p.printOptionalAttrDict(op->getDiscardableAttrDictionary().getValue());
  p << " : ";
  p.printFunctionalType(op.getArguments().getTypes(), op.getResultTypes());
}

void VjpOp::print(OpAsmPrinter &p) {
  printDerivative(p, *this, "seed", getSeeds(), getIntoValues());
}

void JvpOp::print(OpAsmPrinter &p) {
  printDerivative(p, *this, "tangent", getTangents(), /*intos=*/{});
}
