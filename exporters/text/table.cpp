#include "exporters/text/table.h"

#include <algorithm>

#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr size_t kLineWidth = 100;
// A wider cell shifts the rest of its row instead of widening the column.
constexpr size_t kMaxColumnWidth = 64;

size_t count_code_points(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

Table::Table(const std::vector<std::string>& headers) : rows_(1) {
  for (const std::string& header : headers) {
    is_right_aligned_.push_back(header.starts_with('>'));
    rows_[0].push_back(header.substr(header.starts_with('>') ? 1 : 0));
  }
}

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(is_right_aligned_.size());
  for (std::string& cell : cells) cell = escape_control_characters(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::format(Style style, std::string_view indent) const {
  std::vector<size_t> widths(is_right_aligned_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::clamp(count_code_points(row[i]), widths[i], kMaxColumnWidth);
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(count_code_points(row[i]), widths[i]), ' ');
      line += (is_right_aligned_[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += (&row == rows_.data() ? style.format_bold(line) : line) + '\n';
  }
  return text;
}

std::string format_paragraph(std::string_view label, std::string_view text) {
  const std::string escaped = escape_control_characters(text);
  const size_t margin = count_code_points(label);
  std::string result(label);
  size_t column = margin;
  for (const std::string_view word : split(escaped, ' ')) {
    if (column > margin) {
      const bool fits = column + 1 + count_code_points(word) <= kLineWidth;
      result += fits ? " " : '\n' + std::string(margin, ' ');
      column = fits ? column + 1 : margin;
    }
    result += word;
    column += count_code_points(word);
  }
  return result + '\n';
}

}  // namespace jvmwatch
