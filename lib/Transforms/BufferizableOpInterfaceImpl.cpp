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

#include "IR/CoreOps.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::iu;

namespace {
template <typename OpT>
struct DestinationKernelModel
    : DstBufferizableOpInterfaceExternalModel<DestinationKernelModel<OpT>,
                                              OpT> {
  bool isRepetitiveRegion(Operation *, unsigned) const { return true; }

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

void iu::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, IUDialect *) {
    CompactOp::attachInterface<DestinationKernelModel<CompactOp>>(*context);
    GuardOp::attachInterface<GuardModel>(*context);
    ScatterOp::attachInterface<DestinationKernelModel<ScatterOp>>(*context);
  });
}
