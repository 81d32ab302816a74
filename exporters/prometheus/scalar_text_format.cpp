#include "exporters/prometheus/scalar_text_format.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace jvmwatch {

void ScalarTextWriter::append_escaped(std::string_view text, bool escapes_quotes) {
  const auto is_special = [&](char c) { return c == '\\' || c == '\n' || (c == '"' && escapes_quotes); };
  while (true) {
    const size_t size = std::ranges::find_if(text, is_special) - text.begin();
    output_ += text.substr(0, size);
    if (size == text.size()) return;
    output_ += {'\\', text[size] == '\n' ? 'n' : text[size]};
    text.remove_prefix(size + 1);
  }
}

void ScalarTextWriter::write_family_header() {
  const Family& family = get_family();
  if (!family.help.empty()) {
    output_.append("# HELP ").append(family.name).append(" ");
    append_escaped(family.help, false);
    output_ += '\n';
  }
  output_.append("# TYPE ").append(family.name);
  output_ += family.type == Type::kCounter ? " counter\n" : family.type == Type::kUntyped ? " untyped\n" : " gauge\n";
}

void ScalarTextWriter::write_number(LabelSpan labels, double value) {
  output_ += get_family().name;
  for (char separator = '{'; const auto& [name, text] : labels) {
    output_ += std::exchange(separator, ',');
    output_.append(name).append("=\"");
    append_escaped(text, true);
    output_ += '"';
  }
  output_ += labels.empty() ? " " : "} ";
  if (std::isfinite(value)) {
    std::array<char, 32> digits{};
    output_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  } else {
    output_ += std::isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
  }
  output_ += '\n';
}

void ScalarTextWriter::write_distribution(LabelSpan /*labels*/, const Distribution& /*value*/) {
  throw_error("{} is a distribution, which needs TextMetricWriter", get_family().name);
}

}  // namespace jvmwatch
