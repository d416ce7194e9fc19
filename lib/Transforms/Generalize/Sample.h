//===- Sample.h - A program, as structure and numbers ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_SAMPLE_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_SAMPLE_H

#include "mlir/IR/BuiltinOps.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir::iu {

/// An extent, a constant or a literal of a program.
struct Number {
  bool operator==(const Number &other) const {
    return integer == other.integer && bytes == other.bytes;
  }

  /// An integer of any type.
  int64_t integer = 0;
  /// For anything else: its type as text, a zero byte, and its elements.
  std::string bytes = {};
  /// Of a tensor. `bytes` imply it.
  SmallVector<int64_t, 0> shape = {};
};

/// Describes a program, and needs neither it nor its context. Programs with the
/// same `structure` differ only in their `numbers`.
struct Sample {
  /// Where the numbers of each value and op start. Those of a tensor are its
  /// extents. Those of an op are its constant, its offsets, or three for each
  /// item of its subscript.
  struct Places {
    DenseMap<Value, unsigned> values;
    DenseMap<Operation *, unsigned> ops;
  };

  /// With `tellsLines`, the locations of ops are part of the structure.
  static Sample scan(ModuleOp module, bool tellsLines,
                     Places *places = nullptr);

  /// Returns the file and the line of the first op in which the structure
  /// differs from that of `other`, if it does and they are known.
  std::optional<std::pair<std::string, unsigned>>
  findDifference(const Sample &other) const;

  /// A cryptographic hash.
  std::string structure;
  std::vector<Number> numbers;
  /// For each number, whether it may well come from a size.
  std::vector<bool> isSizeLike;
  /// The numbers that are extents of a public function's arguments.
  std::vector<unsigned> argumentAxes;

  struct Op {
    bool operator==(const Op &other) const { return hash == other.hash; }

    uint64_t hash;
    /// An index into `files`.
    unsigned file, line;
  };
  std::vector<Op> ops;
  std::vector<std::string> files;
};

/// A `tensor.expand_shape` or a `tensor.collapse_shape`, taken together with a
/// `tensor.collapse_shape` that feeds it.
struct Reshape {
  static std::optional<Reshape> match(Operation *op);

  Value source;
  /// How many leading and how many trailing extents it keeps, counting only
  /// those that are not 1.
  unsigned keptFirst, keptLast;
};

/// Returns whether `op` has index arrays that are known not to repeat. That may
/// follow from numbers, and changes how derivatives round, so it is part of the
/// structure.
bool hasDistinctIndices(Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_SAMPLE_H
