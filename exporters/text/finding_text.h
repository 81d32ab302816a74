#pragma once

#include <string>

#include "exporters/text/style.h"
#include "jvmwatch/v1/finding.pb.h"

namespace jvmwatch {

// One line, with the severity.
std::string format_finding_summary(const v1::Finding& finding, Style style);

// Formats each finding with its evidence and advice, preceded by a blank line.
std::string format_findings(const google::protobuf::RepeatedPtrField<v1::Finding>& findings, Style style);

}  // namespace jvmwatch
