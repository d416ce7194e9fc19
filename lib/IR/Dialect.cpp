//===- Dialect.cpp - The iu dialect ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Dialect.h"

#include "IR/Layout.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace mlir::iu;

#include "IndexedUpdate/IR/Dialect.cpp.inc"

namespace {
struct IUInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool,
                       IRMapping &) const override {
    return true;
  }
  bool isLegalToInline(Region *, Region *source, bool,
                       IRMapping &) const override {
    return source->hasOneBlock();
  }
};
} // namespace

void IUDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "IndexedUpdate/IR/Ops.cpp.inc"
      >();
  registerCoreOps();
  registerAttributes();
  registerBytecodeInterface();
  addInterfaces<IUInlinerInterface>();
}

Operation *IUDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                          Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

/// C25.
static LogicalResult verifyLayout(FunctionOpInterface function,
                                  unsigned argIndex, Attribute value) {
  auto emitError = [&] {
    return function.emitOpError("expected '") << kLayoutAttrName << "' ";
  };
  Type type = function.getArgumentTypes()[argIndex];
  auto buffer = dyn_cast<MemRefType>(type);
  if (buffer ? !buffer.getLayout().isIdentity() : !isa<RankedTensorType>(type))
    return emitError() << "on a ranked tensor, but found " << type;

  auto layout = dyn_cast<StridedLayoutAttr>(value);
  if (!layout || layout.getOffset() != 0)
    return emitError() << "to have strides and no offset, but found " << value;
  ArrayRef<int64_t> strides = layout.getStrides();
  if (int64_t(strides.size()) != cast<ShapedType>(type).getRank())
    return emitError() << "to have a stride for each axis of " << type
                       << ", but found " << value;
  if (llvm::count(strides, 1) > 1 || llvm::any_of(strides, [](int64_t stride) {
        return !llvm::is_contained<int64_t>({ShapedType::kDynamic, 0, 1},
                                            stride);
      }))
    return emitError() << "to have strides of ?, 0 and at most one 1, but "
                       << "found " << value;
  if (llvm::is_contained(strides, 0) &&
      function.getArgAttr(argIndex, IUDialect::kDonateAttrName))
    return emitError() << "to have no stride of 0 on a donated argument";
  return success();
}

/// C19.
static LogicalResult verifySharded(FunctionOpInterface function,
                                   unsigned argIndex) {
  Type type = function.getArgumentTypes()[argIndex];
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (tensor && tensor.getRank() != 0)
    return success();
  return function.emitOpError("expected '")
         << IUDialect::kShardedAttrName
         << "' on a tensor that has rows, but found " << type;
}

/// C19.
LogicalResult IUDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                  unsigned argIndex,
                                                  NamedAttribute attribute) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (function && attribute.getName() == kLayoutAttrName)
    return verifyLayout(function, argIndex, attribute.getValue());
  StringRef name = attribute.getName();
  if (name != kDonateAttrName && name != kShardedAttrName)
    return op->emitOpError("expected '")
           << kDonateAttrName << "', '" << kLayoutAttrName << "' or '"
           << kShardedAttrName << "' on argument " << argIndex
           << ", but found '" << name << "'";
  if (!isa<UnitAttr>(attribute.getValue()))
    return op->emitOpError("expected '")
           << name << "' without a value, but found " << attribute.getValue();

  if (function && name == kShardedAttrName)
    return verifySharded(function, argIndex);
  if (function && function.getArgumentTypes()[argIndex].isIntOrIndexOrFloat())
    return op->emitOpError("expected '")
           << kDonateAttrName << "' on a tensor, but found "
           << function.getArgumentTypes()[argIndex];
  return success();
}

LogicalResult IUDialect::verifyRegionResultAttribute(Operation *op, unsigned,
                                                     unsigned resultIndex,
                                                     NamedAttribute attribute) {
  if (attribute.getName() != kNotBorrowedAttrName ||
      isa<UnitAttr>(attribute.getValue()))
    return success();
  return op->emitOpError("expected '")
         << kNotBorrowedAttrName << "' without a value on result "
         << resultIndex << ", but found " << attribute.getValue();
}
