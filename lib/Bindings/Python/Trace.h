//===- Trace.h - Builds the IR of a traced function -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The Python package decides dtypes and writes scalar formulas. Shapes,
// broadcasting and subscripts are settled here.
//
// An array of rank 0 is always a scalar. A method that throws, as it does for
// the user's mistakes, leaves the function valid.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_TRACE_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_TRACE_H

#include "IndexedUpdate/Execution/Executable.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

#include <functional>
#include <variant>

namespace mlir::iu {
class JitModule;
} // namespace mlir::iu

namespace mlir::iu::python {

/// Becomes the Python exception of the same name.
struct TraceError : std::runtime_error {
  enum Kind : uint8_t { IndexError, TypeError, ValueError, RuntimeError };
  TraceError(Kind kind, const Twine &message)
      : runtime_error(message.str()), kind(kind) {}
  Kind kind;
};

using Values = std::vector<Value>;
/// Builds the contents of a block, and returns what it yields.
using Body = std::function<Values(Values)>;
/// A literal, or a scalar of type `i64`.
using Extent = std::variant<int64_t, Value>;
using Extents = std::vector<Extent>;

/// A shape as Python sees it, with no number for a dynamic extent.
using Shape = std::vector<std::optional<int64_t>>;
/// A file, and a line of it.
using Line = std::pair<std::string, unsigned>;
/// The fields of `indexed_update.Copy`.
using TracedCopy =
    std::tuple<std::optional<Line>, Shape, std::optional<uint64_t>, std::string,
               std::optional<Line>, bool, std::optional<Line>>;

/// What a read and an update have in common, spelled as in the dialect.
struct Access {
  /// The name of a `SubscriptItem` factory, and its arguments.
  using Item = std::pair<std::string, std::vector<std::optional<Extent>>>;

  Value array;
  std::vector<Item> items;
  std::string oob;
  std::vector<std::string> flags;
};

/// A private function, and what to call it with. Derivatives are taken by the
/// first `numInputs` operands.
struct Outlined {
  func::FuncOp callee;
  Values operands;
  size_t numInputs;
};

class Trace {
public:
  Trace(const std::string &name, bool isForCuda);

  // The function. An element type is given as text, such as "f32".
  /// An empty file name means that the place is unknown.
  void setLocation(const std::string &file, unsigned line);
  Value addArgument(const std::string &element,
                    const std::vector<int64_t> &shape, bool isDonated,
                    const std::string &name);
  void finish(const Values &results);
  std::string print(const std::string &stage, bool showsLocations);
  std::shared_ptr<const JitModule> compile();
  std::vector<TracedCopy> findCopies();
  StringRef getName() { return function.getName(); }

  // Scalars.
  Value constant(const std::string &element, const std::vector<int64_t> &shape,
                 StringRef bytes);
  Value operation(const std::string &name, const Values &operands,
                  const std::string &element);
  Value compare(const std::string &predicate, Value lhs, Value rhs);
  Value divide(Value lhs, Value rhs, bool isUnsigned);
  Value power(Value base, Value exponent, bool isUnsigned);
  void require(Value condition, const std::string &message);
  Value getExtent(Value array, int64_t axis);
  /// In the body of `generate` or `reduce`, gives the coordinate on `axis`.
  Value getCoordinate(int64_t axis);

  // Dense ops. A body maps scalars to scalars.
  Value map(const Values &inputs, const std::string &element, const Body &body);
  Value generate(const Extents &shape, const std::string &element,
                 const Body &body);
  /// The body takes an element, and then the running values.
  Values reduce(Value input, const std::vector<int64_t> &axes,
                const Values &initial, const Body &body);
  /// The body takes the two factors and the running sum.
  Value multiplyMatrices(Value lhs, Value rhs, Value zero, const Body &body);
  Value broadcast(Value input, const Extents &shape);
  Value reshape(Value input, const Extents &shape);
  Value transpose(Value input, const std::vector<int64_t> &permutation);
  Value concatenate(const Values &inputs, int64_t axis);

  // Subscripts.
  /// `fill` is the result of `constant`.
  Value read(const Access &access, std::optional<Value> fill);
  /// `name` is the op's. Only `iu.apply` has a body, or may lack a value.
  /// `accumulates` stands for `acc(f32)`.
  Value update(const std::string &name, const Access &access,
               std::optional<Value> value, const std::optional<Body> &body,
               bool accumulates);
  /// Returns the first axis that the item with the operand `index` applies to.
  int64_t getIndexedAxis(const Access &access, Value index);

  // Control flow.
  /// Makes the extents of `axes` dynamic, so that a loop may change them.
  Value forgetExtents(Value array, const std::vector<int64_t> &axes);
  /// The body takes the counter, and then the carried values.
  Values forLoop(Value begin, Value end, const Values &initial,
                 const Body &body);
  Values whileLoop(const Values &initial, const Body &condition,
                   const Body &body);
  Values branch(Value condition, const Body &ifTrue, const Body &ifFalse);

  // Derivatives.
  Outlined outline(const std::string &name, const Values &inputs,
                   const Body &body);
  Values call(const Outlined &outlined);
  /// Calls a copy of the function of `other`, which is finished.
  Values replay(Trace &other, const Values &operands);
  /// Returns the gradients. The seeds are for the first float results.
  Values pullBack(Outlined outlined, const Values &seeds);
  /// Returns the results, and then the tangents of the float ones.
  Values pushForward(Outlined outlined, const Values &tangents);
  Value stopGradient(Value array);

private:
  /// A block that no op holds yet, and what it is to yield.
  struct TracedBlock {
    std::unique_ptr<Block> block;
    Values results;
  };

  TracedBlock traceBlock(TypeRange arguments, const Body &body);
  /// Moves `traced` into `region`, and has `terminate` end it.
  void attach(TracedBlock traced, Region &region,
              function_ref<void(ValueRange)> terminate);
  /// Returns the errors reported since the last call.
  std::string takeDiagnostics() { return std::exchange(diagnostics, {}); }
  TraceError takeCompileError();
  Type getType(const std::string &element);

  Value toTensor(Value array);
  /// Turns a tensor of rank 0 into a scalar.
  Value toArray(Value tensor);
  Value toIndex(Value integer);
  SmallVector<OpFoldResult> getSizes(Value array);
  OpFoldResult getSize(const Extent &extent);
  Values buildGeneric(ValueRange inputs, ValueRange outputs,
                      ArrayRef<AffineMap> maps, ArrayRef<int64_t> reduced,
                      const Body &body);
  Value reshapeDynamic(Value input, const Extents &shape);
  Subscript getSubscript(const Access &access);
  void yieldAs(ValueRange values, TypeRange types);
  Values castDirections(const Values &directions, TypeRange types,
                        StringRef what);

  CompileOptions options;
  MLIRContext context;
  std::string diagnostics;
  OwningOpRef<ModuleOp> module;
  ImplicitLocOpBuilder b;
  func::FuncOp function;
};

/// Returns the shape of a tensor, or that of rank 0 for a scalar.
ArrayRef<int64_t> getShape(Value array);
Shape getExtents(ArrayRef<int64_t> shape);
/// Returns whether any of `results` is computed from any of `sources`.
bool dependsOn(const Values &results, const Values &sources);
/// Spells a shape as Python does, with `?` for a dynamic extent.
std::string formatTuple(ArrayRef<int64_t> shape);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_TRACE_H
