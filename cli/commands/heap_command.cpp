#include "cli/commands/heap_command.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/heap/diff.h"
#include "base/gzip.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/attach/agent_client.h"
#include "cli/attach/pause_notice.h"
#include "cli/attach/target.h"
#include "cli/commands/dump_analysis.h"
#include "cli/commands/heap_page.h"
#include "cli/dumps/heap_input.h"
#include "cli/dumps/hprof_export.h"
#include "cli/output/console.h"
#include "cli/output/json.h"
#include "cli/output/output_file.h"
#include "exporters/text/heap_text.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxSavedAnalysisBytes = 256 * kMiB;
constexpr Duration kHeapRequestTimeout = 1h;  // The agent times out a live snapshot, but not a heap dump

// Reads the output of --save or --json.
v1::HeapAnalysis load_analysis(const std::string& path) {
  const std::string bytes = read_maybe_gzipped(path, kMaxSavedAnalysisBytes);
  v1::HeapAnalysis analysis;
  if (trim_whitespace(bytes).starts_with('{')) {
    from_json(bytes, analysis);
  } else if (!analysis.ParseFromString(bytes)) {
    analysis.Clear();
  }
  if (analysis.source() == v1::HEAP_SOURCE_UNKNOWN) {
    throw_error("not an HPROF heap dump, which starts with \"JAVA PROFILE\", nor a saved heap analysis");
  }
  analysis.clear_growth();
  return analysis;
}

v1::HeapAnalysis analyze_file(const std::string& path, const v1::HeapQuery& query = {}) {
  auto [file, seekable_path, input_notes] = open_heap_input(path);
  try {
    struct stat status{};
    if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) throw_error("not a regular file");
    if (status.st_size == 0) throw_error("the file is empty");
    const auto source = heap::open_byte_source(std::move(file));
    std::string magic(4, '\0');
    source->read(0, magic);
    const bool may_be_saved = magic != "JAVA" && static_cast<size_t>(status.st_size) <= kMaxSavedAnalysisBytes;
    if (may_be_saved) return load_analysis(seekable_path);

    v1::HeapAnalysis analysis = analyze_dump_file(*source, status.st_size, query);
    for (const std::string& note : input_notes) analysis.add_notes(to_valid_utf8(note));
    return analysis;
  } catch (const std::bad_alloc&) {
    throw_error("{}: out of memory", path);
  } catch (const std::exception& error) {
    throw_error("{}: {}", path, error.what());
  }
}

v1::HeapAnalysis analyze_process(pid_t pid, bool use_dump, const v1::HeapQuery& query) {
  const auto request_analysis = [&] {
    announce_long_pause(pid, use_dump, kHeapRequestTimeout);
    const Spinner spinner(use_dump ? "dumping and analyzing the heap" : "analyzing the heap");
    v1::HeapRequest request;
    request.set_dump(use_dump);
    *request.mutable_query() = query;
    return send_agent_request<v1::HeapResponse>(pid, request, kHeapRequestTimeout);
  };
  v1::HeapResponse response = request_analysis();
  if (response.has_needs_dump()) {
    print_diagnostic(
        std::format("{}; taking a temporary heap dump instead, which pauses the application until it is written",
                    response.needs_dump()));
    use_dump = true;
    response = request_analysis();
  }
  return std::move(*response.mutable_analysis());
}

v1::HeapQuery make_heap_query(const HeapArguments& arguments) {
  v1::HeapQuery query;
  query.set_class_pattern(to_valid_utf8(trim_whitespace(arguments.class_pattern)));
  query.set_waste(arguments.finds_waste);
  query.set_threads(arguments.lists_threads);
  query.set_unreachable(true);
  query.set_index(!arguments.html_path.empty() || !arguments.save_path.empty());
  return query;
}

void check_query_answered(const v1::HeapQuery& query, const v1::HeapAnalysis& analysis, bool is_process) {
  const v1::HeapQuery& answered = analysis.query();
  const auto check_option = [&](bool is_missing, std::string_view option) {
    if (!is_missing) return;
    if (analysis.approximate()) throw_error("{} needs exact dominators, for which too little memory was free", option);
    if (is_process) throw_error("this JVM's agent is too old for {}; analyze a heap dump of it instead", option);
    throw_error("the saved analysis has no result for this {}; analyze the JVM or its heap dump again", option);
  };
  check_option(!query.class_pattern().empty() && query.class_pattern() != answered.class_pattern(), "--class");
  check_option(query.waste() && !answered.waste(), "--waste");
  check_option(query.threads() && !answered.threads(), "--threads");
}

// The index is only for the page.
std::string format_heap_json(const v1::HeapAnalysis& analysis) {
  if (!analysis.query().index()) return to_json(analysis);
  v1::HeapAnalysis copy = analysis;
  copy.mutable_query()->clear_index();
  copy.clear_index();
  for (v1::HeapClass& row : *copy.mutable_classes()) row.clear_holders();
  return to_json(copy);
}

}  // namespace

void run_heap(const HeapArguments& arguments) {
  if (arguments.hprof_path)
    return export_hprof(arguments.target, *arguments.hprof_path, arguments.should_redact, arguments.use_json);
  check_output_paths({arguments.save_path, arguments.html_path}, {arguments.target, arguments.baseline_path});
  // Loaded first, so that an invalid --diff file fails before the JVM is paused.
  const auto baseline =
      arguments.baseline_path.empty() ? std::nullopt : std::optional(analyze_file(arguments.baseline_path));
  const auto pid = parse_target_pid(arguments.target);
  const v1::HeapQuery query = make_heap_query(arguments);
  v1::HeapAnalysis analysis =
      pid ? analyze_process(*pid, arguments.force_dump, query) : analyze_file(arguments.target, query);
  check_query_answered(query, analysis, pid.has_value());
  if (baseline) add_growth(*baseline, analysis);
  if (baseline && analysis.growth().empty()) analysis.add_notes("No holder has changed since the earlier analysis.");

  write_stdout(arguments.use_json ? format_heap_json(analysis)
                                  : format_heap_analysis(analysis, arguments.max_rows, detect_stdout_style()));
  if (!arguments.save_path.empty()) write_output_file(arguments.save_path, analysis.SerializeAsString());
  write_heap_page(arguments.html_path, std::move(analysis));
}

}  // namespace jvmwatch
