#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "jvmwatch/v1/finding.pb.h"

namespace jvmwatch {

// Collects findings, sorted by descending severity and then by insertion order.
class FindingList {
 public:
  void add(const char* id, v1::Severity severity, std::string summary, std::string evidence, std::string advice) {
    const auto is_less_severe = [&](const v1::Finding& other) { return other.severity() < severity; };
    v1::Finding& finding = *findings_.emplace(std::ranges::find_if(findings_, is_less_severe));
    finding.set_id(id);
    finding.set_severity(severity);
    finding.set_summary(std::move(summary));
    finding.set_evidence(std::move(evidence));
    finding.set_advice(std::move(advice));
  }

  std::vector<v1::Finding> take() { return std::move(findings_); }

 private:
  std::vector<v1::Finding> findings_;
};

}  // namespace jvmwatch
