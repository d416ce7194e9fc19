//===- Ranks.cpp - Rules for ops that span ranks --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The ranks together compute one function, and these ops are linear in it. So a
// gradient is that of the sum of all ranks' results.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sharding/Ranks.h"
#include "Autodiff/Rules/Rules.h"
#include "IR/Values.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
struct AllSumRule : Rule<AllSumRule, AllSumOp> {
  static LogicalResult pushForward(AllSumOp op, TensorBuilder &b,
                                   Tangents &tangents) {
    for (Layer layer : tangents.getLayers(op.getResult()))
      tangents.set(layer, op,
                   AllSumOp::create(b, tangents.get(layer, op.getSource())));
    return success();
  }

  static LogicalResult pullBack(AllSumOp op, TensorBuilder &b,
                                Adjoints &adjoints) {
    for (Layer layer : adjoints.getLayers(op.getSource()))
      adjoints.add(layer, op.getSource(),
                   AllSumOp::create(b, adjoints.get(layer, op)));
    return success();
  }
};

struct SendRule : Rule<SendRule, SendOp> {
  static LogicalResult pushForward(SendOp op, TensorBuilder &b,
                                   Tangents &tangents) {
    for (Layer layer : tangents.getLayers(op.getResult()))
      tangents.set(layer, op,
                   SendOp::create(b, tangents.get(layer, op.getRows()),
                                  op.getOwners(), op.getBack()));
    return success();
  }

  static LogicalResult pullBack(SendOp op, TensorBuilder &b,
                                Adjoints &adjoints) {
    for (Layer layer : adjoints.getLayers(op.getRows()))
      adjoints.add(layer, op.getRows(),
                   SendOp::create(b, adjoints.get(layer, op), op.getOwners(),
                                  !op.getBack()));
    return success();
  }
};

/// The owner of a row adds its terms one by one. Summing a rank's own terms
/// before they travel would round them differently.
struct FetchRule : Rule<FetchRule, FetchOp> {
  static LogicalResult pushForward(FetchOp op, TensorBuilder &b,
                                   Tangents &tangents) {
    for (Layer layer : tangents.getLayers(op.getResult())) {
      Value shard = tangents.peek(layer, op.getShard());
      Type type = withElement(op.getType(), getElementTypeOrSelf(shard));
      tangents.set(layer, op,
                   FetchOp::create(b, type, shard, op.getPlaces(),
                                   op.getOwners(), op.getDrops(), Attribute()));
    }
    return success();
  }

  static LogicalResult pullBack(FetchOp op, TensorBuilder &b,
                                Adjoints &adjoints) {
    Value owners = op.getOwners();
    Access access = selectPlaces(b, op.getShard(),
                                 SendOp::create(b, op.getPlaces(), owners),
                                 op.getRowRank());
    for (Layer layer : adjoints.getLayers(op.getShard())) {
      auto add = [&b, access, owners, layer,
                  adjoint = adjoints.peek(layer, op)](Value sum) {
        Value terms = layer == Layer::Mask
                          ? adjoint
                          : convertElements(b, adjoint, sum.getType());
        auto update =
            AddOp::create(b, sum, access.subscript,
                          SendOp::create(b, terms, owners), access.oob,
                          layer == Layer::Mask ? access.flags
                                               : access.flags | Flags::Adjoint);
        Type element = getElementTypeOrSelf(sum);
        if (element.isF16() || element.isBF16())
          update.setAcc(b.getF32Type());
        return update;
      };
      adjoints.addInPlace(layer, op.getShard(), add);
    }
    return success();
  }
};
} // namespace

void iu::registerRankRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, IUDialect *) {
    AllSumOp::attachInterface<AllSumRule>(*context);
    FetchOp::attachInterface<FetchRule>(*context);
    SendOp::attachInterface<SendRule>(*context);
  });
}
