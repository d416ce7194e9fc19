//===- Stack.cpp - The room on a thread's stack ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Runtime.h"

#include <algorithm>
#include <pthread.h>

using namespace mlir::iu::runtime;

/// Under `ulimit -s unlimited`, recursion would otherwise take all memory.
static constexpr size_t kMaxStackBytes = size_t(1) << 30;
/// Enough for a function's frame, its tasks and the runtime.
static constexpr size_t kLevelBytes = size_t(512) << 10;

namespace {
struct Stack {
  uintptr_t lowest = 0;
  size_t size = 0;
};
} // namespace

static Stack findStack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return {};
  void *lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  size_t used = std::min(size, kMaxStackBytes);
  return {reinterpret_cast<uintptr_t>(lowest) + size - used, used};
}

bool mlir::iu::runtime::hasStackRoom(size_t bytes) {
  static thread_local const Stack stack = findStack();
  // On a coroutine's stack, `room` is meaningless but large, so this passes.
  uintptr_t room =
      reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - stack.lowest;
  return room >= std::min(bytes, stack.size / 2);
}

int64_t iuMayRecurse() { return hasStackRoom(kLevelBytes); }
