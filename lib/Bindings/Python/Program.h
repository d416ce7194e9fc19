//===- Program.h - A traced function, ready to run ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_PROGRAM_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_PROGRAM_H

#include "Bindings/Python/Guard.h"
#include "Bindings/Python/Operand.h"
#include "Execution/JitModule.h"

namespace mlir::iu::python {

/// Machine code, which programs with the same IR share.
struct Code {
  std::shared_ptr<const JitModule> module;
  const runtime::Function *function;
};

/// A traced function, compiled for one set of argument types.
struct Program {
  /// An argument that the function assigns to, and the result that holds its
  /// final elements.
  using Assignment = std::pair<size_t, size_t>;

  /// Appends `captured` to `operands`. Returns false instead if a guard fails
  /// or a captured array's type has changed.
  bool prepare(llvm::SmallVectorImpl<Operand> &operands,
               nb::handle convert) const;
  /// Appends `captured`, unchecked.
  void appendCaptured(llvm::SmallVectorImpl<Operand> &operands,
                      nb::handle convert) const;
  nb::object run(llvm::MutableArrayRef<Operand> operands) const;

  Code code;
  /// Arrays that the function closes over. They follow its own arguments.
  nb::tuple captured;
  /// Their dtypes, shapes and strides when traced.
  llvm::SmallVector<Operand::Type> capturedTypes;
  std::vector<Guard> guards;
  std::vector<Assignment> assignments;
  /// The structure of the first results. Any others are only for `assignments`.
  Tree resultTree;
  nb::tuple resultDtypes;
  /// The results that are Python's own numbers, which have no dtype.
  std::vector<size_t> numbers;
  /// An `indexed_update._transforms.calls.Handler`, which makes exceptions and
  /// copies assigned arguments back.
  nb::object handler;
  /// Result records that calls reuse, so as not to allocate their own.
  mutable std::vector<runtime::Result> spareResults = {};
};

void bindProgram(nb::module_ &module);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_PROGRAM_H
