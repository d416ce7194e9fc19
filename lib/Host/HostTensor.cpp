//===- HostTensor.cpp - An array in the host's memory ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Host/HostTensor.h"

#include "Runtime/ABI/Function.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/Support/Endian.h"

#include <cstring>

using namespace mlir;
using namespace mlir::iu;

static_assert(llvm::endianness::native == llvm::endianness::little,
              "narrow elements are accessed as the low bytes of a word");

bool iu::isHostType(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    if (tensor.getEncoding())
      return false;
    type = tensor.getElementType();
  }
  if (auto complex = dyn_cast<ComplexType>(type))
    return isa<Float32Type, Float64Type>(complex.getElementType());
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignless() &&
           llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
      type);
}

unsigned iu::getIntegerWidth(Type type) {
  return type.isIndex() ? IndexType::kInternalStorageBitWidth
                        : type.getIntOrFloatBitWidth();
}

size_t iu::getHostBytes(Type elementType) {
  if (auto complex = dyn_cast<ComplexType>(elementType))
    return 2 * getHostBytes(complex.getElementType());
  return llvm::divideCeil(getIntegerWidth(elementType), 8U);
}

DLDataType iu::getDLPackType(Type elementType) {
  uint8_t code = kDLInt;
  if (elementType.isInteger(1))
    code = runtime::kBoolCode;
  else if (elementType.isFloat())
    code = elementType.isBF16() ? kDLBfloat : kDLFloat;
  else if (isa<ComplexType>(elementType))
    code = kDLComplex;
  return {code, uint8_t(8 * getHostBytes(elementType)), /*lanes=*/1};
}

static APFloat toFloat(Type type, double value) {
  APFloat rounded(value);
  bool isInexact;
  rounded.convert(cast<FloatType>(type).getFloatSemantics(),
                  APFloat::rmNearestTiesToEven, &isInexact);
  return rounded;
}

double iu::roundTo(Type type, double value) {
  return type.isF64() ? value : toFloat(type, value).convertToDouble();
}

llvm::Expected<HostTensor> HostTensor::allocate(Type elementType,
                                                ArrayRef<int64_t> shape) {
  // Even an empty tensor's strides must not overflow, so count 0 as 1.
  uint64_t span = getHostBytes(elementType);
  for (int64_t extent : shape)
    span = llvm::SaturatingMultiply<uint64_t>(span, extent ? extent : 1);
  if (span > uint64_t(INT64_MAX))
    return makeError("cannot allocate a tensor this large");

  size_t bytes = llvm::is_contained(shape, 0) ? 0 : span;
  runtime::Storage storage = runtime::allocateStorage(bytes);
  if (!storage)
    return makeError("cannot allocate {0} bytes", bytes);
  return HostTensor(elementType, shape, std::move(storage));
}

HostTensor HostTensor::adopt(Type elementType, DLManagedTensor *tensor) {
  const DLTensor &view = tensor->dl_tensor;
  return {elementType,
          ArrayRef(view.shape, view.ndim),
          {static_cast<std::byte *>(view.data),
           [tensor](void *) { tensor->deleter(tensor); }}};
}

DLTensor HostTensor::toDLPack() const {
  return {storage.get(),
          {kDLCPU, 0},
          int(shape.size()),
          getDLPackType(elementType),
          const_cast<int64_t *>(shape.data()),
          /*strides=*/nullptr,
          /*byte_offset=*/0};
}

llvm::Expected<HostTensor> HostTensor::clone() const {
  llvm::Expected<HostTensor> copy = allocate(elementType, shape);
  if (copy)
    llvm::copy(getBytes(), copy->getBytes().begin());
  return copy;
}

MutableArrayRef<std::byte> HostTensor::getBytes() const {
  return {storage.get(), getNumElements() * getHostBytes(elementType)};
}

bool HostTensor::fits(Type type) const {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return getElementTypeOrSelf(type) == elementType &&
         succeeded(verifyCompatibleShape(shape, tensor ? tensor.getShape()
                                                       : ArrayRef<int64_t>()));
}

static APInt loadBits(const std::byte *data, Type type, int64_t number) {
  size_t bytes = getHostBytes(type);
  uint64_t word = 0;
  std::memcpy(&word, data + (number * bytes), bytes);
  return {getIntegerWidth(type), type.isInteger(1) ? word != 0 : word};
}

static void storeBits(std::byte *data, Type type, int64_t number,
                      const APInt &bits) {
  size_t bytes = getHostBytes(type);
  uint64_t word = bits.getZExtValue();
  std::memcpy(data + (number * bytes), &word, bytes);
}

Scalar HostTensor::load(int64_t number) const {
  auto loadFloat = [&](Type type, int64_t at) {
    return APFloat(cast<FloatType>(type).getFloatSemantics(),
                   loadBits(storage.get(), type, at))
        .convertToDouble();
  };
  if (auto complex = dyn_cast<ComplexType>(elementType))
    return std::complex(loadFloat(complex.getElementType(), 2 * number),
                        loadFloat(complex.getElementType(), (2 * number) + 1));
  if (elementType.isFloat())
    return loadFloat(elementType, number);
  return loadBits(storage.get(), elementType, number);
}

void HostTensor::store(int64_t number, const Scalar &value) {
  auto storeFloat = [&](Type type, int64_t at, double real) {
    storeBits(storage.get(), type, at, toFloat(type, real).bitcastToAPInt());
  };
  if (auto complex = dyn_cast<ComplexType>(elementType)) {
    auto parts = std::get<std::complex<double>>(value);
    storeFloat(complex.getElementType(), 2 * number, parts.real());
    storeFloat(complex.getElementType(), (2 * number) + 1, parts.imag());
  } else if (elementType.isFloat()) {
    storeFloat(elementType, number, std::get<double>(value));
  } else {
    storeBits(storage.get(), elementType, number, std::get<APInt>(value));
  }
}
