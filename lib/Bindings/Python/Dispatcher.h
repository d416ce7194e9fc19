//===- Dispatcher.h - Calling compiled code from Python -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_DISPATCHER_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_DISPATCHER_H

#include <nanobind/nanobind.h>

namespace mlir::iu::python {

/// Adds `Dispatcher`, the base class of jitted functions.
void bindDispatcher(nanobind::module_ &module);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_DISPATCHER_H
