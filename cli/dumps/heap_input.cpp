#include "cli/dumps/heap_input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/heap/hprof/byte_source.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/dumps/archive_reader.h"
#include "cli/dumps/dump_parts.h"
#include "cli/dumps/file_kinds.h"
#include "cli/output/console.h"
#include "jvmwatch/v1/heap.pb.h"
#include "jvmwatch/v1/report.pb.h"
#include "os/system_paths.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr size_t kHeadBytes = 16 * kKiB;
constexpr size_t kMaxOtherBytes = 256 * kMiB;  // Of a stream that is not a dump, and may be a saved analysis

bool is_hprof(std::string_view head) { return head.starts_with("JAVA PROFILE"); }

// Zip, zstd, a skippable zstd frame, or tar.
bool is_packed(std::string_view head) {
  constexpr size_t kTarMagicOffset = 257;
  return head.starts_with("PK\3\4") || head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18") ||
         head.substr(std::min(kTarMagicOffset, head.size())).starts_with("ustar");
}

// Decompresses gzip.
std::string read_file_head(const FileDescriptor& file, size_t max_bytes) {
  std::string head(max_bytes, '\0');
  head.resize(heap::open_byte_source(FileDescriptor(dup(file.get())))->read(0, head));
  return head;
}

TemporaryFile create_unpacked_file() { return {find_tmpdir().value_or("/tmp"), "set TMPDIR to a larger disk"}; }

// Of an archive, unpacks the first entry that is a dump, or a compressed file that is named like one.
FileDescriptor unpack_input(FileDescriptor file, std::vector<std::string>& notes) {
  const Spinner spinner("reading the input");
  ArchiveReader reader(std::move(file));
  std::vector<std::string> skipped_names;
  while (const auto name = reader.open_next_entry()) {
    std::string_view bytes = reader.read(kHeadBytes);
    const bool is_dump = is_hprof(bytes) ||
                         ((bytes.starts_with("\x1F\x8B") || is_packed(bytes)) && to_lowercase(*name).contains("hprof"));
    if (reader.is_archive() && !is_dump) {
      if (skipped_names.size() < 5) skipped_names.push_back(*name);
      continue;
    }
    if (reader.is_archive()) notes.push_back(std::format("This is {}, the first heap dump in the archive.", *name));
    TemporaryFile output = create_unpacked_file();
    for (; !bytes.empty(); bytes = reader.read(kMiB)) {
      if (!is_dump && output.size() > kMaxOtherBytes)
        throw_error("not an HPROF heap dump: it does not start with \"JAVA PROFILE\"");
      output.append(bytes);
    }
    return output.release();
  }
  if (skipped_names.empty()) throw_error("the input is empty, or ends before any data");
  throw_error("the archive has no HPROF heap dump; its first files are {}", join(skipped_names, ", "));
}

bool is_saved_analysis(const std::string& bytes) {
  v1::HeapAnalysis analysis;
  return bytes.contains("\"HEAP_SOURCE_") ||
         (analysis.ParseFromString(bytes) && analysis.source() != v1::HEAP_SOURCE_UNKNOWN);
}

void reject_other_kinds(const FileDescriptor& file, std::string_view head, const std::string& path) {
  constexpr size_t kMaxReportBytes = 16 * kMiB;
  const std::string bytes = read_file_head(file, kMaxReportBytes);
  if (is_saved_analysis(bytes)) return;
  if (const auto description = describe_file_kind(head, path))
    throw_error("not an HPROF heap dump, but {}", *description);
  const std::filesystem::path absolute_path = std::filesystem::absolute(path);
  if (is_segment_name(absolute_path.filename().native()) || absolute_path.filename() == kHistoryFileName) {
    throw_error("not an HPROF heap dump, but part of a jvmwatch recording; run `jvmwatch report {}`",
                absolute_path.parent_path().string());
  }
  if (v1::Report report;
      report.ParseFromString(bytes) && report.format_version() != 0 && report.verdict() != v1::VERDICT_UNKNOWN) {
    throw_error("not an HPROF heap dump, but a jvmwatch report; run `jvmwatch report {}`", path);
  }
}

HeapInput make_seekable(FileDescriptor file, const std::string& path) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) throw_system_error("cannot read it");
  if (S_ISDIR(status.st_mode))
    throw_error("a directory, not a heap dump; if it is the agent's output, run `jvmwatch report {}`", path);
  const bool is_pipe = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
  if (!is_pipe && !S_ISREG(status.st_mode)) throw_error("not a regular file or a pipe");

  HeapInput input{std::move(file)};
  if (is_pipe) {
    input.file = unpack_input(std::move(input.file), input.notes);
  } else if (const auto parts = path == "-" ? std::nullopt : find_dump_parts(path)) {
    const Spinner spinner("joining the parts of the dump");
    TemporaryFile output = create_unpacked_file();
    input.notes = join_dump_parts(*parts, output);
    input.file = output.release();
  }
  std::string head = read_file_head(input.file, kHeadBytes);
  constexpr int kMaxNestingDepth = 3;
  for (int depth = 0; depth < kMaxNestingDepth && !is_hprof(head) && is_packed(head); ++depth) {
    lseek(input.file.get(), 0, SEEK_SET);
    input.file = unpack_input(std::move(input.file), input.notes);
    head = read_file_head(input.file, kHeadBytes);
  }
  if (!is_hprof(head)) reject_other_kinds(input.file, head, path);
  input.path = get_descriptor_path(input.file.get());
  return input;
}

}  // namespace

HeapInput open_heap_input(const std::string& path) {
  FileDescriptor file = path == "-" ? FileDescriptor(dup(STDIN_FILENO)) : open_file(path, O_RDONLY | O_NOCTTY);
  try {
    return make_seekable(std::move(file), path);
  } catch (const std::exception& error) {
    throw_error("{}: {}", path, error.what());
  }
}

}  // namespace jvmwatch
