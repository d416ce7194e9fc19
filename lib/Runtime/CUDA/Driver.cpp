//===- Driver.cpp - The CUDA driver, loaded on demand ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Driver.h"

#include <dlfcn.h>
#include <map>
#include <mutex>
#include <unistd.h>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

static constexpr unsigned kOldestChip = 80;

static Status refuse(const std::string &reason) {
  return Status::whileRunning(IuDeviceError, "cannot use CUDA: " + reason);
}

Status Driver::explain(int result, const char *action) const {
  if (result == 0)
    return {};
  const char *text = nullptr;
  if (getErrorString(result, &text) != 0)
    text = "unknown error";
  return Status::whileRunning(
      result == kOutOfMemory ? IuMemoryError : IuDeviceError,
      std::string("cannot ") + action + ": " + text + " (CUDA error " +
          std::to_string(result) + ")");
}

template <typename Function>
static bool bind(void *library, const char *name, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, name));
  return function;
}

static Status loadDriver(Driver &driver) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    // The loader's message has the whole path only if it has found the file.
    std::string reason = dlerror();
    return refuse(
        reason.rfind("libcuda.so.1: ", 0) == 0
            ? "no NVIDIA driver is installed (libcuda.so.1 was not found)"
            : "the NVIDIA driver cannot be loaded: " + reason);
  }
#define IU_BIND(member, symbol, parameters)                                    \
  if (!bind(library, #symbol, driver.member))                                  \
    return refuse("the NVIDIA driver is too old to have " #symbol);
  IU_CUDA_FUNCTIONS(IU_BIND)
#undef IU_BIND
  int result = driver.init(0);
  if (result == kNoDevice)
    return refuse("the NVIDIA driver finds no GPU");
  return driver.explain(result, "start CUDA");
}

static Status open(Device &device) {
  const Driver &driver = device.driver;
  int handle = 0, major = 0, minor = 0;
  size_t totalBytes = 0;
  MemoryPool pool = nullptr;
  int result = driver.getDevice(&handle, device.ordinal);
  auto step = [&](auto function, auto... arguments) {
    result = result != 0 ? result : function(arguments...);
  };
  step(driver.getAttribute, &major, kChipMajor, handle);
  step(driver.getAttribute, &minor, kChipMinor, handle);
  device.chip = (10 * major) + minor;
  if (result == 0 && device.chip < kOldestChip)
    return refuse("the GPU is sm_" + std::to_string(device.chip) +
                  ", but sm_80 or later is needed");
  step(driver.retainContext, &device.context, handle);

  // By default the pool gives all free memory back at each synchronization.
  step(driver.getTotalMemory, &totalBytes, handle);
  uint64_t keptBytes = 0;
  step(driver.getPool, &pool, handle);
  step(driver.getPoolAttribute, pool, kReleaseThreshold, &keptBytes);
  keptBytes = std::max<uint64_t>(keptBytes, totalBytes / 4);
  step(driver.setPoolAttribute, pool, kReleaseThreshold, &keptBytes);
  return driver.explain(result, "open the GPU");
}

Status Device::get(int ordinal, const Device *&device) {
  static Driver driver;
  static const Status loaded = loadDriver(driver);
  if (loaded.failed())
    return loaded;

  // Devices are never destroyed, so storage may be freed during exit.
  static std::mutex mutex;
  static auto *devices = new std::map<int, Device>;
  std::scoped_lock lock(mutex);
  if (devices->count(ordinal) == 0) {
    Device opened = {driver, ordinal, 0, nullptr};
    if (Status status = open(opened); status.failed())
      return status;
    devices->emplace(ordinal, opened);
  }
  device = &devices->at(ordinal);
  return {};
}

/// Loads the CUB library from the system's search path, or else from the folder
/// of the binary that holds the runtime.
static Status loadAlgorithms(Algorithms &algorithms) {
  Dl_info self = {};
  dladdr(reinterpret_cast<void *>(&loadAlgorithms), &self);
  std::string folder = self.dli_fname ? self.dli_fname : "";
  folder.erase(folder.find_last_of('/') + 1);
  for (const std::string &prefix : {std::string(), folder}) {
    std::string path = prefix + kAlgorithmsLibrary;
    void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library && bind(library, "iuCubSort", algorithms.sort) &&
        bind(library, "iuCubScan", algorithms.scan))
      return {};
    if (library || (!prefix.empty() && access(path.c_str(), F_OK) == 0))
      return refuse(dlerror());
  }
  return refuse(std::string(kAlgorithmsLibrary) +
                " was not found. It is built where nvcc is installed");
}

Status Algorithms::get(const Algorithms *&algorithms) {
  static Algorithms shared;
  static const Status loaded = loadAlgorithms(shared);
  algorithms = &shared;
  return loaded;
}
