#include "cli/dumps/dump_parts.h"

#include <fcntl.h>

#include <filesystem>
#include <map>

#include "analysis/heap/hprof/format.h"
#include "analysis/heap/hprof/input.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/dumps/archive_reader.h"

namespace jvmwatch {
namespace {

using namespace std::string_view_literals;

constexpr size_t kRecordHeaderSize = 9;
constexpr auto kDefaultFileHeader = "JAVA PROFILE 1.0.2\0\0\0\0\x08\0\0\0\0\0\0\0\0"sv;  // 8-byte ids, no time
constexpr auto kEndRecord = "\x2C\0\0\0\0\0\0\0\0"sv;
constexpr size_t kSignatureBytes = 64;  // Of a segment: enough to include the id of an object

// Splits "FILE.p12" into "FILE" and 12.
std::optional<std::pair<std::string, uint64_t>> parse_part_name(const std::string& name) {
  const size_t suffix = name.rfind(".p");
  if (suffix == name.npos || suffix + 2 == name.size() || name.find_first_not_of("0123456789", suffix + 2) != name.npos)
    return std::nullopt;
  return std::pair(name.substr(0, suffix), parse_leading_number(std::string_view(name).substr(suffix + 2)));
}

// A part is gzipped if the dump is. A missing file reads as empty.
class PartReader {
 public:
  explicit PartReader(const std::string& path) {
    if (!std::filesystem::exists(path)) return;
    if (!reader_.emplace(open_file(path, O_RDONLY | O_NONBLOCK)).open_next_entry()) reader_.reset();
  }
  std::string_view read(size_t max_bytes) { return reader_ ? reader_->read(max_bytes) : ""; }

 private:
  std::optional<ArchiveReader> reader_;
};

struct CopiedRecords {
  bool has_stack_trace = false;  // The first one follows the last class name
  bool has_segment = false;
  bool has_end = false;
  bool is_truncated = false;
  std::optional<uint64_t> signature_offset;  // In the output
};

// Stops before a record that is incomplete. Locates the record that starts with `signature`.
CopiedRecords copy_records(PartReader& input, TemporaryFile& output, std::string_view signature) {
  CopiedRecords copied;
  std::string pending;  // Most records are names, which are too short for a write each
  while (!copied.has_end && !copied.is_truncated) {
    const uint64_t start = output.size() + pending.size();
    std::string head(input.read(kRecordHeaderSize));
    if (head.empty()) break;
    const auto tag = static_cast<uint8_t>(head[0]);
    copied.is_truncated = head.size() < kRecordHeaderSize || tag == 0;
    if (copied.is_truncated) break;
    const uint64_t end = start + kRecordHeaderSize + heap::load_big_endian32(&head[5]);
    head += input.read(std::min<uint64_t>(end - start, kSignatureBytes) - kRecordHeaderSize);
    copied.has_segment |= tag == heap::kHeapDumpSegment;
    if (head == signature) copied.signature_offset = start;
    for (std::string_view bytes = head; !bytes.empty();
         bytes = input.read(std::min<uint64_t>(end - output.size() - pending.size(), kMiB))) {
      pending += bytes;
      if (pending.size() >= kMiB) output.append(std::exchange(pending, {}));
    }
    copied.is_truncated = output.size() + pending.size() < end;
    if (copied.is_truncated) {
      output.append(std::exchange(pending, {}));
      output.truncate(start);
    }
    copied.has_stack_trace |= tag == heap::kStackTrace;
    copied.has_end = tag == heap::kHeapDumpEnd;
  }
  output.append(pending);
  return copied;
}

}  // namespace

std::optional<DumpParts> find_dump_parts(const std::string& path) {
  namespace fs = std::filesystem;
  const auto named_part = parse_part_name(path);
  const fs::path main_path = named_part ? named_part->first : path;
  std::map<uint64_t, std::string> paths;
  std::error_code ignored_error;
  for (const auto& entry : fs::directory_iterator(fs::absolute(main_path).parent_path(), ignored_error)) {
    const auto part = parse_part_name(entry.path().filename());
    if (part && part->first == main_path.filename() && entry.is_regular_file(ignored_error))
      paths[part->second] = entry.path();
  }
  if (paths.empty()) return std::nullopt;
  DumpParts parts{main_path};
  for (const auto& [number, part_path] : paths) parts.part_paths.push_back(part_path);
  return parts;
}

std::vector<std::string> join_dump_parts(const DumpParts& parts, TemporaryFile& output) {
  PartReader main_file(parts.main_path);
  const std::string_view header = main_file.read(kDefaultFileHeader.size());
  if (header.size() == kDefaultFileHeader.size() && !header.starts_with("JAVA PROFILE"))
    throw_error("{} is not an HPROF heap dump, but has parts such as {}", parts.main_path, parts.part_paths.front());
  output.append(header.size() == kDefaultFileHeader.size() ? header : kDefaultFileHeader);
  // The main file may already have the start of the first part that remains.
  const std::string signature(PartReader(parts.part_paths.front()).read(kSignatureBytes));
  const CopiedRecords main_records = copy_records(main_file, output, signature);
  if (main_records.has_end) return {};  // The parts are those of an earlier dump
  if (main_records.signature_offset) output.truncate(*main_records.signature_offset);

  // The JVM starts to append only after it has written every part.
  bool is_complete = main_records.has_segment && parse_part_name(parts.part_paths.back())->second -
                                                         parse_part_name(parts.part_paths.front())->second <
                                                     parts.part_paths.size();
  for (const std::string& path : parts.part_paths) {
    PartReader part(path);
    is_complete &= !copy_records(part, output, "").is_truncated;
  }
  if (is_complete) output.append(kEndRecord);
  std::vector<std::string> notes{std::format("The JVM did not finish this dump. It was joined from {} and {}.",
                                             std::filesystem::path(parts.main_path).filename().string(),
                                             format_count(parts.part_paths.size(), "part"))};
  if (!main_records.has_stack_trace)
    notes.emplace_back("The JVM had not yet written all names, so classes are shown as Unnamed and their address.");
  return notes;
}

}  // namespace jvmwatch
