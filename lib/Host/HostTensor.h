//===- HostTensor.h - An array in the host's memory -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_HOST_HOSTTENSOR_H
#define INDEXEDUPDATE_LIB_HOST_HOSTTENSOR_H

#include "Runtime/Runtime.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/APInt.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <complex>
#include <variant>

namespace mlir::iu {

/// One element, exactly: an integer of its type's width, a float of any width,
/// or a complex number.
using Scalar = std::variant<APInt, double, std::complex<double>>;

/// A dense array in row-major order. Copies share their elements. A scalar
/// argument or result is an array of rank 0.
class HostTensor {
public:
  /// Wraps the elements at `storage`.
  HostTensor(Type elementType, ArrayRef<int64_t> shape,
             runtime::Storage storage)
      : elementType(elementType), shape(shape), storage(std::move(storage)) {}

  /// Returns an array of unspecified elements.
  static llvm::Expected<HostTensor> allocate(Type elementType,
                                             ArrayRef<int64_t> shape);
  /// Takes over a tensor in row-major order.
  static HostTensor adopt(Type elementType, DLManagedTensor *tensor);
  llvm::Expected<HostTensor> clone() const;
  /// Returns the same elements under another shape.
  HostTensor reshape(ArrayRef<int64_t> newShape) const {
    return {elementType, newShape, storage};
  }

  Type getElementType() const { return elementType; }
  ArrayRef<int64_t> getShape() const { return shape; }
  RankedTensorType getType() const {
    return RankedTensorType::get(shape, elementType);
  }
  int64_t getNumElements() const { return ShapedType::getNumElements(shape); }
  MutableArrayRef<std::byte> getBytes() const;
  const runtime::Storage &getStorage() const { return storage; }
  /// The result borrows from `this`.
  DLTensor toDLPack() const;

  /// Returns whether this can stand for a value of `type`.
  bool fits(Type type) const;

  /// Accesses an element by its row-major number. `store` rounds.
  Scalar load(int64_t number) const;
  void store(int64_t number, const Scalar &value);

private:
  Type elementType;
  SmallVector<int64_t> shape;
  runtime::Storage storage;
};

/// Returns whether `type` is a scalar or a ranked tensor that a `HostTensor`
/// can stand for.
bool isHostType(Type type);

/// Returns the bytes that an element takes, for a type that `isHostType`.
size_t getHostBytes(Type elementType);

DLDataType getDLPackType(Type elementType);

/// Returns the bits of an integer or `index` type.
unsigned getIntegerWidth(Type type);

/// Rounds `value` to the nearest value of the float type `type`.
double roundTo(Type type, double value);

template <typename... Args>
llvm::Error makeError(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_HOST_HOSTTENSOR_H
