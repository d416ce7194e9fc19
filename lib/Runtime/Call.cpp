//===- Call.cpp - The state of one call -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Session.h"
#include "Runtime/CheckFormat.h"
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
    // The handler may have changed the floating-point mode.
    std::fesetenv(FE_DFL_ENV);
  }
  nextPoll = getMilliseconds() + kPollMilliseconds;
}

void Call::openDevice(int ordinal, cuda::KernelLibrary *library) {
  cuda::Device *device = nullptr;
  status = cuda::Device::get(ordinal, device);
  if (device)
    session = std::make_unique<cuda::Session>(*device, library, status);
}

void Call::announceResult(size_t number) {
  if (number < loans.size())
    announced = std::exchange(loans[number], {});
}

void *Call::allocate(size_t bytes) noexcept try {
  Storage storage;
  if (auto [lent, size] = std::exchange(announced, {}); lent && size == bytes)
    storage = Storage(lent, [](std::byte *) {});
  else
    storage = session ? session->allocate(bytes) : allocateStorage(bytes);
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

/// Sets the call's status to what `getFailure` returns, unless it has failed.
template <typename GetFailure>
static void recordFailure(GetFailure getFailure) noexcept {
  Call &call = Call::getCurrent();
  try {
    // A kernel may have failed earlier in the program.
    if (call.session)
      call.session->waitForChecks();
    if (!call.status.failed())
      call.status = getFailure();
  } catch (const std::bad_alloc &) {
    call.status.code = IuMemoryError;
  }
}

void iuFailCheck(const char *check, ...) noexcept {
  va_list formatArgs;
  va_start(formatArgs, check);
  recordFailure([&] {
    return decodeCheck(check, [&] { return va_arg(formatArgs, int64_t); });
  });
  va_end(formatArgs);
}

void iuFail(IuStatusCode code, const char *format, ...) noexcept {
  va_list formatArgs, again;
  va_start(formatArgs, format);
  va_copy(again, formatArgs);
  recordFailure([&] {
    std::string message(std::vsnprintf(nullptr, 0, format, formatArgs), '\0');
    std::vsnprintf(message.data(), message.size() + 1, format, again);
    return Status{code, std::move(message)};
  });
  va_end(again);
  va_end(formatArgs);
}

IuStatusCode iuGetStatus() {
  const Call &call = currentCall ? *currentCall : *helpedCall;
  return call.isInterrupted() ? IuValueError : call.status.code;
}

void iuPoll() noexcept {
  if (currentCall)
    currentCall->poll();
}

void iuAnnounceResult(int64_t number) noexcept {
  Call::getCurrent().announceResult(number);
}

void *_mlir_memref_to_llvm_alloc(size_t bytes) {
  return Call::getCurrent().allocate(bytes);
}

void _mlir_memref_to_llvm_free(void *address) {
  Call::getCurrent().deallocate(address);
}
