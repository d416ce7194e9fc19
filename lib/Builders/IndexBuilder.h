//===- IndexBuilder.h - Builds index arithmetic and loops -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BUILDERS_INDEXBUILDER_H
#define INDEXEDUPDATE_LIB_BUILDERS_INDEXBUILDER_H

#include "IR/CoreOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::iu {

/// A builder for scalar code on indices. It folds as it builds, so code written
/// for dynamic shapes gives constants for static shapes.
class IndexBuilder : public ImplicitLocOpBuilder {
public:
  /// An `index` value, or an integer that becomes a constant.
  struct Operand {
    template <typename T>
    Operand(T operand) : term(operand) {}
    Term term;
  };

  /// Inserts before `op`, with its location.
  explicit IndexBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}
  explicit IndexBuilder(const ImplicitLocOpBuilder &builder)
      : ImplicitLocOpBuilder(builder) {}

  Value index(int64_t value);
  Value boolean(bool value);

  // Arithmetic. Divisions are unsigned, so their operands must not be negative.
  Value add(Operand x, Operand y) { return binary<arith::AddIOp>(x, y); }
  Value sub(Operand x, Operand y) { return binary<arith::SubIOp>(x, y); }
  Value mul(Operand x, Operand y) { return binary<arith::MulIOp>(x, y); }
  Value div(Operand x, Operand y) { return binary<arith::DivUIOp>(x, y); }
  Value rem(Operand x, Operand y) { return binary<arith::RemUIOp>(x, y); }
  Value min(Operand x, Operand y) { return binary<arith::MinSIOp>(x, y); }
  Value max(Operand x, Operand y) { return binary<arith::MaxSIOp>(x, y); }
  Value ceilDiv(Operand x, Operand y) { return div(add(x, sub(y, 1)), y); }
  Value clamp(Operand x, Operand low, Operand high) {
    return min(max(x, low), high);
  }
  Value product(ValueRange factors);

  // Comparisons and logic.
  Value eq(Operand x, Operand y) { return cmp(arith::CmpIPredicate::eq, x, y); }
  Value ne(Operand x, Operand y) { return cmp(arith::CmpIPredicate::ne, x, y); }
  Value lt(Operand x, Operand y) {
    return cmp(arith::CmpIPredicate::slt, x, y);
  }
  Value le(Operand x, Operand y) {
    return cmp(arith::CmpIPredicate::sle, x, y);
  }
  /// Returns whether `0 <= x < size`.
  Value inRange(Operand x, Operand size) {
    return cmp(arith::CmpIPredicate::ult, x, size);
  }
  Value both(Value x, Value y) { return binary<arith::AndIOp>(x, y); }
  Value either(Value x, Value y) { return binary<arith::OrIOp>(x, y); }
  Value logicalNot(Value x) { return binary<arith::XOrIOp>(x, boolean(true)); }
  Value all(ValueRange conditions);
  Value anyIsZero(ValueRange extents);
  Value select(Value condition, Operand ifTrue, Operand ifFalse);

  /// Converts a signed integer, or a boolean as 0 or 1, to `index`.
  Value toIndex(Value integer);
  /// Turn attributes into `index` constants, and leave values as they are.
  Value toValue(OpFoldResult number);
  SmallVector<Value> toValues(ArrayRef<OpFoldResult> numbers);

  // Shapes of tensors and memrefs.
  Value getSize(Value shaped, int64_t axis);
  SmallVector<Value> getSizes(Value shaped);
  /// Returns the aligned pointer of a memref, as an `index`.
  Value getAddress(Value buffer);
  /// Convert between coordinates and a flat row-major index.
  Value linearize(ValueRange coordinates, ValueRange extents);
  SmallVector<Value> delinearize(Value number, ValueRange extents);

  // Control flow. The callbacks build with this builder and return the values
  // to yield.
  using Values = SmallVector<Value>;
  void forLoop(Operand begin, Operand end, Operand step,
               function_ref<void(Value)> body);
  Values forLoop(Operand begin, Operand end, ValueRange inits,
                 function_ref<Values(Value, ValueRange)> body);
  Values forNest(ValueRange extents, ValueRange inits,
                 function_ref<Values(ValueRange, ValueRange)> body);
  /// `ifThen` and `ifElse` build no `scf.if` if the condition is constant true.
  void ifThen(Value condition, function_ref<void()> thenBody,
              function_ref<void()> elseBody = nullptr);
  Value ifElse(Value condition, function_ref<Value()> thenBody,
               Value otherwise);
  /// Always builds an `scf.if`.
  ResultRange branch(Value condition, function_ref<Values()> thenBody,
                     function_ref<Values()> elseBody);

  /// Adds a block with arguments of `types` to `region`, and runs `body` in it.
  void fillRegion(Region &region, TypeRange types,
                  function_ref<void(ValueRange)> body);
  /// Gives a kernel op a body that takes `rank` coordinates.
  void fillKernel(Operation *kernel, size_t rank,
                  function_ref<void(ValueRange)> body);
  Value reduce(ReduceKind kind, ValueRange extents,
               function_ref<Value(ValueRange)> body);

  /// Builds an `iu.check`, unless the condition is known to hold, and returns
  /// its witness.
  Value check(Value condition, FailureKind kind, const Twine &message,
              ValueRange formatArgs = {});
  /// Builds a `cf.assert`, unless the condition is known to hold.
  void assertThat(Value condition, const Twine &message);
  Value guard(Value value, Value witness) {
    return createOrFold<GuardOp>(value, witness);
  }

private:
  Value materialize(Operand operand);
  Value cmp(arith::CmpIPredicate predicate, Operand x, Operand y);

  template <typename OpT>
  Value binary(Operand x, Operand y) {
    Value lhs = materialize(x);
    return createOrFold<OpT>(lhs, materialize(y));
  }
};

bool isKnownTrue(Value condition);

int64_t getElementBytes(Value buffer);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_BUILDERS_INDEXBUILDER_H
