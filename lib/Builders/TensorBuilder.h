//===- TensorBuilder.h - Builds dense ops on tensors ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BUILDERS_TENSORBUILDER_H
#define INDEXEDUPDATE_LIB_BUILDERS_TENSORBUILDER_H

#include "Builders/IndexBuilder.h"

namespace mlir::iu {

/// A builder for dense ops on *arrays*, which are ranked tensors or scalars.
/// Where a result would have rank 0, it is a scalar.
class TensorBuilder : public IndexBuilder {
public:
  using IndexBuilder::IndexBuilder;

  /// Builds one element of the result from one element of each input.
  using Body = function_ref<Value(ValueRange)>;
  /// An array and its indexing map, as for an operand of `linalg.generic`.
  struct Input {
    Value array;
    AffineMap map;
  };

  /// Returns `number` as an integer, float or complex scalar.
  Value constant(Type type, double number);
  /// Converts between float and complex scalars, dropping any imaginary part.
  Value convert(Value number, Type type);
  /// Adds scalars of any type.
  Value addNumbers(Value x, Value y);
  /// Negates a float or complex scalar.
  Value negateNumber(Value x);

  /// Returns the extents of an array. Static ones are constants.
  Values getShape(Value array);
  Value empty(ValueRange shape, Type element);
  Value full(ValueRange shape, Value element);
  /// Returns zeros of exactly the type of `array`.
  Value zerosLike(Value array);
  /// Casts to a compatible shape, or between a scalar and a one-element tensor.
  Value castTo(Value array, Type type);
  /// Returns the elements of `array` in the shape of `like`.
  Value reshapeLike(Value array, Value like);

  /// Evaluates `body` over the iteration space `extents`, and sums along the
  /// loops that `kept`, a projected permutation, leaves out. Inputs that the
  /// body ignores do not become operands.
  Value contract(ValueRange extents, ArrayRef<Input> inputs, AffineMap kept,
                 Body body);
  /// As `contract`, with a result of the type of `like.array`. `like.map` may
  /// also hold zeros, for axes of extent 1.
  Value contractLike(ValueRange extents, ArrayRef<Input> inputs, Input like,
                     Body body);
  /// Broadcasts `arrays` as NumPy does, and applies `body` at each position.
  Value map(ValueRange arrays, Body body);
  /// Builds an array whose elements `body` computes from their coordinates.
  Value generate(ValueRange shape, Body body);
  /// Undoes a broadcast: sums `array` down to the shape of `like`.
  Value sumLike(Value array, Value like);
};

/// Returns the shape of a tensor, or an empty shape for a scalar.
ArrayRef<int64_t> getStaticShape(Value array);

/// Returns whether all elements of `array` are known to be equal.
bool isUniform(Value array);
/// Builds the scalar that every element of `uniform` equals.
Value buildScalar(IndexBuilder &b, Value uniform);

/// Returns the indexing map that broadcasts `array` to `rank` loops, as NumPy
/// does.
AffineMap getBroadcastMap(Value array, size_t rank);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_BUILDERS_TENSORBUILDER_H
