//===- SaveSources.cpp - Store a source instead of a larger read ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Rewrites.h"

#include "Analysis/ExtentAnalysis.h"
#include "IR/Values.h"
#include "Transforms/Fusion/Footprint.h"
#include "Transforms/Fusion/FusionCost.h"
#include "Transforms/Fusion/Producer.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"

using namespace mlir;
using namespace mlir::iu;

/// A result must be this many times as large as what is saved in its place.
static constexpr double kLeastGain = 3;

static bool hasStaticShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).hasStaticShape();
}

static bool isWorthSaving(ArrayRef<Value> sources, Operation *producer) {
  Value result = producer->getResult(0);
  double bytes = 0;
  for (Value source : sources)
    bytes += estimateBytes(source.getType());
  if (bytes == 0)
    return false;
  if (hasStaticShape(result) && llvm::all_of(sources, hasStaticShape))
    return kLeastGain * bytes <= estimateBytes(result.getType());
  // If the sizes are unknown, save only a tensor that has just been computed,
  // which costs no more than that did.
  Operation *origin = sources.front().getDefiningOp();
  auto kernel = dyn_cast_if_present<KernelOpInterface>(origin);
  return sources.size() == 1 && !hasStaticShape(result) && origin &&
         origin->getBlock() == producer->getBlock() &&
         (kernel ? !kernel.updatesDestination()
                 : isa<linalg::LinalgOp>(origin)) &&
         !ExtentAnalysis().haveSameShape(result, sources.front());
}

bool iu::saveSources(linalg::LinalgOp producer,
                     const InPlaceAnalysis &analysis) {
  if (!isProducer(producer) || !producer->getResult(0).hasOneUse())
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
  if (!isWorthSaving(overwritten, producer))
    return false;

  IndexBuilder b(producer);
  for (Value source : overwritten) {
    Value room = tensor::EmptyOp::create(
        b, source.getType(),
        tensor::createDynamicDimValues(b, b.getLoc(), source));
    Value saved = linalg::CopyOp::create(b, source, room).getResult(0);
    source.replaceUsesWithIf(saved, [&](OpOperand &use) {
      return producer->isAncestor(use.getOwner());
    });
  }
  return true;
}
