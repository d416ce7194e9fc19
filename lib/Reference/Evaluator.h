//===- Evaluator.h - The state of the reference evaluator -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_REFERENCE_EVALUATOR_H
#define INDEXEDUPDATE_LIB_REFERENCE_EVALUATOR_H

#include "Host/HostTensor.h"
#include "IndexedUpdate/Execution/CallError.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu::reference {

/// The run-time value of an SSA value. A tensor is immutable once it is
/// defined.
using Datum = std::variant<Scalar, HostTensor>;
using Data = SmallVector<Datum>;
using Position = SmallVector<int64_t>;

/// Evaluates one call of a function, and holds the values of that call.
class Evaluator {
public:
  explicit Evaluator(bool checkPromises) : checkPromises(checkPromises) {}

  /// Runs a region of one block, and returns its terminator's operands.
  llvm::Expected<Data> run(Region &region, ArrayRef<Datum> arguments);
  /// Runs `callee` for `op`.
  llvm::Expected<Data> call(Operation *op, func::FuncOp callee,
                            ArrayRef<Datum> arguments);

  const Datum &get(Value value) const { return values.at(value); }
  Data get(ValueRange range) const;
  Scalar getScalar(Value value) const { return std::get<Scalar>(get(value)); }
  HostTensor getTensor(Value value) const {
    return std::get<HostTensor>(get(value));
  }
  /// Returns a signed integer, which may be a literal or a tensor of rank 0.
  int64_t getInteger(OpFoldResult value) const;
  Position getIntegers(ArrayRef<OpFoldResult> range) const;
  Position getIntegers(ValueRange range) const;

  bool shouldCheckPromises() const { return checkPromises; }

  /// The current point of the innermost `linalg` op, for `linalg.index`.
  Position linalgPoint;

private:
  llvm::Expected<Data> evaluate(Operation *op);

  bool checkPromises;
  DenseMap<Value, Datum> values;
};

// Each function below evaluates one family of ops, and returns the results.
llvm::Expected<Data> evaluateIndexedOp(Evaluator &e, IndexedOpInterface op);
llvm::Expected<Data> evaluateCumsum(Evaluator &e, CumsumOp op);
llvm::Expected<Data> evaluateCumulate(Evaluator &e, CumulateOp op);
llvm::Expected<Data> evaluateOrdering(Evaluator &e, Operation *op);
llvm::Expected<Data> evaluateVmap(Evaluator &e, VmapOp op);
llvm::Expected<Data> evaluateTensorOp(Evaluator &e, Operation *op);
llvm::Expected<Data> evaluateLinalgOp(Evaluator &e, Operation *op);
llvm::Expected<Data> evaluateControlFlow(Evaluator &e, Operation *op);

/// Evaluates an op of `arith`, `math` or `complex` on scalars.
llvm::Expected<Scalar> evaluateScalarOp(Operation *op,
                                        ArrayRef<Scalar> operands);

/// Returns the unrounded new element, for any update but `iu.apply`.
Scalar combine(UpdateOpInterface op, const Scalar &old, const Scalar &value);

/// Converts a numeric attribute, or a (real, imaginary) pair, to a scalar.
Scalar toScalar(Attribute attr);
Scalar makeIndex(int64_t value);
Scalar makeZero(Type type);

/// Calls `visit` for each position of `shape`, in row-major order.
llvm::Error forEachPosition(ArrayRef<int64_t> shape,
                            function_ref<llvm::Error(const Position &)> visit);
/// Returns the flat row-major index of `position`.
int64_t getNumber(ArrayRef<int64_t> position, ArrayRef<int64_t> shape);
/// Builds the only result of `op`: a tensor of `shape`, filled by `getElement`.
llvm::Expected<Data>
generate(Operation *op, ArrayRef<int64_t> shape,
         function_ref<llvm::Expected<Scalar>(const Position &)> getElement);

/// Returns the failure of `op`, in the form that compiled code reports.
llvm::Error failAt(Operation *op, IuStatusCode status, const Twine &message);
llvm::Error unsupported(Operation *op);

template <typename... Args>
llvm::Error fail(Operation *op, IuStatusCode status, const char *format,
                 Args &&...args) {
  return failAt(op, status, llvm::formatv(format, std::forward<Args>(args)...));
}

} // namespace mlir::iu::reference

#endif // INDEXEDUPDATE_LIB_REFERENCE_EVALUATOR_H
