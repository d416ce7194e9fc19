//===- Timeline.cpp - Work that is still on its way -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Timeline.h"

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

int Timeline::mark(Stream stream, SharedMark &mark) {
  Event event = nullptr;
  {
    std::scoped_lock lock(mutex);
    if (!spareEvents.empty()) {
      event = spareEvents.back();
      spareEvents.pop_back();
    }
  }
  if (int result = event ? 0 : driver.createEvent(&event, kNoTiming))
    return result;
  mark.reset(new Mark{event, identify(stream)}, [this](const Mark *old) {
    std::scoped_lock lock(mutex);
    spareEvents.push_back(old->event);
    delete old;
  });
  return driver.recordEvent(event, stream);
}

int Timeline::waitFor(const History &history, bool writes, Stream stream) {
  std::scoped_lock lock(mutex);
  int result = 0;
  auto wait = [&](const SharedMark &mark) {
    if (result == 0 && mark && mark->stream != identify(stream))
      result = driver.waitForEvent(stream, mark->event, /*flags=*/0);
  };
  wait(history.write);
  if (writes)
    for (const SharedMark &read : history.reads)
      wait(read);
  return result;
}

void Timeline::note(History &history, bool writes, const SharedMark &mark) {
  std::scoped_lock lock(mutex);
  std::vector<SharedMark> &reads = history.reads;
  for (size_t i = reads.size(); i-- > 0;)
    if (writes || reads[i]->stream == mark->stream)
      reads.erase(reads.begin() + ptrdiff_t(i));
  (writes ? history.write : reads.emplace_back()) = mark;

  if (history.home == mark->stream)
    return;
  if (kept.empty() || kept.back().first != mark)
    kept.emplace_back().first = mark;
  kept.back().second.push_back(history.memory);
}

void Timeline::collect() {
  // Another library's deleter must not run under the lock.
  decltype(kept) ended;
  std::scoped_lock lock(mutex);
  while (!kept.empty() &&
         driver.queryEvent(kept.front().first->event) != kNotReady)
    ended.splice(ended.end(), kept, kept.begin());
}
