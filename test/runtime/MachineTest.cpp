// Limits and cache sizes, read from copies of /proc and /sys as other machines have them.

#include "runtime/Machine.h"
#include "test/runtime/Support.h"

#include <sched.h>

namespace stepwell::test {
namespace {

class Machine : public testing::Test {
protected:
  void mount(std::string_view memberships, std::string_view mounts) {
    root.write("proc/self/cgroup", memberships);
    root.write("proc/self/mountinfo", mounts);
  }

  void addCache(int index, int level, const char *type, const char *size, const char *cpus) {
    std::string folder = "sys/devices/system/cpu/cpu2/cache/index" + std::to_string(index);
    root.write(folder + "/level", std::to_string(level) + "\n");
    root.write(folder + "/type", type);
    root.write(folder + "/size", size);
    root.write(folder + "/shared_cpu_list", cpus);
  }

  TemporaryFolder root;
};

TEST_F(Machine, TheTightestAncestorLimitsInCgroupV2) {
  mount("0::/a/b:c/d\n", "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                         "30 22 0:26 / /c\\040g rw shared:4 master:1 - cgroup2 cgroup2 rw\n");
  root.write("c g/a/b:c/d/cpu.max", "max 100000\n");
  root.write("c g/a/b:c/d/memory.max", "max\n");
  root.write("c g/a/other/cpu.max", "100000 100000\n");
  EXPECT_EQ(cgroupCpuLimit(root.path), std::nullopt);
  EXPECT_EQ(cgroupMemoryLimit(root.path), std::nullopt);
  root.write("c g/a/b:c/cpu.max", "800000 100000\n");
  root.write("c g/a/cpu.max", "125000 50000\n");
  root.write("c g/a/memory.max", "1073741824\n");
  EXPECT_EQ(cgroupCpuLimit(root.path), 3);
  EXPECT_EQ(cgroupMemoryLimit(root.path), 1 << 30);
}

TEST_F(Machine, AContainerSeesOnlyItsSubtreeOfCgroupV1) {
  mount("5:cpuset:/\n4:cpu,cpuacct:/docker/abc/job\n3:memory:/docker/abc\n0::/\n",
        "40 30 0:35 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "41 30 0:36 /docker/abc /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        "42 30 0:36 /docker/ab /cg/neighbour rw - cgroup cgroup rw,cpu,cpuacct\n"
        "43 30 0:37 /docker/abc /cg/memory rw - cgroup cgroup rw,memory\n");
  for (auto [folder, quota] :
       {std::pair{"cpu", "-1"}, {"cpu/job", "200000"}, {"neighbour", "1"}, {"cpuset", "1"}}) {
    root.write(std::string("cg/") + folder + "/cpu.cfs_quota_us", quota);
    root.write(std::string("cg/") + folder + "/cpu.cfs_period_us", "100000\n");
  }
  root.write("cg/memory/memory.limit_in_bytes", "5000\n");
  EXPECT_EQ(cgroupCpuLimit(root.path), 2);
  EXPECT_EQ(cgroupMemoryLimit(root.path), 5000);
}

TEST_F(Machine, MissingOrGarbledFilesMeanNoLimit) {
  EXPECT_EQ(cgroupCpuLimit(root.path), std::nullopt);
  mount("::\n\n0::/\n", "\\\n1 2\n30 22 0:26 / /cg rw - cgroup2 none rw\n");
  for (const char *text : {"", "100", "100 0", "x y"}) {
    root.write("cg/cpu.max", text);
    EXPECT_EQ(cgroupCpuLimit(root.path), std::nullopt) << text;
  }
  root.write("cg/cpu.max", "1000 100000");
  EXPECT_EQ(cgroupCpuLimit(root.path), 1);
}

TEST_F(Machine, L2IsDividedAmongThePoolsThreadsThatShareIt) {
  addCache(0, 1, "Data\n", "48K\n", "2,6\n");
  addCache(1, 1, "Instruction\n", "32K\n", "2,6\n");
  addCache(2, 2, "Unified\n", "2048K\n", "2,6-7\n");
  addCache(3, 3, "Unified\n", "30M\n", "0-7\n");
  CacheSizes sizes = cacheSizes({2, 3, 4, 6}, 4, root.path);
  EXPECT_EQ(sizes.l1Bytes, 48 << 10);
  EXPECT_EQ(sizes.l2Bytes, 1 << 20);
  EXPECT_EQ(sizes.l3Bytes, 30 << 20);
  EXPECT_EQ(cacheSizes({2, 3, 4, 6}, 2, root.path).l2Bytes, 2 << 20);
  EXPECT_EQ(cacheSizes({2, 3}, 8, root.path).l2Bytes, 2 << 20);
}

TEST_F(Machine, CachesHaveSizesWithoutSysfs) {
  CacheSizes sizes = cacheSizes({0}, 1, root.path);
  EXPECT_GE(std::min({sizes.l1Bytes, sizes.l2Bytes, sizes.l3Bytes}), 4096);
}

TEST_F(Machine, TheDefaultThreadCountFollowsAffinity) {
  onThreads(1, [](int) {
    cpu_set_t one{};
    CPU_SET(allowedCpus().back(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(sw_device_threads(openCpu(0).get()), 1U);
  });
}

} // namespace
} // namespace stepwell::test
