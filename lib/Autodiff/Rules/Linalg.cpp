//===- Linalg.cpp - Rules for structured ops ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An elementwise op, a sum, a minimum or a maximum is differentiated into ops
// over the same iteration space, whose bodies are derivatives of the original
// body. Any other op is converted to loops first.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "Analysis/Combiner.h"
#include "Autodiff/Differentiator.h"
#include "Autodiff/Rules/Rules.h"
#include "Builders/LinalgBody.h"
#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;
using Input = TensorBuilder::Input;

/// Returns the extent of each loop, preferring an operand's static extent.
/// Calls `compare` on each pair of extents that must be equal.
static SmallVector<Value>
buildExtents(TensorBuilder &b, LinalgOp op,
             function_ref<void(Value, Value)> compare = nullptr) {
  SmallVector<Value> extents(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    for (auto [expr, size] :
         llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                         b.getShape(operand.get()))) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop)
        continue;
      Value &extent = extents[loop.getPosition()];
      if (extent && compare)
        compare(extent, size);
      if (!extent || getConstantIntValue(size))
        extent = size;
    }
  }
  return extents;
}

/// Returns the op that combines a reduction's running value with a term, if it
/// is a sum, a minimum or a maximum, and nothing else uses the running value.
static Operation *getCombiner(LinalgOp op) {
  Operation *combiner = matchCombiner(op);
  bool isKnown =
      isa_and_present<arith::AddFOp, arith::MaximumFOp, arith::MaxNumFOp,
                      arith::MinimumFOp, arith::MinNumFOp, complex::AddOp>(
          combiner);
  return isKnown ? combiner : nullptr;
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

static bool needsLoops(LinalgOp op, IsActive isActive) {
  bool isReduction = op.getNumReductionLoops() != 0;
  if (isReduction && !getCombiner(op))
    return true;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    if (op.isDpsInit(&operand) &&
        !(isReduction ? map.isProjectedPermutation() : map.isPermutation()))
      return true;
    llvm::SmallDenseSet<AffineExpr> loops;
    for (auto [expr, size] :
         llvm::zip_equal(map.getResults(), getStaticShape(operand.get())))
      if (isa<AffineDimExpr>(expr) ? !loops.insert(expr).second
                                   : expr != 0 || size != 1)
        return true;
  }

  // The body's derivative must be scalar code too. An active loop would need a
  // tape, and an active tensor read would need an update.
  return containsOp(op.getBlock(), [&](Operation *nested) {
    auto needsArrays = [&](Value value) {
      return isActive(value) &&
             (isa<LoopLikeOpInterface>(nested) || isTensor(value));
    };
    return llvm::any_of(nested->getOperands(), needsArrays) ||
           llvm::any_of(nested->getResults(), needsArrays);
  });
}

/// Makes a sum of narrow floats accumulate in `f64`. `iu-widen-sums` would do
/// so later, but does not recognize a sum once it is a loop.
static void widenSum(LinalgOp op) {
  auto add = dyn_cast_if_present<arith::AddFOp>(getCombiner(op));
  if (!add || add.getType().isF64())
    return;
  TensorBuilder b(op);
  Type narrow = add.getType(), wide = b.getF64Type();
  Value init = convertElements(b, op.getDpsInits()[0], wide),
        sum = op->getResult(0);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(sum.getUses()));
  op.setDpsInitOperand(0, init);
  sum.setType(init.getType());
  op.getRegionOutputArgs().front().setType(wide);
  b.setInsertionPoint(add);
  for (OpOperand &operand : add->getOpOperands())
    operand.set(b.convert(operand.get(), wide));
  add.getResult().setType(wide);
  b.setInsertionPointAfter(op);
  Value rounded = convertElements(b, sum, narrow);
  for (OpOperand *use : uses)
    use->set(rounded);
}

static void convertToLoops(RewriterBase &rewriter, LinalgOp op) {
  TensorBuilder b(op);
  SmallVector<Value> extents = buildExtents(b, op, [&](Value x, Value y) {
    b.assertThat(b.eq(x, y), "the sizes of operands do not match");
  });
  auto step = [&](ValueRange point, ValueRange carried) {
    // Outputs are read from the carried tensors, not from the op's inits.
    auto locate = [&](size_t i) {
      return buildOperandPosition(b, op, *op.getDpsInitOperand(i), point);
    };
    IRMapping mapping;
    for (auto [i, old] : llvm::enumerate(op.getRegionOutputArgs()))
      if (!old.use_empty())
        mapping.map(
            old,
            tensor::ExtractOp::create(b, carried[i], locate(i)).getResult());
    SmallVector<Value> results = cloneBodyAt(b, op, point, mapping);
    for (auto [i, result] : llvm::enumerate(results))
      result = tensor::InsertOp::create(b, result, carried[i], locate(i));
    return results;
  };
  rewriter.replaceOp(op, b.forNest(extents, op.getDpsInits(), step));
}

//===----------------------------------------------------------------------===//
// Derivatives over the same space
//===----------------------------------------------------------------------===//

namespace {
/// Differentiates an op whose body computes *terms* from the elements of its
/// *sources*. The terms are the results' elements, or what a reduction
/// combines.
class LinalgDerivative {
public:
  LinalgDerivative(TensorBuilder &b, LinalgOp op, IsActive isActive);

  LogicalResult pushForward(Tangents &tangents);
  LogicalResult pullBack(Adjoints &adjoints);

private:
  /// An active operand or captured scalar, and its value in the body.
  struct Source {
    Input input;
    Value element;
  };

  /// Adds an input for the derivative's ops, and returns its index in `inputs`.
  size_t addInput(Input input);
  Input getResult(unsigned number) const { return inputs[results + number]; }
  ValueRange getArguments(ValueRange elements) const {
    return elements.take_front(op.getBlock()->getNumArguments());
  }
  void reuseResults(Differentiator &differentiator, ValueRange elements);

  /// A tangent or a seed, as the indices of its layers in `inputs`.
  struct Direction {
    std::optional<size_t> numbers, mask;
  };
  Direction addDirection(Derivative derivative, AffineMap map);
  /// Returns whether there is one term, and it depends on `source` at every
  /// point: not only through a select, a minimum, a maximum, a region or a
  /// call.
  bool isDirect(const Source &source) const;
  /// Builds the mask of `like` from that of `direction`, if `isDirect` holds.
  Value spread(Direction direction, Input like);

  Value buildTermTie(ValueRange elements);
  Value buildInitTie(Value init, Value extremum);
  /// Return the share of a result's derivative that goes to a term or the init:
  /// all of it for a sum, and an equal part for each tie of an extremum.
  Value shareOfTerm(Value derivative, ValueRange elements);
  Value shareOfInit(Value derivative);

  TensorBuilder &b;
  mutable LinalgOp op;
  Operation *combiner;
  SmallVector<Value> extents, terms;
  SmallVector<Source> sources;
  /// In order: the operands, the results (from index `results`), the tie counts
  /// of a minimum or a maximum (at index `counts`), and the directions.
  SmallVector<Input> inputs;
  size_t results;
  std::optional<size_t> counts;
};
} // namespace

LinalgDerivative::LinalgDerivative(TensorBuilder &b, LinalgOp op,
                                   IsActive isActive)
    : b(b), op(op), combiner(getCombiner(op)), extents(buildExtents(b, op)),
      terms(op.getBlock()->back().getOperands()) {
  if (combiner)
    terms = {getCombinedTerm(combiner)};
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    addInput({operand->get(), op.getMatchingIndexingMap(operand)});
    if (isActive(operand->get()) && op.payloadUsesValueFromOperand(operand) &&
        !(combiner && op.isDpsInit(operand)))
      sources.push_back({inputs.back(), op.getMatchingBlockArgument(operand)});
  }
  for (Value capture : getCaptures(op->getRegions()))
    if (isActive(capture) && !isTensor(capture))
      sources.push_back(
          {{capture, AffineMap::get(extents.size(), 0, b.getContext())},
           capture});

  results = inputs.size();
  for (OpResult result : op->getResults())
    addInput({result, op.getIndexingMapMatchingResult(result)});
  if (!combiner || isa<arith::AddFOp, complex::AddOp>(combiner))
    return;

  Input extremum = getResult(0);
  Value ofTerms = b.contract(extents, inputs, extremum.map,
                             [&](ValueRange x) { return buildTermTie(x); });
  Value count =
      b.map({ofTerms, op.getDpsInits()[0], extremum.array}, [&](ValueRange x) {
        return b.add(x[0], buildInitTie(x[1], x[2]));
      });
  counts = addInput({count, extremum.map});
}

size_t LinalgDerivative::addInput(Input input) {
  inputs.push_back(input);
  return inputs.size() - 1;
}

Value LinalgDerivative::buildTermTie(ValueRange elements) {
  Differentiator differentiator(b, *op.getBlock(), getArguments(elements),
                                /*inputs=*/{}, terms);
  return buildTie(b, differentiator.finishWithLastResult(), elements[results]);
}

/// An infinite init is only the reduction's identity, and never counts as a
/// tie.
Value LinalgDerivative::buildInitTie(Value init, Value extremum) {
  Value isInfinite = arith::CmpFOp::create(
      b, arith::CmpFPredicate::OEQ, math::AbsFOp::create(b, init),
      b.constant(init.getType(), std::numeric_limits<double>::infinity()));
  Value tie = buildTie(b, init, extremum);
  return b.select(isInfinite, b.constant(tie.getType(), 0), tie);
}

Value LinalgDerivative::shareOfTerm(Value derivative, ValueRange elements) {
  if (!counts)
    return derivative;
  return buildShare(b, derivative, buildTermTie(elements), elements[*counts]);
}

Value LinalgDerivative::shareOfInit(Value derivative) {
  if (!counts)
    return derivative;
  return b.map({derivative, op.getDpsInits()[0], op->getResult(0),
                inputs[*counts].array},
               [&](ValueRange x) {
                 return buildShare(b, x[0], buildInitTie(x[1], x[2]), x[3]);
               });
}

/// Lets the derivative read the op's results instead of recomputing them. The
/// derivative of `exp` or `tanh` then does not need the operand.
void LinalgDerivative::reuseResults(Differentiator &differentiator,
                                    ValueRange elements) {
  if (!combiner)
    for (unsigned i : llvm::seq(op->getNumResults()))
      differentiator.reuse(i, elements[results + i]);
}

LinalgDerivative::Direction
LinalgDerivative::addDirection(Derivative derivative, AffineMap map) {
  Direction direction;
  direction.numbers = addInput({derivative.numbers, map});
  if (derivative.mask)
    direction.mask = addInput({derivative.mask, map});
  return direction;
}

bool LinalgDerivative::isDirect(const Source &source) const {
  if (counts || terms.size() != 1)
    return false;
  DenseSet<Value> reached = {source.element};
  for (auto step : op.getBlock()->getOps<DifferentiableOpInterface>()) {
    if (isSelectLike(step) || step->getNumRegions() != 0 ||
        isa<CallOpInterface>(*step))
      continue;
    step.getDependencies([&](Value from, Value to) {
      if (reached.contains(from) && isDifferentiable(to.getType()))
        reached.insert(to);
    });
  }
  return reached.contains(terms.front());
}

Value LinalgDerivative::spread(Direction direction, Input like) {
  Input mask = direction.mask
                   ? inputs[*direction.mask]
                   : Input{b.boolean(true),
                           AffineMap::get(extents.size(), 0, b.getContext())};
  return spreadMask(b, extents, mask, like);
}

static Differentiator::Form getForm(Layer layer) {
  return layer == Layer::Mask ? Differentiator::Form::Masked
                              : Differentiator::Form::Numbers;
}

LogicalResult LinalgDerivative::pushForward(Tangents &tangents) {
  SmallVector<Direction> directions;
  SmallVector<Value> varied;
  for (const Source &source : sources) {
    Value array = source.input.array;
    directions.push_back(addDirection(
        {tangents.get(Layer::Numbers, array), tangents.getMask(array)},
        source.input.map));
    varied.push_back(source.element);
  }
  SmallVector<OpResult> targets =
      llvm::filter_to_vector(op->getResults(), [](Value result) {
        return isDifferentiable(result.getType());
      });

  LogicalResult status = success();
  auto build = [&](Layer layer, size_t target) {
    Input like = getResult(targets[target].getResultNumber());
    if (layer == Layer::Mask && combiner &&
        llvm::all_of(sources, [&](const Source &x) { return isDirect(x); })) {
      Value mask = buildUniform(b, layer, like.array, 0);
      for (Direction direction : directions)
        mask = addArrays(b, mask, spread(direction, like));
      return mask;
    }
    size_t wanted =
        terms.size() + (layer == Layer::Mask ? targets.size() : 0) + target;
    return contractLike(b, layer, extents, inputs, like, [&](ValueRange x) {
      auto given = llvm::map_to_vector(directions, [&](Direction direction) {
        return Derivative{x[*direction.numbers],
                          direction.mask ? x[*direction.mask] : Value()};
      });
      Differentiator differentiator(b, *op.getBlock(), getArguments(x), varied,
                                    terms);
      if (succeeded(status))
        status = differentiator.pushForward(given, getForm(layer));
      if (failed(status))
        return buildUniform(b, layer,
                            x[results + targets[target].getResultNumber()], 0);
      reuseResults(differentiator, x);
      return shareOfTerm(differentiator.finish(
                             [&](unsigned i) { return i == wanted; })[wanted],
                         x);
    });
  };
  for (auto [target, result] : llvm::enumerate(targets)) {
    for (Layer layer : tangents.getLayers(result)) {
      Value tangent = build(layer, target), init = op.getDpsInits()[0];
      if (combiner && tangents.hasTangent(init))
        tangent = addArrays(b, shareOfInit(tangents.get(layer, init)), tangent);
      tangents.set(layer, result, tangent);
    }
  }
  return status;
}

LogicalResult LinalgDerivative::pullBack(Adjoints &adjoints) {
  SmallVector<Direction> directions(terms.size());
  for (auto [i, result] : llvm::enumerate(op->getResults()))
    if (adjoints.hasAdjoint(result))
      directions[i] = addDirection(
          {adjoints.get(Layer::Numbers, result), adjoints.getMask(result)},
          getResult(i).map);

  auto getSeed = [&](Direction direction, ValueRange x) -> Derivative {
    if (!direction.numbers)
      return {};
    Value mask = direction.mask ? x[*direction.mask] : Value();
    if (counts)
      mask = shareOfTerm(mask ? mask : b.boolean(true), x);
    return {shareOfTerm(x[*direction.numbers], x), mask};
  };
  LogicalResult status = success();
  auto build = [&](Layer layer, const Source &source) {
    if (layer == Layer::Mask && isDirect(source))
      return spread(directions.front(), source.input);
    auto body = [&](ValueRange x) {
      auto seeds = llvm::map_to_vector(
          directions, [&](Direction seed) { return getSeed(seed, x); });
      Differentiator differentiator(b, *op.getBlock(), getArguments(x),
                                    source.element, terms);
      if (succeeded(status))
        status = differentiator.pullBack(seeds, getForm(layer));
      if (failed(status))
        return buildUniform(b, layer, source.element, 0);
      reuseResults(differentiator, x);
      return differentiator.finishWithLastResult();
    };
    return contractLike(b, layer, extents, inputs, source.input, body);
  };
  for (const Source &source : sources)
    for (Layer layer : adjoints.getLayers(source.input.array))
      adjoints.add(layer, source.input.array, build(layer, source));
  if (Value init = op.getDpsInits()[0]; combiner)
    for (Layer layer : adjoints.getLayers(init))
      adjoints.add(layer, init,
                   shareOfInit(adjoints.get(layer, op->getResult(0))));
  return status;
}

namespace {
struct StructuredRule : Rule<StructuredRule, LinalgOp> {
  void getDependencies(Operation *op, AddDependency add) const {
    auto structured = cast<LinalgOp>(op);
    for (OpOperand *operand : structured.getOpOperandsMatchingBBargs())
      add(operand->get(), structured.getMatchingBlockArgument(operand));
    for (OpResult result : op->getResults()) {
      OpOperand *init = structured.getDpsInitOperand(result.getResultNumber());
      Value element = structured.getMatchingYieldValue(init)->get();
      add(element, result);
      // In a reduction, the body may reread an element, or never write it.
      if (structured.getMatchingIndexingMap(init).isPermutation())
        continue;
      add(element, structured.getMatchingBlockArgument(init));
      add(init->get(), result);
    }
  }

  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          IsActive isActive) const {
    auto structured = cast<LinalgOp>(op);
    if (!structured.hasPureTensorSemantics() ||
        llvm::none_of(op->getResults(), isActive) ||
        !needsLoops(structured, isActive))
      return failure();
    widenSum(structured);
    convertToLoops(rewriter, structured);
    return success();
  }

  static LogicalResult pushForward(LinalgOp op, TensorBuilder &b,
                                   Tangents &tangents) {
    return LinalgDerivative(b, op,
                            [&](Value x) { return tangents.hasTangent(x); })
        .pushForward(tangents);
  }

  static LogicalResult pullBack(LinalgOp op, TensorBuilder &b,
                                Adjoints &adjoints) {
    return LinalgDerivative(b, op,
                            [&](Value x) { return adjoints.isActive(x); })
        .pullBack(adjoints);
  }
};
} // namespace

void iu::registerLinalgRules(DialectRegistry &registry) {
  registry.addExtension(
      +[](MLIRContext *context, linalg::LinalgDialect *dialect) {
        for (RegisteredOperationName name : context->getRegisteredOperations())
          if (&name.getDialect() == dialect && name.hasInterface<LinalgOp>())
            name.attachInterface<StructuredRule>();
      });
}
