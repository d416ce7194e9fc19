//===- Algorithms.cpp - CUB's sort and scan, loaded on demand -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Algorithms.h"

#include <dlfcn.h>
#include <unistd.h>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

static constexpr const char *kLibraryName = "libIndexedUpdateCUB.so";

std::string cuda::getOwnFolder() {
  Dl_info self = {};
  dladdr(reinterpret_cast<void *>(&getOwnFolder), &self);
  std::string path = self.dli_fname ? self.dli_fname : "";
  return path.erase(path.find_last_of('/') + 1);
}

template <typename Function>
static bool bind(void *library, const char *name, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, name));
  return function;
}

/// The library holds a CUDA runtime, which needs a driver of its major version.
static Status bindAll(void *library, const Driver &driver,
                      Algorithms &algorithms) {
  int (*getVersion)() = nullptr;
  if (!bind(library, "iuCubGetCudaVersion", getVersion) ||
      !bind(library, "iuCubSort", algorithms.sort) ||
      !bind(library, "iuCubScan", algorithms.scan))
    return refuse(dlerror());
  if (getVersion() / 1000 <= driver.version / 1000)
    return {};
  return refuse(std::string(kLibraryName) + " was built with CUDA " +
                formatVersion(getVersion()) +
                ", but the NVIDIA driver supports only CUDA " +
                formatVersion(driver.version) +
                ". Update the driver, or build with the nvcc of CUDA 12");
}

/// Looks on the system's search path, and then in the runtime's own folder.
static Status load(const Driver &driver, Algorithms &algorithms) {
  for (const std::string &prefix : {std::string(), getOwnFolder()}) {
    std::string path = prefix + kLibraryName;
    if (void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL))
      return bindAll(library, driver, algorithms);
    if (!prefix.empty() && access(path.c_str(), F_OK) == 0)
      return refuse(dlerror());
  }
  return refuse(std::string(kLibraryName) +
                " was not found. It is built where nvcc is installed");
}

Status Algorithms::get(const Driver &driver, const Algorithms *&algorithms) {
  static Algorithms shared;
  static const Status loaded = load(driver, shared);
  algorithms = &shared;
  return loaded;
}
