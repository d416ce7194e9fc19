//===- Plan.cpp - The strategy of a kernel, with its reason ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/Plan.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::iu;

StringRef iu::stringifyStrategy(Strategy strategy) {
  switch (strategy) {
  case Strategy::PlainLoops:
    return "plain-loops";
  case Strategy::SplitLoops:
    return "split-loops";
  case Strategy::SplitRuns:
    return "split-runs";
  case Strategy::PrivateBins:
    return "private-bins";
  case Strategy::StablePartition:
    return "stable-partition";
  case Strategy::SerialRows:
    return "serial-rows";
  case Strategy::HashPartition:
    return "hash-partition";
  case Strategy::PartialResults:
    return "partial-results";
  case Strategy::PackVectors:
    return "pack-vectors";
  case Strategy::PackScalars:
    return "pack-scalars";
  case Strategy::VectorOfTerms:
    return "vector-of-terms";
  case Strategy::VectorOfResults:
    return "vector-of-results";
  case Strategy::TwoPasses:
    return "two-passes";
  case Strategy::PackedTiles:
    return "packed-tiles";
  case Strategy::VectorSort:
    return "vector-sort";
  case Strategy::Selection:
    return "selection";
  case Strategy::OneThread:
    return "one-thread";
  case Strategy::ThreadPerChunk:
    return "thread-per-chunk";
  case Strategy::RowByRow:
    return "row-by-row";
  case Strategy::LinkedRows:
    return "linked-rows";
  case Strategy::LastWriter:
    return "last-writer";
  case Strategy::SharedBins:
    return "shared-bins";
  case Strategy::SortedRuns:
    return "sorted-runs";
  case Strategy::Atomics:
    return "atomics";
  case Strategy::Sort:
    return "sort";
  case Strategy::ThreadPerResult:
    return "thread-per-result";
  case Strategy::ThreadPerLane:
    return "thread-per-lane";
  case Strategy::StagedTerms:
    return "staged-terms";
  case Strategy::TreeScan:
    return "tree-scan";
  case Strategy::SharedTiles:
    return "shared-tiles";
  case Strategy::TensorCores:
    return "tensor-cores";
  case Strategy::ThreadPerPoint:
    return "thread-per-point";
  case Strategy::WarpReduction:
    return "warp-reduction";
  case Strategy::GridReduction:
    return "grid-reduction";
  case Strategy::TileCounts:
    return "tile-counts";
  case Strategy::TileScan:
    return "tile-scan";
  }
  llvm_unreachable("unknown strategy");
}

std::string Plan::getName() const {
  auto getChoiceName = [](const Choice &choice) {
    return stringifyStrategy(choice.strategy);
  };
  return llvm::join(llvm::map_range(choices, getChoiceName), " or ");
}

std::string Plan::getReason() const {
  if (choices.size() == 1)
    return choices.front().reason;
  std::string text = "the choice is made at run time: ";
  llvm::raw_string_ostream os(text);
  for (const Choice &choice : ArrayRef(choices).drop_back())
    os << stringifyStrategy(choice.strategy) << " if " << choice.reason << "; ";
  os << "otherwise " << stringifyStrategy(getLast());
  return text;
}

StaticCount iu::getStaticProduct(ValueRange extents) {
  uint64_t product = 1;
  bool isStatic = true;
  for (Value extent : extents) {
    StaticCount factor = getConstantIntValue(extent);
    isStatic &= factor.has_value();
    product = llvm::SaturatingMultiply<uint64_t>(product, factor.value_or(1));
  }
  if (!isStatic && product != 0)
    return std::nullopt;
  return std::min<uint64_t>(product, INT64_MAX);
}

StaticCount iu::getStaticSize(Value buffer) {
  auto type = cast<ShapedType>(buffer.getType());
  return type.hasStaticShape() ? StaticCount(type.getNumElements())
                               : std::nullopt;
}
