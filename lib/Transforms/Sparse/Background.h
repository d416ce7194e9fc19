//===- Background.h - What the unlisted rows hold ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_BACKGROUND_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_BACKGROUND_H

#include "Builders/TensorBuilder.h"

namespace mlir::iu {

/// What is known of a value in the rows where all gradients are zero. The value
/// is a tensor, or a scalar in the body of a linalg op.
struct Background {
  enum Kind : uint8_t {
    /// Each element is `sample`.
    Uniform,
    /// If `condition` holds, each element equals `sample` or is NaN. The sign
    /// of a zero is not known.
    NearlyUniform,
    /// If `condition` holds, each element equals that of `base` or is NaN.
    Kept,
    Unknown,
  };

  static Background getUniform(TensorBuilder &b, Value scalar) {
    return {Uniform, scalar, b.boolean(true)};
  }
  /// Returns the background of a tensor that no gradient affects.
  static Background getDense(TensorBuilder &b, Value tensor);

  bool isScalar() const { return kind <= NearlyUniform; }

  Kind kind = Unknown;
  /// The element that results if all dense tensors hold zeros. It may be null
  /// if the kind is `Unknown`.
  Value sample = nullptr;
  /// An `i1`, which is null if the kind is `Unknown`.
  Value condition = nullptr;
  Value base = nullptr;
  /// Whether a gradient affects the value. Only then is it worth testing at run
  /// time whether it is zero: a rate of decay, say, is not expected to be.
  bool isFromGradient = false;
};

/// Returns the background of `value`, a scalar that `body` computes. `known`
/// has those of the block arguments. The scalars are built with `b`.
Background findBackground(TensorBuilder &b, Block &body, Value value,
                          DenseMap<Value, Background> known);

/// Returns whether `buildRepeated` supports `combiner`.
bool isRepeatable(Operation *combiner);

/// Builds the result of combining `term` into `running`, `times` times.
Value buildRepeated(TensorBuilder &b, Operation *combiner, Value running,
                    Value term, Value times);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_BACKGROUND_H
