#pragma once

#include <string>
#include <vector>

#include "base/units.h"
#include "exporters/text/style.h"

namespace jvmwatch {

// Aligned columns. Control characters in cells are escaped, so cells may hold untrusted text.
class Table {
 public:
  // A header that starts with '>' right-aligns its column.
  explicit Table(const std::vector<std::string>& headers);

  void add_row(std::vector<std::string> cells);
  bool empty() const { return rows_.size() == 1; }
  std::string format(Style style = {}, std::string_view indent = "") const;

 private:
  std::vector<bool> is_right_aligned_;
  std::vector<std::vector<std::string>> rows_;  // Row 0 holds the headers
};

constexpr const char* kUnknownCell = "-";

inline std::string format_cell(const std::string& text) { return text.empty() ? kUnknownCell : text; }
inline std::string format_bytes_cell(bool is_known, int64_t bytes) {
  return is_known ? format_bytes(bytes) : kUnknownCell;
}

// Escapes `text` and wraps it at 100 columns. The first line starts with `label`; the others are indented by its width.
std::string format_paragraph(std::string_view label, std::string_view text);

}  // namespace jvmwatch
