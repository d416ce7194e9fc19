//===- Scans.cpp - Rules for running sums ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Rules/Rules.h"
#include "IR/Values.h"
#include "Transforms/Common/Cumulate.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
/// A running sum is linear, and its transpose runs in the other direction.
struct CumsumRule : Rule<CumsumRule, CumsumOp> {
  static LogicalResult pushForward(CumsumOp op, TensorBuilder &b,
                                   Tangents &tangents) {
    for (Layer layer : tangents.getLayers(op.getResult()))
      tangents.set(layer, op,
                   CumsumOp::create(b, tangents.get(layer, op.getSource()),
                                    op.getAxis(), op.getReverse()));
    return success();
  }

  static LogicalResult pullBack(CumsumOp op, TensorBuilder &b,
                                Adjoints &adjoints) {
    for (Layer layer : adjoints.getLayers(op.getSource()))
      adjoints.add(layer, op.getSource(),
                   CumsumOp::create(b, adjoints.get(layer, op), op.getAxis(),
                                    !op.getReverse()));
    return success();
  }
};

/// Any other running result is differentiated as the loop that it stands for.
struct CumulateRule
    : DifferentiableOpInterface::ExternalModel<CumulateRule, CumulateOp> {
  void getDependencies(Operation *op, AddDependency add) const {
    for (Value input : getInputs(op))
      add(input, op->getResult(0));
  }

  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          IsActive) const {
    convertToLoop(rewriter, cast<CumulateOp>(op));
    return success();
  }
};
} // namespace

void iu::registerScanRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, IUDialect *) {
    CumsumOp::attachInterface<CumsumRule>(*context);
    CumulateOp::attachInterface<CumulateRule>(*context);
  });
}
