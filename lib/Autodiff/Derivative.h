//===- Derivative.h - What a tangent or an adjoint is made of -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A tangent or an adjoint has two *layers*, each in the shape of its value.
//
// Its *numbers* have the value's element type, or `f32` for half precision.
//
// Its *mask* says which elements *take part*: in an adjoint those that reach a
// result, and in a tangent those that depend on an input. The others are zero,
// and stay zero even if multiplied by infinity. So for `where(x > 0, sqrt(x),
// 0)` the gradient at 0 is 0, and not NaN. A linear op treats a mask like the
// numbers, with `or` for `+`. A mask never depends on the numbers, so a zero
// that was computed still gives NaN with an infinity.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_DERIVATIVE_H
#define INDEXEDUPDATE_LIB_AUTODIFF_DERIVATIVE_H

#include "Builders/TensorBuilder.h"

namespace mlir::iu {

/// Names one of the two arrays of a `Derivative`.
enum class Layer : uint8_t { Numbers, Mask };

struct Derivative {
  /// Null if the derivative is zero.
  Value numbers = nullptr;
  /// Null if every element takes part.
  Value mask = nullptr;
};

/// Returns the type of `layer` for a value of `type`.
Type getLayerType(Layer layer, Type type);
bool isMask(Value array);

/// Returns an array of type `element` and the shape of `like`, of any contents.
Value buildShapedLike(TensorBuilder &b, Value like, Type element);
/// Returns `layer` of a derivative of `value`, with `number` everywhere.
Value buildUniform(TensorBuilder &b, Layer layer, Value value, double number);

/// Converts the elements of `array` to the element type of `type`.
Value convertElements(TensorBuilder &b, Value array, Type type);
/// Converts `array` to `f32` if it is in half precision.
Value widen(TensorBuilder &b, Value array);

/// Adds two arrays of numbers, or computes the `or` of two masks.
Value addArrays(TensorBuilder &b, Value x, Value y);
/// As `TensorBuilder::sumLike`, for either layer.
Value sumLike(TensorBuilder &b, Value array, Value like);
/// As `TensorBuilder::contractLike`, for `layer` of a derivative of `like`.
Value contractLike(TensorBuilder &b, Layer layer, ValueRange extents,
                   ArrayRef<TensorBuilder::Input> inputs,
                   TensorBuilder::Input like, TensorBuilder::Body body);
/// Like `contractLike` with a body that yields the element of `mask`, but in
/// time linear in the two arrays, however large the iteration space is.
Value spreadMask(TensorBuilder &b, ValueRange extents,
                 TensorBuilder::Input mask, TensorBuilder::Input like);
/// Builds `select(mask, numbers, 0)`. A null mask is all true.
Value applyMask(TensorBuilder &b, Value numbers, Value mask);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_DERIVATIVE_H
