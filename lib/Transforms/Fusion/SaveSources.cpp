//===- SaveSources.cpp - Store a source instead of a larger read ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Rewrites.h"

#include "IR/Values.h"
#include "Transforms/Fusion/Footprint.h"
#include "Transforms/Fusion/FusionCost.h"
#include "Transforms/Fusion/Producer.h"

using namespace mlir;
using namespace mlir::iu;

/// A result must be this many times as large as what is saved in its place.
static constexpr double kLeastGain = 3;

static bool hasStaticShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).hasStaticShape();
}

bool iu::saveSources(linalg::LinalgOp producer,
                     const InPlaceAnalysis &analysis) {
  if (!isProducer(producer) || !producer->getResult(0).hasOneUse() ||
      !hasStaticShape(producer->getResult(0)))
    return false;
  Operation *consumer = getKernel(*producer->user_begin());
  if (!isa<KernelOpInterface>(consumer) ||
      consumer->getBlock() != producer->getBlock() ||
      llvm::is_contained(consumer->getOperands(), producer->getResult(0)))
    return false;

  auto overwritten = llvm::filter_to_vector(getInputs(producer), [&](Value x) {
    return isTensor(x) && x != producer.getDpsInits().front() &&
           analysis.getNextWrite(x, analysis.getTime(producer)) <=
               analysis.getTime(consumer);
  });
  double bytes = 0;
  for (Value source : overwritten)
    bytes += estimateBytes(source.getType());
  if (bytes == 0 || !llvm::all_of(overwritten, hasStaticShape) ||
      kLeastGain * bytes > estimateBytes(producer->getResult(0).getType()))
    return false;

  IndexBuilder b(producer);
  for (Value source : overwritten) {
    Value room = tensor::EmptyOp::create(b, source.getType(), ValueRange());
    Value saved = linalg::CopyOp::create(b, source, room).getResult(0);
    source.replaceUsesWithIf(saved, [&](OpOperand &use) {
      return producer->isAncestor(use.getOwner());
    });
  }
  return true;
}
