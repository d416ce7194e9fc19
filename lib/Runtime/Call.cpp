//===- Call.cpp - The state of one call -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Session.h"
#include "Runtime/Runtime.h"

#include <cassert>
#include <cfenv>
#include <cstdarg>
#include <cstdio>
#include <ctime>
#include <new>
#include <utility>

using namespace mlir::iu::runtime;

/// How often a long call asks whether to stop. A shorter one always finishes.
static constexpr int64_t kPollMilliseconds = 200;

static thread_local Call *currentCall = nullptr;
static thread_local const Call *helpedCall = nullptr;
static std::atomic<bool (*)()> interruptHandler = nullptr;

void mlir::iu::runtime::setInterruptHandler(bool (*handler)()) {
  interruptHandler = handler;
}

bool mlir::iu::runtime::hasInterruptHandler() { return interruptHandler; }

bool mlir::iu::runtime::isInterruptRequested() {
  bool (*handler)() = interruptHandler;
  return handler && handler();
}

void mlir::iu::runtime::setHelpedCall(const Call &call) { helpedCall = &call; }

Call::Call() : outer(std::exchange(currentCall, this)) {}

Call::~Call() { currentCall = outer; }

Call &Call::getCurrent() {
  assert(currentCall && "compiled code must run inside a Call");
  return *currentCall;
}

/// This clock takes a few nanoseconds to read.
static int64_t getMilliseconds() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

void Call::poll() {
  if (!interruptHandler || interrupted || getMilliseconds() < nextPoll)
    return;
  if (nextPoll != 0) {
    interrupted = isInterruptRequested();
    // The handler may have run any code, and the call goes on.
    std::fesetenv(FE_DFL_ENV);
  }
  nextPoll = getMilliseconds() + kPollMilliseconds;
}

void Call::openDevice(int ordinal, cuda::KernelLibrary *library) {
  const cuda::Device *device = nullptr;
  status = cuda::Device::get(ordinal, device);
  if (device)
    session = std::make_unique<cuda::Session>(*device, library, status);
}

void *Call::allocate(size_t bytes) noexcept try {
  Storage storage = session ? session->allocate(bytes) : allocateStorage(bytes);
  if (newest)
    allocations.emplace(newest.get(), newest);
  newest = std::move(storage);
  return newest.get();
} catch (const std::bad_alloc &) {
  return nullptr;
}

void Call::deallocate(void *address) {
  if (address == newest.get())
    newest.reset();
  else
    allocations.erase(address);
}

Storage Call::share(void *address) const {
  if (address == newest.get())
    return newest;
  auto found = allocations.find(address);
  return found == allocations.end() ? nullptr : found->second;
}

void iuFail(IuStatusCode code, const char *format, ...) noexcept {
  Call &call = Call::getCurrent();
  // A kernel may have failed earlier in the program.
  if (call.session)
    call.session->wait();
  Status &status = call.status;
  if (status.failed())
    return;

  va_list facts;
  va_start(facts, format);
  size_t size = std::vsnprintf(nullptr, 0, format, facts);
  va_end(facts);

  status.code = code;
  try {
    status.message.resize(size);
  } catch (const std::bad_alloc &) {
    status.code = IuMemoryError;
    return;
  }
  va_start(facts, format);
  std::vsnprintf(status.message.data(), size + 1, format, facts);
  va_end(facts);
}

IuStatusCode iuGetStatus() {
  const Call &call = currentCall ? *currentCall : *helpedCall;
  return call.isInterrupted() ? IuValueError : call.status.code;
}

void iuPoll() noexcept {
  if (currentCall)
    currentCall->poll();
}

void *_mlir_memref_to_llvm_alloc(size_t bytes) {
  return Call::getCurrent().allocate(bytes);
}

void _mlir_memref_to_llvm_free(void *address) {
  Call::getCurrent().deallocate(address);
}
