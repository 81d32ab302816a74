#include "agent/native/native_unwinder.h"

#include <execinfo.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "os/loaded_library.h"
#include "os/memory_probe.h"

namespace jvmwatch {
namespace {

struct UnwoundStacks {
  std::vector<uintptr_t> actual, expected;
} unwound_stacks;

[[gnu::noinline]] int compare_and_unwind(const void* /*left*/, const void* /*right*/) {
  unwound_stacks = {};  // A sanitizer's qsort compares more than once
  NativeUnwinder unwinder;
  visit_loaded_libraries([&](const dl_phdr_info& info) {
    const LoadedLibrary library(info);
    unwinder.add_permanent_library({library.get_start(), library.get_end()}, library.find_segment(PT_GNU_EH_FRAME));
    return true;
  });
  const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  unwound_stacks.actual.resize(8);
  unwound_stacks.actual.resize(unwinder.read_return_addresses(caller, unwound_stacks.actual).address_count);
  std::array<void*, 32> frames{};
  backtrace(frames.data(), frames.size());
  for (void* frame : frames) {
    const auto address = reinterpret_cast<uintptr_t>(frame);
    if (address == caller || !unwound_stacks.expected.empty()) unwound_stacks.expected.push_back(address);
  }
  unwound_stacks.expected.resize(8);
  return 0;
}

// qsort is compiled without frame pointers.
TEST(NativeUnwinder, MatchesBacktraceThroughLibc) {
  std::array<int, 2> values{};
  std::qsort(values.data(), values.size(), sizeof(int), compare_and_unwind);
  EXPECT_EQ(unwound_stacks.actual.size(), 8U);
  EXPECT_EQ(unwound_stacks.actual, unwound_stacks.expected);
}

TEST(NativeUnwinder, ReturnsOnlyCallerThatIsNotOnStack) {
  std::array<uintptr_t, 4> addresses{};
  EXPECT_EQ(NativeUnwinder().read_return_addresses(1234, addresses).address_count, 1U);
  EXPECT_EQ(addresses[0], 1234U);
}

TEST(MemoryProbe, ReportsPageProtection) {
  for (const int protection : {PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE}) {
    void* page = mmap(nullptr, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT_EQ(is_readable(reinterpret_cast<uintptr_t>(page)), protection != PROT_NONE);
    EXPECT_THAT(is_writable(page), testing::Optional((protection & PROT_WRITE) != 0));
    munmap(page, 4096);
  }
}

}  // namespace
}  // namespace jvmwatch
