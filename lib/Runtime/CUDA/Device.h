//===- Device.h - A GPU, and what calls on it share -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_DEVICE_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_DEVICE_H

#include "Runtime/CUDA/Format.h"
#include "Runtime/CUDA/Timeline.h"

namespace mlir::iu::runtime::cuda {

/// How kernels report a failed check. Later kernels test the flag, which is on
/// the device. The host reads the record, which is in its own memory. Both are
/// zero between calls.
struct Alarm {
  Storage flag;
  std::shared_ptr<Record> record;
};

/// A GPU and its primary context, which other frameworks share. It is never
/// destroyed, so memory may be released during exit.
class Device {
public:
  /// Loads the driver and opens the device, or says why that cannot be done.
  static Status get(int ordinal, Device *&device);
  /// Gives the unused memory of each open device back to the system.
  static Status releaseUnusedMemory();

  /// Returns the chip to compile for, such as "sm_90".
  std::string chooseChip() const;

  /// Returns a spare alarm, or else an empty one.
  Alarm takeAlarm();
  void giveBack(Alarm alarm);

  const Driver &driver;
  const int ordinal;
  /// 80 for sm_80.
  unsigned chip = 0;
  Context context = nullptr;
  /// For work that must not wait for the caller's stream, or be captured.
  Stream sideStream = nullptr;
  Pool pool;
  Timeline timeline;

private:
  Device(const Driver &driver, int ordinal)
      : driver(driver), ordinal(ordinal), pool(*this), timeline(driver) {}
  Status open();

  std::mutex mutex;
  std::vector<Alarm> spareAlarms;
};

/// Makes a device's context current on this thread, while this lives.
class ContextScope {
public:
  explicit ContextScope(const Device &device);
  ~ContextScope();
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;

  Status getStatus() const { return driver.explain(result, "use the GPU"); }

private:
  const Driver &driver;
  int result;
  bool mustPop = false;
};

} // namespace mlir::iu::runtime::cuda

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_DEVICE_H
