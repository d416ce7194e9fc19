//===- StridedArray.h - Arguments of any layout ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_ABI_STRIDEDARRAY_H
#define INDEXEDUPDATE_LIB_RUNTIME_ABI_STRIDEDARRAY_H

#include "Runtime/ABI/Function.h"

#include <algorithm>

namespace mlir::iu::runtime {

/// An argument together with its type.
class StridedArray {
public:
  StridedArray(const Argument &argument, const Parameter &type)
      : argument(argument), rank(type.shape.size()),
        elementBytes(type.getElementBytes()),
        partBytes(elementBytes / (type.element.code == kDLComplex ? 2 : 1)) {}

  bool isEmpty() const {
    return std::count(argument.shape, argument.shape + rank, 0) != 0;
  }
  /// Returns whether the elements are aligned, in row-major order, and in this
  /// machine's byte order.
  bool isNative() const;
  /// Returns whether the elements are aligned and in this machine's byte order,
  /// and lie a whole number of elements apart.
  bool isAddressable() const;
  /// Returns whether the array is addressable, with the strides of `layout`.
  bool hasLayout(const std::vector<int64_t> &layout) const;
  /// Returns false only if no two elements share memory.
  bool mayOverlapItself() const;
  bool overlaps(const StridedArray &other) const;
  /// Returns the address of the first byte, and that past the last.
  std::pair<uintptr_t, uintptr_t> getBounds() const;
  /// Returns the size of a native copy, or SIZE_MAX.
  size_t countBytes() const;
  /// Makes a native copy of an array on the host, unless the thread's call is
  /// interrupted.
  void copyTo(std::byte *packed) const;

private:
  bool hasNativeElements() const;
  std::byte *pack(const std::byte *from, size_t axis, std::byte *to) const;

  const Argument &argument;
  size_t rank, elementBytes, partBytes;
};

} // namespace mlir::iu::runtime

#endif // INDEXEDUPDATE_LIB_RUNTIME_ABI_STRIDEDARRAY_H
