#include "cli/commands/thread_dump_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <format>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "analysis/threads/dump_series.h"
#include "analysis/threads/thread_dump_parser.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/attach/hotspot_attach.h"
#include "cli/dumps/file_kinds.h"
#include "cli/logs/log_input.h"
#include "os/file.h"
#include "os/process.h"
#include "os/system_paths.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxJsonLineBytes = kGiB;
constexpr size_t kMaxIdleParsers = 1024;
constexpr Duration kDumpToFileTimeout = 5min;

// A JSON dump may be minified to one line.
size_t get_max_line_bytes(std::string_view head) {
  const std::string_view start = trim_whitespace(head.substr(0, 64));
  return start.starts_with('{') && start.contains("\"threadDump\"") ? kMaxJsonLineBytes
                                                                    : LogLineSplitter::kMaxLineBytes;
}

void read_thread_dumps(const std::string& path, DumpCollection& collection) {
  LogInput input(path);
  const std::string& name = input.get_name();
  const bool is_empty = input.get_head().empty();
  const std::optional<std::string> kind = describe_file_kind(input.get_head(), path, "threads");
  const size_t previous_count = collection.dumps.size() + collection.errors.size();

  // The lines of several containers may alternate.
  std::map<std::string, ThreadDumpParser, std::less<>> parsers;
  const auto add_line = [&](const LogLine& line) {
    auto parser = parsers.find(line.container);
    if (parser == parsers.end()) {
      // Application output can look like a prefix, so from here on only the start of a dump adds a parser.
      if (parsers.size() >= kMaxIdleParsers && !line.text.contains("Full thread dump")) return;
      const std::string container(line.container);
      parser = parsers.try_emplace(container, ThreadDumpParser::Source{name, container}, collection).first;
    }
    parser->second.add_line(line.text, line.number);
  };
  parsers.try_emplace("", ThreadDumpParser::Source{name}, collection);
  input.read_lines(add_line, get_max_line_bytes(input.get_head()));
  for (auto& [container, parser] : parsers) parser.finish_dump();

  if (collection.dumps.size() + collection.errors.size() > previous_count) return;
  collection.errors.push_back(
      is_empty ? name + " is empty"
      : kind && !kind->contains("thread dump")
          ? std::format("{} is {}", name, *kind)
          : name + " has no thread dump from jstack, Thread.print, Thread.dump_to_file or SIGQUIT");
}

}  // namespace

v1::ThreadDump analyze_thread_dump_files(const std::vector<std::string>& paths) {
  DumpCollection collection;
  for (const std::string& path : paths) read_thread_dumps(path, collection);
  if (collection.dumps.empty()) throw_error("{}", collection.errors.front());
  v1::ThreadDump dump = analyze_thread_dumps(std::move(collection.dumps));
  for (const std::string& error : collection.errors) dump.add_notes(to_valid_utf8(std::format("Skipped: {}.", error)));
  return dump;
}

ParsedDump dump_all_threads(const JvmProcess& jvm) {
  const FileDescriptor directory = open_directory_in_process(jvm.get_pid(), "/tmp");
  const std::string name = std::format(".jvmwatch-threads-{}", to_nanos(UnixClock::now()));
  const HotSpotAttach attach(jvm);
  if (const Result<> result = attach.check_attachable(); !result) {
    throw_error("cannot list the virtual threads of process {}: {}", jvm.get_pid(), result.error());
  }
  // Created here, so that only its user can read it.
  FileDescriptor file;
  run_as_user(read_process_user(jvm.get_pid()), [&] { file = open_file(directory, name, O_RDWR | O_CREAT | O_EXCL); });
  const auto remove_file = [&](const void*) { unlinkat(directory.get(), name.c_str(), 0); };
  const std::unique_ptr<const void, decltype(remove_file)> cleanup(&file, remove_file);
  // The JSON format fails on JDK 25 if a thread's name has a control character.
  const std::string output =
      attach.run_operation("jcmd", {"Thread.dump_to_file -overwrite /tmp/" + name}, kDumpToFileTimeout);
  if (!output.contains("Created")) {
    throw_error("Thread.dump_to_file failed in process {}: {}", jvm.get_pid(), trim_whitespace(output));
  }
  DumpCollection collection;
  read_thread_dumps(get_descriptor_path(file.get()), collection);
  if (collection.dumps.empty()) throw_error("Thread.dump_to_file of process {} wrote no thread", jvm.get_pid());
  return std::move(collection.dumps.front());
}

}  // namespace jvmwatch
