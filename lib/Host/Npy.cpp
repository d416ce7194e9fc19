//===- Npy.cpp - NumPy's file format --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A file is a magic string, a version, the length of the header, the header as
// a Python dictionary, and the elements.
//
//===----------------------------------------------------------------------===//

#include "Host/Npy.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/Support/EndianStream.h"

#include <algorithm>

using namespace mlir;
using namespace mlir::iu;

static constexpr StringLiteral kMagic = "\x93NUMPY";
/// NumPy's own limit is 10,000.
static constexpr size_t kMaxHeaderBytes = size_t(1) << 20;

namespace {
struct Header {
  std::optional<StringRef> descr;
  std::optional<bool> isFortranOrder;
  std::optional<SmallVector<int64_t>> shape;
};

class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  llvm::Expected<Header> parse();

private:
  bool consume(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }
  std::optional<StringRef> parseString();
  llvm::Error expected(StringRef what) const;
  llvm::Error parseShape(SmallVector<int64_t> &shape);
  llvm::Error parseEntry(Header &header);

  StringRef rest;
};
} // namespace

std::optional<StringRef> HeaderParser::parseString() {
  for (StringRef quote : {"'", "\""}) {
    if (!rest.ltrim().substr(1).contains(quote) || !consume(quote))
      continue;
    StringRef text;
    std::tie(text, rest) = rest.split(quote);
    return text;
  }
  return std::nullopt;
}

static llvm::Error malformed(const Twine &reason) {
  return makeError("its header is malformed: {0}", reason.str());
}

llvm::Error HeaderParser::expected(StringRef what) const {
  StringRef found = rest.trim().take_front(20);
  if (found.empty())
    return malformed("it ends where " + what + " should be");
  std::string escaped;
  llvm::raw_string_ostream(escaped).write_escaped(found);
  return malformed("it has \"" + escaped + "\" where " + what + " should be");
}

llvm::Error HeaderParser::parseShape(SmallVector<int64_t> &shape) {
  if (!consume("("))
    return expected("a tuple");
  while (!consume(")")) {
    int64_t &extent = shape.emplace_back();
    if (rest.consumeInteger(10, extent))
      return expected("an extent below 2^63");
    if (extent < 0)
      return malformed("extent " + Twine(extent) + " is negative");
    // Python 2 marks long integers.
    consume("L");
    if (!consume(",") && !rest.starts_with(")"))
      return expected("',' or ')'");
  }
  return llvm::Error::success();
}

llvm::Error HeaderParser::parseEntry(Header &header) {
  StringRef start = rest;
  std::optional<StringRef> key = parseString();
  if (key != "descr" && key != "fortran_order" && key != "shape") {
    rest = start;
    return expected("one of NumPy's three keys");
  }
  if (!consume(":"))
    return expected("':'");
  if (key == "shape")
    return parseShape(header.shape.emplace());
  if (key == "descr") {
    header.descr = parseString();
    return header.descr ? llvm::Error::success()
                        : expected("a dtype in quotes");
  }
  header.isFortranOrder = consume("True");
  if (!*header.isFortranOrder && !consume("False"))
    return expected("True or False");
  return llvm::Error::success();
}

llvm::Expected<Header> HeaderParser::parse() {
  if (rest.contains("'descr': ["))
    return makeError("it holds records");
  if (!consume("{"))
    return expected("'{'");
  Header header;
  while (!consume("}")) {
    if (llvm::Error error = parseEntry(header))
      return error;
    if (!consume(",") && !rest.starts_with("}"))
      return expected("',' or '}'");
  }
  if (!header.descr)
    return malformed("it has no 'descr'");
  if (!header.isFortranOrder)
    return malformed("it has no 'fortran_order'");
  if (!header.shape)
    return malformed("it has no 'shape'");
  return header;
}

/// Parses all that precedes the elements, and drops it from `contents`.
static llvm::Expected<Header> consumeHeader(StringRef &contents) {
  if (contents.starts_with("PK\x03\x04"))
    return makeError("it is a .npz archive; save one array with numpy.save");
  if (contents.empty())
    return makeError("it is not a .npy file, but empty");
  if (!contents.consume_front(kMagic))
    return makeError("it is not a .npy file");
  if (contents.size() < 6)
    return makeError("its header is cut short");

  unsigned major = uint8_t(contents[0]), minor = uint8_t(contents[1]);
  if (major < 1 || major > 3 || minor != 0)
    return makeError("its format version is {0}.{1}, not 1.0, 2.0 or 3.0",
                     major, minor);
  size_t length = major == 1
                      ? llvm::support::endian::read16le(contents.data() + 2)
                      : llvm::support::endian::read32le(contents.data() + 2);
  contents = contents.drop_front(major == 1 ? 4 : 6);
  if (contents.size() < length)
    return makeError("its header is cut short");
  if (length > kMaxHeaderBytes)
    return makeError("its header has {0} bytes, and the limit is {1}", length,
                     kMaxHeaderBytes);
  StringRef text = contents.take_front(length);
  contents = contents.drop_front(length);
  return HeaderParser(text).parse();
}

namespace {
struct Dtype {
  /// The `descr` of the header, without the byte order.
  StringRef code;
  StringRef name;
  Type type;
};
} // namespace

static SmallVector<Dtype, 0> getDtypes(MLIRContext *context) {
  Builder b(context);
  auto makeUnsigned = [&](unsigned width) {
    return b.getIntegerType(width, /*isSigned=*/false);
  };
  return {{"b1", "bool", b.getI1Type()},
          {"i1", "int8", b.getI8Type()},
          {"i2", "int16", b.getI16Type()},
          {"i4", "int32", b.getI32Type()},
          {"i8", "int64", b.getI64Type()},
          {"i8", "int64", b.getIndexType()},
          {"u1", "uint8", makeUnsigned(8)},
          {"u2", "uint16", makeUnsigned(16)},
          {"u4", "uint32", makeUnsigned(32)},
          {"u8", "uint64", makeUnsigned(64)},
          {"f2", "float16", b.getF16Type()},
          {"V2", "bfloat16", b.getBF16Type()},
          {"f4", "float32", b.getF32Type()},
          {"f8", "float64", b.getF64Type()},
          {"c8", "complex64", ComplexType::get(b.getF32Type())},
          {"c16", "complex128", ComplexType::get(b.getF64Type())}};
}

/// Returns `shape` as a Python tuple.
static std::string formatTuple(ArrayRef<int64_t> shape) {
  return llvm::formatv("({0:$[, ]}{1})",
                       llvm::make_range(shape.begin(), shape.end()),
                       shape.size() == 1 ? "," : "");
}

/// Copies the chosen rows of `elements`, an array of shape `whole`. In Fortran
/// order, its first axis varies fastest.
static llvm::Expected<HostTensor> copyRows(const void *elements, Type element,
                                           ArrayRef<int64_t> whole,
                                           bool isFortranOrder,
                                           RowChoice rows) {
  SmallVector<int64_t> shape(whole);
  if (!shape.empty())
    shape[0] = llvm::divideCeil(std::max<int64_t>(shape[0] - rows.first, 0),
                                rows.step);
  llvm::Expected<HostTensor> tensor = HostTensor::allocate(element, shape);
  if (!tensor || tensor->getBytes().empty())
    return tensor;

  // In row-major order a whole row, or a whole array, is copied at once.
  auto bytes = int64_t(getHostBytes(element));
  size_t rank = isFortranOrder ? shape.size() : size_t(rows.step != 1);
  bytes *= ShapedType::getNumElements(whole.drop_front(rank));
  shape.truncate(rank);
  SmallVector<int64_t> strides, position(rank, 0);
  for (int64_t stride = bytes; strides.size() < rank;
       stride *= whole[strides.size() - 1])
    strides.push_back(stride);
  const char *source =
      static_cast<const char *>(elements) + (rows.first * bytes);
  if (rank != 0)
    strides[0] *= rows.step;

  MutableArrayRef<std::byte> dest = tensor->getBytes();
  for (; !dest.empty(); dest = dest.drop_front(bytes)) {
    std::memcpy(dest.data(), source, bytes);
    for (size_t axis : llvm::reverse(llvm::seq(shape.size()))) {
      source += strides[axis];
      if (++position[axis] < shape[axis])
        break;
      source -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
  return tensor;
}

llvm::Expected<HostTensor> iu::takeRows(const HostTensor &tensor,
                                        RowChoice rows) {
  return copyRows(tensor.getBytes().data(), tensor.getElementType(),
                  tensor.getShape(), /*isFortranOrder=*/false, rows);
}

static void swapBytes(HostTensor &tensor) {
  size_t bytes = getHostBytes(tensor.getElementType());
  if (isa<ComplexType>(tensor.getElementType()))
    bytes /= 2;
  for (auto rest = tensor.getBytes(); !rest.empty();
       rest = rest.drop_front(bytes))
    std::reverse(rest.begin(), rest.begin() + bytes);
}

static bool isConvertibleInteger(Type type) {
  return type.isIntOrIndex() && !type.isInteger(1);
}

static llvm::Expected<HostTensor> convertIntegers(const HostTensor &source,
                                                  Type type, StringRef dtype) {
  unsigned width = getIntegerWidth(type);
  bool isUnsigned = source.getElementType().isUnsignedInteger();
  if (!isUnsigned && width == getIntegerWidth(source.getElementType()))
    return HostTensor(type, source.getShape(), source.getStorage());

  llvm::Expected<HostTensor> result =
      HostTensor::allocate(type, source.getShape());
  if (!result)
    return result;
  for (int64_t i : llvm::seq(source.getNumElements())) {
    llvm::APSInt value(std::get<APInt>(source.load(i)), isUnsigned);
    if (!value.isRepresentableByInt64() ||
        !llvm::isIntN(width, value.getExtValue()))
      return makeError("it holds the {0} value {1}, which does not fit in a "
                       "signed {2}",
                       dtype, value, type);
    result->store(i, APInt(value.extOrTrunc(width)));
  }
  return result;
}

llvm::Expected<HostTensor> iu::parseNpy(StringRef contents, Type wanted,
                                        RowChoice rows) {
  llvm::Expected<Header> header = consumeHeader(contents);
  if (!header)
    return header.takeError();
  ArrayRef<int64_t> shape = *header->shape;
  StringRef code = header->descr->ltrim("<>|=");

  auto dtypes = getDtypes(wanted.getContext());
  const Dtype *dtype =
      llvm::find_if(dtypes, [&](const Dtype &d) { return d.code == code; });
  if (dtype == dtypes.end())
    return makeError("it holds the unsupported dtype '{0}'", *header->descr);

  Type element = getElementTypeOrSelf(wanted);
  bool converts =
      isConvertibleInteger(dtype->type) && isConvertibleInteger(element);
  if (!HostTensor(converts ? element : dtype->type, shape, nullptr)
           .fits(wanted))
    return makeError("it holds {0} of shape {1}", dtype->name,
                     formatTuple(shape));

  // Check the size first, so that a corrupt shape allocates nothing.
  uint64_t bytes = getHostBytes(dtype->type);
  for (int64_t extent : shape)
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, extent);
  if (contents.size() < bytes)
    return makeError(
        "it is cut short: {0} bytes of data are too few for {1} of "
        "shape {2}",
        contents.size(), dtype->name, formatTuple(shape));

  llvm::Expected<HostTensor> tensor = copyRows(
      contents.data(), dtype->type, shape, *header->isFortranOrder, rows);
  if (!tensor)
    return tensor;
  if (header->descr->starts_with(">"))
    swapBytes(*tensor);
  if (element.isInteger(1))
    for (std::byte &flag : tensor->getBytes())
      flag = std::byte(flag != std::byte(0));
  if (converts)
    return convertIntegers(*tensor, element, dtype->name);
  return tensor;
}

void iu::writeNpyHeader(Type type, ArrayRef<int64_t> shape, raw_ostream &os) {
  auto dtypes = getDtypes(type.getContext());
  const Dtype *dtype =
      llvm::find_if(dtypes, [&](const Dtype &d) { return d.type == type; });
  std::string header = llvm::formatv(
      "{{'descr': '{0}{1}', 'fortran_order': False, 'shape': {2}, }",
      getHostBytes(type) == 1 ? "|" : "<", dtype->code, formatTuple(shape));

  // Padding aligns the elements to 64 bytes.
  size_t used = kMagic.size() + 4 + header.size() + 1;
  header.append(llvm::alignTo(used, 64) - used, ' ').push_back('\n');

  assert(header.size() <= UINT16_MAX && "version 1.0 has room for every rank");
  os << kMagic << char(1) << char(0);
  llvm::support::endian::write(os, uint16_t(header.size()),
                               llvm::endianness::little);
  os << header;
}

void iu::writeNpy(const HostTensor &tensor, raw_ostream &os) {
  writeNpyHeader(tensor.getElementType(), tensor.getShape(), os);
  os.write(reinterpret_cast<const char *>(tensor.getBytes().data()),
           tensor.getBytes().size());
}
