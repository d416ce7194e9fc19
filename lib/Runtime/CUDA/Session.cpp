//===- Session.cpp - One call's work on the GPU ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Session.h"

#include "Runtime/CUDA/Algorithms.h"
#include "Runtime/CheckFormat.h"

#include <new>
#include <utility>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

static constexpr const char *kFetching =
    "to bring a result or a size to the host";

static thread_local Stream chosenStream = nullptr;

void *cuda::setStream(void *stream) {
  return std::exchange(chosenStream, static_cast<Stream>(stream));
}

/// What a graph needs of a call that it has captured.
struct Session::Captured {
  /// With their sizes.
  std::vector<std::pair<Storage, size_t>> blocks;
  std::vector<Storage> snapshots;
  std::shared_ptr<KernelLibrary> library;
};

Session::Session(Device &device, KernelLibrary *library, Status &status)
    : library(library), device(device), driver(device.driver), scope(device),
      status(status), stream(chosenStream) {
  fail(scope.getStatus());
  // The default stream cannot be captured.
  if (!status.failed() && getStreamId() != StreamId::Default)
    beginCapture();
  if (status.failed() || captured)
    return;
  device.timeline.collect();
  device.pool.shrink(stream, /*mayWait=*/true);
}

Session::~Session() {
  if (outerCaptureMode) {
    driver.exchangeCaptureMode(&*outerCaptureMode);
    return;
  }
  // After a failure, the caller may free its arguments at once.
  if ((isBusy && status.failed()) || isArmed)
    driver.synchronize(stream);
  if (alarm.record && alarm.record->failure != 0) {
    alarm.record->failure = 0;
    if (driver.fill(toAddress(alarm.flag.get()), 0, sizeof(int64_t), stream) ||
        driver.synchronize(stream))
      return;
  }
  if (alarm.record)
    device.giveBack(std::move(alarm));
}

void Session::fail(Status failure) {
  if (!status.failed())
    status = std::move(failure);
}

bool Session::check(int result, const char *action) {
  fail(driver.explain(result, action));
  return !status.failed();
}

//===----------------------------------------------------------------------===//
// Capture
//===----------------------------------------------------------------------===//

/// Memory is allocated at once, and not by nodes of the graph, which could be
/// launched again only if each result had been freed.
void Session::beginCapture() {
  int isCapturing = 0;
  Graph graph = nullptr;
  if (!check(driver.describeCapture(stream, &isCapturing, nullptr, &graph,
                                    nullptr, nullptr),
             "use the stream") ||
      !isCapturing)
    return;

  // By default, a capture forbids its thread to allocate and to load code.
  int mode = kRelaxedCapture;
  if (!check(driver.exchangeCaptureMode(&mode), "capture a call"))
    return;
  outerCaptureMode = mode;

  auto needs = std::make_unique<Captured>();
  if (library)
    needs->library = library->shared_from_this();
  auto destroy = [](void *all) { delete static_cast<Captured *>(all); };
  UserObject object = nullptr;
  if (!check(driver.createUserObject(&object, needs.get(), destroy,
                                     /*references=*/1, kNoDestructorSync),
             "capture a call"))
    return;
  captured = needs.release();
  check(driver.giveToGraph(graph, object, /*references=*/1, kMoveToGraph),
        "capture a call");
}

bool Session::mayWait(const char *purpose) {
  if (captured)
    fail(Status::whileRunning(
        IuDeviceError,
        std::string("cannot capture this call in a CUDA graph, since it must "
                    "wait for the GPU ") +
            purpose));
  return !status.failed();
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Storage Session::allocate(size_t bytes) {
  if (status.failed())
    return nullptr;
  if (captured)
    for (const auto &[block, size] : captured->blocks)
      if (size == bytes && block.use_count() == 1)
        return block;

  Storage storage;
  int result = captured ? device.pool.allocateIdle(bytes, stream, storage)
                        : device.pool.allocate(bytes, stream, storage);
  // The caller reports a lack of memory, with its own location.
  if (result == kOutOfMemory || !check(result, "allocate on the GPU"))
    return nullptr;
  if (captured)
    captured->blocks.emplace_back(storage, bytes);
  return storage;
}

void Session::upload(void *to, const void *from, size_t bytes) {
  if (status.failed() || bytes == 0)
    return;
  if (captured) {
    // The graph keeps the bytes as they are now.
    Storage snapshot;
    fail(uploadAside(device, from, bytes, stream, snapshot));
    captured->snapshots.push_back(snapshot);
    return copy(to, snapshot.get(), bytes);
  }
  // The driver reads pageable memory at once, and knows only the other kind.
  unsigned kind = 0;
  usesHost |= driver.describePointer(&kind, kMemoryType, toAddress(from)) == 0;
  isBusy = true;
  check(driver.upload(toAddress(to), from, bytes, stream), "copy to the GPU");
}

void Session::copy(void *to, const void *from, size_t bytes) {
  if (status.failed() || bytes == 0)
    return;
  isBusy = true;
  check(driver.copy(toAddress(to), toAddress(from), bytes, stream),
        "copy on the GPU");
}

void Session::clear(void *address, size_t bytes) {
  if (status.failed())
    return;
  isBusy = true;
  check(driver.fill(toAddress(address), 0, bytes, stream), "clear GPU memory");
}

void Session::download(void *to, const void *from, size_t bytes) {
  if (bytes == 0 || !mayWait(kFetching))
    return;
  isBusy = usesHost = true;
  check(driver.download(to, toAddress(from), bytes, stream),
        "copy from the GPU");
}

void *Session::getConstant(const void *global, size_t bytes) {
  void *copy = nullptr;
  if (!status.failed())
    fail(library->getConstant(device, global, bytes, copy));
  return copy;
}

//===----------------------------------------------------------------------===//
// Waiting
//===----------------------------------------------------------------------===//

/// A graph cannot wait for what came before its capture.
void Session::use(History &history, bool writes) {
  if (status.failed() || captured)
    return;
  uses.emplace_back(&history, writes);
  check(device.timeline.waitFor(history, writes, stream), "order two streams");
}

void Session::wait() {
  if (!mayWait(kFetching) ||
      !check(driver.synchronize(stream), "run on the GPU"))
    return;
  isBusy = usesHost = false;
  if (!std::exchange(isArmed, false) || alarm.record->failure == 0)
    return;

  const Record &found = *alarm.record;
  size_t next = 0;
  fail(decodeCheck(library->image.reports.at(found.failure - 1), [&] {
    return next < kMaxFormatArgs ? std::optional(found.formatArgs[next++])
                                 : std::nullopt;
  }));
}

void Session::waitForChecks() {
  if (isArmed)
    wait();
}

void Session::finish() {
  if (isArmed || usesHost)
    wait();
  SharedMark mark;
  if (status.failed() || !isBusy || uses.empty() ||
      !check(device.timeline.mark(stream, mark), "record an event"))
    return;
  for (auto [history, writes] : uses)
    device.timeline.note(*history, writes, mark);
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

bool Session::arm() {
  if (!mayWait("to check indices or divisors. Give each index a mode that "
               "cannot fail, such as 'clip'"))
    return false;
  if (!alarm.record)
    alarm = device.takeAlarm();
  if (!alarm.record) {
    void *record = nullptr;
    if (!check(
            driver.allocateOnHost(&record, sizeof(Record), kMappedEverywhere),
            "allocate for the GPU"))
      return false;
    Alarm made = {allocate(sizeof(int64_t)),
                  {new (record) Record(), driver.freeOnHost}};
    if (!made.flag)
      fail(Status::whileRunning(IuMemoryError, "the GPU is out of memory"));
    clear(made.flag.get(), sizeof(int64_t));
    if (status.failed())
      return false;
    alarm = made;
  }
  isArmed = true;
  return true;
}

void Session::launch(KernelLibrary &kernels, int64_t number, int64_t blocks,
                     int64_t threads, int64_t *words, int64_t count,
                     bool mayFail) {
  // A loop on the host ends soon after a kernel has failed.
  if (isArmed && __atomic_load_n(&alarm.record->failure, __ATOMIC_RELAXED) != 0)
    wait();
  if (status.failed() || blocks == 0)
    return;
  if (blocks < 0 || blocks > INT32_MAX)
    return fail(Status::whileRunning(IuMemoryError,
                                     "too many elements for one GPU kernel"));
  Kernel kernel = nullptr;
  fail(kernels.getKernel(device, number, kernel));
  if (status.failed() || (mayFail && !arm()))
    return;

  words[0] = isArmed ? int64_t(toAddress(alarm.flag.get())) : 0;
  words[1] = int64_t(toAddress(alarm.record.get()));
  std::vector<void *> parameters(count);
  for (int64_t i = 0; i < count; ++i)
    parameters[i] = &words[i];
  isBusy = true;
  check(driver.launch(kernel, blocks, 1, 1, threads, 1, 1, /*shared memory=*/0,
                      stream, parameters.data(), nullptr),
        "launch a kernel");
}

template <typename Run>
void Session::runAlgorithm(const char *action, Run run) {
  const Algorithms *algorithms = nullptr;
  fail(Algorithms::get(driver, algorithms));
  if (status.failed())
    return;
  isBusy = true;
  size_t bytes = 0;
  const char *error = run(*algorithms, 0, &bytes, stream);
  Storage scratch = error ? nullptr : allocate(bytes);
  if (scratch)
    error = run(*algorithms, toAddress(scratch.get()), &bytes, stream);
  if (error || !scratch)
    fail(Status::whileRunning(
        error ? IuDeviceError : IuMemoryError,
        std::string("cannot ") + action +
            " on the GPU: " + (error ? error : "out of memory")));
}

//===----------------------------------------------------------------------===//
// What compiled code calls
//===----------------------------------------------------------------------===//

/// No exception may pass through compiled code.
template <typename Body>
static void withSession(Body body) noexcept {
  Call &call = Call::getCurrent();
  try {
    body(*call.session);
  } catch (const std::exception &) {
    // This string does not allocate.
    call.status = {IuMemoryError, "out of memory"};
  }
}

void iuCudaLaunch(int64_t kernel, int64_t blocks, int64_t threads,
                  int64_t *words, int64_t count, int64_t mayFail) noexcept {
  withSession([&](Session &session) {
    session.launch(*session.library, kernel, blocks, threads, words, count,
                   mayFail);
  });
}

void iuCudaFetch(void *to, const void *from, int64_t bytes) noexcept {
  withSession([&](Session &session) {
    session.download(to, from, bytes);
    session.wait();
  });
}

void iuCudaClear(void *address, int64_t bytes) noexcept {
  withSession([&](Session &session) { session.clear(address, bytes); });
}

void *iuCudaGetConstant(const void *global, int64_t bytes) noexcept {
  void *constant = nullptr;
  withSession(
      [&](Session &session) { constant = session.getConstant(global, bytes); });
  return constant;
}

void iuCudaSort(uint64_t keys, uint64_t values, uint64_t sortedKeys,
                uint64_t sortedValues, int64_t count, int64_t keyBytes,
                uint64_t maxKey) noexcept {
  int bits = 64 - __builtin_clzll(maxKey | 1);
  auto sort = [&](const Algorithms &cub, Address scratch, size_t *bytes,
                  Stream stream) {
    return cub.sort(scratch, bytes, keys, values, sortedKeys, sortedValues,
                    count, int(keyBytes), bits, stream);
  };
  withSession([&](Session &session) { session.runAlgorithm("sort", sort); });
}

void iuCudaScan(uint64_t numbers, int64_t count) noexcept {
  auto scan = [&](const Algorithms &cub, Address scratch, size_t *bytes,
                  Stream stream) {
    return cub.scan(scratch, bytes, numbers, count, stream);
  };
  if (count != 0)
    withSession([&](Session &session) { session.runAlgorithm("scan", scan); });
}
