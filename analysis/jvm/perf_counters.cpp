#include "analysis/jvm/perf_counters.h"

#include "base/error.h"

namespace jvmwatch {
namespace {

struct Prologue {
  char magic[4];
  uint8_t little_endian, major_version, minor_version, accessible;
  uint32_t used_bytes, overflow_bytes;
  int64_t modification_time;
  uint32_t first_entry_offset, entry_count;
};

struct Entry {
  uint32_t length, name_offset, vector_length;
  char type;
  uint8_t flags, units, variability;
  uint32_t data_offset;
};

std::string_view get_slice(std::string_view bytes, size_t offset, size_t length) {
  if (offset > bytes.size() || length > bytes.size() - offset) {
    throw_error("performance counters are truncated: {} bytes at offset {} exceed size {}", length, offset,
                bytes.size());
  }
  return bytes.substr(offset, length);
}

template <typename Header>
Header read_header(std::string_view bytes, size_t offset) {
  Header header;
  get_slice(bytes, offset, sizeof header).copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

std::string_view truncate_at_nul(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

}  // namespace

PerfCounters::PerfCounters(std::string_view memory) {
  const auto prologue = read_header<Prologue>(memory, 0);
  if (!memory.starts_with("\xCA\xFE\xC0\xC0") || prologue.major_version != 2 || prologue.little_endian != 1) {
    throw_error("not HotSpot performance counters of version 2: invalid magic, version or byte order");
  }
  size_t offset = prologue.first_entry_offset;
  for (uint32_t i = 0; i < prologue.entry_count; ++i) {
    const auto header = read_header<Entry>(memory, offset);
    // The JVM increments entry_count before it initializes the entry.
    if (header.length < sizeof header) break;
    const std::string_view entry = get_slice(memory, offset, header.length);
    const std::string_view name =
        truncate_at_nul(get_slice(entry, header.name_offset, entry.size() - header.name_offset));
    if (header.type == 'J' && header.vector_length == 0) {
      const char* value = get_slice(entry, header.data_offset, sizeof(int64_t)).data();
      if (reinterpret_cast<uintptr_t>(value) % alignof(int64_t) != 0) {
        throw_error("the performance counter at offset {} is misaligned", offset);
      }
      numbers_[name] = reinterpret_cast<const volatile int64_t*>(value);
    } else if (header.type == 'B') {
      strings_[name] = get_slice(entry, header.data_offset, header.vector_length);
    }
    offset += header.length;
  }
}

const volatile int64_t* PerfCounters::find_number(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? nullptr : found->second;
}

std::optional<int64_t> PerfCounters::get_number(std::string_view name) const {
  const volatile int64_t* value = find_number(name);
  if (value == nullptr) return std::nullopt;
  return +*value;
}

std::string_view PerfCounters::get_string_buffer(std::string_view name) const {
  const auto found = strings_.find(name);
  return found == strings_.end() ? std::string_view() : found->second;
}

std::string_view PerfCounters::get_string(std::string_view name) const {
  return truncate_at_nul(get_string_buffer(name));
}

}  // namespace jvmwatch
