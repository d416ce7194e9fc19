//===- Driver.cpp - The CUDA driver, loaded on demand ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Driver.h"

#include <dlfcn.h>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

static constexpr int kOldestVersion = 12000;

Status cuda::refuse(const std::string &reason) {
  return Status::whileRunning(IuDeviceError, "cannot use CUDA: " + reason);
}

std::string cuda::formatVersion(int version) {
  return std::to_string(version / 1000) + "." +
         std::to_string(version % 1000 / 10);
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

static Status load(Driver &driver) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    // The loader's message has the whole path only if it has found the file.
    std::string reason = dlerror();
    return refuse(
        reason.rfind("libcuda.so.1: ", 0) == 0
            ? "no NVIDIA driver is installed (libcuda.so.1 was not found)"
            : "the NVIDIA driver cannot be loaded: " + reason);
  }
  const char *missing = nullptr;
#define IU_BIND(member, symbol, parameters)                                    \
  driver.member =                                                              \
      reinterpret_cast<decltype(driver.member)>(dlsym(library, #symbol));      \
  missing = driver.member ? missing : #symbol;
  IU_CUDA_FUNCTIONS(IU_BIND)
#undef IU_BIND
  if (driver.getVersion && driver.getVersion(&driver.version) == 0 &&
      driver.version < kOldestVersion)
    return refuse("the NVIDIA driver supports CUDA " +
                  formatVersion(driver.version) +
                  ", but CUDA 12 (driver 525) or later is needed");
  if (missing)
    return refuse(std::string("the NVIDIA driver lacks ") + missing);
  int result = driver.init(0);
  if (result == kNoDevice)
    return refuse("the NVIDIA driver finds no GPU");
  return driver.explain(result, "start CUDA");
}

Status Driver::get(const Driver *&driver) {
  static Driver shared;
  static const Status loaded = load(shared);
  driver = &shared;
  return loaded;
}
