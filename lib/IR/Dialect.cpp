//===- Dialect.cpp - The iu dialect ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Dialect.h"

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

/// C19.
LogicalResult IUDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                  unsigned argIndex,
                                                  NamedAttribute attribute) {
  if (attribute.getName() != kDonateAttrName)
    return op->emitOpError("expected '")
           << kDonateAttrName << "' on argument " << argIndex << ", but found '"
           << attribute.getName().getValue() << "'";
  if (!isa<UnitAttr>(attribute.getValue()))
    return op->emitOpError("expected '")
           << kDonateAttrName << "' without a value, but found "
           << attribute.getValue();

  auto function = dyn_cast<FunctionOpInterface>(op);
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
