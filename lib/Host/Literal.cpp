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

/// Consumes a float, with its sign, that does not overflow `type`.
static std::optional<double> consumeReal(StringRef &text, Type type) {
  if (!text.starts_with("+-"))
    text.consume_front("+");
  double value;
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() ||
      (std::isfinite(value) && std::isinf(roundTo(type, value))))
    return std::nullopt;
  text = StringRef(end, text.end() - end);
  return value;
}

/// Parses `1`, `2j`, `1+2j` or `(1+2j)`.
static std::optional<Scalar> parseComplex(StringRef text, Type part) {
  if (text.starts_with("(") && text.ends_with(")"))
    text = text.drop_front().drop_back();
  std::optional<double> first = consumeReal(text, part);
  if (!first)
    return std::nullopt;
  if (text.empty())
    return std::complex(*first, 0.0);
  if (text == "j")
    return std::complex(0.0, *first);
  bool hasSign = text.starts_with("+") || text.starts_with("-");
  std::optional<double> second = consumeReal(text, part);
  if (!hasSign || !second || text != "j")
    return std::nullopt;
  return std::complex(*first, *second);
}

static std::optional<Scalar> parseScalar(StringRef text, Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return parseComplex(text, complex.getElementType());
  if (type.isFloat()) {
    std::optional<double> value = consumeReal(text, type);
    return value && text.empty() ? std::optional<Scalar>(*value) : std::nullopt;
  }
  if (type.isInteger(1)) {
    bool isTrue = text.equals_insensitive("true") || text == "1";
    if (!isTrue && !text.equals_insensitive("false") && text != "0")
      return std::nullopt;
    return APInt(1, isTrue);
  }
  int64_t value;
  if (!text.starts_with("+-"))
    text.consume_front("+");
  if (text.getAsInteger(10, value) ||
      !llvm::isIntN(getIntegerWidth(type), value))
    return std::nullopt;
  return APInt(getIntegerWidth(type), value, /*isSigned=*/true);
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
                   rest.take_front(20));
}

llvm::Error LiteralParser::parseElement() {
  rest = rest.ltrim();
  StringRef token = rest.take_until([](char c) {
    return c == ',' || c == '[' || c == ']' || llvm::isSpace(c);
  });
  if (token.empty())
    return expected("a number");
  Type type = getElementTypeOrSelf(wanted);
  std::optional<Scalar> element = parseScalar(token, type);
  if (!element)
    return makeError("'{0}' is not a value of type {1}", token, type);
  elements.push_back(*element);
  rest = rest.drop_front(token.size());
  return llvm::Error::success();
}

llvm::Error LiteralParser::parseAxis(size_t axis) {
  if (axis == shape.size())
    return parseElement();
  if (!consume("["))
    return expected("'['");
  int64_t length = 0;
  for (; !consume("]"); ++length) {
    if (llvm::Error error = parseAxis(axis + 1))
      return error;
    if (!consume(",") && !rest.starts_with("]"))
      return expected("',' or ']'");
  }
  if (ShapedType::isStatic(shape[axis]) && shape[axis] != length)
    return makeError("its lists have different lengths, {0} and {1}",
                     shape[axis], length);
  shape[axis] = length;
  return llvm::Error::success();
}

llvm::Expected<HostTensor> LiteralParser::parse() {
  if (llvm::Error error = parseAxis(0))
    return error;
  rest = rest.ltrim();
  if (!rest.empty())
    return expected("the end of the literal");

  // An empty list says nothing of the axes inside it.
  for (auto [extent, wantedExtent] : llvm::zip_equal(shape, wantedShape))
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
