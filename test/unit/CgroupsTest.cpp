//===- CgroupsTest.cpp - The CPU quota, read from a made-up root ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cgroups.h"

#include "gtest/gtest.h"

#include <filesystem>
#include <fstream>

using namespace mlir::iu::runtime;

namespace {
class CgroupsTest : public testing::Test {
protected:
  CgroupsTest() { EXPECT_NE(mkdtemp(root.data()), nullptr); }
  ~CgroupsTest() override { std::filesystem::remove_all(root); }

  void write(const std::string &name, const std::string &text) const {
    std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  std::string root = testing::TempDir() + "cgroups-XXXXXX";
};
} // namespace

TEST_F(CgroupsTest, NoFilesMeanNoQuota) {
  EXPECT_EQ(getCpuQuota(root), std::nullopt);
}

TEST_F(CgroupsTest, Version2TakesTheLeastOfTheAncestors) {
  write("/proc/self/cgroup", "0::/pod/job");
  write("/proc/self/mountinfo",
        "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 25 0:26 / /my\\040groups rw shared:4 - cgroup2 cgroup2 rw");
  write("/my groups/pod/job/cpu.max", "max 100000");
  EXPECT_EQ(getCpuQuota(root), std::nullopt);
  write("/my groups/cpu.max", "800000 100000");
  EXPECT_EQ(getCpuQuota(root), 8);
  write("/my groups/pod/cpu.max", "250000 100000");
  EXPECT_EQ(getCpuQuota(root), 3);
  write("/my groups/pod/job/cpu.max", "1000 100000");
  EXPECT_EQ(getCpuQuota(root), 1);
}

TEST_F(CgroupsTest, Version1InAContainer) {
  write("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/a:b");
  write("/proc/self/mountinfo",
        "40 30 0:35 /other /cpuset ro - cgroup cgroup rw,cpuset\n"
        "41 30 0:36 /docker/a:b /cpu ro - cgroup cgroup rw,cpu,cpuacct");
  write("/cpu/cpu.cfs_period_us", "50000");
  write("/cpu/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(getCpuQuota(root), std::nullopt);
  write("/cpu/cpu.cfs_quota_us", "200000");
  EXPECT_EQ(getCpuQuota(root), 4);
}
