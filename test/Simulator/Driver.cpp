//===- Driver.cpp - A test double for libcuda -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// IU_SIMULATOR_SEED chooses the schedule; an odd one lets the threads of a warp
// drift apart. IU_SIMULATOR_CHIP is 90 by default, or 0 for no device at all.
// IU_SIMULATOR_DEVICES, IU_SIMULATOR_VERSION and IU_SIMULATOR_MEMORY are what
// the driver reports: how many devices there are, 12040 for CUDA 12.4, and each
// device's bytes.
//
//===----------------------------------------------------------------------===//

#include "State.h"

#include <utility>

using namespace simulator;

static constexpr size_t kMaxAllocation = size_t(1) << 30;

static int64_t countSectors(size_t bytes) { return int64_t((bytes + 31) / 32); }

/// A context or a pool stands for its device.
static void *toHandle(int device) {
  static char handles[64];
  return &handles[device];
}

static int toDevice(void *handle) {
  return int(static_cast<char *>(handle) - static_cast<char *>(toHandle(0)));
}

static void write(Device &device, Address to,
                  const std::vector<uint8_t> &bytes) {
  Place place = device.memory.find(to);
  place.bytes.write(place.offset, bytes.data(), bytes.size());
}

/// Notes a fill or a copy on the device.
static void noteMove(Device &device, const char *name, int64_t sectors) {
  device.counters.sectors += sectors;
  device.log({name, /*threads=*/0, /*longest=*/0, /*total=*/0, sectors});
}

static int allocate(Address *address, size_t bytes, int device) {
  if (bytes > kMaxAllocation)
    return fail(OutOfMemory, "out of memory");
  *address = State::get().device.memory.allocate(bytes, device);
  return Success;
}

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

int cuInit(unsigned flags) {
  countCall();
  if (flags != 0)
    return fail(InvalidValue, "cuInit takes no flags");
  return State::get().chip ? Success : fail(NoDevice, "no device");
}

int cuGetErrorString(int, const char **text) {
  *text = lastFault.c_str();
  return Success;
}

int cuDriverGetVersion(int *version) {
  countCall();
  *version = State::get().version;
  return Success;
}

int cuDeviceGetCount(int *count) {
  countCall();
  *count = State::get().numDevices;
  return Success;
}

int cuDeviceGet(int *device, int ordinal) {
  countCall();
  *device = ordinal;
  return ordinal >= 0 && ordinal < State::get().numDevices
             ? Success
             : fail(InvalidDevice, "invalid device ordinal");
}

int cuDeviceGetAttribute(int *value, int attribute, int) {
  countCall();
  constexpr int kMajor = 75, kMinor = 76;
  unsigned chip = State::get().chip;
  *value = int(attribute == kMajor ? chip / 10 : chip % 10);
  return attribute == kMajor || attribute == kMinor ? Success : InvalidValue;
}

int cuDeviceTotalMem_v2(size_t *bytes, int) {
  countCall();
  *bytes = State::get().totalBytes;
  return Success;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  countCall();
  *context = toHandle(device);
  return Success;
}

int cuCtxGetCurrent(void **context) {
  countCall();
  *context = contexts.empty() ? nullptr : toHandle(contexts.back());
  return Success;
}

int cuCtxPushCurrent_v2(void *context) {
  countCall();
  if (!context)
    return InvalidContext;
  contexts.push_back(toDevice(context));
  return Success;
}

int cuCtxPopCurrent_v2(void **context) {
  return withState(InvalidContext, [&](State &) {
    *context = toHandle(contexts.back());
    contexts.pop_back();
    return Success;
  });
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// The fourth word of the properties is the device.
int cuMemPoolCreate(void **pool, const int *properties) {
  countCall();
  *pool = toHandle(properties[3]);
  return Success;
}

int cuMemPoolSetAttribute(void *, int, void *) {
  countCall();
  return Success;
}

int cuMemPoolTrimTo(void *, size_t) {
  countCall();
  return Success;
}

int cuMemAllocFromPoolAsync(Address *address, size_t bytes, void *pool,
                            void *stream) {
  return withState(CaptureUnsupported, [&](State &state) {
    if (state.getQueue(stream).capture)
      throw Fault("the simulator lacks graphs that allocate");
    return allocate(address, bytes, toDevice(pool));
  });
}

int cuMemAlloc_v2(Address *address, size_t bytes) {
  return withState(CaptureUnsupported, [&](State &state) {
    state.verifyNoStrictCapture();
    return allocate(address, bytes, contexts.back());
  });
}

int cuMemFreeAsync(Address address, void *stream) {
  return enqueue(stream, [=](Device &device) { device.memory.free(address); });
}

int cuMemHostAlloc(void **address, size_t bytes, unsigned) {
  return withState(CaptureUnsupported, [&](State &state) {
    state.verifyNoStrictCapture();
    *address = state.device.memory.allocatePinned(bytes);
    return Success;
  });
}

int cuMemFreeHost(void *address) {
  return withState(InvalidValue, [&](State &state) {
    state.device.memory.free(reinterpret_cast<uintptr_t>(address));
    return Success;
  });
}

/// Gives the kind of memory, for memory of the host.
int cuPointerGetAttribute(unsigned *kind, int, Address address) {
  return withState(InvalidValue, [&](State &state) {
    *kind = 1;
    return state.device.memory.isPinned(address) ? Success : InvalidValue;
  });
}

int cuMemsetD8Async(Address to, unsigned char byte, size_t count,
                    void *stream) {
  return enqueue(stream, [=](Device &device) {
    noteMove(device, "fill", countSectors(count));
    write(device, to, std::vector<uint8_t>(count, byte));
  });
}

/// Pageable memory is read at once, and pinned memory only when the copy runs.
int cuMemcpyHtoDAsync_v2(Address to, const void *from, size_t count,
                         void *stream) {
  const auto *begin = static_cast<const uint8_t *>(from);
  std::scoped_lock lock(State::get().mutex);
  if (State::get().device.memory.isPinned(reinterpret_cast<uintptr_t>(from)))
    return enqueue(stream, [=](Device &device) {
      write(device, to, {begin, begin + count});
    });
  return enqueue(stream, [to, staged = std::vector(begin, begin + count)](
                             Device &device) { write(device, to, staged); });
}

int cuMemcpyDtoHAsync_v2(void *to, Address from, size_t count, void *stream) {
  return enqueue(stream, [=](Device &device) {
    Place place = device.memory.find(from);
    place.bytes.read(place.offset, to, count);
  });
}

int cuMemcpyDtoDAsync_v2(Address to, Address from, size_t count, void *stream) {
  return enqueue(stream, [=](Device &device) {
    noteMove(device, "copy", 2 * countSectors(count));
    Place target = device.memory.find(to), source = device.memory.find(from);
    target.bytes.copy(target.offset, source.bytes, source.offset, count);
  });
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

int cuModuleLoadData(Module **loaded, const char *ptx) {
  return withState(InvalidPtx, [&](State &state) -> int {
    state.verifyNoStrictCapture();
    state.device.memory.currentDevice = contexts.back();
    auto module = std::make_unique<Module>(ptx, state.device.memory);
    if (module->chip > state.chip)
      throw Fault("the PTX is for a later chip");
    // CUDA 12.1 has PTX 8.1, and so on.
    if (module->version >
        (state.version / 1000 * 10) - 40 + (state.version % 1000 / 10))
      return fail(PtxTooNew, "the PTX is of a later version");
    for (auto &[name, kernel] : module->kernels)
      kernel->device = contexts.back();
    *loaded = module.release();
    return Success;
  });
}

/// A kernel that runs after this faults.
int cuModuleUnload(Module *module) {
  return withState(InvalidValue, [&](State &state) {
    for (uint64_t address : module->variables)
      state.device.memory.free(address);
    delete module;
    return Success;
  });
}

int cuModuleGetFunction(const Kernel **kernel, Module *module,
                        const char *name) {
  return withState(NotFound, [&](State &) {
    *kernel = module->kernels.at(name).get();
    return Success;
  });
}

int cuLaunchKernel(const Kernel *kernel, unsigned blocks, unsigned blocksY,
                   unsigned blocksZ, unsigned threads, unsigned threadsY,
                   unsigned threadsZ, unsigned sharedBytes, void *stream,
                   void **arguments, void **extra) {
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 ||
      threads > kernel->maxThreads || kernel->sharedBytes > 48 << 10 ||
      kernel->parameters.size() > 512)
    return fail(InvalidValue, "bad launch size");
  if (blocksY * blocksZ * threadsY * threadsZ != 1 || sharedBytes != 0 || extra)
    return fail(InvalidValue, "the simulator lacks this kind of launch");
  if (!contexts.empty() && kernel->device != contexts.back())
    return fail(InvalidContext, "the kernel is of another device");
  Bytes parameters(8 * kernel->parameters.size());
  for (size_t i = 0; i < kernel->parameters.size(); ++i)
    parameters.write(8 * i, arguments[i], kernel->parameters[i]);
  return enqueue(stream, [=, weak = kernel->weak_from_this()](Device &device) {
    if (weak.expired())
      throw Fault("the kernel has been unloaded");
    ++device.counters.launches;
    State::get().lastStream = stream;
    runKernel(device, *weak.lock(), blocks, threads, parameters);
  });
}

//===----------------------------------------------------------------------===//
// For tests
//===----------------------------------------------------------------------===//

void iuSimulatorSeed(int64_t seed) {
  std::scoped_lock lock(State::get().mutex);
  State::get().seed(seed);
}

/// Runs all that is queued. Returns null, or a fault.
const char *iuSimulatorRunAll() try {
  State &state = State::get();
  std::scoped_lock lock(state.mutex);
  for (auto &[stream, queue] : state.queues)
    state.run(queue, queue.getEnd());
  return nullptr;
} catch (const Fault &fault) {
  return (lastFault = fault.what()).c_str();
}

/// Gives the counts since the last call, and the allocations that are live.
void iuSimulatorTakeCounters(Counters *counters) {
  State &state = State::get();
  std::scoped_lock lock(state.mutex);
  *counters = std::exchange(state.device.counters, {});
  counters->allocations = int64_t(state.device.memory.countAllocations());
}

/// Returns a line for each launch since the last call, and starts to keep them.
const char *iuSimulatorTakeLog() {
  static thread_local std::string text;
  std::scoped_lock lock(State::get().mutex);
  text = std::exchange(State::get().device.logText, "").value_or("");
  return text.c_str();
}

/// Returns the stream of the last kernel.
void *iuSimulatorGetStream() { return State::get().lastStream; }

/// Lets kernels use any memory of the host, so that a framework's tensors there
/// can stand in for those on a GPU.
void iuSimulatorShareHost(bool shares) {
  std::scoped_lock lock(State::get().mutex);
  State::get().device.memory.sharesHost = shares;
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
