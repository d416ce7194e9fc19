//===- Indexed.cpp - Rules for reads and updates --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ExtentAnalysis.h"
#include "Analysis/IndexAnalysis.h"
#include "Autodiff/Rules/Rules.h"
#include "IR/Values.h"
#include "Transforms/Common/Repeats.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

/// Returns the access of `op`. Any helper ops are inserted before `op`.
static Access getAccess(Operation *op) {
  IndexBuilder b(op);
  return Access::get(b, op);
}

/// Rejects a slice with a stride of 0, which no subscript can express.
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
    auto mark = [&b, access, mask = adjoints.getMask(op)](Value sum) {
      return mask ? access.add(b, sum, mask)
                  : access.set(b, sum, b.boolean(true));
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
      Value value = tangents.hasTangent(getWrittenValue(op))
                        ? tangents.peek(layer, getWrittenValue(op))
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
    Value tensor = getUpdatedTensor(op), value = getWrittenValue(op);
    // Of the values that go to one position, only the last has an effect.
    Value isLast;
    if (access.mayRepeat && adjoints.isActive(value))
      isLast =
          Repeats(b, access, adjoints.peek(Layer::Numbers, op)).buildIsLast();
    for (Layer layer : adjoints.getLayers({tensor, value})) {
      Value adjoint = adjoints.peek(layer, op);
      if (adjoints.needs(layer, value))
        adjoints.add(
            layer, value,
            sumLike(b, applyMask(b, access.read(b, adjoint), isLast), value));
      adjoints.add(layer, tensor,
                   access.set(b, adjoint, buildZero(b, adjoint)));
    }
    return success();
  }
};

struct AdditiveRule : Rule<AdditiveRule, UpdateOpInterface> {
  static LogicalResult pushForward(UpdateOpInterface op, TensorBuilder &b,
                                   Tangents &tangents) {
    Value result = op->getResult(0);
    Access access{op.getSubscript(), op.getOob(), op.getFlags()};
    for (Layer layer : tangents.getLayers(result)) {
      if (!tangents.hasTangent(op.getValue())) {
        tangents.set(layer, result, tangents.peek(layer, op.getTensor()));
        continue;
      }
      Value tensor = tangents.get(layer, op.getTensor());
      Value value = tangents.get(layer, op.getValue());
      tangents.set(layer, result,
                   layer == Layer::Mask
                       ? access.add(b, tensor, value)
                       : access.update(b, op->getName(), tensor, value));
    }
    return success();
  }

  static LogicalResult pullBack(UpdateOpInterface op, TensorBuilder &b,
                                Adjoints &adjoints) {
    Value value = op.getValue();
    for (Layer layer : adjoints.getLayers({op.getTensor(), value})) {
      Value adjoint = adjoints.peek(layer, op->getResult(0));
      if (adjoints.needs(layer, value)) {
        Value term = sumLike(b, getAccess(op).read(b, adjoint), value);
        if (isa<SubOp>(op) && layer == Layer::Numbers)
          term =
              b.map(term, [&](ValueRange x) { return b.negateNumber(x[0]); });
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

/// Splits the derivative of a minimum or a maximum evenly among its *ties*: the
/// values, and the old element, that equal the result. Ties are counted in the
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

  /// For each point: the number of ties at its position, or 0 if the value
  /// (`ofValue`) or the old element (`ofOld`) is not a tie.
  Value ofValue, ofOld;
};
} // namespace

/// Broadcasts `value` to the shape of `selected`, with an update's shape check.
static Value broadcastValue(TensorBuilder &b, Value value, Value selected) {
  if (!isTensor(selected))
    return b.castTo(value, getElementTypeOrSelf(value));
  if (isTensor(value) && ExtentAnalysis().haveSameShape(value, selected))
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
    Access toLast = Repeats(b, access, op->getResult(0)).buildAccessToLast();
    Value zeros = b.zerosLike(valueTies);
    count = toLast.read(b, toLast.add(b, zeros, valueTies));
  }
  auto countIf = [&](Value ties) {
    return b.map({ties, count, oldTies},
                 [&](ValueRange x) { return b.mul(x[0], b.add(x[1], x[2])); });
  };
  ofValue = countIf(valueTies);
  ofOld = countIf(oldTies);
}

namespace {
struct ExtremumRule : Rule<ExtremumRule, UpdateOpInterface> {
  static LogicalResult pushForward(UpdateOpInterface op, TensorBuilder &b,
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
        tangent = access.add(b, tangent, ties.shareOfValue(b, value));
      }
      tangents.set(layer, op->getResult(0), tangent);
    }
    return success();
  }

  static LogicalResult pullBack(UpdateOpInterface op, TensorBuilder &b,
                                Adjoints &adjoints) {
    Access access = getAccess(op);
    TensorBuilder after(op);
    after.setInsertionPointAfter(op);
    Ties ties(after, op, access);
    Value value = op.getValue();
    for (Layer layer : adjoints.getLayers({op.getTensor(), value})) {
      Value adjoint = adjoints.get(layer, op->getResult(0));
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

/// Builds the new elements. `arrays` holds the old elements, then the values if
/// `op` has any, and then, if `mayDrop`, whether each point is in bounds.
static Value buildCombined(TensorBuilder &b, UpdateOpInterface op,
                           ValueRange arrays, bool mayDrop) {
  return b.map(arrays, [&](ValueRange x) {
    auto combine = [&] {
      return op.buildCombiner(b, x[0], op.getValue() ? x[1] : Value());
    };
    return mayDrop ? b.ifElse(x.back(), combine, x[0]) : combine();
  });
}

/// Rewrites an update as a read, dense ops and `iu.set`. If positions may
/// repeat, the dense ops run in a loop, so that repeats are applied in order.
static void separateSteps(RewriterBase &rewriter, UpdateOpInterface op) {
  TensorBuilder b(op);
  Access access = Access::get(op);
  Value tensor = op.getTensor(), old = access.read(b, tensor);
  SmallVector<Value> arrays = {old};
  // A scalar is broadcast before the loop, so that its gradient is one accurate
  // sum rather than a running sum in the loop.
  if (Value value = op.getValue())
    arrays.push_back(isTensor(value) || access.mayRepeat
                         ? broadcastValue(b, value, old)
                         : value);
  bool mayDrop = access.oob == OobMode::Drop && !IndexAnalysis(op).isInBounds();
  if (mayDrop)
    arrays.push_back(
        access.read(b, b.full(b.getShape(tensor), b.boolean(true))));

  auto step = [&](Value running, const Access &toPoints, const Access &toLast) {
    SmallVector<Value> parts = {toLast.read(b, running)};
    for (Value array : llvm::drop_begin(arrays))
      parts.push_back(toPoints.read(b, array));
    return toLast.set(b, running, buildCombined(b, op, parts, mayDrop));
  };
  Value combined = access.mayRepeat
                       ? Repeats(b, access, tensor).buildLoop(old, step)
                       : buildCombined(b, op, arrays, mayDrop);
  rewriter.replaceOp(op, access.set(b, tensor, combined));
}

namespace {
/// The rule for all other updates. It decomposes the update, so that the ops of
/// the combiner are differentiated by their own rules.
struct CombinerRule
    : DifferentiableOpInterface::ExternalModel<CombinerRule,
                                               UpdateOpInterface> {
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
    attachRule<ConstantRule, StopGradientOp>(context);
    for (RegisteredOperationName name : context->getRegisteredOperations()) {
      if (!name.hasInterface<UpdateOpInterface>() ||
          name.hasInterface<DifferentiableOpInterface>())
        continue;
      if (name.hasTrait<AdditiveUpdate>())
        name.attachInterface<AdditiveRule>();
      else if (name.hasTrait<ExtremumUpdate>())
        name.attachInterface<ExtremumRule>();
      else
        name.attachInterface<CombinerRule>();
    }
  });
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    attachRule<ReadRule, tensor::ExtractOp, tensor::ExtractSliceOp>(context);
    attachRule<SetRule, tensor::InsertOp, tensor::InsertSliceOp>(context);
  });
}
