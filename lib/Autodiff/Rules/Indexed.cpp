//===- Indexed.cpp - Rules for reads and updates --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/IndexAnalysis.h"
#include "Autodiff/Rules/Rules.h"
#include "IR/Values.h"
#include "Transforms/Common/Repeats.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

static Value getValue(Operation *op) {
  auto update = dyn_cast<UpdateOpInterface>(op);
  return update ? update.getValue() : op->getOperand(0);
}

/// Returns the access of `op`, with anything that it needs built before `op`.
static Access getAccess(Operation *op) {
  IndexBuilder b(op);
  return Access::get(b, op);
}

/// A subscript cannot say what a slice with a stride of zero does.
static LogicalResult verifyStrides(Operation *op) {
  auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op);
  if (slice && llvm::any_of(slice.getMixedStrides(), isZeroInteger))
    return op->emitOpError("cannot be differentiated with a stride of 0");
  return success();
}

static Value buildZero(TensorBuilder &b, Value array) {
  return b.constant(getElementTypeOrSelf(array), 0);
}

namespace {
//===----------------------------------------------------------------------===//
// Linear ops
//===----------------------------------------------------------------------===//

template <typename OpT>
struct ReadRule : Rule<ReadRule<OpT>, OpT> {
  static LogicalResult pushForward(OpT op, TensorBuilder &b,
                                   Tangents &tangents) {
    if (failed(verifyStrides(op)))
      return failure();
    Access access = getAccess(op);
    for (Layer layer : tangents.getLayers(op->getResults()))
      tangents.set(layer, op,
                   access.read(b, tangents.peek(layer, op->getOperand(0))));
    return success();
  }

  static LogicalResult pullBack(OpT op, TensorBuilder &b, Adjoints &adjoints) {
    if (failed(verifyStrides(op)))
      return failure();
    Value tensor = op->getOperand(0);
    if (isa<tensor::ExtractOp>(op) && getStaticShape(tensor).empty()) {
      for (Layer layer : adjoints.getLayers(tensor))
        adjoints.add(layer, tensor, adjoints.peek(layer, op));
      return success();
    }
    Access access = getAccess(op);
    auto add = [&b, access,
                adjoint = adjoints.peek(Layer::Numbers, op)](Value sum) {
      auto update = AddOp::create(b, sum, access.subscript,
                                  convertElements(b, adjoint, sum.getType()),
                                  access.oob, access.flags | Flags::Adjoint);
      Type element = getElementTypeOrSelf(sum);
      if (access.mayRepeat && (element.isF16() || element.isBF16()))
        update.setAcc(b.getF32Type());
      return update;
    };
    adjoints.addInPlace(Layer::Numbers, tensor, add);
    auto mark = [&b, access, mask = adjoints.getMask(op)](Value sum) -> Value {
      if (!mask)
        return access.set(b, sum, b.boolean(true));
      return AddOp::create(b, sum, access.subscript, mask, access.oob,
                           access.flags);
    };
    adjoints.addInPlace(Layer::Mask, tensor, mark);
    return success();
  }
};

template <typename OpT>
struct SetRule : Rule<SetRule<OpT>, OpT> {
  static LogicalResult pushForward(OpT op, TensorBuilder &b,
                                   Tangents &tangents) {
    if (failed(verifyStrides(op)))
      return failure();
    Access access = getAccess(op);
    for (Layer layer : tangents.getLayers(op->getResults())) {
      Value tensor = tangents.peek(layer, getUpdatedTensor(op));
      Value value = tangents.hasTangent(getValue(op))
                        ? tangents.peek(layer, getValue(op))
                        : buildZero(b, tensor);
      if (getElementTypeOrSelf(tensor) != getElementTypeOrSelf(value)) {
        tensor = widen(b, tensor);
        value = widen(b, value);
      }
      tangents.set(layer, op, access.set(b, tensor, value));
    }
    return success();
  }

  static LogicalResult pullBack(OpT op, TensorBuilder &b, Adjoints &adjoints) {
    if (failed(verifyStrides(op)))
      return failure();
    Access access = getAccess(op);
    Value tensor = getUpdatedTensor(op), value = getValue(op);
    // Of the values that go to one position, only the last has an effect.
    Value isOwner;
    if (access.mayRepeat && adjoints.isActive(value))
      isOwner =
          Repeats(b, access, adjoints.peek(Layer::Numbers, op)).buildIsOwner();
    for (Layer layer : adjoints.getLayers({tensor, value})) {
      Value adjoint = adjoints.peek(layer, op);
      if (adjoints.needs(layer, value))
        adjoints.add(
            layer, value,
            sumLike(b, applyMask(b, access.read(b, adjoint), isOwner), value));
      adjoints.add(layer, tensor,
                   access.set(b, adjoint, buildZero(b, adjoint)));
    }
    return success();
  }
};

template <typename OpT>
struct SumRule : Rule<SumRule<OpT>, OpT> {
  template <typename UpdateT>
  static Value build(TensorBuilder &b, OpT op, Value tensor, Value value) {
    return UpdateT::create(b, tensor, op.getSubscript(), value, op.getOob(),
                           op.getFlags());
  }

  static LogicalResult pushForward(OpT op, TensorBuilder &b,
                                   Tangents &tangents) {
    for (Layer layer : tangents.getLayers(op->getResults())) {
      if (!tangents.hasTangent(op.getValue())) {
        tangents.set(layer, op, tangents.peek(layer, op.getTensor()));
        continue;
      }
      Value tensor = tangents.get(layer, op.getTensor());
      Value value = tangents.get(layer, op.getValue());
      tangents.set(layer, op,
                   layer == Layer::Mask ? build<AddOp>(b, op, tensor, value)
                                        : build<OpT>(b, op, tensor, value));
    }
    return success();
  }

  static LogicalResult pullBack(OpT op, TensorBuilder &b, Adjoints &adjoints) {
    Value value = op.getValue();
    for (Layer layer : adjoints.getLayers({op.getTensor(), value})) {
      Value adjoint = adjoints.peek(layer, op);
      if (adjoints.needs(layer, value)) {
        Value term = sumLike(b, getAccess(op).read(b, adjoint), value);
        if (isa<SubOp>(op) && layer == Layer::Numbers)
          term = b.map(term, [&](ValueRange x) { return b.minus(x[0]); });
        adjoints.add(layer, value, term);
      }
      adjoints.add(layer, op.getTensor(), adjoint);
    }
    return success();
  }
};

//===----------------------------------------------------------------------===//
// Minimum and maximum
//===----------------------------------------------------------------------===//

/// For each point of the selection: how many tie at its position, if its value
/// or the old element is one of them, and otherwise 0. These are found in the
/// forward code, where both versions of the tensor exist.
class Ties {
public:
  Ties(TensorBuilder &b, UpdateOpInterface op, const Access &access);

  Value shareOfValue(TensorBuilder &b, Value derivative) const {
    return share(b, derivative, ofValue);
  }
  Value shareOfOld(TensorBuilder &b, Value derivative) const {
    return share(b, derivative, ofOld);
  }

private:
  static Value share(TensorBuilder &b, Value derivative, Value counts) {
    return b.map({derivative, counts},
                 [&](ValueRange x) { return buildShare(b, x[0], x[1], x[1]); });
  }

  Value ofValue, ofOld;
};
} // namespace

/// Gives `value` the shape of `selected`, checking it as an update does.
static Value broadcastValue(TensorBuilder &b, Value value, Value selected) {
  if (!isTensor(selected))
    return b.castTo(value, getElementTypeOrSelf(value));
  if (isTensor(value) && getStaticShape(value) == getStaticShape(selected) &&
      ShapedType::isStaticShape(getStaticShape(value)))
    return value;
  Value empty = b.empty(b.getShape(selected), getElementTypeOrSelf(value));
  return Access::trusted(SubscriptItem::ellipsis()).set(b, empty, value);
}

Ties::Ties(TensorBuilder &b, UpdateOpInterface op, const Access &access) {
  TensorBuilder before(op);
  Value old = access.read(before, op.getTensor());
  Value extremum = access.read(b, op->getResult(0));
  auto findTies = [&](Value candidate) {
    return b.map({candidate, extremum},
                 [&](ValueRange x) { return buildTie(b, x[0], x[1]); });
  };
  Value valueTies = findTies(broadcastValue(b, op.getValue(), extremum));
  Value oldTies = findTies(old), count = valueTies;
  if (access.mayRepeat) {
    Access toSlots = Repeats(b, access, op->getResult(0)).buildSlotAccess();
    Value zeros = b.zerosLike(valueTies);
    count =
        toSlots.read(b, AddOp::create(b, zeros, toSlots.subscript, valueTies,
                                      toSlots.oob, toSlots.flags));
  }
  auto countIf = [&](Value ties) {
    return b.map({ties, count, oldTies},
                 [&](ValueRange x) { return b.mul(x[0], b.add(x[1], x[2])); });
  };
  ofValue = countIf(valueTies);
  ofOld = countIf(oldTies);
}

namespace {
template <typename OpT>
struct ExtremumRule : Rule<ExtremumRule<OpT>, OpT> {
  static LogicalResult pushForward(OpT op, TensorBuilder &b,
                                   Tangents &tangents) {
    Access access = getAccess(op);
    Ties ties(b, op, access);
    for (Layer layer : tangents.getLayers(op->getResults())) {
      Value tangent = tangents.get(layer, op.getTensor());
      Value old = access.read(b, tangent);
      tangent = access.set(b, tangent, ties.shareOfOld(b, old));
      if (tangents.hasTangent(op.getValue())) {
        Value value =
            broadcastValue(b, tangents.get(layer, op.getValue()), old);
        tangent = AddOp::create(b, tangent, access.subscript,
                                ties.shareOfValue(b, value), access.oob,
                                access.flags);
      }
      tangents.set(layer, op, tangent);
    }
    return success();
  }

  static LogicalResult pullBack(OpT op, TensorBuilder &b, Adjoints &adjoints) {
    Access access = getAccess(op);
    TensorBuilder after(op);
    after.setInsertionPointAfter(op);
    Ties ties(after, op, access);
    Value value = op.getValue();
    for (Layer layer : adjoints.getLayers({op.getTensor(), value})) {
      Value adjoint = adjoints.get(layer, op);
      Value selected = access.read(b, adjoint);
      adjoints.add(layer, value,
                   sumLike(b, ties.shareOfValue(b, selected), value));
      adjoints.add(layer, op.getTensor(),
                   access.set(b, adjoint, ties.shareOfOld(b, selected)));
    }
    return success();
  }
};
} // namespace

//===----------------------------------------------------------------------===//
// Other updates
//===----------------------------------------------------------------------===//

/// Builds the new elements. `arrays` are the old ones, then the values if the
/// op has any, and then, if `mayDrop`, whether each point is in bounds.
static Value buildCombined(TensorBuilder &b, UpdateOpInterface op,
                           ValueRange arrays, bool mayDrop) {
  return b.map(arrays, [&](ValueRange x) {
    auto combine = [&] {
      return op.buildCombiner(b, x[0], op.getValue() ? x[1] : Value());
    };
    return mayDrop ? b.ifElse(x.back(), combine, x[0]) : combine();
  });
}

/// Rewrites an update as a read, dense ops and `iu.set`. Where positions may
/// repeat, the dense ops run in a loop, so each sees what the last one left.
static void separateSteps(RewriterBase &rewriter, UpdateOpInterface op) {
  TensorBuilder b(op);
  Access access = Access::get(op);
  Value tensor = op.getTensor(), old = access.read(b, tensor);
  SmallVector<Value> arrays = {old};
  // A scalar's gradient is then one accurate sum, and not a loop's running one.
  if (Value value = op.getValue())
    arrays.push_back(isTensor(value) || access.mayRepeat
                         ? broadcastValue(b, value, old)
                         : value);
  bool mayDrop = access.oob == OobMode::Drop && !IndexAnalysis(op).isInBounds();
  if (mayDrop)
    arrays.push_back(
        access.read(b, b.full(b.getShape(tensor), b.boolean(true))));

  auto step = [&](Value slots, const Access &toPoints, const Access &toSlots) {
    SmallVector<Value> parts = {toSlots.read(b, slots)};
    for (Value array : llvm::drop_begin(arrays))
      parts.push_back(toPoints.read(b, array));
    return toSlots.set(b, slots, buildCombined(b, op, parts, mayDrop));
  };
  Value combined = access.mayRepeat
                       ? Repeats(b, access, tensor).buildLoop(old, step)
                       : buildCombined(b, op, arrays, mayDrop);
  rewriter.replaceOp(op, access.set(b, tensor, combined));
}

namespace {
template <typename OpT>
struct NonlinearRule
    : DifferentiableOpInterface::ExternalModel<NonlinearRule<OpT>, OpT> {
  void getDependencies(Operation *op, AddDependency add) const {
    for (Value input : getInputs(op))
      add(input, op->getResult(0));
  }

  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          IsActive) const {
    auto update = cast<UpdateOpInterface>(op);
    if (accumulatesWidely(update))
      expandAccumulation(rewriter, update);
    else
      separateSteps(rewriter, update);
    return success();
  }
};
} // namespace

void iu::registerIndexedRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, IUDialect *) {
    attachRule<ReadRule, AtOp>(context);
    attachRule<SetRule, SetOp>(context);
    attachRule<SumRule, AddOp, SubOp>(context);
    attachRule<ExtremumRule, MaxOp, MinOp>(context);
    attachRule<NonlinearRule, ApplyOp, DivOp, MulOp, PowOp>(context);
    attachRule<ConstantRule, StopGradientOp>(context);
  });
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    attachRule<ReadRule, tensor::ExtractOp, tensor::ExtractSliceOp>(context);
    attachRule<SetRule, tensor::InsertOp, tensor::InsertSliceOp>(context);
  });
}
