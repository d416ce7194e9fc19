//===- WideSums.h - The float sums of linalg ops --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_REFERENCE_WIDESUMS_H
#define INDEXEDUPDATE_LIB_REFERENCE_WIDESUMS_H

#include "Reference/Evaluator.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::iu::reference {

/// The running sums of a linalg op that only adds floats to its result. Each is
/// kept in `f64`, together with its rounding errors if the elements are `f64`.
class WideSums {
public:
  /// Starts each sum from `results`, which hold the inits of `op`. If `op` is
  /// not such a float sum, `add` and `finish` do nothing.
  WideSums(linalg::LinalgOp op, ArrayRef<Datum> results);

  /// Adds the term that the body of the op has just computed at `point`.
  void add(const Evaluator &e, const Position &point);
  /// Rounds the sums into the result.
  void finish();

private:
  /// A real number is held as a complex one, whose parts add separately.
  using Number = std::complex<double>;

  linalg::LinalgOp op;
  std::optional<HostTensor> result;
  Value term;
  std::vector<Number> sums, errors;
};

} // namespace mlir::iu::reference

#endif // INDEXEDUPDATE_LIB_REFERENCE_WIDESUMS_H
