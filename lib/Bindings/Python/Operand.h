//===- Operand.h - Arrays that enter and leave a call ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_OPERAND_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_OPERAND_H

#include "Bindings/Python/DeviceArray.h"
#include "Bindings/Python/Ranks.h"
#include "Bindings/Python/Tree.h"

namespace mlir::iu::python {

/// An array or a Python number, as it was when the call began.
class Operand {
public:
  /// What a trace depends on, besides the dtype and the shape.
  enum Trait : uint8_t {
    /// A number or a NumPy scalar, rather than an array of rank 0.
    kScalar = 1,
    /// The axes do not lie in row-major order, as in a transpose.
    kPermuted = 2,
    /// Donated, and its owner allows it to be written.
    kWritable = 4,
    /// Not in row-major order, but used where it lies. See `getLayout`.
    kStrided = 8,
    /// This rank's rows of a larger array.
    kSharded = 16,
  };

  /// NumPy's number for the dtype, the device, and the shape and the strides.
  using Type = std::tuple<int, int, llvm::SmallVector<int64_t, 8>>;

  /// If `leaf` is not an array or a number, `convert(leaf, isDonated)` makes it
  /// one.
  Operand(nb::object leaf, nb::handle convert, bool isDonated = false);

  void addTo(CacheKey &key) const;
  runtime::Argument getArgument();
  /// Returns the array or the number. Of a shard, that has this rank's rows.
  const nb::object &getObject() const { return object; }
  const nb::object &getValue() const { return shard ? shard : object; }
  int getDevice() const {
    return onDevice ? onDevice->result.device : runtime::kHost;
  }
  unsigned getTraits() const;
  /// Returns the strides of the `iu.layout` for a strided array. They say only
  /// which axis is contiguous and which are broadcast, so that few programs
  /// serve all views.
  llvm::SmallVector<int64_t, 8> getLayout() const;
  Type getType() const { return {type, getDevice(), layout}; }
  bool hasType(const Type &other) const {
    int device = getDevice();
    return std::tie(type, device, layout) == other;
  }

private:
  /// Python's numbers have no dtype of their own, and no NumPy type number.
  enum WeakType : int8_t { kBool = -1, kInt = -2, kFloat = -3, kComplex = -4 };

  bool tryRead();
  bool isReadOnly() const;
  bool isStrided() const;
  size_t getRank() const { return layout.size() / 2; }

  nb::object object, shard;
  const DeviceArray *onDevice = nullptr;
  int type = 0;
  bool isScalar = false, isDonated;
  /// The shape, and then the strides.
  llvm::SmallVector<int64_t, 8> layout;
  union {
    bool boolean;
    int64_t integer;
    double real;
    double parts[2];
  } number = {};
};

/// Wraps a result without copying it, as a NumPy array or scalar, or as a
/// `DeviceArray`.
nb::object wrapResult(runtime::Result &result, nb::handle dtype,
                      llvm::ArrayRef<Operand> operands);

/// Adds the functions that need NumPy's C interface.
void bindOperands(nb::module_ &module);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_OPERAND_H
