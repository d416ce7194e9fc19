//===- Process.h - Living in Python's process -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_PROCESS_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_PROCESS_H

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>

namespace mlir::iu::python {

/// Makes long calls run Python's signal handlers, and adds `DefaultFloatMode`.
/// If a handler raises, the call fails and leaves that exception set.
void bindProcess(nanobind::module_ &module);

/// Runs `work` without the GIL, and meanwhile Python's signal handlers. If one
/// raises, so does this, at once. The work then runs on to its next pass, and
/// keeps `owner` alive, so it may use nothing else that it does not own.
void runInterruptibly(nanobind::handle owner, std::function<void()> work);

/// Waits until no such work has `owner`, as `runInterruptibly` first does.
void waitForWork(nanobind::handle owner);

/// Calls a method that compiles, in that way. Python must own `object`.
template <typename Class, typename Result, typename... Parameters,
          typename... Arguments>
Result callInterruptibly(Class &object, Result (Class::*method)(Parameters...),
                         const Arguments &...arguments) {
  auto result = std::make_shared<Result>();
  runInterruptibly(nanobind::find(object),
                   [=, &object] { *result = (object.*method)(arguments...); });
  return std::move(*result);
}

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_PROCESS_H
