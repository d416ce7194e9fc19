//===- Timeline.h - Work that is still on its way -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_TIMELINE_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_TIMELINE_H

#include "Runtime/CUDA/Pool.h"

#include <list>

namespace mlir::iu::runtime::cuda {

/// The end of a call that has not waited: an event on its stream.
struct Mark {
  Event event;
  StreamId stream;
};
using SharedMark = std::shared_ptr<const Mark>;

/// The calls that may still be using an array. An array with a history can go
/// from stream to stream, and be dropped at any time. For any other, both are
/// up to the caller. Views of one array share their history.
struct History {
  History(Storage memory, StreamId home)
      : memory(std::move(memory)), home(home) {}

  const Storage memory;
  /// The memory's owner reuses it only behind the work of this stream. `None`
  /// if there is no such stream.
  const StreamId home;
  /// The last write, and the last read on each stream since then.
  SharedMark write;
  std::vector<SharedMark> reads;
};

/// Orders the streams of one device by the histories of arrays. Functions that
/// return a `CUresult` need its context to be current.
class Timeline {
public:
  explicit Timeline(const Driver &driver) : driver(driver) {}

  int mark(Stream stream, SharedMark &mark);
  /// Has `stream` wait until it may read the array, or write it.
  int waitFor(const History &history, bool writes, Stream stream);
  /// Notes a use that lasts until `mark`.
  void note(History &history, bool writes, const SharedMark &mark);
  /// Lets go of the memory that was kept for uses which have ended.
  void collect();

private:
  const Driver &driver;
  /// Guards the histories too. A mark that is dropped takes it.
  std::recursive_mutex mutex;
  std::vector<Event> spareEvents;
  std::list<std::pair<SharedMark, std::vector<Storage>>> kept;
};

} // namespace mlir::iu::runtime::cuda

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_TIMELINE_H
