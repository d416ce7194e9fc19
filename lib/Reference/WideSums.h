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

/// Computes the result of a linalg op that only adds floats to it, in the order
/// and the precision of the specification. It keeps every term until the end.
class WideSums {
public:
  /// `results` hold the inits of `op`. If `op` is not such a float sum, `add`
  /// and `finish` do nothing.
  WideSums(linalg::LinalgOp op, ArrayRef<Datum> results);

  /// Takes the term that the body of the op has just computed at `point`.
  void add(const Evaluator &e, const Position &point);
  /// Writes the sums into the result.
  void finish();

private:
  /// The parts of a complex number, or the factors of a product.
  using Term = std::array<double, 2>;

  void matchMatrixProduct();
  void matchMatrixTimesVector();
  double sumPart(double init, ArrayRef<Term> own, int part) const;
  double sumProducts(double init, ArrayRef<Term> own) const;

  linalg::LinalgOp op;
  AffineMap kept;
  std::optional<HostTensor> result;
  Value term;
  /// Only a matrix product has these, and it may lack the condition.
  Value lhs, rhs, condition;
  bool isCompensated = false, isMatrixTimesVector = false;
  /// For each element of the result.
  std::vector<Term> inits;
  std::vector<std::vector<Term>> terms;
};

} // namespace mlir::iu::reference

#endif // INDEXEDUPDATE_LIB_REFERENCE_WIDESUMS_H
