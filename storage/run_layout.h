#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "os/file.h"

// The layout of the output directory (`dir=`). Names of one kind sort by age.
//   run-20270102T134500.123456Z-4242/   a run directory, locked while its JVM is running
//     events-00000001.pb                a recording segment
//     history.pb                        the whole run, downsampled
//     state.pb                          the latest triage state, which remains if the JVM is killed
//     report-*.pb                       reports, which the disk budget removes last
namespace jvmwatch {

constexpr const char* kStateFileName = "state.pb";
constexpr const char* kHistoryFileName = "history.pb";

std::string get_default_output_directory();

std::string format_run_directory_name(UnixTime start_time, pid_t pid);
std::string format_segment_name(uint64_t segment_number);

bool is_run_directory_name(std::string_view name);
bool is_segment_name(std::string_view name);
bool is_report_name(std::string_view name);
bool is_run_file_name(std::string_view name);  // Any of the files above

// Whether the JVM that writes to `run_directory` is still running.
bool is_run_active(const FileDescriptor& run_directory);

// Returns `path` if it is a run directory, otherwise the newest run directory in it. Throws if there is none.
std::string resolve_run_directory(const std::string& path);

// Returns the sorted paths, so oldest first, of the entries in `directory` whose name satisfies `matches_name`.
std::vector<std::string> list_matching_paths(const std::string& directory, bool (*matches_name)(std::string_view));

}  // namespace jvmwatch
