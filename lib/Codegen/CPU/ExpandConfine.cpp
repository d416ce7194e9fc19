//===- ExpandConfine.cpp - A comparison and a branch for iu.confine_index
//-------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::iu {
#define GEN_PASS_DEF_EXPANDCONFINEPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static void setFlag(IndexBuilder &b, Value flag) {
  Value one = arith::ConstantIntOp::create(b, b.getI32Type(), 1);
  memref::AtomicRMWOp::create(b, arith::AtomicRMWKind::assign, one, flag,
                              ValueRange());
}

static Value isUnexpectedlyFalse(IndexBuilder &b, Value condition) {
  return LLVM::ExpectOp::create(b, b.logicalNot(condition), b.boolean(false));
}

static void expand(ConfineIndexOp op) {
  IndexBuilder b(op);
  Value source = op.getSource(), size = op.getSize();
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(op.getType()));
  if (Type element = getElementTypeOrSelf(source); !element.isIndex())
    size = b.createOrFold<arith::IndexCastOp>(element, size);

  if (!op->use_empty() &&
      llvm::all_of(op->getUsers(), llvm::IsaPred<memref::PrefetchOp>)) {
    // A prefetch cannot fault, and the access itself is confined later.
    op.replaceAllUsesWith(source);
  } else if (isa<VectorType>(op.getType())) {
    Value fits =
        b.inRange(source, vector::BroadcastOp::create(b, op.getType(), size));
    Value allFit =
        vector::ReductionOp::create(b, vector::CombiningKind::AND, fits);
    b.ifThen(isUnexpectedlyFalse(b, allFit), [&] { setFlag(b, op.getFlag()); });
    op.replaceAllUsesWith(b.select(fits, source, zero));
  } else {
    // With a predicted branch, unlike a select, the access need not wait for
    // the comparison.
    auto recover = [&] {
      setFlag(b, op.getFlag());
      return zero;
    };
    op.replaceAllUsesWith(b.ifElse(
        isUnexpectedlyFalse(b, b.inRange(source, size)), recover, source));
  }
  op.erase();
}

namespace {
struct ExpandConfinePass : iu::impl::ExpandConfinePassBase<ExpandConfinePass> {
  void runOnOperation() override { getOperation()->walk(expand); }
};
} // namespace
