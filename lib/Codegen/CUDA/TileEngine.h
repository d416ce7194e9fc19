//===- TileEngine.h - Multiplying tiles in shared memory ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_TILEENGINE_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_TILEENGINE_H

#include "Builders/ReductionBody.h"
#include "Codegen/CUDA/Team.h"

namespace mlir::iu::cuda {

/// One factor of a product, and what a tile holds of it.
struct Factor {
  /// The factor, and then perhaps the product's condition.
  Values values;
  /// The kept loops along which only this factor varies, and their points.
  ReductionBody::Loops loops;
  Value count;
  int64_t tileExtent = 0;
  bool areTermsAdjacent = false;
};

/// How a team multiplies the slices of a tile's factors.
class TileEngine {
public:
  TileEngine(Team &team, ArrayRef<Factor> factors, int64_t sliceTerms,
             int64_t numSums)
      : sliceTerms(sliceTerms), numSums(numSums), team(team), b(team.b),
        factors(factors) {}
  virtual ~TileEngine() = default;

  /// Returns the rows, or the columns, of a tile for a factor with `count`.
  static int64_t chooseExtent(StaticCount count, bool usesTensorCores);
  static std::unique_ptr<TileEngine>
  create(Team &team, ArrayRef<Factor> factors, bool usesTensorCores);

  /// Returns the place in shared memory of a term of a row, or of a column.
  virtual Value locate(unsigned side, Value position, Value term) const = 0;
  /// Adds the products of a slice to the thread's sums.
  virtual Values multiply(ValueRange sums) const = 0;
  /// Returns the row and the column of one of those sums.
  virtual std::pair<Value, Value> locateSum(int64_t number) const = 0;

  const int64_t sliceTerms, numSums;
  /// For each factor, a buffer for each of its values.
  std::array<Values, 2> buffers;

protected:
  /// Loads `count` neighbouring elements of `buffer` at once.
  Value loadVector(Value buffer, Value offset, int64_t count) const;

  Team &team;
  IndexBuilder &b;
  ArrayRef<Factor> factors;
};

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_TILEENGINE_H
