//===- Device.cpp - A GPU, and what calls on it share ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Device.h"

#include <utility>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

static constexpr unsigned kOldestChip = 80;

/// A thread without a context keeps that of device 0, which is what the CUDA
/// runtime would give it. Any other would change its current device.
ContextScope::ContextScope(const Device &device) : driver(device.driver) {
  Context current = nullptr;
  result = driver.getContext(&current);
  if (result != 0 || current == device.context)
    return;
  result = driver.pushContext(device.context);
  mustPop = result == 0 && (current || device.ordinal != 0);
}

ContextScope::~ContextScope() {
  Context popped = nullptr;
  if (mustPop)
    driver.popContext(&popped);
}

Status Device::open() {
  int count = 0, handle = 0, major = 0, minor = 0;
  int result = driver.countDevices(&count);
  if (result == 0 && (ordinal < 0 || ordinal >= count))
    return refuse("invalid device ordinal " + std::to_string(ordinal) +
                  ": the last GPU has the number " + std::to_string(count - 1));
  auto step = [&](auto function, auto... arguments) {
    result = result != 0 ? result : function(arguments...);
  };
  step(driver.getDevice, &handle, ordinal);
  step(driver.getAttribute, &major, kChipMajor, handle);
  step(driver.getAttribute, &minor, kChipMinor, handle);
  chip = (10 * major) + minor;
  if (result == 0 && chip < kOldestChip)
    return refuse("the GPU is sm_" + std::to_string(chip) +
                  ", but sm_80 or later is needed");

  size_t totalBytes = 0;
  step(driver.getTotalMemory, &totalBytes, handle);
  step(driver.retainContext, &context, handle);
  if (result == 0) {
    ContextScope scope(*this);
    step(driver.createStream, &sideStream, kNonBlocking);
    step([&] { return pool.open(totalBytes); });
  }
  return driver.explain(result, "open the GPU");
}

namespace {
struct OpenDevices {
  static OpenDevices &get() {
    static auto *devices = new OpenDevices;
    return *devices;
  }

  std::mutex mutex;
  std::map<int, Device *> byOrdinal;
};
} // namespace

Status Device::get(int ordinal, Device *&device) {
  const Driver *driver = nullptr;
  if (Status status = Driver::get(driver); status.failed())
    return status;
  auto &[mutex, devices] = OpenDevices::get();
  std::scoped_lock lock(mutex);
  if (devices.count(ordinal) == 0) {
    std::unique_ptr<Device> opened(new Device(*driver, ordinal));
    if (Status status = opened->open(); status.failed())
      return status;
    devices.emplace(ordinal, opened.release());
  }
  device = devices.at(ordinal);
  return {};
}

Status Device::releaseUnusedMemory() {
  std::unique_lock lock(OpenDevices::get().mutex);
  std::map<int, Device *> devices = OpenDevices::get().byOrdinal;
  lock.unlock();
  for (auto [ordinal, device] : devices) {
    ContextScope scope(*device);
    while (device->takeAlarm().flag)
      continue;
    if (int result = device->pool.releaseAll())
      return device->driver.explain(result, "release the GPU's memory");
  }
  return {};
}

/// Later chips have nothing more that the kernels use. The PTX for sm_90 needs
/// the driver of CUDA 12.1.
std::string Device::chooseChip() const {
  return chip >= 90 && driver.version >= 12010 ? "sm_90" : "sm_80";
}

Alarm Device::takeAlarm() {
  std::scoped_lock lock(mutex);
  if (spareAlarms.empty())
    return {};
  Alarm alarm = std::move(spareAlarms.back());
  spareAlarms.pop_back();
  return alarm;
}

void Device::giveBack(Alarm alarm) {
  std::scoped_lock lock(mutex);
  spareAlarms.push_back(std::move(alarm));
}
