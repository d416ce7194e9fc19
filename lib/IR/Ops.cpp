//===- Ops.cpp - Reads and updates ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Verifiers and type inference. Labels such as C12 refer to the constraints in
// docs/specification.md.
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Ops.h"

#include "IR/SubscriptLayout.h"
#include "IR/Syntax.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

#include "IndexedUpdate/IR/Interfaces.cpp.inc"

using Entry = SubscriptLayout::Entry;

bool iu::isElementType(Type type) {
  if (auto complexType = dyn_cast<ComplexType>(type))
    return isa<Float32Type, Float64Type>(complexType.getElementType());
  return isa<BFloat16Type, Float16Type, Float32Type, Float64Type>(type) ||
         (type.isSignlessInteger() &&
          llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                             type.getIntOrFloatBitWidth()));
}

/// Returns the shape of a tensor, or an empty shape for a scalar.
static ArrayRef<int64_t> getShapeOrEmpty(Type type) {
  auto tensorType = dyn_cast<RankedTensorType>(type);
  return tensorType ? tensorType.getShape() : ArrayRef<int64_t>();
}

/// Returns whether `type` is `element` or a ranked tensor of it.
static bool holds(Type type, Type element) {
  auto tensorType = dyn_cast<RankedTensorType>(type);
  return (tensorType ? tensorType.getElementType() : type) == element;
}

//===----------------------------------------------------------------------===//
// What reads and updates share
//===----------------------------------------------------------------------===//

/// C2: only the generic form can get the number of index operands wrong.
static LogicalResult verifyIndexCount(std::optional<Location> loc,
                                      SubscriptAttr items, size_t found) {
  size_t expected = 0;
  for (const SubscriptItem &item : items.getItems())
    expected += llvm::count_if(item.getTerms(), std::mem_fn(&Term::isValue));
  if (expected == found)
    return success();
  return emitOptionalError(loc, "expected ", expected, " index operands for ",
                           items, ", but found ", found);
}

/// C10: rejects a scalar index or a window that is statically out of bounds.
static LogicalResult verifyBounds(IndexedOpInterface op, const Entry &entry) {
  if (entry.kind != Entry::Position && entry.kind != Entry::Window)
    return success();
  int64_t size = op.getTensor().getType().getDimSize(entry.axis);
  if (ShapedType::isDynamic(size) || op.getOob() == OobMode::Drop ||
      op.getOob() == OobMode::Wrap)
    return success();

  int64_t length = entry.kind == Entry::Window ? entry.item.getLength() : 1;
  if (entry.kind == Entry::Window && length > size)
    return op.emitOpError("expected a window of at most ")
           << size << " elements on axis " << entry.axis << ", but found "
           << length;

  Term start = entry.item.getStart();
  if (!start.isLiteral() || op.getOob() == OobMode::Clip)
    return success();
  int64_t position = start.getLiteral();
  if (position < 0 && !op.hasFlag(Flags::Absolute))
    position += size;
  if (position >= 0 && position <= size - length)
    return success();
  InFlightDiagnostic error = op.emitOpError();
  if (entry.kind == Entry::Window)
    error << "window of length " << length << " at ";
  return error << "index " << start.getLiteral()
               << " is out of bounds for axis " << entry.axis << " with size "
               << size;
}

/// Verifies the subscript and returns the shape that it selects.
static FailureOr<SmallVector<int64_t>> verifySelection(IndexedOpInterface op,
                                                       size_t numIndices) {
  if (failed(verifyIndexCount(
          op.getLoc(), op->getAttrOfType<SubscriptAttr>("items"), numIndices)))
    return failure();
  // C1.
  for (Type type : llvm::concat<Type>(op->getOperandTypes(),
                                      TypeRange(op->getResultTypes()))) {
    auto tensorType = dyn_cast<RankedTensorType>(type);
    if (tensorType && tensorType.getEncoding())
      return op.emitOpError("expected a tensor without an encoding, but found ")
             << type;
  }

  FailureOr<SubscriptLayout> layout =
      SubscriptLayout::resolve(op.getSubscript(), op.getTensor().getType(),
                               [&] { return op.emitOpError(); });
  if (failed(layout))
    return failure();
  for (const Entry &entry : layout->entries)
    if (failed(verifyBounds(op, entry)))
      return failure();
  return std::move(layout->shape);
}

/// Emits an error if `op` has any of `flags`.
static LogicalResult refuseFlags(IndexedOpInterface op, Flags flags,
                                 StringRef expected) {
  if (!op.hasFlag(flags))
    return success();
  return op.emitOpError("expected '")
         << stringifyFlags(op.getFlags() & flags) << "' only on " << expected;
}

//===----------------------------------------------------------------------===//
// AtOp
//===----------------------------------------------------------------------===//

LogicalResult AtOp::inferReturnTypes(MLIRContext *, std::optional<Location> loc,
                                     Adaptor adaptor,
                                     SmallVectorImpl<Type> &types) {
  auto type = dyn_cast<RankedTensorType>(adaptor.getTensor().getType());
  if (!type)
    return emitOptionalError(loc, "expected a ranked tensor, but found ",
                             adaptor.getTensor().getType());
  if (failed(verifyIndexCount(loc, adaptor.getItems(),
                              adaptor.getIndices().size())))
    return failure();

  auto emitError = [&] { return mlir::emitError(*loc); };
  FailureOr<SmallVector<int64_t>> shape =
      Subscript(adaptor.getItems(), adaptor.getIndices())
          .inferShape(type, loc ? function_ref<InFlightDiagnostic()>(emitError)
                                : nullptr);
  if (failed(shape))
    return failure();
  types.push_back(type.clone(*shape));
  return success();
}

bool AtOp::isCompatibleReturnTypes(TypeRange lhs, TypeRange rhs) {
  if (lhs.size() != 1 || rhs.size() != 1)
    return false;
  Type element = getElementTypeOrSelf(lhs.front());
  return holds(lhs.front(), element) && holds(rhs.front(), element) &&
         succeeded(verifyCompatibleShape(getShapeOrEmpty(lhs.front()),
                                         getShapeOrEmpty(rhs.front())));
}

/// Returns whether `attr` is a constant of type `element`. A complex one may be
/// a pair, as in `complex.constant`.
static bool isConstantOfType(Attribute attr, Type element) {
  if (isa<ArrayAttr>(attr))
    return complex::ConstantOp::isBuildableWith(attr, element);
  return isa<IntegerAttr, FloatAttr, complex::NumberAttr>(attr) &&
         cast<TypedAttr>(attr).getType() == element;
}

LogicalResult AtOp::verify() {
  FailureOr<SmallVector<int64_t>> shape =
      verifySelection(*this, getIndices().size());
  if (failed(shape))
    return failure();

  // C11.
  Type element = getTensor().getType().getElementType();
  Type selected = RankedTensorType::get(*shape, element);
  if (!isCompatibleReturnTypes(selected, getType()))
    return emitOpError("expected a result of type ")
           << selected << ", but found " << getType();

  // C12.
  if (Attribute fill = getFillAttr()) {
    if (getOob() != OobMode::Drop)
      return emitOpError("expected 'fill' only with 'oob(drop)', but found "
                         "'oob(")
             << stringifyOobMode(getOob()) << ")'";
    if (!isConstantOfType(fill, element))
      return emitOpError("expected a fill value of type ")
             << element << ", but found " << fill
             << (isa<IntegerAttr, FloatAttr>(fill) ? "" : ", not a number");
  }

  // C15.
  return refuseFlags(*this,
                     Flags::Unordered | Flags::Unsigned | Flags::Inplace |
                         Flags::Adjoint,
                     "an update");
}

//===----------------------------------------------------------------------===//
// Updates
//===----------------------------------------------------------------------===//

/// Returns whether a value of shape `from` may broadcast to `to`.
static bool isBroadcastable(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  while (from.size() > to.size() && from.front() == 1)
    from = from.drop_front();
  return from.size() <= to.size() &&
         llvm::all_of_zip(from, to.take_back(from.size()),
                          [](int64_t extent, int64_t target) {
                            return extent == 1 ||
                                   succeeded(
                                       verifyCompatibleDims({extent, target}));
                          });
}

static LogicalResult verifyUpdateOp(UpdateOpInterface op) {
  Value value = op.getValue();
  FailureOr<SmallVector<int64_t>> shape =
      verifySelection(op, op->getNumOperands() - (value ? 2 : 1));
  if (failed(shape))
    return failure();

  Type element = op.getTensor().getType().getElementType();
  if (value) {
    // C13.
    Type given = getElementTypeOrSelf(value);
    bool keepsOwnType = isa<ApplyOp>(op) && isElementType(given);
    if (!holds(value.getType(), keepsOwnType ? given : element))
      return op.emitOpError("expected a value of type ")
             << element << " or a ranked tensor of it, but found "
             << value.getType();
    // C14.
    ArrayRef<int64_t> valueShape = getShapeOrEmpty(value.getType());
    if (!isBroadcastable(valueShape, *shape))
      return op.emitOpError("expected a value that broadcasts to shape ")
             << formatShape(*shape) << ", but found "
             << formatShape(valueShape);
  }

  // C15.
  if (isa<SetOp, ApplyOp>(op) &&
      failed(refuseFlags(op, Flags::Unordered, "an arithmetic update")))
    return failure();
  if (!isa<AddOp>(op) && failed(refuseFlags(op, Flags::Adjoint, "'iu.add'")))
    return failure();
  // C16.
  if (op.hasFlag(Flags::Unsigned) && !element.isInteger())
    return op.emitOpError("expected integer elements with 'unsigned', but "
                          "found ")
           << element;
  // C17.
  if (std::optional<Type> acc = op.getAcc()) {
    if (!acc->isF32())
      return op.emitOpError("expected 'acc(f32)', but found ") << *acc;
    if (!element.isF16() && !element.isBF16())
      return op.emitOpError("expected f16 or bf16 elements with 'acc(f32)', "
                            "but found ")
             << element;
  }
  return success();
}

/// C18. The region takes `expected`, and yields a value of the first type.
static LogicalResult verifyElementRegion(Operation *op, TypeRange expected) {
  Block &block = op->getRegion(0).front();
  if (!llvm::equal(block.getArgumentTypes(), expected))
    return op->emitOpError("expected region arguments (")
           << expected << "), but found (" << block.getArgumentTypes() << ")";

  auto yield = dyn_cast<YieldOp>(block.back());
  if (!yield)
    return op->emitOpError(
               "expected the region to end in 'iu.yield', but found '")
           << block.back().getName() << "'";
  if (yield.getValues().getTypes() != expected.take_front())
    return yield.emitOpError("expected to yield (")
           << expected.front() << "), but found ("
           << yield.getValues().getTypes() << ")";
  return success();
}

LogicalResult ApplyOp::verifyRegions() {
  SmallVector<Type> expected = {getTensor().getType().getElementType()};
  if (Value value = getValue())
    expected.push_back(getElementTypeOrSelf(value));
  return verifyElementRegion(*this, expected);
}

LogicalResult YieldOp::verify() {
  Operation *parent = (*this)->getParentOp();
  if (parent && parent->getDialect() != (*this)->getDialect())
    return emitOpError("expected an 'iu' op as parent, but found '")
           << parent->getName() << "'";
  return success();
}

//===----------------------------------------------------------------------===//
// Scans, ordering and grouping
//===----------------------------------------------------------------------===//

/// C24.
template <typename OpT>
static LogicalResult verifyAxis(OpT op) {
  if (op.getAxis() >= uint64_t(op.getType().getRank()))
    return op.emitOpError("expected an axis from 0 to below the rank, ")
           << op.getType().getRank() << ", but found " << int64_t(op.getAxis());
  return success();
}

/// C16.
template <typename OpT>
static LogicalResult verifyKeys(OpT op) {
  Type element = op.getKeys().getType().getElementType();
  if (op.getIsUnsigned() && !element.isInteger())
    return op.emitOpError("expected integer keys with 'unsigned', but found ")
           << element;
  return success();
}

LogicalResult CumsumOp::verify() { return verifyAxis(*this); }

LogicalResult CumulateOp::verifyRegions() {
  Type element = getType().getElementType();
  return failure(failed(verifyAxis(*this)) ||
                 failed(verifyElementRegion(*this, {element, element})));
}

LogicalResult ArgsortOp::verify() {
  return failure(failed(verifyAxis(*this)) || failed(verifyKeys(*this)));
}

/// C26.
LogicalResult SearchSortedOp::verify() {
  RankedTensorType keys = getKeys().getType(), values = getValues().getType();
  if (keys.getElementType() != values.getElementType())
    return emitOpError("expected values of the keys' element type, ")
           << keys.getElementType() << ", but found " << values;
  if (keys.getRank() == 0)
    return emitOpError("expected keys with an axis, but found ") << keys;
  ArrayRef<int64_t> batch = keys.getShape().drop_back();
  if (failed(verifyCompatibleShape(batch,
                                   values.getShape().take_front(batch.size()))))
    return emitOpError("expected the shape of the values to start with ")
           << formatShape(batch) << ", but found " << values;
  return verifyKeys(*this);
}

LogicalResult UniqueOp::verify() { return verifyKeys(*this); }

#define GET_OP_CLASSES
#include "IndexedUpdate/IR/Ops.cpp.inc"
