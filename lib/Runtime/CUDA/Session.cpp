//===- Session.cpp - One call's work on the GPU ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Session.h"

#include "Runtime/CheckFormat.h"

#include <algorithm>
#include <new>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

/// A loop on the host learns of a failed check within this many launches.
static constexpr int64_t kLaunchesPerWait = 1024;

static thread_local Stream chosenStream = nullptr;

void cuda::setStream(void *stream) {
  chosenStream = static_cast<Stream>(stream);
}

void cuda::waitForDevice(int ordinal) {
  const Device *device = nullptr;
  if (Device::get(ordinal, device).failed())
    return;
  ContextScope scope(*device);
  device->driver.synchronizeAll();
}

static Address toAddress(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// Errors are ignored: unloading and freeing fail once the driver has shut down
// at exit.

KernelLibrary::~KernelLibrary() {
  for (auto &[device, own] : loaded) {
    ContextScope scope(*device);
    if (own.module)
      device->driver.unloadModule(own.module);
  }
}

Session::Session(const Device &device, KernelLibrary *library, Status &status)
    : device(device), driver(device.driver), scope(device), library(library),
      status(status), stream(chosenStream),
      freeingStream(std::make_shared<Stream>(stream)) {
  fail(scope.getStatus());
}

Session::~Session() {
  record.reset();
  // The caller may free its arguments next, and may destroy its stream.
  if (status.failed())
    driver.synchronize(stream);
  *freeingStream = nullptr;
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
// Memory
//===----------------------------------------------------------------------===//

Storage Session::allocate(size_t bytes) {
  if (status.failed())
    return nullptr;
  Address address = 0;
  // The caller reports a lack of memory, with its own location.
  int result = driver.allocate(&address, std::max<size_t>(bytes, 1), stream);
  if (result == kOutOfMemory || !check(result, "allocate on the GPU"))
    return nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives an integer.
  return {reinterpret_cast<std::byte *>(address),
          [&device = device, stream = freeingStream](std::byte *freed) {
            ContextScope scope(device);
            device.driver.free(toAddress(freed), *stream);
          }};
}

void Session::upload(void *to, const void *from, size_t bytes) {
  if (!status.failed() && bytes != 0)
    check(driver.upload(toAddress(to), from, bytes, stream), "copy to the GPU");
}

void Session::copy(void *to, const void *from, size_t bytes) {
  if (!status.failed() && bytes != 0)
    check(driver.copy(toAddress(to), toAddress(from), bytes, stream),
          "copy on the GPU");
}

void Session::clear(void *address, size_t bytes) {
  if (!status.failed())
    check(driver.fill(toAddress(address), 0, bytes, stream),
          "clear GPU memory");
}

void Session::download(void *to, const void *from, size_t bytes) {
  if (!status.failed() && bytes != 0)
    check(driver.download(to, toAddress(from), bytes, stream),
          "copy from the GPU");
}

void Session::wait() {
  Record found = {};
  if (record)
    download(&found, record.get(), sizeof(found));
  if (!check(driver.synchronize(stream), "run on the GPU") ||
      found.failure == 0)
    return;

  size_t next = 0;
  fail(decodeCheck(library->image.reports.at(found.failure - 1), [&] {
    return next < kMaxFormatArgs ? std::optional(found.formatArgs[next++])
                                 : std::nullopt;
  }));
}

void *Session::getConstant(const void *global, size_t bytes) {
  std::scoped_lock lock(library->mutex);
  Storage &constant = library->loaded[&device].constants[global];
  if (constant)
    return constant.get();
  Storage copy = allocate(bytes);
  if (!copy)
    fail(Status::whileRunning(IuMemoryError,
                              "cannot allocate a constant on the GPU"));
  upload(copy.get(), global, bytes);
  // Calls on other streams may use it as soon as the lock is free.
  wait();
  if (!status.failed())
    constant = copy;
  return constant.get();
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// The caller holds the library's lock.
KernelLibrary::Loaded *Session::load() {
  KernelLibrary::Loaded &loaded = library->loaded[&device];
  if (loaded.module)
    return &loaded;
  // The driver compiles PTX for its own chip and any later one.
  const std::map<unsigned, std::string> &ptx = library->image.ptx;
  auto newer = ptx.upper_bound(device.chip);
  if (newer == ptx.begin()) {
    fail(Status::whileRunning(IuDeviceError, "the code is for sm_" +
                                                 std::to_string(newer->first) +
                                                 ", but the GPU is sm_" +
                                                 std::to_string(device.chip)));
    return nullptr;
  }
  return check(driver.loadModule(&loaded.module,
                                 std::prev(newer)->second.c_str()),
               "load kernels")
             ? &loaded
             : nullptr;
}

void Session::launch(int64_t number, int64_t blocks, int64_t threads,
                     int64_t *words, int64_t count) {
  if (status.failed() || blocks == 0)
    return;
  if (blocks < 0 || blocks > INT32_MAX)
    return fail(Status::whileRunning(IuMemoryError,
                                     "too many elements for one GPU kernel"));
  if (!record) {
    record = allocate(sizeof(Record));
    if (!record)
      return fail(
          Status::whileRunning(IuMemoryError, "the GPU is out of memory"));
    clear(record.get(), sizeof(Record));
  }

  Kernel kernel = nullptr;
  {
    std::scoped_lock lock(library->mutex);
    KernelLibrary::Loaded *loaded = load();
    if (!loaded)
      return;
    Kernel &known = loaded->kernels[number];
    if (!known && !check(driver.getKernel(&known, loaded->module,
                                          getKernelName(number).c_str()),
                         "find a kernel"))
      return;
    kernel = known;
  }

  words[0] = int64_t(toAddress(record.get()));
  std::vector<void *> parameters(count);
  for (int64_t i = 0; i < count; ++i)
    parameters[i] = &words[i];
  check(driver.launch(kernel, blocks, 1, 1, threads, 1, 1, /*shared memory=*/0,
                      stream, parameters.data(), nullptr),
        "launch a kernel");
  if (++numLaunches % kLaunchesPerWait == 0)
    wait();
}

template <typename Run>
void Session::runAlgorithm(const char *action, Run run) {
  const Algorithms *algorithms = nullptr;
  fail(Algorithms::get(algorithms));
  if (status.failed())
    return;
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
                  int64_t *words, int64_t count) noexcept {
  withSession([&](Session &session) {
    session.launch(kernel, blocks, threads, words, count);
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
