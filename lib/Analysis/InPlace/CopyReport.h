//===- CopyReport.h - Explaining copies -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_COPYREPORT_H
#define INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_COPYREPORT_H

#include "Analysis/InPlace/InPlaceAnalysis.h"

namespace mlir::iu {

/// A copy, in the user's terms.
struct CopyReport {
  /// Returns a sentence like "copies tensor<9xf32> (36 bytes), since ...".
  std::string summarize() const;

  /// The op before which the copy is made.
  Location loc;
  TensorType type;
  /// Absent if the shape is dynamic.
  std::optional<uint64_t> bytes;
  /// A clause, such as "argument 0 is not donated".
  std::string reason;
  /// The use or the definition that forces the copy.
  Location culprit;
  /// The innermost loop around the copy, which may be in a calling function.
  std::optional<Location> loop;
};

/// Describes a copy the size of `tensor`, made before `op`, without a culprit.
CopyReport describeCopy(Operation *op, Value tensor, std::string reason);

/// Returns the bytes of a tensor or a memref, if its shape is static.
std::optional<uint64_t> getStaticBytes(Value array);

/// Describes the copies that move elements.
SmallVector<CopyReport, 0> reportCopies(const InPlaceAnalysis &analysis);

/// Emits an error for each copy that an `inplace` update forbids.
LogicalResult verifyInPlaceUpdates(const InPlaceAnalysis &analysis);

/// Emits a remark, with notes at the culprit and the loop.
void emitRemark(const CopyReport &report);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_COPYREPORT_H
