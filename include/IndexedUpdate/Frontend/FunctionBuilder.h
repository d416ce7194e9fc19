//===- FunctionBuilder.h - Builds a function as NumPy computes ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_FRONTEND_FUNCTIONBUILDER_H
#define INDEXEDUPDATE_FRONTEND_FUNCTIONBUILDER_H

#include "IndexedUpdate/Frontend/BuildError.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <variant>

namespace mlir::iu::frontend {

using llvm::Expected;
using Values = SmallVector<Value>;

/// Builds the contents of a block from its arguments, and returns what the
/// block yields. An error that it returns is passed on to the caller.
using Body = function_ref<Expected<Values>(ValueRange)>;
/// A body that yields one scalar.
using ScalarBody = function_ref<Expected<Value>(ValueRange)>;

/// A literal, or a scalar of type `i64`.
using Extent = std::variant<int64_t, Value>;

/// `array[subscript]`, to be read or updated. A scalar `i1` in the subscript is
/// a mask of rank 0.
struct IndexedArray {
  Value array;
  Subscript subscript;
  OobMode oob = OobMode::Error;
  Flags flags = Flags::None;
};

/// A private function, and the operands to call it with. Derivatives are taken
/// with respect to the first `numInputs` operands; the rest were captured.
struct Closure {
  func::FuncOp callee;
  Values operands;
  size_t numInputs;
};

/// Builds a public function from operations on *arrays*. An array is a ranked
/// tensor, or a scalar where its rank would be 0.
///
/// The builder applies NumPy's rules for shapes and subscripts, except that
/// only a static 1 broadcasts. Element types are the front end's choice, and so
/// is the scalar code in a body, which it creates with this builder:
///
///   b.map({x, y}, b.getF32Type(), [&](ValueRange elements) -> Value {
///     return arith::AddFOp::create(b, elements[0], elements[1]);
///   });
///
/// Shapes that do not fit give a `BuildError`, after which building may go on.
/// Dynamic extents are checked at run time.
class FunctionBuilder : public ImplicitLocOpBuilder {
public:
  /// Appends the function to `module`, and loads the dialects that it may use.
  FunctionBuilder(ModuleOp module, StringRef name);

  func::FuncOp getFunction() const { return function; }
  /// `shape` may hold `ShapedType::kDynamic`. Reports of copies use `name`.
  Value addArgument(Type element, ArrayRef<int64_t> shape,
                    bool isDonated = false, StringRef name = {});
  /// Lets `argument` be used where it lies if it has these `strides`, each of
  /// which is 1, 0 or `ShapedType::kDynamic`.
  void setLayout(Value argument, ArrayRef<int64_t> strides);
  /// Has each rank pass only its own rows of `argument`.
  void setSharded(Value argument);
  /// Returns `results` and verifies the module. A failure, such as a body that
  /// yields the wrong type, is a fault of the front end and gives a diagnostic.
  LogicalResult finish(ValueRange results);

  //===--------------------------------------------------------------------===//
  // Constants and scalars
  //===--------------------------------------------------------------------===//

  Value constant(DenseElementsAttr elements);
  /// These compute on two scalars as `iu.div` and `iu.pow` do.
  Value divide(Value lhs, Value rhs, bool isUnsigned = false);
  Value power(Value base, Value exponent, bool isUnsigned = false);
  /// Fails the call with `message` unless `condition` holds.
  /// The caller gets `cause` back as `Status::cause`.
  void require(Value condition, StringRef message, StringRef cause = {});
  /// Returns the extent of an axis, as an `i64`.
  Value getExtent(Value array, int64_t axis);
  /// In the body of `generate` or `reduce`, returns the `i64` position on
  /// `axis`.
  Value getCoordinate(int64_t axis);

  //===--------------------------------------------------------------------===//
  // Dense operations
  //===--------------------------------------------------------------------===//

  /// Broadcasts `inputs` together, and applies `body` to an element of each.
  Expected<Value> map(ValueRange inputs, Type element, ScalarBody body);
  /// Maps a scalar op whose result has the type of its first operand.
  template <typename OpT>
  Expected<Value> elementwise(ValueRange inputs) {
    Type element = getElementTypeOrSelf(inputs.front());
    return map(inputs, element, [&](ValueRange elements) -> Value {
      return OpT::create(*this, element, elements);
    });
  }
  /// The body takes no arguments, and may use `getCoordinate`.
  Expected<Value> generate(ArrayRef<Extent> shape, Type element,
                           ScalarBody body);
  /// Gives a result for each scalar of `initial`. The body takes an element and
  /// the running values, and yields the next running values.
  Expected<Values> reduce(Value input, ArrayRef<int64_t> axes,
                          ValueRange initial, Body body);
  /// As `numpy.matmul`. The body takes two factors and the running sum.
  Expected<Value> matmul(Value lhs, Value rhs, Value zero, ScalarBody body);
  Expected<Value> broadcast(Value input, ArrayRef<Extent> shape);
  /// One extent may be the literal -1, which stands for what the others leave.
  Expected<Value> reshape(Value input, ArrayRef<Extent> shape);
  Expected<Value> transpose(Value input, ArrayRef<int64_t> permutation);
  /// There must be at least one input.
  Expected<Value> concatenate(ValueRange inputs, int64_t axis);
  Expected<Value> cumsum(Value input, int64_t axis);
  /// The body takes the previous result and an element.
  Expected<Value> cumulate(Value input, int64_t axis, ScalarBody body);

  //===--------------------------------------------------------------------===//
  // Ordering and grouping
  //===--------------------------------------------------------------------===//

  // Each builds the op of its name, and gives arrays of `i64`.

  Expected<Value> argsort(Value keys, int64_t axis, bool isDescending = false,
                          bool isUnsigned = false);
  /// `keys` is a vector.
  Expected<Value> searchSorted(Value keys, Value values, bool isRight = false,
                               bool isUnsigned = false);
  Expected<Values> unique(Value keys, bool hasDistinctNaNs = false,
                          bool isUnsigned = false);
  Expected<Value> repeat(Value counts);

  //===--------------------------------------------------------------------===//
  // Reads and updates
  //===--------------------------------------------------------------------===//

  Expected<Value> read(const IndexedArray &source, Attribute fill = {});
  /// Builds the update op `name`, such as "iu.add", and returns the new array.
  /// `acc` is the type of `acc(...)`, if any.
  Expected<Value> update(StringRef name, const IndexedArray &target,
                         Value value, Type acc = {});
  /// Builds `iu.apply`. The body takes the old element and, unless `value` is
  /// null, an element of that.
  Expected<Value> apply(const IndexedArray &target, Value value,
                        ScalarBody body);
  /// Returns the first axis that `index`, an operand of the subscript, indexes.
  Expected<int64_t> getIndexedAxis(const IndexedArray &source, Value index);

  //===--------------------------------------------------------------------===//
  // Control flow
  //===--------------------------------------------------------------------===//

  /// Makes the extents of `axes` dynamic, so that a loop may change them.
  Value forgetExtents(Value array, ArrayRef<int64_t> axes);
  /// The bounds are integers. The body takes the `i64` counter and the carried
  /// values, and yields the next carried values.
  Expected<Values> forLoop(Value begin, Value end, ValueRange initial,
                           Body body);
  Expected<Values> whileLoop(ValueRange initial, ScalarBody condition,
                             Body body);
  /// An extent on which the two branches differ is dynamic in the result.
  Expected<Values> branch(Value condition, Body ifTrue, Body ifFalse);

  //===--------------------------------------------------------------------===//
  // Calls and derivatives
  //===--------------------------------------------------------------------===//

  /// Builds `body` as a private function of `inputs`. The body may use any
  /// value that is visible at the insertion point.
  Expected<Closure> outline(StringRef name, ValueRange inputs, Body body);
  /// Moves the functions of `other`, a module of the same context, into this
  /// one, and returns the function `name`, which becomes private.
  func::FuncOp import(OwningOpRef<ModuleOp> other, StringRef name);
  Values call(const Closure &closure);
  /// Builds `body` as a private function of a row of each of `batches`, and
  /// returns its results for all rows, stacked. The rows are along the first
  /// axis. What the body captures is shared by all rows.
  Expected<Values> vmap(StringRef name, ValueRange batches, Body body);
  /// Returns a gradient for each input. `seeds` belong to the first float and
  /// complex results.
  Expected<Values> pullBack(Closure closure, ValueRange seeds);
  /// Returns the results, and then a tangent for each float or complex one.
  Expected<Values> pushForward(Closure closure, ValueRange tangents);
  Value stopGradient(Value array);
  /// Adds `array` over all ranks.
  Value allSum(Value array);

private:
  /// As `outline`, with inputs of `types`. The operands are only the captures.
  Expected<Closure> buildClosure(StringRef name, TypeRange types, Body body);

  ModuleOp module;
  func::FuncOp function;
};

/// Returns the shape of a tensor, or that of rank 0 for a scalar.
ArrayRef<int64_t> getShape(Value array);

} // namespace mlir::iu::frontend

#endif // INDEXEDUPDATE_FRONTEND_FUNCTIONBUILDER_H
