//===- Tape.cpp - Carries values from forward to backward code ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Tape.h"

#include "IR/Values.h"
#include "Transforms/Common/Access.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

/// The side of a branch that does not define a saved tensor yields a
/// placeholder. Above this size the result gets a `?` extent, so the
/// placeholder is empty.
static constexpr int64_t kMaxPlaceholderElements = 256;

/// Adds a branch result: `value` on `side`, and `buildOther` on the other side.
static Value addResult(Block &side, Value value,
                       function_ref<Value(TensorBuilder &)> buildOther) {
  Operation *branch = side.getParentOp();
  for (Region &region : branch->getRegions()) {
    Operation *terminator = region.front().getTerminator();
    TensorBuilder b(terminator);
    terminator->insertOperands(terminator->getNumOperands(),
                               &region.front() == &side ? value
                                                        : buildOther(b));
  }
  return appendResults(branch, value.getType()).back();
}

Tape::Tape(Reversal reversal) : reversal(reversal) {
  Block *body = reversal.forward;
  while (isa<scf::IfOp>(body->getParentOp()))
    body = body->getParentOp()->getBlock();
  if (!body->getParentOp()->isAncestor(reversal.backward->getParentOp()))
    loop = Loop::match(body->getParentOp());
  if (!loop || body != reversal.forward)
    return;
  TensorBuilder reader(loop->getOp());
  reader.setInsertionPointToStart(reversal.backward);
  if (auto counted = dyn_cast<scf::ForOp>(loop->getOp())) {
    countForLoop(counted, reader);
    return;
  }
  unsigned counter = countRuns();
  setCount(reader, loop->getResults()[counter]);
}

bool Tape::canHold(Type type) {
  auto tensorType = dyn_cast<RankedTensorType>(type);
  Type element = tensorType ? tensorType.getElementType() : type;
  return (element.isIndex() || isElementType(element)) &&
         !(tensorType && tensorType.getEncoding());
}

bool Tape::isSmall(Value value) {
  constexpr int64_t kFewElements = 64;
  ArrayRef<int64_t> shape = getStaticShape(value);
  return ShapedType::isStaticShape(shape) &&
         ShapedType::getNumElements(shape) <= kFewElements;
}

//===----------------------------------------------------------------------===//
// Iterations
//===----------------------------------------------------------------------===//

void Tape::setCount(TensorBuilder &reader, Value count) {
  auto backward = cast<scf::ForOp>(reversal.backward->getParentOp());
  backward.setUpperBound(count);
  backwardStep = reader.sub(reader.sub(count, 1), backward.getInductionVar());
}

void Tape::countForLoop(scf::ForOp op, TensorBuilder &reader) {
  TensorBuilder b(op);
  Value lower = op.getLowerBound(), upper = op.getUpperBound();
  auto convert = [](TensorBuilder &b, Value number, Type type) {
    return number.getType() == type
               ? number
               : b.createOrFold<arith::IndexCastUIOp>(type, number);
  };
  auto measure = [&](Value end) {
    return convert(b, b.sub(end, lower), b.getIndexType());
  };
  Value runs = b.createOrFold<arith::CmpIOp>(op.getUnsignedCmp()
                                                 ? arith::CmpIPredicate::ult
                                                 : arith::CmpIPredicate::slt,
                                             lower, upper);
  Value step = b.max(convert(b, op.getStep(), b.getIndexType()), 1);
  knownCount = b.select(runs, b.ceilDiv(measure(upper), step), 0);

  b.setInsertionPointToStart(op.getBody());
  forwardStep = b.div(measure(op.getInductionVar()), step);
  setCount(reader, knownCount);
  inductionVariable = reader.add(
      reader.mul(convert(reader, backwardStep, lower.getType()), op.getStep()),
      lower);
}

unsigned Tape::countRuns() {
  TensorBuilder b(loop->getOp());
  unsigned counter = loop->append(b.index(0));
  forwardStep = loop->getArguments()[counter];
  b.setInsertionPoint(reversal.forward->getTerminator());
  yieldCarry(counter, b.add(forwardStep, 1));
  return counter;
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

void Tape::yieldCarry(unsigned carry, Value value) {
  for (Block *side = reversal.forward; side != &loop->getBody();
       side = value.getParentBlock())
    value = addResult(*side, value, [&](TensorBuilder &) {
      return loop->getArguments()[carry];
    });
  loop->setYielded(carry, value);
}

/// Builds a tensor with no rows yet, whose type lets it grow.
static Value buildGrowable(TensorBuilder &b, ArrayRef<int64_t> row,
                           Type element) {
  SmallVector<int64_t> shape = {ShapedType::kDynamic};
  llvm::append_range(shape, row);
  return tensor::EmptyOp::create(b, shape, element, b.index(0));
}

/// Gives `tape` at least `rows` rows. Doubling keeps the total cost linear.
static Value reserve(TensorBuilder &b, Value tape, Value rows) {
  SmallVector<Value> shape = b.getShape(tape);
  Value capacity = shape.front();
  auto grow = [&] {
    shape.front() = b.max(rows, b.mul(capacity, 2));
    return Access::trusted(SubscriptItem::slice(0, capacity))
        .set(b, b.empty(shape, getElementTypeOrSelf(tape)), tape);
  };
  return b.ifElse(b.lt(capacity, rows), grow, tape);
}

Value Tape::storeRow(TensorBuilder &writer, TensorBuilder &reader,
                     Value value) {
  // In a branch, the backward code uses the forward counter directly. The
  // counter thus becomes a residual, which the enclosing loop saves.
  if (!forwardStep) {
    countRuns();
    backwardStep = forwardStep;
  }
  TensorBuilder before(loop->getOp());
  Type element = getElementTypeOrSelf(value);
  SmallVector<Value> shape = {knownCount};
  shape.append(before.getShape(value));
  unsigned carry = loop->append(
      knownCount ? before.empty(shape, element)
                 : buildGrowable(before, getStaticShape(value), element));

  Value tape = loop->getArguments()[carry];
  if (!knownCount)
    tape = reserve(writer, tape, writer.add(forwardStep, 1));
  yieldCarry(carry, Access::trusted(SubscriptItem::index(forwardStep))
                        .set(writer, tape, value));
  return Access::trusted(SubscriptItem::index(backwardStep))
      .read(reader, loop->getResults()[carry]);
}

Value Tape::storeFlat(TensorBuilder &writer, TensorBuilder &reader,
                      Value value) {
  TensorBuilder before(loop->getOp());
  Value empty = buildGrowable(before, /*row=*/{}, getElementTypeOrSelf(value));
  unsigned cursor = loop->append(before.index(0)), carry = loop->append(empty);
  Value begin = loop->getArguments()[cursor];
  auto getEnd = [&](TensorBuilder &b) {
    return b.add(begin, b.product(b.getShape(value)));
  };

  Value flat = value, end = getEnd(writer);
  auto rank = int64_t(getStaticShape(value).size());
  // Upstream cannot bufferize a `tensor.collapse_shape` of `0x?`.
  if (llvm::is_contained(getStaticShape(value), 0))
    flat = tensor::EmptyOp::create(writer, ArrayRef<int64_t>{0},
                                   getElementTypeOrSelf(value));
  else if (rank > 1)
    flat = tensor::CollapseShapeOp::create(
        writer, value, ReassociationIndices(llvm::to_vector(llvm::seq(rank))));
  Value tape = reserve(writer, loop->getArguments()[carry], end);
  yieldCarry(cursor, end);
  yieldCarry(carry, Access::trusted(SubscriptItem::slice(begin, end))
                        .set(writer, tape, flat));

  flat = Access::trusted(SubscriptItem::slice(begin, getEnd(reader)))
             .read(reader, loop->getResults()[carry]);
  return rank > 1 ? reader.reshapeLike(flat, value) : flat;
}

/// Converts between `index`, which `iu` ops do not store, and `i64`.
static Value castIndices(TensorBuilder &b, Value array, Type element) {
  return b.map(array, [&](ValueRange x) -> Value {
    return arith::IndexCastOp::create(b, element, x.front());
  });
}

Value Tape::save(TensorBuilder &b, Value value) {
  if (!loop || (reversal.forward != &loop->getBody() && isSmall(value)))
    return b.castTo(yield(value), value.getType());

  // Store a tensor right after its definition, before an update overwrites it.
  TensorBuilder writer(reversal.forward->getTerminator());
  writer.setLoc(value.getLoc());
  if (isTensor(value))
    writer.setInsertionPointAfterValue(value);
  if (Operation *step = forwardStep ? forwardStep.getDefiningOp() : nullptr;
      step && step->getBlock() == reversal.forward &&
      !step->isBeforeInBlock(&*writer.getInsertionPoint()))
    writer.setInsertionPointAfter(step);

  bool hasIndices = getElementTypeOrSelf(value).isIndex();
  Value stored =
      hasIndices ? castIndices(writer, value, b.getI64Type()) : value;
  Value copy = ShapedType::isStaticShape(getStaticShape(stored))
                   ? storeRow(writer, b, stored)
                   : storeFlat(writer, b, stored);
  if (hasIndices)
    copy = castIndices(b, copy, b.getIndexType());
  return b.castTo(copy, value.getType());
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

static Value buildPlaceholder(TensorBuilder &b, Type type) {
  auto tensorType = dyn_cast<RankedTensorType>(type);
  if (!tensorType)
    return b.constant(type, 0);
  return tensor::EmptyOp::create(
      b, type, SmallVector<Value>(tensorType.getNumDynamicDims(), b.index(0)));
}

Value Tape::yield(Value value) {
  Operation *branch = reversal.forward->getParentOp();
  auto [entry, isNew] = yielded.try_emplace(value, branch->getNumResults());
  if (!isNew)
    return branch->getResult(entry->second);

  Type type = value.getType();
  if (auto tensorType = dyn_cast<RankedTensorType>(type);
      tensorType && tensorType.hasStaticShape() &&
      tensorType.getNumElements() > kMaxPlaceholderElements) {
    SmallVector<int64_t> shape(tensorType.getShape());
    shape.front() = ShapedType::kDynamic;
    type = tensorType.clone(shape);
  }
  TensorBuilder writer(reversal.forward->getTerminator());
  return addResult(*reversal.forward, writer.castTo(value, type),
                   [&](TensorBuilder &b) { return buildPlaceholder(b, type); });
}
