//===- Frameworks.h - Calls from PyTorch and from XLA ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_FRAMEWORKS_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_FRAMEWORKS_H

#include <nanobind/nanobind.h>

namespace mlir::iu::python {

/// Adds `call_on_openmp`, which runs kernels on PyTorch's threads.
void bindOpenMP(nanobind::module_ &module);

/// Adds the handler through which XLA calls compiled code.
void bindXla(nanobind::module_ &module);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_FRAMEWORKS_H
