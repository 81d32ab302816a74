#include "os/cgroup.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "os/file.h"

namespace jvmwatch {
namespace {

class CgroupStatsTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write_system_file(const std::string& path, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    write_file(root_ + path, text + "\n");
  }

  void join_v2_group(const std::string& group) {
    write_system_file("/proc/self/cgroup", "0::" + group);
    write_system_file("/proc/self/mountinfo",
                      "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  }

  CgroupStats read_stats(std::optional<pid_t> pid = std::nullopt) { return read_cgroup_stats(root_, pid); }

  MemoryHeadroom read_headroom() { return read_memory_headroom(root_); }

 private:
  std::string root_ = testing::TempDir() + "cgroup-XXXXXX";
};

TEST_F(CgroupStatsTest, ReadsVersion2) {
  join_v2_group("/");
  write_system_file("/proc/meminfo", "MemTotal:   4096 kB\nMemFree: 1 kB\nMemAvailable:  1024 kB");
  write_system_file("/sys/fs/cgroup/memory.max", "1000");
  write_system_file("/sys/fs/cgroup/memory.current", "900");
  write_system_file("/sys/fs/cgroup/memory.stat", "anon 600\ninactive_file 200\nactive_file 50");
  write_system_file("/sys/fs/cgroup/memory.events", "oom 7\noom_kill 2\noom_group_kill 9");
  write_system_file("/sys/fs/cgroup/pids.max", "100");
  write_system_file("/sys/fs/cgroup/pids.current", "40");
  write_system_file("/sys/fs/cgroup/cpu.max", "150000 100000");
  const CgroupStats stats = read_stats();
  EXPECT_EQ(stats.memory_limit_bytes, 1000);
  EXPECT_EQ(stats.memory_used_bytes, 900);
  EXPECT_EQ(stats.reclaimable_bytes, 250);
  EXPECT_EQ(stats.memory_headroom_bytes, 350);
  EXPECT_EQ(stats.oom_kills, 2);
  EXPECT_EQ(stats.pids_limit, 100);
  EXPECT_EQ(stats.pids_used, 40);
  EXPECT_EQ(stats.cpu_quota, 1.5);
  EXPECT_EQ(stats.host_memory_bytes, 4 << 20);
  EXPECT_EQ(stats.host_available_bytes, 1 << 20);
}

TEST_F(CgroupStatsTest, ReportsLowestLimitAndHeadroomOfNestedGroups) {
  join_v2_group("/pods/pod:1/app");
  write_system_file("/sys/fs/cgroup/pods/memory.max", "5000");
  write_system_file("/sys/fs/cgroup/pods/memory.current", "4990");
  write_system_file("/sys/fs/cgroup/pods/cpu.stat", "usage_usec 7");
  write_system_file("/sys/fs/cgroup/pods/cpu.max", "50000 100000");
  write_system_file("/sys/fs/cgroup/pods/pod:1/memory.max", "1000");
  write_system_file("/sys/fs/cgroup/pods/pod:1/memory.current", "700");
  write_system_file("/sys/fs/cgroup/pods/pod:1/pids.max", "50");
  write_system_file("/sys/fs/cgroup/pods/pod:1/pids.current", "45");
  write_system_file("/sys/fs/cgroup/pods/pod:1/app/memory.max", "max");
  write_system_file("/sys/fs/cgroup/pods/pod:1/app/memory.current", "600");
  write_system_file("/sys/fs/cgroup/pods/pod:1/app/pids.max", "200");
  write_system_file("/sys/fs/cgroup/pods/pod:1/app/pids.current", "30");
  write_system_file("/sys/fs/cgroup/pods/pod:1/app/cpu.max", "200000 100000");
  const CgroupStats stats = read_stats();
  EXPECT_EQ(stats.memory_limit_bytes, 1000);
  EXPECT_EQ(stats.memory_used_bytes, 700);
  EXPECT_EQ(stats.memory_headroom_bytes, 10);
  EXPECT_EQ(stats.pids_limit, 50);
  EXPECT_EQ(stats.pids_used, 45);
  EXPECT_EQ(stats.cpu_quota, 0.5);
  EXPECT_EQ(stats.cpu_time, 7us);
}

TEST_F(CgroupStatsTest, ReadsVersion1MountedAtContainerGroup) {
  write_system_file("/proc/self/cgroup", "4:memory:/docker/a b\n3:cpu,cpuacct:/docker/a b\n0::/");
  write_system_file("/proc/self/mountinfo",
                    "1 0 0:1 /docker/a /wrong rw - cgroup cgroup rw,memory\n"
                    "2 0 0:1 /docker/a\\040b /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
                    "3 0 0:2 /docker/a\\040b /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
                    "4 0 0:3 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw");
  write_system_file("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  write_system_file("/sys/fs/cgroup/memory/memory.usage_in_bytes", "300");
  write_system_file("/sys/fs/cgroup/memory/memory.stat",
                    "inactive_file 1\nhierarchical_memory_limit 800\ntotal_inactive_file 100");
  write_system_file("/sys/fs/cgroup/memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 3");
  write_system_file("/sys/fs/cgroup/cpu,cpuacct/cpuacct.usage", "9");
  write_system_file("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "25000");
  write_system_file("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  const CgroupStats stats = read_stats();
  EXPECT_EQ(stats.memory_limit_bytes, 800);
  EXPECT_EQ(stats.memory_headroom_bytes, 600);
  EXPECT_EQ(stats.oom_kills, 3);
  EXPECT_EQ(stats.cpu_quota, 0.25);
  EXPECT_EQ(stats.cpu_time, 9ns);
}

TEST_F(CgroupStatsTest, OmitsUnlimitedAndUnknownValues) {
  EXPECT_FALSE(read_stats().memory_used_bytes);
  join_v2_group("/app");
  write_system_file("/sys/fs/cgroup/app/memory.max", "max");
  write_system_file("/sys/fs/cgroup/app/memory.current", "600");
  write_system_file("/sys/fs/cgroup/app/pids.max", "max");
  write_system_file("/sys/fs/cgroup/app/cpu.max", "max 100000");
  const CgroupStats stats = read_stats();
  EXPECT_EQ(stats.memory_used_bytes, 600);
  EXPECT_FALSE(stats.memory_limit_bytes || stats.memory_headroom_bytes || stats.pids_limit || stats.cpu_quota ||
               stats.oom_kills);
}

TEST_F(CgroupStatsTest, HeadroomIncludesMemoryHighAndOomGroupOfAncestors) {
  join_v2_group("/pod/container");
  write_system_file("/proc/meminfo", "MemAvailable:  1024 kB");
  EXPECT_EQ(read_headroom().limit_name, "MemAvailable");
  write_system_file("/sys/fs/cgroup/pod/container/memory.max", "1000");
  write_system_file("/sys/fs/cgroup/pod/container/memory.high", "max");
  write_system_file("/sys/fs/cgroup/pod/container/memory.current", "400");
  write_system_file("/sys/fs/cgroup/pod/container/memory.oom.group", "0");
  EXPECT_EQ(read_headroom().available_bytes, 600);
  EXPECT_FALSE(read_headroom().is_oom_fatal_to_group);
  write_system_file("/sys/fs/cgroup/pod/memory.high", "800");
  write_system_file("/sys/fs/cgroup/pod/memory.current", "700");
  write_system_file("/sys/fs/cgroup/pod/memory.stat", "inactive_file 20\nactive_file 5");
  write_system_file("/sys/fs/cgroup/pod/memory.oom.group", "1");
  EXPECT_EQ(read_headroom().available_bytes, 125);
  EXPECT_EQ(read_headroom().limit_name, "memory.high");
  EXPECT_TRUE(read_headroom().is_oom_fatal_to_group);
}

TEST_F(CgroupStatsTest, ReadsSiblingContainerThroughItsMounts) {
  join_v2_group("/");
  write_system_file("/sys/fs/cgroup/memory.max", "1");
  write_system_file("/proc/7/cgroup", "0::/../other");
  write_system_file("/proc/7/mountinfo", "30 25 0:26 /../other /sys/fs/cgroup rw - cgroup2 cgroup2 rw");
  write_system_file("/proc/7/root/sys/fs/cgroup/memory.max", "2000");
  EXPECT_EQ(read_stats(7).memory_limit_bytes, 2000);
}

}  // namespace
}  // namespace jvmwatch
