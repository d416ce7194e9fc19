//===- RuntimeTest.cpp - Calls and the allocator --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Runtime.h"

#include "gtest/gtest.h"

using namespace mlir::iu::runtime;

TEST(RuntimeTest, CallFreesWhatIsNotShared) {
  std::weak_ptr<std::byte> abandoned;
  Storage result;
  {
    Call call;
    abandoned = call.share(_mlir_memref_to_llvm_alloc(100));
    result = call.share(_mlir_memref_to_llvm_alloc(100));
    EXPECT_FALSE(abandoned.expired());
  }
  EXPECT_TRUE(abandoned.expired());
  EXPECT_EQ(result.use_count(), 1);
}

TEST(RuntimeTest, CallsNest) {
  Call outer;
  {
    Call inner;
    iuFail(IuValueError, "%lld is 100%% wrong", -7LL);
    EXPECT_EQ(iuGetStatus(), IuValueError);
    EXPECT_EQ(inner.status.message, "-7 is 100% wrong");
  }
  EXPECT_EQ(iuGetStatus(), IuSuccess);
}

#ifndef IU_SANITIZE
TEST(RuntimeTest, LargeBlocksKeepTheirPages) {
  // Above the size at which malloc would hand out fresh, zeroed pages.
  constexpr size_t kBytes = size_t(40) << 20;
  allocateStorage(kBytes).get()[kBytes / 2] = std::byte(42);
  EXPECT_EQ(allocateStorage(kBytes - 100).get()[kBytes / 2], std::byte(42));
}

TEST(RuntimeTest, FreedPagesServeOtherSizes) {
  // Larger than anything that another test leaves in the cache.
  constexpr size_t kHalf = size_t(128) << 20;
  allocateStorage(2 * kHalf).reset();
  std::byte *whole = nullptr;
  {
    Storage first = allocateStorage(kHalf), second = allocateStorage(kHalf);
    EXPECT_EQ(second.get(), first.get() + kHalf);
    whole = first.get();
    second.get()[0] = std::byte(42);
  }
  Storage merged = allocateStorage(2 * kHalf);
  EXPECT_EQ(merged.get(), whole);
  EXPECT_EQ(merged.get()[kHalf], std::byte(42));
}
#endif

TEST(RuntimeTest, ImpossibleSizesGiveNull) {
  EXPECT_EQ(allocateStorage(size_t(1) << 60), nullptr);
  EXPECT_EQ(allocateStorage(SIZE_MAX), nullptr);
  EXPECT_NE(allocateStorage(0), nullptr);
}
