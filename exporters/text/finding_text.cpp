#include "exporters/text/finding_text.h"

#include "base/text.h"
#include "exporters/text/table.h"

namespace jvmwatch {

std::string format_finding_summary(const v1::Finding& finding, Style style) {
  const std::string label = finding.severity() == v1::SEVERITY_CRITICAL  ? style.format_error("critical:")
                            : finding.severity() == v1::SEVERITY_WARNING ? style.format_warning("warning:")
                                                                         : style.format_bold("note:");
  return label + ' ' + style.format_bold(escape_control_characters(finding.summary())) + '\n';
}

std::string format_findings(const google::protobuf::RepeatedPtrField<v1::Finding>& findings, Style style) {
  std::string text;
  for (const v1::Finding& finding : findings) {
    text += '\n' + format_finding_summary(finding, style);
    text += format_paragraph("  ", finding.evidence()) + format_paragraph("  -> ", finding.advice());
  }
  return text;
}

}  // namespace jvmwatch
