//===- Literal.cpp - Arrays as text ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Host/Literal.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

using namespace mlir;
using namespace mlir::iu;

//===----------------------------------------------------------------------===//
// Parsing
//===----------------------------------------------------------------------===//

namespace {
/// A number as it is spelled, before it has a type.
struct Number {
  double real = 0;
  std::optional<double> imaginary;
  /// Whether a part is beyond the range of `f64`.
  bool isExtreme = false;
};
} // namespace

static bool startsWithSign(StringRef text) {
  return text.starts_with("+") || text.starts_with("-");
}

/// Consumes `1`, `2j` or `1+2j`. NumPy pads the last, as in `1. +2.j`.
static std::optional<Number> consumeNumber(StringRef &text) {
  Number number;
  auto consumePart = [&](StringRef &rest, bool mayPadSign) {
    bool isNegative = rest.starts_with("-");
    if (startsWithSign(rest))
      rest = rest.drop_front().ltrim(mayPadSign ? " " : "");
    double value = 0;
    auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
    if (error == std::errc::invalid_argument || startsWithSign(rest))
      return std::optional<double>();
    number.isExtreme |= error == std::errc::result_out_of_range;
    rest = StringRef(end, rest.end() - end);
    return std::optional(isNegative ? -value : value);
  };

  std::optional<double> first = consumePart(text, /*mayPadSign=*/false);
  if (!first)
    return std::nullopt;
  if (text.consume_front("j")) {
    number.imaginary = first;
    return number;
  }
  number.real = *first;
  Number alone = number;
  StringRef rest = text.ltrim(' ');
  if (startsWithSign(rest))
    number.imaginary = consumePart(rest, /*mayPadSign=*/true);
  if (!number.imaginary || !rest.consume_front("j"))
    return alone;
  text = rest;
  return number;
}

static llvm::Expected<Scalar> parseBoolean(StringRef text) {
  // NumPy's scalars are `np.True_` and `np.False_`.
  StringRef word = text;
  if (word.consume_front("np."))
    word.consume_back("_");
  bool isTrue = word.equals_insensitive("true") || text == "1";
  if (!isTrue && !word.equals_insensitive("false") && text != "0")
    return makeError("it is neither true nor false");
  return APInt(1, isTrue);
}

static llvm::Expected<Scalar> parseInteger(StringRef text, Type type) {
  StringRef digits = text.drop_front(startsWithSign(text) ? 1 : 0);
  if (!llvm::all_of(digits, llvm::isDigit))
    return makeError("it is not written as an integer");
  int64_t value;
  if (text.ltrim('+').getAsInteger(10, value) ||
      !llvm::isIntN(getIntegerWidth(type), value))
    return makeError("it is out of range");
  return APInt(getIntegerWidth(type), value, /*isSigned=*/true);
}

/// The caller adds context to errors.
static llvm::Expected<Scalar> parseScalar(StringRef text, Type type) {
  if (type.isInteger(1))
    return parseBoolean(text);
  StringRef rest = text;
  std::optional<Number> number = consumeNumber(rest);
  if (!number || !rest.empty())
    return makeError("it is not a number");
  auto complex = dyn_cast<ComplexType>(type);
  if (number->imaginary && !complex)
    return makeError("it is complex");
  if (type.isIntOrIndex())
    return parseInteger(text, type);

  std::complex<double> value(number->real, number->imaginary.value_or(0));
  auto overflows = [&](double part) {
    return std::isfinite(part) &&
           std::isinf(roundTo(complex ? complex.getElementType() : type, part));
  };
  if (number->isExtreme || overflows(value.real()) || overflows(value.imag()))
    return makeError("it is out of range");
  return complex ? Scalar(value) : Scalar(value.real());
}

namespace {
/// Recurses no deeper than the wanted rank.
class LiteralParser {
public:
  LiteralParser(StringRef text, Type wanted) : rest(text), wanted(wanted) {
    if (auto tensor = dyn_cast<RankedTensorType>(wanted))
      wantedShape = tensor.getShape();
    shape.assign(wantedShape.size(), ShapedType::kDynamic);
  }

  llvm::Expected<HostTensor> parse();

private:
  bool consume(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }
  llvm::Error expected(const Twine &what) const;
  llvm::Error parseElement();
  llvm::Error parseAxis(size_t axis);
  llvm::Error parseStatedShape();
  llvm::Error parseArrayCall();

  StringRef rest;
  Type wanted;
  ArrayRef<int64_t> wantedShape;
  SmallVector<int64_t> shape;
  SmallVector<Scalar> elements;
};
} // namespace

llvm::Error LiteralParser::expected(const Twine &what) const {
  if (rest.empty())
    return makeError("expected {0}, but the literal ends", what.str());
  return makeError("expected {0}, but found '{1}'", what.str(),
                   rest.take_front(20).split('\n').first);
}

static bool endsElement(char c) {
  return StringRef(",[])").contains(c) || llvm::isSpace(c);
}

llvm::Error LiteralParser::parseElement() {
  // Python prints `(1+2j)`, and NumPy `np.float32(1.5)`.
  rest = rest.ltrim();
  StringRef name =
      rest.starts_with("np.")
          ? rest.take_front(3 + rest.substr(3).take_while(llvm::isAlnum).size())
          : "";
  bool isEnclosed = rest.substr(name.size()).starts_with("(");
  if (isEnclosed)
    rest = rest.drop_front(name.size() + 1).ltrim();

  StringRef after = rest;
  if (!consumeNumber(after))
    after = rest;
  StringRef token = rest.drop_back(after.drop_until(endsElement).size());
  if (token.empty())
    return expected("a number");
  Type type = getElementTypeOrSelf(wanted);
  llvm::Expected<Scalar> element = parseScalar(token, type);
  if (!element)
    return makeError("'{0}' is not a value of type {1}: {2}", token, type,
                     llvm::toString(element.takeError()));
  elements.push_back(*element);
  rest = rest.drop_front(token.size());
  return isEnclosed && !consume(")") ? expected("')'") : llvm::Error::success();
}

llvm::Error LiteralParser::parseAxis(size_t axis) {
  if (axis == shape.size())
    return parseElement();
  if (!consume("["))
    return expected("'['");
  int64_t length = 0;
  bool hasCommas = false;
  for (; !consume("]"); ++length) {
    if (llvm::Error error = parseAxis(axis + 1))
      return error;
    bool hasComma = consume(",");
    if (rest.empty())
      return expected(hasComma ? "a number or ']'" : "',' or ']'");
    // Otherwise `[1,5 2,5]` would have four elements.
    if (length != 0 && hasComma != hasCommas && !rest.starts_with("]"))
      return makeError("a list has commas between only some of its items");
    hasCommas = hasComma;
  }
  if (ShapedType::isStatic(shape[axis]) && shape[axis] != length)
    return makeError("its lists have different lengths, {0} and {1}",
                     shape[axis], length);
  shape[axis] = length;
  return llvm::Error::success();
}

/// NumPy prints an array of no elements as `[]`, and then states its shape.
llvm::Error LiteralParser::parseStatedShape() {
  SmallVector<int64_t> stated;
  while (!consume(")")) {
    int64_t &extent = stated.emplace_back();
    if (rest.starts_with("-") || rest.consumeInteger(10, extent))
      return expected("an extent");
    consume(",");
  }
  if (elements.empty() ? !llvm::is_contained(stated, 0) : stated != shape)
    return makeError("its lists do not have the shape that it states");
  shape = stated;
  return llvm::Error::success();
}

/// Parses what follows `array(`. The wanted type stands in for the dtype.
llvm::Error LiteralParser::parseArrayCall() {
  if (llvm::Error error = parseAxis(0))
    return error;
  while (consume(",")) {
    if (consume("dtype="))
      rest = rest.drop_until(endsElement);
    else if (!consume("shape=("))
      return expected("'dtype=' or 'shape='");
    else if (llvm::Error error = parseStatedShape())
      return error;
  }
  return consume(")") ? llvm::Error::success() : expected("')'");
}

llvm::Expected<HostTensor> LiteralParser::parse() {
  if (rest.contains("..."))
    return makeError("it is abbreviated with '...'; save the array with "
                     "numpy.save, and pass that file");
  bool isCall = consume("array(") || consume("np.array(");
  if (llvm::Error error = isCall ? parseArrayCall() : parseAxis(0))
    return error;
  rest = rest.ltrim();
  if (!rest.empty())
    return expected("the end of the literal");

  // An empty list says nothing of the axes inside it.
  for (auto [extent, wantedExtent] : llvm::zip(shape, wantedShape))
    if (ShapedType::isDynamic(extent))
      extent = std::max<int64_t>(wantedExtent, 0);

  llvm::Expected<HostTensor> tensor =
      HostTensor::allocate(getElementTypeOrSelf(wanted), shape);
  if (!tensor)
    return tensor;
  if (!tensor->fits(wanted))
    return makeError("it is a {0}", tensor->getType());
  for (auto [i, element] : llvm::enumerate(elements))
    tensor->store(int64_t(i), element);
  return tensor;
}

llvm::Expected<HostTensor> iu::parseLiteral(StringRef text, Type wanted) {
  return LiteralParser(text, wanted).parse();
}

//===----------------------------------------------------------------------===//
// Printing
//===----------------------------------------------------------------------===//

/// Returns the fewest digits that identify `value` among those of `type`.
static std::string formatReal(double value, Type type) {
  if (std::isnan(value))
    return "nan";
  std::array<char, 32> buffer{};
  auto format = [&](auto... arguments) {
    return StringRef(
        buffer.data(),
        std::to_chars(buffer.begin(), buffer.end(), arguments...).ptr -
            buffer.data());
  };

  double shortest = value;
  for (int digits = 1; !type.isF64() && std::isfinite(value); ++digits) {
    StringRef text = format(value, std::chars_format::general, digits);
    std::from_chars(text.begin(), text.end(), shortest);
    if (roundTo(type, shortest) == value)
      break;
  }
  // Like Python, use an exponent only for very small and very large numbers.
  double magnitude = std::abs(shortest);
  if (magnitude != 0 && (magnitude < 1e-4 || magnitude >= 1e16))
    return format(shortest, std::chars_format::scientific).str();
  StringRef text = format(shortest, std::chars_format::fixed);
  return text.str() + (text.contains('.') ? "" : ".0");
}

static void printScalar(const Scalar &value, Type type, raw_ostream &os) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    auto parts = std::get<std::complex<double>>(value);
    std::string imaginary = formatReal(parts.imag(), complex.getElementType());
    os << formatReal(parts.real(), complex.getElementType())
       << (imaginary.front() == '-' ? "" : "+") << imaginary << 'j';
  } else if (type.isFloat()) {
    os << formatReal(std::get<double>(value), type);
  } else if (type.isInteger(1)) {
    os << (std::get<APInt>(value).isZero() ? "false" : "true");
  } else {
    os << std::get<APInt>(value);
  }
}

static void printAxes(const HostTensor &tensor, ArrayRef<int64_t> shape,
                      int64_t &next, raw_ostream &os) {
  if (shape.empty())
    return printScalar(tensor.load(next++), tensor.getElementType(), os);
  os << '[';
  llvm::interleaveComma(llvm::seq(shape.front()), os, [&](int64_t) {
    printAxes(tensor, shape.drop_front(), next, os);
  });
  os << ']';
}

void iu::printLiteral(const HostTensor &tensor, raw_ostream &os) {
  int64_t next = 0;
  printAxes(tensor, tensor.getShape(), next, os);
}
