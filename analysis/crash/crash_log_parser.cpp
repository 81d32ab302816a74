#include "analysis/crash/crash_log_parser.h"

#include <algorithm>
#include <array>
#include <format>
#include <variant>
#include <vector>

#include "analysis/jvm/java_names.h"
#include "base/text.h"
#include "base/time_range.h"

namespace jvmwatch {
namespace {

using Amount = CrashLog::Amount;

constexpr std::string_view kMemoryTitle = "# There is insufficient memory for the Java";
constexpr std::string_view kErrorTitle = "# A fatal error has been detected by the Java";
constexpr int kMaxCrashFrames = 256;
constexpr size_t kMaxMessageBytes = 400;
// Far above any real amount, and low enough that sums cannot overflow.
constexpr int64_t kMaxAmount = int64_t{1} << 56;

std::string copy_message(std::string_view text) {
  return truncate_utf8(to_valid_utf8(trim_whitespace(text)), kMaxMessageBytes);
}

// "24680144 kB", "292968k/292968k", "3863M" or "65530". Absent for "infinity", "unlimited" and -1.
Amount parse_amount(std::string_view text) {
  text = trim_whitespace(text);
  const size_t digit_count = std::min(text.find_first_not_of("0123456789"), text.size());
  if (digit_count == 0) return std::nullopt;
  const std::string unit = to_lowercase(trim_whitespace(text.substr(digit_count)).substr(0, 1));
  const size_t power = unit.empty() ? 0 : std::string_view("kmg").find(unit) + 1;
  const uint64_t number = parse_leading_number(text);
  if (digit_count > 18 || number >= (uint64_t{kMaxAmount} >> (10 * power))) return std::nullopt;
  return static_cast<int64_t>(number << (10 * power));
}

Amount find_amount(std::string_view text, std::string_view label) {
  return parse_amount(extract_between(text, label, "\n"));
}

// The same for a value that has a unit, unless its line is cut.
Amount find_size(std::string_view text, std::string_view label) {
  const std::string_view value = trim_whitespace(extract_between(text, label, "\n"));
  return value.find_first_not_of("0123456789") == value.npos ? std::nullopt : parse_amount(value);
}

Amount subtract_amount(Amount total, Amount part) { return total && part ? Amount(*total - *part) : std::nullopt; }

// "Thu Jan  7 18:43:51 2027", and optionally a zone.
void read_crash_time(std::string_view text, CrashLog& log) {
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  std::vector<std::string_view> words = split(trim_whitespace(text), ' ');
  std::erase(words, std::string_view());
  if (words.size() < 5 || !kMonths.contains(words[1])) return;
  const Result<TimeBound> time =
      parse_time_bound(std::format("{}-{}-{} {}", words[4], kMonths.find(words[1]) / 3 + 1, words[2], words[3]));
  if (!time || !std::holds_alternative<UnixTime>(*time)) return;
  log.local_time = std::get<UnixTime>(*time);
  log.time = copy_message(join(words, " "));
  log.is_utc = words.size() == 6 && (words[5] == "UTC" || words[5] == "GMT");
}

// "j  a.B.run(I)V+7 java.base@25" or "J 12 c2 a.B.run(I)V (61 bytes) @ 0x..."
void add_crash_frame(std::string_view text, v1::Failure& failure) {
  const std::string_view head = text.substr(0, text.find('('));
  const std::string_view method = head.substr(head.rfind(' ') + 1);
  const size_t dot = method.rfind('.');
  if (head == text || dot == method.npos || failure.frames_size() >= kMaxCrashFrames) return;
  v1::StackFrame& frame = *failure.add_frames();
  frame.set_class_name(copy_message(method.substr(0, dot)));
  frame.set_method(copy_message(method.substr(dot + 1)));
}

// `JavaThread "name" daemon [_thread_blocked, id=...`. The name may have quotes.
std::string find_quoted_name(std::string_view text) {
  const size_t start = text.find('"'), end = text.rfind('"');
  return start < end ? copy_message(text.substr(start + 1, end - start - 1)) : "";
}

// A line of /proc/self/maps: "7f00-7f80 rw-p 00000000 00:00 0 [heap]". Returns false for any other.
bool add_mapping(std::string_view text, CrashLog& log) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  const size_t dash = text.find_first_not_of(kHexDigits);
  if (dash == 0 || dash == text.npos || text[dash] != '-') return false;
  const size_t space = text.find_first_not_of(kHexDigits, dash + 1);
  if (space == text.npos || text[space] != ' ' || text.size() < space + 6 || text[space + 5] != ' ') return false;
  const std::string_view permissions = text.substr(space + 1, 4);
  const uint64_t end = parse_leading_number(text.substr(dash + 1), 16);
  const auto size = static_cast<int64_t>(std::min<uint64_t>(end - parse_leading_number(text, 16), kMaxAmount));
  const auto add_size = [&](Amount& total) { total = std::min(total.value_or(0) + size, kMaxAmount); };
  log.mapping_count = log.mapping_count.value_or(0) + 1;
  add_size(log.virtual_bytes);
  if (permissions[1] == 'w' && permissions[3] == 'p') add_size(log.data_bytes);
  if (text.ends_with("[heap]")) log.break_address = static_cast<int64_t>(std::min<uint64_t>(end, kMaxAmount));
  return true;
}

// "Memory: 4k page, physical 24680144k(23503980k free), swap 0k(0k free)". In a container it has the container's
// values, so /proc/meminfo takes precedence. On Windows, "swap" is the commit limit.
void read_memory_summary(std::string_view text, CrashLog& log) {
  const std::string_view physical = extract_between(text, "physical ", ")"), swap = extract_between(text, "swap ", ")");
  if (log.platform.starts_with("windows")) {
    log.commit_limit_bytes = parse_amount(swap);
    log.committed_bytes = subtract_amount(log.commit_limit_bytes, find_size(swap, "("));
  } else if (!log.swap_bytes) {
    log.swap_bytes = parse_amount(swap);
    log.free_swap_bytes = find_size(swap, "(");
  }
  if (log.physical_bytes) return;
  log.physical_bytes = parse_amount(physical);
  log.available_bytes = find_size(physical, "(");
}

struct AmountLabel {
  std::string_view label;
  Amount CrashLog::* member;
  bool has_unit = true;
};

// The value follows the line's first colon. A later line overrides an earlier one.
constexpr std::array<AmountLabel, 18> kAmountLabels{{
    {"MemTotal:", &CrashLog::physical_bytes},
    {"MemFree:", &CrashLog::available_bytes},
    {"MemAvailable:", &CrashLog::available_bytes},
    {"SwapTotal:", &CrashLog::swap_bytes},
    {"SwapFree:", &CrashLog::free_swap_bytes},
    {"CommitLimit:", &CrashLog::commit_limit_bytes},
    {"Committed_AS:", &CrashLog::committed_bytes},
    {"Virtual Size:", &CrashLog::virtual_bytes},
    {"Resident Set Size:", &CrashLog::resident_bytes},
    {"current process WorkingSet", &CrashLog::resident_bytes},
    {"current process commit charge", &CrashLog::data_bytes},
    {"C-Heap outstanding allocations:", &CrashLog::malloc_bytes},
    {"Total number of mappings:", &CrashLog::mapping_count, false},
    {"/proc/sys/vm/max_map_count", &CrashLog::max_mapping_count, false},
    {"memory_limit_in_bytes:", &CrashLog::container_limit_bytes, false},
    {"memory_limit:", &CrashLog::container_limit_bytes, false},
    {"maximum number of tasks:", &CrashLog::max_tasks, false},
    {"current number of tasks:", &CrashLog::task_count, false},
}};

void read_system_line(std::string_view text, CrashLog& log) {
  const auto entry = std::ranges::find_if(kAmountLabels, [&](const auto& e) { return text.starts_with(e.label); });
  if (entry != kAmountLabels.end()) {
    log.*entry->member = entry->has_unit ? find_size(text, ":") : find_amount(text, ":");
    log.has_available_entry = log.has_available_entry || entry->label == "MemAvailable:";
  } else if (text.starts_with("Cached:") && log.available_bytes && !log.has_available_entry) {
    log.available_bytes = std::min(*log.available_bytes + find_amount(text, ":").value_or(0), kMaxAmount);
  } else if (text.starts_with("rlimit")) {
    log.max_virtual_bytes = find_size(text, " AS ");
    log.max_data_bytes = find_size(text, " DATA ");
    log.max_user_threads = find_amount(text, " NPROC ");
    log.has_data_limit_entry = text.contains(" DATA ");
  } else if (text.starts_with("Memory:")) {
    read_memory_summary(text, log);
  } else if (text.starts_with("TotalPageFile size")) {
    log.commit_limit_bytes = find_size(text, "TotalPageFile size");
    log.committed_bytes = subtract_amount(log.commit_limit_bytes, find_size(text, "AvailPageFile size"));
  } else if (text.starts_with("Time:") || text.starts_with("time:")) {
    read_crash_time(extract_between(text, ":", "elapsed"), log);
  } else if (text.starts_with("timezone:")) {
    log.is_utc = text.ends_with(" UTC") || text.ends_with(" GMT");
    if (!log.time.empty()) log.time = copy_message(log.time + std::string(text.substr(text.find(':') + 1)));
  }
  if (text.starts_with("Time:") || text.starts_with("elapsed time:")) {
    const std::optional<double> seconds = parse_decimal(extract_between(text, "elapsed time:", "s"));
    if (seconds && Seconds(*seconds) < std::chrono::years(100)) log.uptime = to_duration(Seconds(*seconds));
  }
}

void read_process_line(std::string_view text, CrashLog& log) {
  if (text.starts_with("Current thread (")) {
    const std::string_view type = trim_whitespace(extract_between(text, "):", "["));
    log.failure.set_thread(text.contains('"') ? find_quoted_name(text) : copy_message(type));
  } else if (text.starts_with("VM state:")) {
    log.is_starting = text.contains("not fully initialized");
  } else if (text.starts_with("java_command: ") && !text.contains("<unknown>")) {
    log.run.set_main(copy_message(extract_between(text, ": ", " ")));
  } else if (text.starts_with("heap address: 0x") || text.starts_with("Heap address: 0x")) {
    const uint64_t address = parse_leading_number(extract_between(text, "0x", ","), 16);
    log.heap_address = static_cast<int64_t>(std::min<uint64_t>(address, kMaxAmount));
    log.run.set_max_heap_bytes(find_size(text, "size: ").value_or(0));
  } else if (text.contains(" MaxHeapSize ") && text.ends_with('}')) {
    log.run.set_max_heap_bytes(find_amount(text, "= ").value_or(0));
  } else if (text.starts_with("- ") && text.contains("(reserved=")) {
    log.tracked_bytes[copy_message(extract_between(text, "-", "("))] = find_amount(text, "committed=").value_or(0);
  } else {
    read_system_line(text, log);
  }
}

// "Java VM: OpenJDK 64-Bit Server VM (25.472-b08 mixed mode linux-amd64 compressed oops)"
void read_vm_description(std::string_view text, CrashLog& log) {
  log.run.set_vm_name(copy_message(extract_between(text, "Java VM:", " (")));
  log.is_32_bit = !text.contains("64-Bit") && contains_any(text, "-x86|-arm|-i386|-i586");
  for (const std::string_view system : {"linux-", "windows-", "bsd-", "solaris-", "aix-"}) {
    if (text.contains(system)) log.platform = system.substr(0, system.size() - 1);
  }
}

// The text of an internal error, which may be a memory failure after all.
void read_error_message(std::string_view text, CrashLog& log) {
  log.message = copy_message(text);
  if (text.contains("OutOfMemory encountered") || text.contains("java.lang.OutOfMemoryError")) {
    log.kind = CrashLog::Kind::kJavaError;
  } else if (contains_any(to_lowercase(text),
                          "out of memory|cannot allocate memory|not enough space|enomem|failed to commit")) {
    log.kind = CrashLog::Kind::kNativeMemory;
  }
}

}  // namespace

void CrashLogParser::add_line(std::string_view line) {
  if (const size_t index = line.find('#'); index != line.npos) {
    const std::string_view rest = line.substr(index);
    if (rest.starts_with(kMemoryTitle) || rest.starts_with(kErrorTitle)) {
      if (logs_.size() == kMaxLogs) logs_.pop_front();
      logs_.push_back(
          {.path = to_valid_utf8(path_),
           .kind = rest.starts_with(kMemoryTitle) ? CrashLog::Kind::kNativeMemory : CrashLog::Kind::kOther});
      prefix_ = LinePrefix(line.substr(0, index));
      section_ = Section::kHeader;
      previous_line_.clear();
      return;
    }
  }
  if (section_ == Section::kNone) return;
  const std::string_view text = trim_whitespace(prefix_.remove_from(line));
  if (text.empty()) return;
  CrashLog& log = logs_.back();
  if (section_ != Section::kHeader) return read_body_line(text, log);
  if (text.starts_with('#')) return read_header_line(trim_whitespace(text.substr(1)), log);
  if (text.starts_with("---------------  ") || text.starts_with("Current thread (")) {
    section_ = Section::kBody;
    read_body_line(text, log);
  }
}

void CrashLogParser::read_header_line(std::string_view text, CrashLog& log) {
  if (text.empty()) return;
  const std::string previous = std::exchange(previous_line_, std::string(text.substr(0, kMaxMessageBytes)));
  if (previous.empty() && log.kind == CrashLog::Kind::kNativeMemory && !text.starts_with("Possible reasons") &&
      !text.starts_with("An error report")) {
    log.message = copy_message(text);
    log.is_malloc = text.contains("(malloc)");
    if (text.contains(" bytes")) {
      const std::string_view head = text.substr(0, text.find(" bytes"));
      log.requested_bytes = parse_amount(head.substr(head.rfind(' ') + 1));
    }
  } else if (text.contains(", pid=") && log.run.pid() == 0) {
    log.error_name = copy_message(text.substr(0, text.find(" (")));
    log.is_sent_by_kill = text.contains("sent by kill");
    log.run.set_pid(static_cast<int32_t>(parse_leading_number(extract_between(text, ", pid=", ",")) & INT32_MAX));
  } else if (text.starts_with("JRE version:")) {
    const std::string_view build = extract_between(text, "(build ", ")");
    log.run.set_runtime_version(copy_message(build.empty() ? extract_between(text, " (", ")") : build));
  } else if (text.starts_with("Java VM:")) {
    read_vm_description(text, log);
  } else if (previous.contains(", pid=") && log.kind == CrashLog::Kind::kOther) {
    read_error_message(text, log);
  } else if (previous.starts_with("Problematic frame:")) {
    log.problematic_frame = copy_message(text);
  } else if (previous.starts_with("An error report file with more information")) {
    log.full_log_path = copy_message(text);
    section_ = Section::kNone;
  }
}

void CrashLogParser::read_body_line(std::string_view text, CrashLog& log) {
  const bool is_java_frame = text.starts_with("j ") || text.starts_with("J ");
  if (text.starts_with("---------------  ")) {
    section_ = Section::kBody;
    log.has_system_section = log.has_system_section || text.contains("S Y S T E M");
  }
  if (section_ == Section::kEnvironment && text != "Signal Handlers:") return;
  if (section_ == Section::kEnvironment) section_ = Section::kBody;
  if (text == "END.") {
    section_ = Section::kNone;
  } else if (text.starts_with("Environment Variables:")) {
    section_ = Section::kEnvironment;
  } else if (text.starts_with("Native frames:") || text.starts_with("Java frames:")) {
    // Both lists can have the Java frames.
    section_ = Section::kFrames;
    log.failure.clear_frames();
  } else if (is_java_frame && section_ == Section::kFrames) {
    add_crash_frame(text, log.failure);
  } else if (text.starts_with("Java Threads:")) {
    section_ = Section::kJavaThreads;
  } else if (text.starts_with("Other Threads:")) {
    section_ = Section::kBody;
  } else if (section_ == Section::kJavaThreads && text.contains(" JavaThread \"")) {
    ++log.thread_counts[normalize_name(find_quoted_name(text))];
  } else if (text.starts_with("/proc/sys/vm/max_map_count") && text.ends_with(':')) {
    previous_line_ = text;
  } else if (previous_line_.starts_with("/proc/sys/vm/max_map_count")) {
    log.max_mapping_count = parse_amount(text);
    previous_line_.clear();
  } else if (!add_mapping(text, log)) {
    read_process_line(text, log);
  }
}

}  // namespace jvmwatch
