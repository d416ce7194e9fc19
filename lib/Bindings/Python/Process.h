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

/// While one lives, the calls of its thread run no signal handlers. It is for a
/// caller that would not look for their exceptions.
class DeferSignals {
public:
  DeferSignals();
  ~DeferSignals();
  DeferSignals(const DeferSignals &) = delete;
  DeferSignals &operator=(const DeferSignals &) = delete;
};

/// Runs `work` without the GIL. If a Python signal handler raises meanwhile, so
/// does this, and `work` goes on until its next pass. So `work` may borrow only
/// from `owner`, which is kept alive.
void runInterruptibly(nanobind::handle owner, std::function<void()> work);

/// Waits for any `runInterruptibly` work on `owner` to end.
void waitForWork(nanobind::handle owner);

/// Calls `method` through `runInterruptibly`. Python must own `object`.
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
