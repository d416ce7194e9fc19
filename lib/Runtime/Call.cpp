//===- Call.cpp - The state of one call -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Runtime.h"

#include <cassert>
#include <cstdarg>
#include <cstdio>
#include <omp.h>
#include <utility>

using namespace mlir::iu::runtime;

static thread_local Call *currentCall = nullptr;

void mlir::iu::runtime::setThreadCount(int count) {
  omp_set_num_threads(count);
}

Call::Call() : outer(std::exchange(currentCall, this)) {}

Call::~Call() { currentCall = outer; }

Call &Call::getCurrent() {
  assert(currentCall && "compiled code must run inside a Call");
  return *currentCall;
}

void Call::fail(Status newStatus, std::string newMessage) {
  status = newStatus;
  message = std::move(newMessage);
}

void *Call::allocate(size_t bytes) {
  Storage storage = allocateStorage(bytes);
  void *address = storage.get();
  if (address)
    allocations.emplace(address, std::move(storage));
  return address;
}

void Call::deallocate(void *address) { allocations.erase(address); }

Storage Call::share(void *address) const {
  auto found = allocations.find(address);
  return found == allocations.end() ? nullptr : found->second;
}

void iuFail(Status status, const char *format, ...) {
  va_list facts;
  va_start(facts, format);
  std::string message(std::vsnprintf(nullptr, 0, format, facts), '\0');
  va_end(facts);
  va_start(facts, format);
  std::vsnprintf(message.data(), message.size() + 1, format, facts);
  va_end(facts);
  Call::getCurrent().fail(status, std::move(message));
}

Status iuGetStatus() { return Call::getCurrent().getStatus(); }

void *_mlir_memref_to_llvm_alloc(size_t bytes) {
  return Call::getCurrent().allocate(bytes);
}

void _mlir_memref_to_llvm_free(void *address) {
  Call::getCurrent().deallocate(address);
}
