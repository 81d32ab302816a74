#include <gmock/gmock.h>

#include "exporters/mbeans/attribute_matcher.h"
#include "exporters/prometheus/exposition.h"
#include "jvmwatch/wire/prometheus.pb.h"

namespace jvmwatch {
namespace {

using testing::HasSubstr;
using testing::Not;

class MbeanOutput : public testing::Test {
 protected:
  void load_rules(const std::string& rules) { config_ = parse_mbean_config("f.yml", "rules:\n" + rules); }

  void add_value(std::string_view object_name, std::string_view attribute, int value) {
    const ObjectName name = ObjectName::parse(object_name);
    const auto format_text = [&] {
      ++format_count_;
      return std::to_string(value);
    };
    matchers_[std::string(object_name) + std::string(attribute)].add_sample(
        config_, {name.domain, name.properties, {}, attribute, std::nullopt}, {},
        {SubjectSuffix::kNumber, static_cast<double>(value), format_text}, samples_);
  }

  std::string format_scrape(std::string_view accept_header = "") {
    v1::Measures measures;
    (*measures.mutable_run()->mutable_labels())["env"] = "test";
    MbeanValuesBuilder builder(nullptr);
    builder.add_samples(samples_);
    const MbeanSnapshot snapshot{std::make_shared<MbeanValues>(builder.take_values())};
    return build_scrape_response(measures, NamingScheme::kClientJava, accept_header, &snapshot).body;
  }

  MbeanConfig config_;
  std::map<std::string, AttributeMatcher> matchers_;
  SampleList samples_;
  int format_count_ = 0;
};

TEST_F(MbeanOutput, MatchesOnceUnlessPatternDependsOnValue) {
  load_rules("- {pattern: '<>State: (1)$', name: state_$1}\n- {pattern: 'type=(.+)><>(\\w+)', name: $1_$2}");
  add_value("a:type=b", "Count", 1);
  add_value("a:type=b", "Count", 2);
  EXPECT_EQ(format_count_, 0);
  EXPECT_EQ(samples_.get_samples().at(0).series, samples_.get_samples().at(1).series);
  add_value("a:type=b", "State", 1);
  add_value("a:type=b", "State", 10);
  EXPECT_EQ(samples_.get_samples().at(2).series->name, "state_1");
  EXPECT_EQ(samples_.get_samples().at(3).series->name, "b_State");
}

TEST_F(MbeanOutput, EscapesTextAndDistinguishesEqualLabels) {
  load_rules(R"(- {pattern: 'k=(.+)><', name: m_info, type: COUNTER, help: "a\nb", valueFactor: 0.5})");
  add_value(R"(a:k="\"")", "X", 3);
  add_value("a:k=2", "X", 4);
  EXPECT_THAT(format_scrape(), HasSubstr(R"(# HELP m_total a\nb
# TYPE m_total counter
m_total{_objectname="a<k=\"\\\"\"><>X",env="test"} 1.5
m_total{_objectname="a<k=2><>X",env="test"} 2
)"));
}

TEST_F(MbeanOutput, OmitsSeriesThatWouldInvalidateScrape) {
  load_rules("- {pattern: '<>(\\w+)', name: $1, type: GAUGE, attrNameSnakeCase: true}");
  add_value("a:k=1", "JmxScrapeError", 77);
  EXPECT_THAT(format_scrape(), Not(HasSubstr(" 77\n")));
  load_rules("- {pattern: '<>(\\w+)', name: $1, type: COUNTER}");
  add_value("a:k=1", "Negative", -1);
  EXPECT_THAT(format_scrape(), Not(HasSubstr("Negative")));
}

TEST_F(MbeanOutput, InvalidReplacementDropsOnlyItsAttributes) {
  load_rules("- {pattern: Bad, name: $1}\n- {}");
  EXPECT_THAT(config_.warnings, testing::ElementsAre(HasSubstr("f.yml:2: invalid replacement '$1'")));
  EXPECT_THROW(add_value("a:k=1", "Bad", 1), std::runtime_error);
  add_value("a:k=1", "Good", 1);
  EXPECT_EQ(samples_.get_samples().size(), 1);
}

TEST_F(MbeanOutput, WritesUntypedFamilyAsProtobuf) {
  load_rules("- {}");
  add_value("a:type=b,id=7", "Size", 5);
  const std::string body =
      format_scrape("application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited");
  wire::prometheus::MetricFamily family;
  ASSERT_TRUE(
      family.ParseFromString(body.substr(body.find("\n\x08"
                                                   "a_b_Size"))));
  EXPECT_EQ(family.type(), wire::prometheus::MetricFamily::UNTYPED);
  EXPECT_EQ(family.metrics(0).untyped().value(), 5);
  EXPECT_EQ(family.metrics(0).labels(0).value(), "7");
}

}  // namespace
}  // namespace jvmwatch
