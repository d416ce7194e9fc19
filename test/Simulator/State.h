//===- State.h - What the driver's functions share ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TEST_SIMULATOR_STATE_H
#define INDEXEDUPDATE_TEST_SIMULATOR_STATE_H

#include "Launch.h"

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

namespace simulator {

using Address = unsigned long long;

enum Result : uint16_t {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidContext = 201,
  InvalidPtx = 218,
  PtxTooNew = 222,
  NotFound = 500,
  NotReady = 600,
  LaunchFailed = 719,
  CaptureUnsupported = 900
};

using Work = std::function<void(Device &)>;

struct Graph {
  std::vector<Work> work;
  /// The user objects.
  std::vector<std::shared_ptr<void>> objects;
  bool isInvalid = false;
};

/// The work of one stream.
struct Queue {
  std::deque<Work> waiting;
  size_t numDone = 0;
  Graph *capture = nullptr;

  size_t getEnd() const { return numDone + waiting.size(); }
};

struct State {
  State();
  static State &get();

  void seed(int64_t number);
  /// Returns the queue of a stream of the current device. Any handle will do.
  Queue &getQueue(void *stream);
  /// Runs the work before `end`. It goes on after a fault, so that what the
  /// queue frees is freed.
  void run(Queue &queue, size_t end);
  /// Throws if a capture forbids this thread to allocate or to load code.
  void verifyNoStrictCapture();

  std::recursive_mutex mutex;
  Device device;
  unsigned chip;
  int numDevices, version;
  size_t totalBytes;
  /// By device and handle.
  std::map<std::pair<int, void *>, Queue> queues;
  std::set<void *> destroyedStreams;
  void *lastStream = nullptr;
};

/// This thread's stack of contexts, as device numbers.
inline thread_local std::vector<int> contexts;
inline thread_local std::string lastFault;
/// Whether this thread has relaxed what a capture forbids.
inline thread_local int captureMode = 0;

int fail(Result result, const std::string &fault);
void countCall();

/// Counts a call, and runs `body` under the lock. A context must be current.
int withState(Result ifFault, const std::function<int(State &)> &body);
int enqueue(void *stream, Work work);

} // namespace simulator

#endif // INDEXEDUPDATE_TEST_SIMULATOR_STATE_H
