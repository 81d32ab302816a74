#include "storage/reports/application_runs.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "os/file.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

class PreviousRunTest : public testing::Test {
 protected:
  PreviousRunTest() { EXPECT_NE(mkdtemp(output_directory_.data()), nullptr); }
  ~PreviousRunTest() override { std::filesystem::remove_all(output_directory_); }

  static v1::Report make_saved_report(v1::Trigger trigger, v1::Verdict verdict, Duration time, v1::Ending exit_kind) {
    v1::Report report;
    report.set_format_version(1);
    report.mutable_run()->set_main("app");
    report.set_resource(v1::RESOURCE_HEAP);
    report.add_suspects()->set_holder("static A.b");
    report.set_trigger(trigger);
    report.set_verdict(verdict);
    report.set_time_unix_nanos(to_nanos(time));
    report.set_uptime_nanos(to_nanos(time));
    report.set_ending(exit_kind);
    return report;
  }

  void save_file(const char* name, const v1::Report& report, pid_t pid = 1) const {
    const std::string directory = output_directory_ + '/' + format_run_directory_name(UnixTime(pid * 1s), pid);
    std::filesystem::create_directory(directory);
    write_file(directory + '/' + name, report.SerializeAsString());
  }

  void save_state(v1::Verdict verdict, Duration time, v1::Ending exit_kind) const {
    save_file(kStateFileName, make_saved_report(v1::TRIGGER_PERIODIC, verdict, time, exit_kind));
  }

  std::string describe_previous_run() const {
    const v1::PreviousRun run =
        describe_ended_run(ApplicationRuns(output_directory_, "app").load_previous_run().value());
    return std::format("{},{},{},{}", run.ending(), run.resource(), run.verdict(), run.holder());
  }

  std::string output_directory_ = testing::TempDir() + "runs-XXXXXX";
};

TEST_F(PreviousRunTest, BlamesFailureOnlyIfExitFollowedIt) {
  save_file("report-0001.pb", make_saved_report(v1::TRIGGER_EXHAUSTION, v1::VERDICT_SPIKE, 10s, v1::ENDING_UNKNOWN));
  EXPECT_EQ(describe_previous_run(), "unknown,heap,spike,static A.b");
  save_state(v1::VERDICT_HEALTHY, 11s, v1::ENDING_ORDERLY);
  EXPECT_EQ(describe_previous_run(), "orderly,heap,spike,static A.b");
  save_state(v1::VERDICT_HEALTHY, 1h, v1::ENDING_ORDERLY);
  EXPECT_EQ(describe_previous_run(), "orderly,,,");
  save_state(v1::VERDICT_HEALTHY, 1h, v1::ENDING_UNKNOWN);
  EXPECT_EQ(describe_previous_run(), "unclean,,,");
}

TEST_F(PreviousRunTest, HasLastStateOfKilledRunAndSkipsOtherApplications) {
  save_state(v1::VERDICT_LEAK, 1h, v1::ENDING_UNKNOWN);
  v1::Report other = make_saved_report(v1::TRIGGER_EXHAUSTION, v1::VERDICT_SPIKE, 2h, v1::ENDING_AFTER_REPORT);
  other.mutable_run()->set_main("other");
  save_file("report-0001.pb", other, 2);
  EXPECT_EQ(describe_previous_run(), "unclean,heap,leak,static A.b");
}

}  // namespace
}  // namespace jvmwatch
