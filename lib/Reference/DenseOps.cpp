//===- DenseOps.cpp - Reference evaluation of tensor and linalg -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reference/Evaluator.h"
#include "Reference/WideSums.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

/// Returns the flat index of `position` in `tensor`, or an out-of-bounds error.
static llvm::Expected<int64_t> locate(Operation *op, const HostTensor &tensor,
                                      ArrayRef<int64_t> position) {
  for (auto [axis, index, size] : llvm::enumerate(position, tensor.getShape()))
    if (index < 0 || index >= size)
      return fail(op, IuIndexError,
                  "index {0} is out of bounds for axis {1} with size {2}",
                  index, axis, size);
  return getNumber(position, tensor.getShape());
}

static llvm::Expected<Scalar> load(Operation *op, const HostTensor &tensor,
                                   ArrayRef<int64_t> position) {
  llvm::Expected<int64_t> number = locate(op, tensor, position);
  if (!number)
    return number.takeError();
  return tensor.load(*number);
}

static llvm::Error store(Operation *op, HostTensor &tensor,
                         ArrayRef<int64_t> position, const Scalar &value) {
  llvm::Expected<int64_t> number = locate(op, tensor, position);
  if (number)
    tensor.store(*number, value);
  return number.takeError();
}

//===----------------------------------------------------------------------===//
// tensor
//===----------------------------------------------------------------------===//

/// Returns the shape of `op`'s result, given the values of its `?` extents.
static Position getResultShape(Evaluator &e, Operation *op,
                               ValueRange dynamic) {
  Position shape(cast<TensorType>(op->getResult(0).getType()).getShape());
  auto next = dynamic.begin();
  for (int64_t &extent : shape)
    if (ShapedType::isDynamic(extent))
      extent = e.getInteger(*next++);
  return shape;
}

static llvm::Expected<Data> reshape(Operation *op, const HostTensor &source,
                                    ArrayRef<int64_t> shape) {
  HostTensor result = source.reshape(shape);
  std::optional<int64_t> span = 1;
  for (int64_t extent : shape)
    span = span && extent >= 0 ? llvm::checkedMul(*span, extent ? extent : 1)
                               : std::nullopt;
  if (!span || result.getNumElements() != source.getNumElements() ||
      !result.fits(op->getResult(0).getType()))
    return fail(op, IuValueError, "cannot view a {0} as a {1}",
                source.getType(), op->getResult(0).getType());
  return Data{result};
}

/// Runs a region that takes a position and yields an element.
static llvm::Expected<Scalar> runAt(Evaluator &e, Region &region,
                                    ArrayRef<int64_t> position) {
  Data arguments;
  for (int64_t coordinate : position)
    arguments.push_back(makeIndex(coordinate));
  llvm::Expected<Data> yielded = e.run(region, arguments);
  if (!yielded)
    return yielded.takeError();
  return std::get<Scalar>(yielded->front());
}

static Position getSlicePosition(Evaluator &e,
                                 OffsetSizeAndStrideOpInterface op,
                                 const Position &point) {
  Position position = e.getIntegers(op.getMixedOffsets());
  for (auto [coordinate, steps, stride] :
       llvm::zip_equal(position, point, e.getIntegers(op.getMixedStrides())))
    coordinate =
        llvm::checkedMulAdd(steps, stride, coordinate).value_or(INT64_MAX);
  return position;
}

static Position dropDims(const Position &sizes,
                         const llvm::SmallBitVector &dropped) {
  Position kept;
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (!dropped.test(dim))
      kept.push_back(size);
  return kept;
}

static llvm::Expected<Data> extractSlice(Evaluator &e,
                                         tensor::ExtractSliceOp op) {
  HostTensor source = e.getTensor(op.getSource());
  Position sizes = e.getIntegers(op.getMixedSizes());
  llvm::Expected<Data> slice = generate(op, sizes, [&](const Position &point) {
    return load(op, source, getSlicePosition(e, op, point));
  });
  if (!slice)
    return slice;
  return reshape(op, std::get<HostTensor>(slice->front()),
                 dropDims(sizes, op.getDroppedDims()));
}

/// Returns a copy of `dest` after `edit`.
static llvm::Expected<Data>
editCopy(const HostTensor &dest, function_ref<llvm::Error(HostTensor &)> edit) {
  llvm::Expected<HostTensor> copy = dest.clone();
  if (!copy)
    return copy.takeError();
  if (llvm::Error error = edit(*copy))
    return error;
  return Data{*copy};
}

static llvm::Expected<Data> insertSlice(Evaluator &e,
                                        tensor::InsertSliceOp op) {
  HostTensor source = e.getTensor(op.getSource());
  Position sizes = e.getIntegers(op.getMixedSizes());
  for (auto [size, length] :
       llvm::zip_equal(source.getShape(), dropDims(sizes, op.getDroppedDims())))
    if (size != length)
      return fail(op, IuValueError,
                  "cannot insert size {0} into a slice of length {1}", size,
                  length);
  return editCopy(e.getTensor(op.getDest()), [&](HostTensor &result) {
    return forEachPosition(sizes, [&](const Position &point) {
      return store(op, result, getSlicePosition(e, op, point),
                   source.load(getNumber(point, sizes)));
    });
  });
}

static llvm::Expected<Data> collapse(Evaluator &e, tensor::CollapseShapeOp op) {
  HostTensor source = e.getTensor(op.getSrc());
  Position shape;
  for (const ReassociationIndices &group : op.getReassociationIndices())
    shape.push_back(ShapedType::getNumElements(
        source.getShape().slice(group.front(), group.size())));
  return reshape(op, source, shape);
}

static llvm::Expected<Data> concatenate(Evaluator &e, tensor::ConcatOp op) {
  uint64_t axis = op.getDim();
  Position shape(e.getTensor(op.getOperand(0)).getShape());
  for (Value input : op.getInputs().drop_front())
    shape[axis] += e.getTensor(input).getShape()[axis];
  return generate(op, shape, [&](Position position) {
    auto input = op.getInputs().begin();
    while (position[axis] >= e.getTensor(*input).getShape()[axis])
      position[axis] -= e.getTensor(*input++).getShape()[axis];
    return load(op, e.getTensor(*input), position);
  });
}

static llvm::Expected<Data> pad(Evaluator &e, tensor::PadOp op) {
  HostTensor source = e.getTensor(op.getSource());
  Position low = e.getIntegers(op.getMixedLowPad());
  Position shape = e.getIntegers(op.getMixedHighPad());
  for (auto [extent, before, size] :
       llvm::zip_equal(shape, low, source.getShape())) {
    if (int64_t least = std::min(before, extent); least < 0)
      return fail(op, IuValueError, "padding of {0} is negative", least);
    extent = int64_t(std::min<uint64_t>(
        llvm::SaturatingAdd(uint64_t(before), uint64_t(size), uint64_t(extent)),
        INT64_MAX));
  }
  return generate(op, shape, [&](const Position &position) {
    Position inner = position;
    for (auto [coordinate, before, size] :
         llvm::zip_equal(inner, low, source.getShape())) {
      coordinate -= before;
      if (coordinate < 0 || coordinate >= size)
        return runAt(e, op.getRegion(), position);
    }
    return load(op, source, inner);
  });
}

static llvm::Expected<Data> toData(llvm::Expected<Scalar> scalar) {
  if (!scalar)
    return scalar.takeError();
  return Data{*scalar};
}

llvm::Expected<Data> reference::evaluateTensorOp(Evaluator &e, Operation *op) {
  return llvm::TypeSwitch<Operation *, llvm::Expected<Data>>(op)
      .Case([&](tensor::EmptyOp op) {
        Scalar zero = makeZero(op.getType().getElementType());
        return generate(op, getResultShape(e, op, op.getDynamicSizes()),
                        [&](const Position &) { return zero; });
      })
      .Case([&](tensor::SplatOp op) {
        return generate(
            op, getResultShape(e, op, op.getDynamicSizes()),
            [&](const Position &) { return e.getScalar(op.getInput()); });
      })
      .Case([&](tensor::FromElementsOp op) {
        ArrayRef<int64_t> shape = op.getType().getShape();
        return generate(op, shape, [&](const Position &position) {
          return e.getScalar(op.getOperand(getNumber(position, shape)));
        });
      })
      .Case([&](tensor::GenerateOp op) {
        return generate(op, getResultShape(e, op, op.getDynamicExtents()),
                        [&](const Position &position) {
                          return runAt(e, op.getBody(), position);
                        });
      })
      .Case([&](tensor::DimOp op) -> llvm::Expected<Data> {
        HostTensor source = e.getTensor(op.getSource());
        uint64_t axis = e.getInteger(op.getIndex());
        if (axis >= source.getShape().size())
          return fail(op, IuIndexError, "a {0} has no axis {1}",
                      source.getType(), int64_t(axis));
        return Data{makeIndex(source.getShape()[axis])};
      })
      .Case([&](tensor::ExtractOp op) {
        return toData(load(op, e.getTensor(op.getTensor()),
                           e.getIntegers(op.getIndices())));
      })
      .Case([&](tensor::InsertOp op) {
        return editCopy(e.getTensor(op.getDest()), [&](HostTensor &result) {
          return store(op, result, e.getIntegers(op.getIndices()),
                       e.getScalar(op.getScalar()));
        });
      })
      .Case([&](tensor::CastOp op) {
        HostTensor source = e.getTensor(op.getSource());
        return reshape(op, source, source.getShape());
      })
      .Case([&](tensor::ExpandShapeOp op) {
        return reshape(op, e.getTensor(op.getSrc()),
                       e.getIntegers(op.getMixedOutputShape()));
      })
      .Case([&](tensor::ReshapeOp op) {
        HostTensor extents = e.getTensor(op.getShape());
        Position shape;
        for (int64_t i : llvm::seq(extents.getNumElements()))
          shape.push_back(std::get<APInt>(extents.load(i)).getSExtValue());
        return reshape(op, e.getTensor(op.getSource()), shape);
      })
      .Case([&](tensor::CollapseShapeOp op) { return collapse(e, op); })
      .Case([&](tensor::ExtractSliceOp op) { return extractSlice(e, op); })
      .Case([&](tensor::InsertSliceOp op) { return insertSlice(e, op); })
      .Case([&](tensor::ConcatOp op) { return concatenate(e, op); })
      .Case([&](tensor::PadOp op) { return pad(e, op); })
      .Default([](Operation *op) { return unsupported(op); });
}

//===----------------------------------------------------------------------===//
// linalg
//===----------------------------------------------------------------------===//

static llvm::Expected<Position> getLoopExtents(Evaluator &e,
                                               linalg::LinalgOp op) {
  Position extents(op.getNumLoops(), ShapedType::kDynamic);
  for (OpOperand &operand : llvm::reverse(op->getOpOperands())) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop)
        continue;
      int64_t size = e.getTensor(operand.get()).getShape()[axis];
      int64_t &extent = extents[loop.getPosition()];
      if (ShapedType::isStatic(extent) && extent != size)
        return fail(op, IuValueError,
                    "operands of sizes {0} and {1} do not match", extent, size);
      extent = size;
    }
  }
  return extents;
}

/// Runs the body of `op` at `point`, and updates the results at the end of
/// `operands`.
static llvm::Error runPoint(Evaluator &e, linalg::LinalgOp op, Data &operands,
                            const Position &point) {
  auto getPosition = [&](OpOperand &operand) {
    return op.getMatchingIndexingMap(&operand).compose(point);
  };
  Data arguments;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Datum &argument =
        arguments.emplace_back(operands[operand->getOperandNumber()]);
    if (const auto *tensor = std::get_if<HostTensor>(&argument))
      if (llvm::Error error =
              load(op, *tensor, getPosition(*operand)).moveInto(argument))
        return error;
  }

  llvm::SaveAndRestore atPoint(e.linalgPoint, point);
  llvm::Expected<Data> yielded = e.run(op->getRegion(0), arguments);
  if (!yielded)
    return yielded.takeError();
  for (auto [init, value] : llvm::zip_equal(op.getDpsInitsMutable(), *yielded))
    if (llvm::Error error =
            store(op, std::get<HostTensor>(operands[init.getOperandNumber()]),
                  getPosition(init), std::get<Scalar>(value)))
      return error;
  return llvm::Error::success();
}

llvm::Expected<Data> reference::evaluateLinalgOp(Evaluator &e, Operation *op) {
  if (auto index = dyn_cast<linalg::IndexOp>(op))
    return Data{makeIndex(e.linalgPoint[index.getDim()])};
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return unsupported(op);

  llvm::Expected<Position> extents = getLoopExtents(e, structured);
  if (!extents)
    return extents.takeError();
  Data operands = e.get(op->getOperands());
  MutableArrayRef<Datum> results =
      MutableArrayRef(operands).take_back(op->getNumResults());
  for (Datum &result : results)
    if (llvm::Error error =
            std::get<HostTensor>(result).clone().moveInto(result))
      return error;

  WideSums sums(structured, results);
  if (llvm::Error error = forEachPosition(*extents, [&](const Position &point) {
        llvm::Error error = runPoint(e, structured, operands, point);
        if (!error)
          sums.add(e, point);
        return error;
      }))
    return error;
  sums.finish();
  return Data(results);
}
