//===- BufferizableOpInterfaceImpl.cpp - Bufferization --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel's body reads tensors with `tensor.extract`. The body is a repetitive
// region, so One-Shot copies a destination that the body also reads. The kernel
// thus sees the values and indices from before its own writes.
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/BufferizableOpInterfaceImpl.h"

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "IR/CoreOps.h"
#include "IR/Values.h"
#include "Transforms/Normalize/Normalize.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::iu;

/// Enforces the flag `inplace` under upstream's One-Shot Analysis.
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

/// Clones `op` with buffers for its tensors, and with empty regions.
static FailureOr<DestinationStyleOpInterface>
cloneOnBuffers(RewriterBase &rewriter, Operation *op,
               const BufferizationOptions &options, BufferizationState &state) {
  SmallVector<Value> operands = op->getOperands();
  for (Value &operand : llvm::make_filter_range(operands, isTensor)) {
    FailureOr<Value> buffer = getBuffer(rewriter, operand, options, state);
    if (failed(buffer))
      return failure();
    operand = *buffer;
  }
  return cast<DestinationStyleOpInterface>(
      cloneWithoutRegions(rewriter, op, TypeRange(), operands));
}

namespace {
/// The model of reads and updates, for pipelines that bufferize without
/// normalizing first. `bufferize` normalizes the op, and One-Shot then
/// bufferizes the resulting ops.
struct IndexedOpModel
    : BufferizableOpInterface::ExternalModel<IndexedOpModel,
                                             IndexedOpInterface> {
  static bool isUpdated(Operation *op, OpOperand &operand) {
    return isa<UpdateOpInterface>(op) && operand.getOperandNumber() == 0;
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

struct DestinationKernelModel
    : DstBufferizableOpInterfaceExternalModel<DestinationKernelModel,
                                              KernelOpInterface> {
  bool isRepetitiveRegion(Operation *, unsigned) const { return true; }

  LogicalResult verifyAnalysis(Operation *op,
                               const AnalysisState &state) const {
    return verifyInPlace(op, state);
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    FailureOr<DestinationStyleOpInterface> bufferized =
        cloneOnBuffers(rewriter, op, options, state);
    if (failed(bufferized))
      return failure();
    Region &body = (*bufferized)->getRegion(0);
    rewriter.inlineRegionBefore(op->getRegion(0), body, body.end());
    replaceOpWithBufferizedValues(rewriter, op, bufferized->getDpsInits());
    return success();
  }
};

struct ExchangeModel
    : DstBufferizableOpInterfaceExternalModel<ExchangeModel, ExchangeOp> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    return !cast<ExchangeOp>(op).isDpsInit(&operand);
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    FailureOr<DestinationStyleOpInterface> bufferized =
        cloneOnBuffers(rewriter, op, options, state);
    if (failed(bufferized))
      return failure();
    replaceOpWithBufferizedValues(rewriter, op, bufferized->getDpsInits());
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

void iu::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, IUDialect *) {
    for (RegisteredOperationName name : context->getRegisteredOperations()) {
      if (name.hasInterface<IndexedOpInterface>())
        name.attachInterface<IndexedOpModel>();
      else if (name.hasInterface<KernelOpInterface>() &&
               name.hasInterface<DestinationStyleOpInterface>())
        name.attachInterface<DestinationKernelModel>();
    }
    ExchangeOp::attachInterface<ExchangeModel>(*context);
    GuardOp::attachInterface<GuardModel>(*context);
    // `IndexedOpModel` builds ops of these dialects.
    context->loadDialect<complex::ComplexDialect, linalg::LinalgDialect,
                         math::MathDialect, scf::SCFDialect,
                         tensor::TensorDialect>();
  });
}
