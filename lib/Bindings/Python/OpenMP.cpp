//===- OpenMP.cpp - Running tasks on the host's OpenMP threads ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Frameworks.h"

#include "Runtime/Threads.h"

namespace nb = nanobind;
using namespace mlir::iu;

/// `GOMP_parallel`, which GNU's, LLVM's and Intel's libraries all have.
using Parallel = void (*)(void (*body)(void *), void *context, unsigned threads,
                          unsigned flags);

namespace {
class OpenMPThreads : public runtime::BorrowedThreads {
public:
  OpenMPThreads(Parallel parallel, int64_t count)
      : BorrowedThreads(count), parallel(parallel) {}

  /// Takes the whole team, since GNU's library ends the threads that a smaller
  /// one leaves out.
  void recruit(const std::shared_ptr<runtime::TaskBatch> &batch,
               int64_t) override {
    parallel([](void *own) { static_cast<runtime::TaskBatch *>(own)->help(); },
             batch.get(), unsigned(getCount()), /*flags=*/0);
  }

private:
  Parallel parallel;
};
} // namespace

static nb::object callOnOpenMP(uintptr_t parallel, int64_t count,
                               nb::handle function, nb::handle arguments) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): `ctypes` gives an integer.
  OpenMPThreads threads(reinterpret_cast<Parallel>(parallel), count);
  return function(*arguments);
}

void python::bindOpenMP(nb::module_ &module) {
  module.def("call_on_openmp", callOnOpenMP);
}
