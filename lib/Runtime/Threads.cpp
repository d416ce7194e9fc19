//===- Threads.cpp - The threads that run tasks ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The runtime avoids OpenMP: libomp would have to ship with each compiled
// library, and aborts if a second copy is loaded, as by PyTorch or MKL.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Threads.h"

#include "Runtime/Cgroups.h"
#include "Runtime/FloatMode.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <pthread.h>
#include <sched.h>
#include <string_view>
#include <thread>
#include <utility>

using namespace mlir::iu::runtime;

/// A larger count is taken for a mistake, and refused.
static constexpr int64_t kMaxThreads = 1024;
/// How long an idle thread waits for the next kernel before it sleeps.
static constexpr std::chrono::milliseconds kPatience(1);

//===----------------------------------------------------------------------===//
// The number of threads
//===----------------------------------------------------------------------===//

/// Zero until it is set or the default is known.
static std::atomic<int64_t> threadCount = 0;

static std::atomic<bool> followsCores = false;

static Status refuseCount(const char *source, std::string_view found) {
  return {IuValueError, std::string("expected ") + source +
                            " to be from 1 to " + std::to_string(kMaxThreads) +
                            ", but found '" + std::string(found) + "'"};
}

Status mlir::iu::runtime::setThreadCount(int64_t count, const char *source) {
  if (count < 1 || count > kMaxThreads)
    return refuseCount(source, std::to_string(count));
  threadCount = count;
  followsCores = false;
  return {};
}

static int64_t countCores() {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : std::thread::hardware_concurrency();
  return std::min(count, getCpuQuota().value_or(count));
}

/// `OMP_NUM_THREADS` is a list that starts with the outermost count. Other
/// libraries own this variable, so an invalid value is ignored, not refused.
static void setDefaultCount() {
  const char *setting = std::getenv("OMP_NUM_THREADS");
  int64_t count = setting ? std::strtoll(setting, nullptr, 10) : 0;
  followsCores = count <= 0;
  threadCount =
      std::clamp<int64_t>(followsCores ? countCores() : count, 1, kMaxThreads);
}

Status mlir::iu::runtime::verifyThreadCount() {
  if (threadCount.load(std::memory_order_relaxed) != 0)
    return {};
  constexpr const char *kVariable = "IU_NUM_THREADS";
  const char *setting = std::getenv(kVariable);
  if (!setting || !*setting) {
    setDefaultCount();
    return {};
  }

  std::string_view text = setting;
  int64_t count = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end())
    return refuseCount(kVariable, text);
  return setThreadCount(count, kVariable);
}

void mlir::iu::runtime::limitDefaultThreadCount(int64_t cores) {
  if (!verifyThreadCount().failed() && followsCores)
    threadCount = std::clamp<int64_t>(cores, 1, threadCount);
}

static thread_local BorrowedThreads *borrowed = nullptr;

BorrowedThreads::BorrowedThreads(int64_t count)
    : count(std::clamp<int64_t>(count, 1, kMaxThreads)),
      outer(std::exchange(borrowed, this)) {}

BorrowedThreads::~BorrowedThreads() { borrowed = outer; }

int64_t iuGetMaxThreads() {
  if (borrowed)
    return borrowed->getCount();
  return std::max<int64_t>(threadCount.load(std::memory_order_relaxed), 1);
}

//===----------------------------------------------------------------------===//
// Tasks
//===----------------------------------------------------------------------===//

void TaskBatch::start(int64_t count, Task newTask, void *newContext) {
  call = &Call::getCurrent();
  task = newTask;
  context = newContext;
  unfinished = count;
  unclaimed = count;
}

void TaskBatch::help() {
  DefaultFloatMode mode;
  for (int64_t left = unclaimed; left > 0; left = unclaimed) {
    if (!unclaimed.compare_exchange_weak(left, left - 1))
      continue;
    setHelpedCall(*call);
    task(context, left - 1);
    --unfinished;
  }
}

void TaskBatch::wait() const {
  while (unfinished > 0) {
    iuPoll();
    std::this_thread::yield();
  }
}

//===----------------------------------------------------------------------===//
// The pool
//===----------------------------------------------------------------------===//

namespace {
/// Runs the tasks of one caller at a time. The pool and its threads never end.
class ThreadPool {
public:
  /// Returns false, having run nothing, if another caller has the pool.
  bool tryRun(int64_t count, TaskBatch::Task task, void *context);

private:
  void hire(int64_t count);
  void serve();
  void waitForTasks();

  std::atomic<bool> isBusy = false;
  int64_t numWorkers = 0;
  TaskBatch batch;

  std::atomic<int64_t> numSleeping = 0;
  std::mutex mutex;
  std::condition_variable hasTasks;
};
} // namespace

/// If the system refuses a thread, the others do its share.
void ThreadPool::hire(int64_t count) {
  auto start = [](void *pool) -> void * {
    static_cast<ThreadPool *>(pool)->serve();
    return nullptr;
  };
  for (pthread_t thread;
       numWorkers < count && pthread_create(&thread, nullptr, start, this) == 0;
       ++numWorkers)
    pthread_detach(thread);
}

void ThreadPool::serve() {
  while (true) {
    waitForTasks();
    batch.help();
  }
}

void ThreadPool::waitForTasks() {
  auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (std::chrono::steady_clock::now() < deadline) {
    if (batch.hasUnclaimed())
      return;
    std::this_thread::yield();
  }
  std::unique_lock lock(mutex);
  ++numSleeping;
  hasTasks.wait(lock, [&] { return batch.hasUnclaimed(); });
  --numSleeping;
}

bool ThreadPool::tryRun(int64_t count, TaskBatch::Task task, void *context) {
  if (isBusy.exchange(true))
    return false;
  hire(count - 1);
  batch.start(count, task, context);
  if (numSleeping > 0) {
    // Lock, or a worker that is about to wait would miss the wake-up.
    std::scoped_lock lock(mutex);
    hasTasks.notify_all();
  }

  batch.help();
  batch.wait();
  isBusy = false;
  return true;
}

static ThreadPool &getPool() {
  alignas(ThreadPool) static std::byte memory[sizeof(ThreadPool)];
  static ThreadPool *pool = [] {
    // The child of a fork has none of the threads, so it starts afresh.
    pthread_atfork(nullptr, nullptr, [] { new (memory) ThreadPool; });
    return new (memory) ThreadPool;
  }();
  return *pool;
}

void iuRunTasks(int64_t count, void (*task)(void *, int64_t),
                void *context) noexcept {
  if (count > 1 && borrowed) {
    auto batch = std::make_shared<TaskBatch>();
    batch->start(count, task, context);
    borrowed->recruit(batch, count - 1);
    batch->help();
    return batch->wait();
  }
  if (count > 1 && getPool().tryRun(count, task, context))
    return;
  for (int64_t number = 0; number < count; ++number)
    task(context, number);
}
