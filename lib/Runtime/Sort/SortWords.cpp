//===- SortWords.cpp - Highway's sort -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// vqsort is compiled from Highway's headers, and dispatched here, so that
// neither a compiled library nor the Python package needs Highway's shared
// libraries.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Sort/SortWords.h"

#include <algorithm>
#include <cstring>

// Keep this copy of Highway apart from any that the host program links.
// NOLINTNEXTLINE(readability-identifier-naming)
#define hwy iu_hwy
#define VQSORT_ONLY_STATIC 1
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)

// This includes the present file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Runtime/Sort/SortWords.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/sort/traits-inl.h>
#include <hwy/contrib/sort/vqsort-inl.h>

HWY_BEFORE_NAMESPACE();
namespace hwy::HWY_NAMESPACE {
[[maybe_unused]] static void sortWords(uint64_t *words, size_t count) {
  using Order = detail::OrderAscending<uint64_t>;
  HWY_ALIGN uint64_t
      scratch[SortConstants::BufNum<uint64_t>(HWY_LANES(uint64_t))];
  Sort(SortTag<uint64_t>(), detail::SharedTraits<detail::TraitsLane<Order>>(),
       words, count, scratch);
}
} // namespace hwy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#if HWY_MAJOR == 1 && HWY_MINOR == 0 && HWY_PATCH < 5
/// Seeds the choice of pivots, which no result depends on. Later versions of
/// Highway have this in a header.
void hwy::Sorter::Fill24Bytes(const void *address, size_t count, void *bytes) {
  uint64_t seed[] = {reinterpret_cast<uintptr_t>(address), count,
                     reinterpret_cast<uintptr_t>(bytes)};
  std::memcpy(bytes, seed, sizeof(seed));
}
#endif

void mlir::iu::runtime::sortWords(uint64_t *words, size_t count) {
#if HWY_ARCH_X86
#if HWY_TARGETS & HWY_AVX3
  if (__builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
    return hwy::N_AVX3::sortWords(words, count);
#endif
#if HWY_TARGETS & HWY_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    return hwy::N_AVX2::sortWords(words, count);
#endif
  std::sort(words, words + count);
#else
  hwy::HWY_STATIC_DISPATCH(sortWords)(words, count);
#endif
}
#endif // HWY_ONCE
