//===- State.cpp - What the driver's functions share ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "State.h"

#include <cstdlib>

using namespace simulator;

/// As on hardware, the host cannot queue more than this without waiting.
static constexpr size_t kQueueLength = 1000;

static int64_t getSetting(const char *name, int64_t otherwise) {
  const char *text = std::getenv(name);
  return text ? std::strtoll(text, nullptr, 10) : otherwise;
}

State::State()
    : chip(getSetting("IU_SIMULATOR_CHIP", 90)),
      numDevices(int(getSetting("IU_SIMULATOR_DEVICES", 1))),
      version(int(getSetting("IU_SIMULATOR_VERSION", 13000))),
      totalBytes(getSetting("IU_SIMULATOR_MEMORY", int64_t(1) << 33)) {
  seed(getSetting("IU_SIMULATOR_SEED", 0));
}

State &State::get() {
  static auto *state = new State;
  return *state;
}

void State::seed(int64_t number) {
  device.random.seed(number);
  device.splitsWarps = number % 2 != 0;
}

Queue &State::getQueue(void *stream) {
  if (destroyedStreams.count(stream))
    throw Fault("the stream has been destroyed");
  bool isDefault = reinterpret_cast<uintptr_t>(stream) <= 1;
  return queues[{contexts.back(), isDefault ? nullptr : stream}];
}

void State::run(Queue &queue, size_t end) {
  std::string first;
  while (queue.numDone < end) {
    Work work = std::move(queue.waiting.front());
    queue.waiting.pop_front();
    ++queue.numDone;
    try {
      work(device);
    } catch (const Fault &fault) {
      first = first.empty() ? fault.what() : first;
    }
  }
  if (!first.empty())
    throw Fault(first);
}

void State::verifyNoStrictCapture() {
  constexpr int kRelaxed = 2;
  for (auto &[key, queue] : queues) {
    if (!queue.capture || captureMode == kRelaxed)
      continue;
    queue.capture->isInvalid = true;
    throw Fault("a capture forbids this");
  }
}

int simulator::fail(Result result, const std::string &fault) {
  lastFault = fault;
  return result;
}

void simulator::countCall() {
  std::scoped_lock lock(State::get().mutex);
  ++State::get().device.counters.driverCalls;
}

int simulator::withState(Result ifFault,
                         const std::function<int(State &)> &body) {
  countCall();
  if (contexts.empty())
    return fail(InvalidContext, "no context is current");
  std::scoped_lock lock(State::get().mutex);
  try {
    return body(State::get());
  } catch (const std::exception &fault) {
    return fail(ifFault, fault.what());
  }
}

int simulator::enqueue(void *stream, Work work) {
  return withState(LaunchFailed, [&](State &state) {
    Queue &queue = state.getQueue(stream);
    Work onDevice = [owner = contexts.back(), work](Device &device) {
      device.memory.currentDevice = owner;
      work(device);
    };
    if (queue.capture)
      queue.capture->work.push_back(onDevice);
    else
      queue.waiting.push_back(onDevice);
    // A framework on the CPU knows of no stream, and reuses its memory at once.
    if (state.device.memory.sharesHost)
      state.run(queue, queue.getEnd());
    else if (queue.waiting.size() > kQueueLength)
      state.run(queue, queue.numDone + 1);
    return Success;
  });
}
