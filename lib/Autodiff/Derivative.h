//===- Derivative.h - What a tangent or an adjoint is made of -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A derivative has two *layers*, each an array in the shape of its value.
//
// Its *numbers* have the value's element type, or `f32` for half precision.
//
// Its *mask* says which elements take part: those of an adjoint that reach a
// result, and those of a tangent that depend on an input. The others are zero,
// and stay zero whatever they are multiplied by. A mask goes through a linear
// op as the numbers do, with `or` for a sum. It never depends on them, so a
// zero that was computed still makes a NaN of an infinity.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_DERIVATIVE_H
#define INDEXEDUPDATE_LIB_AUTODIFF_DERIVATIVE_H

#include "Builders/TensorBuilder.h"

namespace mlir::iu {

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

/// Returns an array of `element`s in the shape of `like`, for its type and its
/// extents alone.
Value buildStandIn(TensorBuilder &b, Value like, Type element);
/// Returns `layer` of a derivative of `value`, with `number` everywhere.
Value buildUniform(TensorBuilder &b, Layer layer, Value value, double number);

/// Converts the floats of `array` to those of `type`.
Value convertElements(TensorBuilder &b, Value array, Type type);
/// Converts `array` to `f32` if it is in half precision.
Value widen(TensorBuilder &b, Value array);

/// Adds two arrays of either layer.
Value addArrays(TensorBuilder &b, Value x, Value y);
/// As `TensorBuilder::sumLike`, for either layer.
Value sumLike(TensorBuilder &b, Value array, Value like);
/// As `TensorBuilder::contractLike`, for `layer` of a derivative of `like`.
Value contractLike(TensorBuilder &b, Layer layer, ValueRange extents,
                   ArrayRef<TensorBuilder::Input> inputs,
                   TensorBuilder::Input like, TensorBuilder::Body body);
/// The same for a body that passes on the element of `mask`. This costs what
/// the two arrays hold, however large the iteration space is.
Value spreadMask(TensorBuilder &b, ValueRange extents,
                 TensorBuilder::Input mask, TensorBuilder::Input like);
/// Returns `numbers` where `mask`, which may be null, holds, and else zeros.
Value applyMask(TensorBuilder &b, Value numbers, Value mask);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_DERIVATIVE_H
