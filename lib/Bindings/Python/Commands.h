//===- Commands.h - The tools, inside the Python package ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_COMMANDS_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_COMMANDS_H

#include <nanobind/nanobind.h>

namespace mlir::iu::python {

/// Adds `run_tool`. As executables, the tools would each need a copy of LLVM.
void bindCommands(nanobind::module_ &module);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_COMMANDS_H
