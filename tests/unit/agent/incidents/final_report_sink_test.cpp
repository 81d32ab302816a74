#include "agent/incidents/final_report_sink.h"

#include <gmock/gmock.h>

namespace jvmwatch {
namespace {

TEST(FinalReportSink, PublishesDraftOnlyIfFinalReportIsMissingAtExit) {
  std::vector<std::string> headlines;
  FinalReportSink sink([&](const ReportDelivery& delivery) { headlines.push_back(delivery.report.headline()); });
  const auto deliver_report = [&](v1::Trigger trigger, const char* headline, bool is_draft = false) {
    const Incident incident{.trigger = trigger};
    v1::Report report;
    report.set_headline(headline);
    ReportDelivery delivery{.incident = incident, .report = report, .is_draft = is_draft};
    sink.write_report(delivery);
  };
  deliver_report(v1::TRIGGER_EXHAUSTION, "replaced draft", true);
  deliver_report(v1::TRIGGER_EXHAUSTION, "final");
  sink.flush_draft();
  deliver_report(v1::TRIGGER_EXHAUSTION, "draft", true);
  deliver_report(v1::TRIGGER_PERIODIC, "state");
  deliver_report(v1::TRIGGER_REQUEST, "requested");
  deliver_report(v1::TRIGGER_EARLY_WARNING, "warning");
  sink.flush_draft();
  sink.flush_draft();
  EXPECT_THAT(headlines, testing::ElementsAre("final", "warning", "draft"));
}

}  // namespace
}  // namespace jvmwatch
