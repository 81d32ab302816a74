#include "agent/options/options.h"

#include <gmock/gmock.h>

#include "base/units.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Options, DefaultsUseLoopbackAndNeverTerminateJvm) {
  const auto [options, errors] = parse_options("");
  EXPECT_THAT(errors, IsEmpty());
  EXPECT_EQ(options.listen_address->host, "127.0.0.1");
  EXPECT_EQ(options.listen_address->port, 9405);
  EXPECT_EQ(options.output_directory, get_default_output_directory());
  EXPECT_EQ(options.max_disk_bytes, 64 * kMiB);
  EXPECT_EQ(options.on_oom, FailureAction::kReport);
  EXPECT_FALSE(options.is_strict || options.is_pprof_enabled || options.otlp_url);
}

TEST(Options, AcceptsMixedCaseWhitespaceAndQuotes) {
  const auto [options, errors] =
      parse_options(" Listen = [::1]:80 ,DIR='/var/My Runs',keep=1G,On-OOM=Exit,label.Team=A=b,,names=OTel,");
  EXPECT_THAT(errors, IsEmpty());
  EXPECT_EQ(options.listen_address->host, "::1");
  EXPECT_EQ(options.listen_address->port, 80);
  EXPECT_EQ(options.output_directory, "/var/My Runs");
  EXPECT_EQ(options.max_disk_bytes, kGiB);
  EXPECT_EQ(options.on_oom, FailureAction::kExit);
  EXPECT_EQ(options.labels.at("Team"), "A=b");
  EXPECT_EQ(options.naming_scheme, NamingScheme::kOtel);
}

TEST(Options, ParsesSnapshotMode) {
  EXPECT_EQ(parse_options("").options.snapshot_mode, SnapshotMode::kAuto);
  EXPECT_EQ(parse_options("snapshot=on").options.snapshot_mode, SnapshotMode::kOn);
  EXPECT_EQ(parse_options("snapshot=OFF").options.snapshot_mode, SnapshotMode::kOff);
  EXPECT_THAT(parse_options("snapshot=never").errors, ElementsAre(HasSubstr("auto, on, off")));
}

TEST(Options, PortWithoutHostBindsLoopback) {
  for (const char* text : {"listen=81", "listen=LocalHost:81"}) {
    EXPECT_EQ(parse_options(text).options.listen_address->host, "127.0.0.1") << text;
  }
  EXPECT_FALSE(parse_options("listen=OFF").options.listen_address);
}

TEST(Options, EmptyHostBindsEveryAddress) { EXPECT_EQ(parse_options("listen=:81").options.listen_address->host, ""); }

TEST(Options, ErrorOmitsCredentialsInUrl) {
  EXPECT_THAT(parse_options("otlp=grpc://user:secret@host").errors,
              ElementsAre("bad option 'otlp=...': expected an http or https URL"));
}

TEST(Options, ReportsInvalidOptionAndAppliesOthers) {
  for (const std::string invalid_option : {"listen=65536", "listen=a:b", "keep=1k", "keep", "names=x", "label.1a=b",
                                           "label.=b", "label.__a=b", "strict=maybe", "color=red"}) {
    const auto [options, errors] = parse_options(invalid_option + ",dir=off");
    EXPECT_THAT(errors, ElementsAre(HasSubstr("'" + invalid_option + "'")));
    EXPECT_FALSE(options.output_directory);
    EXPECT_EQ(options.listen_address->port, 9405);
  }
}

}  // namespace
}  // namespace jvmwatch
