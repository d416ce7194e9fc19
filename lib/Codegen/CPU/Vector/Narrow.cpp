//===- Narrow.cpp - Index arithmetic in 32 bits ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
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
  Value getWord(Value value, int depth = 0);
  Value buildWord(Value value, int depth);
  void narrow(ConfineOp op);

  Block &block;
  IndexBuilder b;
  DenseMap<Value, Value> words;
};
} // namespace

Value Narrower::getWord(Value value, int depth) {
  constexpr int kMaxDepth = 16;
  if (Value known = words.lookup(value))
    return known;
  Value word = depth < kMaxDepth && value.getParentBlock() == &block
                   ? buildWord(value, depth + 1)
                   : nullptr;
  if (!word)
    word = b.createOrFold<arith::IndexCastOp>(b.getI32Type(), value);
  return words[value] = word;
}

/// Returns null if `value` is best computed whole.
Value Narrower::buildWord(Value value, int depth) {
  Operation *op = value.getDefiningOp();
  auto narrowOperands = [&](Operation *wide) {
    return llvm::map_to_vector(wide->getOperands(),
                               [&](Value x) { return getWord(x, depth); });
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
  Value ifTrue = getWord(select.getTrueValue(), depth);
  return b.select(holds, ifTrue, getWord(select.getFalseValue(), depth));
}

void Narrower::narrow(ConfineOp op) {
  // From -2^31 to 2^32, the low word of what is out of bounds is so too.
  std::optional<int64_t> size = getConstantIntValue(op.getSize());
  ConstantIntRanges range = getRange(op.getSource());
  if (!op.getType().isIndex() || !size || !llvm::isUInt<31>(*size) ||
      !range.smin().isSignedIntN(32) || !range.smax().isSignedIntN(33))
    return;
  Value word =
      ConfineOp::create(b, getWord(op.getSource()), op.getSize(), op.getFlag());
  op->replaceAllUsesWith(
      arith::IndexCastUIOp::create(b, b.getIndexType(), word));
  op.erase();
}

void Narrower::run() {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    b.setInsertionPoint(&op);
    if (auto confine = dyn_cast<ConfineOp>(op))
      narrow(confine);
    else if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) &&
             op.getResult(0).getType().isInteger(32))
      op.getResult(0).replaceAllUsesWith(getWord(op.getOperand(0)));
  }
}

void iu::narrowIndices(Block &block) { Narrower(block).run(); }
