//===- Narrow.cpp - Index arithmetic in 32 bits ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `arith-int-range-narrowing` narrows an op only if its whole result fits, so
// it leaves `i * 1000 + j` alone if `i` and `j` come from `i32`. This goes by
// which bits are used, and the low bits of sums and products need no others.
// LLVM does that too, but not once it has turned `i < 0` into a shift.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Vector/Narrow.h"

#include "Analysis/IntegerValues.h"
#include "Builders/IndexBuilder.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

/// Returns whether `value` is a signed integer of at most `bits` bits.
static bool fitsIn(unsigned bits, Value value) {
  ConstantIntRanges range = getRange(value);
  return range.smin().isSignedIntN(bits) && range.smax().isSignedIntN(bits);
}

namespace {
class Narrower {
public:
  explicit Narrower(Block &block) : block(block), b(&block.front()) {}

  void run();

private:
  /// Builds the low 32 bits of an `index`.
  Value getLowBits(Value value, int depth = 0);
  Value buildLowBits(Value value, int depth);
  void narrow(ConfineIndexOp op);

  Block &block;
  IndexBuilder b;
  DenseMap<Value, Value> lowBits;
};
} // namespace

Value Narrower::getLowBits(Value value, int depth) {
  constexpr int kMaxDepth = 16;
  if (Value known = lowBits.lookup(value))
    return known;
  Value low = depth < kMaxDepth && value.getParentBlock() == &block
                  ? buildLowBits(value, depth + 1)
                  : nullptr;
  if (!low)
    low = b.createOrFold<arith::IndexCastOp>(b.getI32Type(), value);
  return lowBits[value] = low;
}

/// Rebuilds the op of `value` on 32 bits. Returns null if that is not possible.
Value Narrower::buildLowBits(Value value, int depth) {
  Operation *op = value.getDefiningOp();
  auto narrowOperands = [&](Operation *wide) {
    return llvm::map_to_vector(wide->getOperands(),
                               [&](Value x) { return getLowBits(x, depth); });
  };
  if (isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(op) &&
      op->getOperand(0).getType().isInteger(32))
    return op->getOperand(0);
  if (isa_and_present<arith::AddIOp, arith::MulIOp, arith::SubIOp>(op))
    return b
        .create(b.getLoc(), op->getName().getIdentifier(), narrowOperands(op),
                b.getI32Type())
        ->getResult(0);

  auto select = value.getDefiningOp<arith::SelectOp>();
  auto test =
      select ? select.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  if (!test || !test.getLhs().getType().isIndex() ||
      !fitsIn(32, test.getLhs()) || !fitsIn(32, test.getRhs()))
    return nullptr;
  SmallVector<Value> compared = narrowOperands(test);
  Value holds =
      arith::CmpIOp::create(b, test.getPredicate(), compared[0], compared[1]);
  Value ifTrue = getLowBits(select.getTrueValue(), depth);
  return b.select(holds, ifTrue, getLowBits(select.getFalseValue(), depth));
}

void Narrower::narrow(ConfineIndexOp op) {
  // For an index in [-2^31, 2^32), the low 32 bits are out of bounds exactly if
  // the index is.
  std::optional<int64_t> size = getConstantIntValue(op.getSize());
  ConstantIntRanges range = getRange(op.getSource());
  if (!op.getType().isIndex() || !size || !llvm::isUInt<31>(*size) ||
      !range.smin().isSignedIntN(32) || !range.smax().isSignedIntN(33))
    return;
  Value low = ConfineIndexOp::create(b, getLowBits(op.getSource()),
                                     op.getSize(), op.getFlag());
  op->replaceAllUsesWith(
      arith::IndexCastUIOp::create(b, b.getIndexType(), low));
  op.erase();
}

void Narrower::run() {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    b.setInsertionPoint(&op);
    if (auto confine = dyn_cast<ConfineIndexOp>(op))
      narrow(confine);
    else if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) &&
             op.getResult(0).getType().isInteger(32))
      op.getResult(0).replaceAllUsesWith(getLowBits(op.getOperand(0)));
  }
}

void iu::narrowIndices(Block &block) { Narrower(block).run(); }
