//===- Streams.cpp - Streams, events and graphs ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Work is queued, and runs only when the host or another stream waits for it,
// so a result that is read too soon is wrong. A fault is reported once, by that
// wait.
//
//===----------------------------------------------------------------------===//

#include "State.h"

#include <utility>

using namespace simulator;

namespace {
/// A position in a queue.
struct Event {
  Queue *queue = nullptr;
  size_t end = 0;
};
} // namespace

static void drain(State &state, Queue &queue) {
  if (queue.capture) {
    queue.capture->isInvalid = true;
    throw Fault("cannot wait for a stream that is being captured");
  }
  state.run(queue, queue.getEnd());
}

static Queue &getLiveQueue(State &state, void *stream) {
  Queue &queue = state.getQueue(stream);
  if (queue.capture)
    throw Fault("the simulator lacks events in a capture");
  return queue;
}

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {

int cuStreamCreate(void **stream, unsigned) {
  return withState(InvalidValue, [&](State &) {
    static auto *handles = new std::deque<int64_t>;
    *stream = &handles->emplace_back();
    return Success;
  });
}

/// Its work stays queued.
int cuStreamDestroy_v2(void *stream) {
  return withState(InvalidValue, [&](State &state) {
    state.destroyedStreams.insert(stream);
    return Success;
  });
}

int cuStreamSynchronize(void *stream) {
  return withState(LaunchFailed, [&](State &state) {
    ++state.device.counters.synchronizations;
    drain(state, state.getQueue(stream));
    return Success;
  });
}

int cuCtxSynchronize() {
  return withState(LaunchFailed, [&](State &state) {
    ++state.device.counters.synchronizations;
    for (auto &[key, queue] : state.queues)
      if (key.first == contexts.back())
        drain(state, queue);
    return Success;
  });
}

//===----------------------------------------------------------------------===//
// Events
//===----------------------------------------------------------------------===//

int cuEventCreate(void **event, unsigned) {
  return withState(InvalidValue, [&](State &) {
    static auto *events = new std::deque<Event>;
    *event = &events->emplace_back();
    return Success;
  });
}

int cuEventRecord(void *event, void *stream) {
  return withState(CaptureUnsupported, [&](State &state) {
    Queue &queue = getLiveQueue(state, stream);
    *static_cast<Event *>(event) = {&queue, queue.getEnd()};
    return Success;
  });
}

int cuEventQuery(void *event) {
  return withState(CaptureUnsupported, [&](State &state) {
    state.verifyNoStrictCapture();
    auto [queue, end] = *static_cast<Event *>(event);
    return !queue || queue->numDone >= end ? Success : NotReady;
  });
}

int cuStreamWaitEvent(void *stream, void *event, unsigned) {
  return withState(CaptureUnsupported, [&](State &state) {
    getLiveQueue(state, stream)
        .waiting.emplace_back(
            [&state, mark = *static_cast<Event *>(event)](Device &) {
              if (mark.queue)
                state.run(*mark.queue, mark.end);
            });
    return Success;
  });
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

int cuThreadExchangeStreamCaptureMode(int *mode) {
  countCall();
  std::swap(*mode, captureMode);
  return Success;
}

int cuStreamBeginCapture_v2(void *stream, int) {
  return withState(CaptureUnsupported, [&](State &state) {
    if (reinterpret_cast<uintptr_t>(stream) <= 1)
      throw Fault("the default stream cannot be captured");
    getLiveQueue(state, stream).capture = new Graph;
    return Success;
  });
}

int cuStreamGetCaptureInfo_v2(void *stream, int *status, uint64_t *,
                              Graph **graph, void *, size_t *) {
  return withState(InvalidValue, [&](State &state) {
    *graph = state.getQueue(stream).capture;
    *status = *graph != nullptr;
    return Success;
  });
}

int cuStreamEndCapture(void *stream, Graph **graph) {
  return withState(CaptureUnsupported, [&](State &state) {
    std::unique_ptr<Graph> made(
        std::exchange(state.getQueue(stream).capture, nullptr));
    if (!made || made->isInvalid)
      throw Fault("the capture has failed");
    *graph = made.release();
    return Success;
  });
}

int cuUserObjectCreate(std::shared_ptr<void> **object, void *pointer,
                       void (*destroy)(void *), unsigned, unsigned) {
  countCall();
  // A destructor has no context, so any work that it asks for fails.
  *object = new std::shared_ptr<void>(pointer, [destroy](void *own) {
    std::vector<int> outer = std::exchange(contexts, {});
    destroy(own);
    contexts = outer;
  });
  return Success;
}

int cuGraphRetainUserObject(Graph *graph, std::shared_ptr<void> *object,
                            unsigned, unsigned flags) {
  countCall();
  if (flags != 1)
    return fail(InvalidValue, "the simulator only moves user objects");
  graph->objects.push_back(*object);
  delete object;
  return Success;
}

int cuGraphInstantiateWithFlags(Graph **executable, const Graph *graph,
                                unsigned long long) {
  *executable = new Graph(*graph);
  return Success;
}

int cuGraphLaunch(const Graph *executable, void *stream) {
  return enqueue(stream, [graph = *executable](Device &device) {
    for (const Work &work : graph.work)
      work(device);
  });
}

int cuGraphDestroy(Graph *graph) {
  delete graph;
  return Success;
}

int cuGraphExecDestroy(Graph *executable) { return cuGraphDestroy(executable); }
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
