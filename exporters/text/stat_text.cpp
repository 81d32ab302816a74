#include "exporters/text/stat_text.h"

#include <format>

#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "exporters/text/table.h"

namespace jvmwatch {
namespace {

// "412M": contains no space, so that awk sees one field.
std::string format_compact_bytes(bool is_known, int64_t bytes) {
  std::string size = format_bytes_cell(is_known, bytes);
  const size_t space = size.find(' ');
  return space == size.npos ? size : size.substr(0, space) + (size[space + 1] == 'B' ? "" : size.substr(space + 1, 1));
}

struct Cell {
  std::string header;
  int width;
  std::string value;
};

void add_collection_cells(const v1::JvmStatistics& statistics, std::vector<Cell>& cells) {
  const std::pair<std::string, const v1::Collections*> kinds[] = {{"YGC", &statistics.young_collections()},
                                                                  {"FGC", &statistics.full_collections()},
                                                                  {"CGC", &statistics.concurrent_collections()}};
  const auto format_seconds = [](bool is_known, Duration time) {
    return is_known ? std::format("{:.3f}", to_seconds(time)) : kUnknownCell;
  };
  Duration total{};
  bool is_total_known = false;
  for (const auto& [name, kind] : kinds) {
    cells.push_back({name, name == "YGC" ? 6 : 4, kind->has_count() ? std::to_string(kind->count()) : kUnknownCell});
    cells.push_back({name + "T", 8, format_seconds(kind->has_nanos(), from_nanos(kind->nanos()))});
    total += from_nanos(kind->nanos());
    is_total_known |= kind->has_nanos();
  }
  cells.push_back({"GCT", 8, format_seconds(is_total_known, total)});
}

std::vector<Cell> build_cells(const v1::JvmStatistics& statistics, StatView view) {
  if (view == StatView::kClasses) {
    const auto format_integer = [](bool is_known, int64_t count) {
      return is_known ? std::to_string(count) : kUnknownCell;
    };
    return {{"Loaded", 8, format_integer(statistics.has_classes(), statistics.classes().loaded())},
            {"Unloaded", 8, format_integer(statistics.has_classes(), statistics.classes().unloaded())},
            {"Threads", 8, format_integer(statistics.has_threads(), statistics.threads())}};
  }
  const std::pair<std::string, const v1::Space*> spaces[] = {
      {"S0", &statistics.survivor0()}, {"S1", &statistics.survivor1()}, {"E", &statistics.eden()},
      {"O", &statistics.old()},        {"M", &statistics.metaspace()},  {"CCS", &statistics.class_space()}};
  std::vector<Cell> cells;
  for (const auto& [name, space] : spaces) {
    if (view == StatView::kSizes) {
      cells.push_back({name + "C", 5, format_compact_bytes(space->has_capacity_bytes(), space->capacity_bytes())});
      cells.push_back({name + "U", 5, format_compact_bytes(space->has_used_bytes(), space->used_bytes())});
    } else {
      const double capacity = space->capacity_bytes();
      cells.push_back(
          {name, 6, capacity > 0 ? std::format("{:.2f}", 100 / capacity * space->used_bytes()) : kUnknownCell});
    }
  }
  if (view == StatView::kSizes) std::swap(cells[1], cells[2]);  // jstat's order is S0C S1C S0U S1U
  add_collection_cells(statistics, cells);
  if (view == StatView::kCauses) {
    cells.push_back({"LGCC", 26, format_cell(escape_control_characters(statistics.last_cause()))});
    cells.push_back({"GCC", 26, format_cell(escape_control_characters(statistics.current_cause()))});
  }
  return cells;
}

std::string format_line(const std::vector<Cell>& cells, std::string Cell::* field) {
  std::string line;
  for (const Cell& cell : cells) line += std::format("{}{:>{}}", line.empty() ? "" : " ", cell.*field, cell.width);
  return line;
}

}  // namespace

std::string format_stat_header(StatView view, Style style) {
  return style.format_bold(format_line(build_cells({}, view), &Cell::header)) + '\n';
}

std::string format_stat_row(const v1::JvmStatistics& statistics, StatView view) {
  return format_line(build_cells(statistics, view), &Cell::value) + '\n';
}

}  // namespace jvmwatch
