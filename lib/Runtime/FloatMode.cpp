//===- FloatMode.cpp - The default floating-point mode --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/FloatMode.h"

#include <cstdint>

using namespace mlir::iu::runtime;

/// A faster test than `fegetenv`. Always false except on x86-64.
static bool isKnownDefault() {
#ifdef __x86_64__
  constexpr uint32_t kDefaultSSE = 0x1f80, kExceptionFlags = 0x3f;
  constexpr uint16_t kDefaultX87 = 0x37f;
  uint32_t sse = 0;
  uint16_t x87 = 0;
  asm volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
  return (sse & ~kExceptionFlags) == kDefaultSSE && x87 == kDefaultX87;
#else
  return false;
#endif
}

DefaultFloatMode::DefaultFloatMode() : isChanged(!isKnownDefault()) {
  if (!isChanged)
    return;
  std::fegetenv(&saved);
  std::fesetenv(FE_DFL_ENV);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (isChanged)
    std::fesetenv(&saved);
}
