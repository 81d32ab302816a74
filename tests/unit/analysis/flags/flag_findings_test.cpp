#include "analysis/flags/flag_findings.h"

#include <gmock/gmock.h>

#include "base/units.h"

namespace jvmwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class FlagFindings : public testing::Test {
 protected:
  FlagFindings() {
    flags.set_flag("UseG1GC", "true", v1::FLAG_ORIGIN_ERGONOMIC);
    flags.set_flag("UseSerialGC", "false", v1::FLAG_ORIGIN_DEFAULT);
    host.cgroup.host_memory_bytes = 64 * kGiB;
    host.cgroup.memory_limit_bytes = 512 * kMiB;
  }

  void set_max_heap(uint64_t mebibytes, v1::FlagOrigin origin = v1::FLAG_ORIGIN_COMMAND_LINE) {
    flags.set_flag("MaxHeapSize", std::to_string(mebibytes * kMiB), origin);
  }

  std::vector<std::string> get_finding_ids() const {
    std::vector<std::string> result;
    for (const auto& finding : find_flag_problems(flags, host)) result.push_back(finding.id());
    return result;
  }

  std::string get_first_evidence() const { return find_flag_problems(flags, host).at(0).evidence(); }

  FlagTable flags;
  HostEnvironment host;
};

TEST_F(FlagFindings, ComparesHeapPlusNonHeapWithLimit) {
  set_max_heap(410);
  EXPECT_THAT(get_finding_ids(), IsEmpty());
  host.non_heap_bytes = 190 * kMiB;
  EXPECT_THAT(get_finding_ids(), ElementsAre("memory_over_limit"));
  EXPECT_THAT(get_first_evidence(),
              HasSubstr("410 MiB + 190 MiB outside the heap = 600 MiB, against a limit of 512 MiB"));
  host.cgroup.memory_limit_bytes.reset();
  EXPECT_THAT(get_finding_ids(), IsEmpty());
}

TEST_F(FlagFindings, ComparesUserSetMaximumsWithLimit) {
  set_max_heap(300);
  flags.set_flag("MaxDirectMemorySize", std::to_string(300 * kMiB), v1::FLAG_ORIGIN_COMMAND_LINE);
  EXPECT_THAT(get_finding_ids(), ElementsAre("caps_over_limit"));
}

TEST_F(FlagFindings, DetectsHeapSizedFromHostMemory) {
  set_max_heap(128, v1::FLAG_ORIGIN_ERGONOMIC);
  EXPECT_THAT(get_finding_ids(), IsEmpty());
  set_max_heap(16384, v1::FLAG_ORIGIN_ERGONOMIC);
  EXPECT_THAT(get_finding_ids(), ElementsAre("limit_missed", "memory_over_limit"));
  set_max_heap(2048);
  EXPECT_THAT(get_finding_ids(), ElementsAre("memory_over_limit"));
  flags.set_flag("UseContainerSupport", "false", v1::FLAG_ORIGIN_COMMAND_LINE);
  EXPECT_THAT(get_finding_ids(), ElementsAre("limit_missed", "memory_over_limit"));
}

TEST_F(FlagFindings, ReportsSerialGcUnlessSetByUser) {
  set_max_heap(128);
  flags.set_flag("UseG1GC", "false", v1::FLAG_ORIGIN_DEFAULT);
  EXPECT_THAT(get_finding_ids(), ElementsAre("serial_by_accident"));
  flags.set_flag("UseSerialGC", "true", v1::FLAG_ORIGIN_COMMAND_LINE);
  EXPECT_THAT(get_finding_ids(), IsEmpty());
}

TEST_F(FlagFindings, ReportsCauseOfHeapDumpFailure) {
  set_max_heap(300);
  const std::pair<HeapDumpTarget, const char*> cases[] = {
      {{.exists = true}, "will not replace"},        {{.directory_exists = false}, "does not exist"},
      {{.is_directory_writable = false}, "may not"}, {{.is_on_tmpfs = true}, "tmpfs"},
      {{.free_bytes = 9 * kMiB}, "9.0 MiB free"},
  };
  for (const auto& [target, expected_text] : cases) {
    host.heap_dump = target;
    EXPECT_THAT(get_finding_ids(), ElementsAre("heap_dump_will_fail"));
    EXPECT_THAT(get_first_evidence(), HasSubstr(expected_text));
  }
  host.heap_dump = {.free_bytes = kGiB};
  EXPECT_THAT(get_finding_ids(), IsEmpty());
}

}  // namespace
}  // namespace jvmwatch
