//===- BufferizableOpInterfaceImpl.cpp - Bufferization --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel reads tensors with `tensor.extract` in its body. One-Shot sees each
// as a read that repeats inside the writing op, so a destination that the body
// also reads is copied first: values and indices are read as they were.
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/BufferizableOpInterfaceImpl.h"

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "IR/CoreOps.h"
#include "Transforms/Normalize/Normalize.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::iu;

/// Holds stock One-Shot Analysis to the flag `inplace`.
static LogicalResult verifyInPlace(Operation *op, const AnalysisState &state) {
  if (!isMarkedInPlace(op))
    return success();
  // Follow the tensor back through the loops that carry it.
  for (OpOperand *use = &op->getOpOperand(0); use;) {
    if (!state.isInPlace(*use))
      return op->emitError("this update is marked 'inplace', but One-Shot "
                           "Analysis copies its tensor");
    auto carry = dyn_cast<BlockArgument>(use->get());
    auto loop = dyn_cast_if_present<LoopLikeOpInterface>(
        carry ? carry.getOwner()->getParentOp() : nullptr);
    use = loop ? loop.getTiedLoopInit(carry) : nullptr;
  }
  return success();
}

namespace {
/// Serves pipelines that bufferize without normalizing first. The op is
/// normalized on the spot, and the driver goes on to the ops that replace it.
template <typename OpT>
struct IndexedOpModel
    : BufferizableOpInterface::ExternalModel<IndexedOpModel<OpT>, OpT> {
  static bool isUpdated(Operation *op, OpOperand &operand) {
    return !isa<AtOp>(op) && &operand == &cast<OpT>(op).getTensorMutable();
  }

  bool bufferizesToAllocation(Operation *op, Value) const {
    return isa<AtOp>(op);
  }

  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return true;
  }

  bool bufferizesToMemoryWrite(Operation *op, OpOperand &operand,
                               const AnalysisState &) const {
    return isUpdated(op, operand);
  }

  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand,
                                      const AnalysisState &) const {
    if (!isUpdated(op, operand))
      return {};
    return {{op->getResult(0), BufferRelation::Equivalent}};
  }

  bool isRepetitiveRegion(Operation *, unsigned) const { return true; }

  LogicalResult verifyAnalysis(Operation *op,
                               const AnalysisState &state) const {
    return verifyInPlace(op, state);
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &,
                          BufferizationState &) const {
    normalize(rewriter, cast<IndexedOpInterface>(op),
              /*shouldCheckPromises=*/false);
    return success();
  }
};

template <typename OpT>
struct DestinationKernelModel
    : DstBufferizableOpInterfaceExternalModel<DestinationKernelModel<OpT>,
                                              OpT> {
  bool isRepetitiveRegion(Operation *, unsigned) const { return true; }

  LogicalResult verifyAnalysis(Operation *op,
                               const AnalysisState &state) const {
    return verifyInPlace(op, state);
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto kernel = cast<OpT>(op);
    FailureOr<Value> buffer =
        getBuffer(rewriter, kernel.getDest(), options, state);
    if (failed(buffer))
      return failure();

    SmallVector<Value> operands = op->getOperands();
    operands[kernel.getDestMutable().getOperandNumber()] = *buffer;
    auto bufferized = OpT::create(rewriter, op->getLoc(), TypeRange(), operands,
                                  op->getAttrs());
    rewriter.inlineRegionBefore(kernel.getBody(), bufferized.getBody(),
                                bufferized.getBody().end());
    replaceOpWithBufferizedValues(rewriter, op, *buffer);
    return success();
  }
};

struct GuardModel
    : BufferizableOpInterface::ExternalModel<GuardModel, GuardOp> {
  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return false;
  }

  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return false;
  }

  AliasingValueList getAliasingValues(Operation *op, OpOperand &,
                                      const AnalysisState &) const {
    return {{op->getResult(0), BufferRelation::Equivalent}};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto guard = cast<GuardOp>(op);
    FailureOr<Value> buffer =
        getBuffer(rewriter, guard.getSource(), options, state);
    if (failed(buffer))
      return failure();
    replaceOpWithNewBufferizedOp<GuardOp>(rewriter, op, *buffer,
                                          guard.getWitness());
    return success();
  }
};
} // namespace

template <typename... OpTs>
static void attachIndexedOpModels(MLIRContext *context) {
  (OpTs::template attachInterface<IndexedOpModel<OpTs>>(*context), ...);
  context->loadDialect<complex::ComplexDialect, linalg::LinalgDialect,
                       math::MathDialect, scf::SCFDialect,
                       tensor::TensorDialect>();
}

void iu::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, IUDialect *) {
    attachIndexedOpModels<AtOp, SetOp, AddOp, SubOp, MulOp, DivOp, PowOp, MinOp,
                          MaxOp, ApplyOp>(context);
    CompactOp::attachInterface<DestinationKernelModel<CompactOp>>(*context);
    GuardOp::attachInterface<GuardModel>(*context);
    ScatterOp::attachInterface<DestinationKernelModel<ScatterOp>>(*context);
  });
}
