//===- Process.cpp - Living in Python's process ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Process.h"

#include "Runtime/FloatMode.h"
#include "Runtime/Runtime.h"
#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <future>
#include <list>
#include <optional>
#include <pthread.h>
#include <unistd.h>

namespace nb = nanobind;
using namespace mlir::iu;

//===----------------------------------------------------------------------===//
// Compiling on another thread
//===----------------------------------------------------------------------===//

static constexpr std::chrono::milliseconds kPollPeriod(50);
/// A main thread's usual stack size. Passes recurse into regions.
static constexpr size_t kMinStackBytes = size_t(8) << 20;

namespace {
/// Work that runs off the main thread, so that Ctrl-C need not wait for LLVM.
struct Job {
  explicit Job(std::function<void()> function) : work(std::move(function)) {}

  bool waitFor(std::chrono::milliseconds time) const {
    return outcome.wait_for(time) == std::future_status::ready;
  }
  /// Waits for the end, unless a signal handler raises first.
  void wait() const;

  std::packaged_task<void()> work;
  std::shared_future<void> outcome = work.get_future();
  std::atomic<bool> isAbandoned = false;
  /// The child of a fork does not have the job's thread.
  pid_t process = getpid();
};

struct OwnedJob {
  nb::object owner;
  std::shared_ptr<Job> job;
};
} // namespace

static thread_local const Job *currentJob = nullptr;

/// Returns the jobs that may still be running. The GIL guards them.
static std::list<OwnedJob> &getJobs() {
  static auto *jobs = new std::list<OwnedJob>;
  return *jobs;
}

void Job::wait() const {
  while (true) {
    if (nb::gil_scoped_release release; waitFor(kPollPeriod))
      return;
    if (PyErr_CheckSignals() != 0)
      nb::raise_python_error();
  }
}

static bool start(const std::shared_ptr<Job> &job, pthread_t &thread) {
  using Share = std::shared_ptr<Job>;
  auto run = [](void *argument) -> void * {
    std::unique_ptr<Share> own(static_cast<Share *>(argument));
    currentJob = own->get();
    (*own)->work();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  size_t bytes = 0;
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_setstacksize(&attributes, std::max(bytes, kMinStackBytes));
  auto *share = new Share(job);
  bool hasStarted = pthread_create(&thread, &attributes, run, share) == 0;
  pthread_attr_destroy(&attributes);
  if (!hasStarted)
    delete share;
  return hasStarted;
}

static void forgetEndedJobs() {
  getJobs().remove_if([](const OwnedJob &entry) {
    return entry.job->process == getpid() && entry.job->waitFor({});
  });
}

void python::waitForWork(nb::handle owner) {
  while (true) {
    forgetEndedJobs();
    auto found = llvm::find_if(getJobs(), [&](OwnedJob &entry) {
      return entry.owner.is(owner) && entry.job->process == getpid();
    });
    if (found == getJobs().end())
      return;
    // Other threads may change the list meanwhile.
    std::shared_ptr(found->job)->wait();
  }
}

/// Python runs signal handlers only on the main thread.
static bool isMainThread() { return gettid() == getpid(); }

void python::runInterruptibly(nb::handle owner, std::function<void()> work) {
  waitForWork(owner);
  auto job = std::make_shared<Job>(std::move(work));
  getJobs().push_back({nb::borrow(owner), job});
  if (pthread_t thread; isMainThread() && start(job, thread)) {
    try {
      job->wait();
    } catch (const nb::python_error &) {
      job->isAbandoned = true;
      pthread_detach(thread);
      throw;
    }
    pthread_join(thread, nullptr);
  } else {
    nb::gil_scoped_release release;
    job->work();
  }
  forgetEndedJobs();
  if (PyErr_Occurred())
    nb::raise_python_error();
  job->outcome.get();
}

//===----------------------------------------------------------------------===//
// Hooks into the runtime
//===----------------------------------------------------------------------===//

static thread_local int numDeferrals = 0;

python::DeferSignals::DeferSignals() { ++numDeferrals; }
python::DeferSignals::~DeferSignals() { --numDeferrals; }

static bool shouldStop() {
  if (currentJob)
    return currentJob->isAbandoned;
  if (numDeferrals != 0 || !isMainThread())
    return false;
  nb::gil_scoped_acquire acquire;
  return PyErr_Occurred() || PyErr_CheckSignals() != 0;
}

namespace {
/// A context manager, for one `with` statement at a time.
struct FloatModeManager {
  std::optional<runtime::DefaultFloatMode> mode;
};
} // namespace

void python::bindProcess(nb::module_ &module) {
  runtime::setInterruptHandler(shouldStop);
  nb::class_<FloatModeManager>(module, "DefaultFloatMode")
      .def(nb::init<>())
      .def("__enter__", [](FloatModeManager &self) { self.mode.emplace(); })
      .def("__exit__",
           [](FloatModeManager &self, const nb::args &) { self.mode.reset(); });
}
