#include "agent/metrics/malloc_usage.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <latch>
#include <memory>
#include <thread>

namespace jvmwatch {
namespace {

// glibc's struct mallinfo2, which older headers lack.
struct MallocInfo {
  int64_t arena_bytes, free_chunks, fast_chunks, mappings, mapped_bytes, unused, fast_bytes, used_bytes, free_bytes,
      top;
};

MallocInfo read_locked_totals() {
  const auto mallinfo = reinterpret_cast<MallocInfo (*)()>(dlsym(RTLD_DEFAULT, "mallinfo2"));
  return mallinfo == nullptr ? MallocInfo() : mallinfo();
}

// Leaves `count` free chunks in fast, small and large bins of the calling thread's arena.
std::vector<std::unique_ptr<char[]>> fragment_heap(size_t count) {
  std::vector<std::unique_ptr<char[]>> blocks(2 * count);
  for (size_t index = 0; index < blocks.size(); ++index) blocks[index].reset(new char[24 + index % 101 * 16]);
  for (size_t index = 0; index < blocks.size(); index += 2) blocks[index].reset();
  return blocks;
}

class MallocUsageTest : public testing::Test {
 protected:
  void SetUp() override {
    if (read_locked_totals().arena_bytes == 0) GTEST_SKIP() << "needs the allocator of glibc 2.33 or later";
  }
};

TEST_F(MallocUsageTest, MatchesMallinfoWithSeveralArenasAndMappedChunk) {
  const auto main_blocks = fragment_heap(5000);
  std::vector<std::unique_ptr<char[]>> thread_blocks;
  std::thread([&] { thread_blocks = fragment_heap(5000); }).join();
  const std::unique_ptr<char[]> mapped_block(new char[200 << 20]);
  const auto usage = read_malloc_usage(60s);
  const MallocInfo expected = read_locked_totals();
  ASSERT_TRUE(usage);
  EXPECT_NEAR(usage->free_bytes, expected.free_bytes, 1024);
  EXPECT_NEAR(usage->in_use_bytes, expected.used_bytes + expected.mapped_bytes, 1024);
}

TEST_F(MallocUsageTest, ReturnsNothingOverBudget) {
  const auto blocks = fragment_heap(5000);
  EXPECT_FALSE(read_malloc_usage(0ns));
}

TEST_F(MallocUsageTest, NeverBlocksThreadThatAllocatesInFragmentedArena) {
  std::latch has_started(1);
  std::atomic<bool> should_stop = false;
  long block_count = 0;
  std::thread allocator([&] {
    const auto blocks = fragment_heap(20'000);
    const auto count_blocks = [] {
      rusage usage{};
      getrusage(RUSAGE_THREAD, &usage);
      return usage.ru_nvcsw;
    };
    has_started.count_down();
    const long initial_count = count_blocks();
    // The size is beyond the thread cache, so each call takes the arena's lock.
    while (!should_stop) ::operator delete(::operator new(1500));
    block_count = count_blocks() - initial_count;
  });
  has_started.wait();
  for (int round = 0; round < 5; ++round) {
    EXPECT_GT(read_malloc_usage(60s).value_or(MallocUsage()).free_bytes, 10'000'000);
  }
  should_stop = true;
  allocator.join();
  EXPECT_LE(block_count, 2);  // A page fault can also block
}

}  // namespace
}  // namespace jvmwatch
