//===- KernelLibrary.cpp - The kernels of a compiled module ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/KernelLibrary.h"

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

struct KernelLibrary::Loaded {
  explicit Loaded(Device &device) : device(device) {}
  ~Loaded() {
    if (module)
      device.driver.unloadModule(module);
  }

  Device &device;
  Module module = nullptr;
  std::map<int64_t, Kernel> kernels;
  std::map<const void *, Storage> constants;
  /// With an estimate for the module.
  size_t bytes = 1 << 20;
};

/// Kernels may still be running.
KernelLibrary::~KernelLibrary() {
  for (auto &[device, own] : loaded) {
    size_t bytes = own->bytes;
    device->pool.retire(std::move(own), bytes);
  }
}

KernelLibrary::Loaded &KernelLibrary::getLoaded(Device &device) {
  std::shared_ptr<Loaded> &own = loaded[&device];
  if (!own)
    own = std::make_shared<Loaded>(device);
  return *own;
}

/// The driver compiles PTX for its own chip and any later one, if it knows that
/// version of PTX.
Status KernelLibrary::load(Device &device, Module &module) const {
  auto code = image.ptx.upper_bound(device.chip);
  if (code == image.ptx.begin())
    return Status::whileRunning(IuDeviceError, "the code is for sm_" +
                                                   std::to_string(code->first) +
                                                   ", but the GPU is sm_" +
                                                   std::to_string(device.chip));
  int result = kPtxTooNew;
  while (result == kPtxTooNew && code != image.ptx.begin())
    result = device.driver.loadModule(&module, (--code)->second.c_str());
  if (result != kPtxTooNew)
    return device.driver.explain(result, "load kernels");
  return refuse("the code for sm_" + std::to_string(code->first) +
                " is too new for the NVIDIA driver, which supports CUDA " +
                formatVersion(device.driver.version) +
                ". Update the driver, or compile for sm_80");
}

Status KernelLibrary::getKernel(Device &device, int64_t number,
                                Kernel &kernel) {
  std::scoped_lock lock(mutex);
  Loaded &own = getLoaded(device);
  if (!own.module)
    if (Status status = load(device, own.module); status.failed())
      return status;
  Kernel &known = own.kernels[number];
  int result = known ? 0
                     : device.driver.getKernel(&known, own.module,
                                               image.names.at(number).c_str());
  kernel = known;
  return device.driver.explain(result, "find a kernel");
}

Status cuda::uploadAside(Device &device, const void *from, size_t bytes,
                         Stream stream, Storage &copy) {
  const Driver &driver = device.driver;
  Storage made;
  int result = device.pool.allocateIdle(bytes, stream, made);
  if (result == 0 && bytes != 0)
    result =
        driver.upload(toAddress(made.get()), from, bytes, device.sideStream);
  if (result == 0)
    result = driver.synchronize(device.sideStream);
  if (result == 0)
    copy = made;
  return driver.explain(result, "copy to the GPU");
}

Status KernelLibrary::getConstant(Device &device, const void *global,
                                  size_t bytes, void *&copy) {
  std::scoped_lock lock(mutex);
  Loaded &own = getLoaded(device);
  Storage &constant = own.constants[global];
  Status status;
  if (!constant) {
    status = uploadAside(device, global, bytes, device.sideStream, constant);
    own.bytes += bytes;
  }
  copy = constant.get();
  return status;
}
