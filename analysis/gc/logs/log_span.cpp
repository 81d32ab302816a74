#include "analysis/gc/logs/log_span.h"

#include <algorithm>

#include "base/text.h"

namespace jvmwatch::gc_logs {

uint16_t NameTable::intern_name(std::string_view name) {
  constexpr size_t kMaxNameBytes = 80;
  constexpr uint16_t kOverflowId = 1;
  if (name.empty()) return 0;
  name = name.substr(0, kMaxNameBytes);
  for (const Entry& entry : entries_) {
    if (entry.logged_name == name) return entry.id;
  }
  if (names_.size() == kMaxNames) return kOverflowId;
  entries_.push_back({.logged_name = std::string(name), .id = static_cast<uint16_t>(names_.size())});
  names_.push_back(to_valid_utf8(name));
  return entries_.back().id;
}

void GenerationChange::add_change(const GenerationChange& other) {
  constexpr int64_t kMaxValue = int64_t{1} << 45;
  if (!other.is_known()) return;
  before = std::min(std::max<int64_t>(before, 0) + other.before, kMaxValue);
  after = std::min(std::max<int64_t>(after, 0) + other.after, kMaxValue);
}

void Total::add_total(const Total& other) {
  count += other.count;
  if (__builtin_add_overflow(sum, other.sum, &sum)) sum = INT64_MAX;
  max = std::max(max, other.max);
}

void merge_details(const LogRecord& details, LogRecord& record) {
  if (details.gc_id != record.gc_id) return;
  record.young.add_change(details.young);
  record.old.add_change(details.old);
  record.is_in_regions = record.is_in_regions || details.is_in_regions;
  record.has_evacuation_failure = record.has_evacuation_failure || details.has_evacuation_failure;
}

void add_log_note(v1::GcLogSummary& summary, const std::string& note) {
  constexpr int kMaxNotes = 30;
  if (summary.notes_size() < kMaxNotes && !std::ranges::contains(summary.notes(), note)) summary.add_notes(note);
}

}  // namespace jvmwatch::gc_logs
