#include "cli/output/output_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <tuple>

#include "base/error.h"
#include "os/file.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

namespace fs = std::filesystem;

// The absolute path without symbolic links; the file need not exist. Returns nullopt for a link cycle, and for a link
// in /proc, which denotes an open file rather than a name.
std::optional<fs::path> resolve_symbolic_links(fs::path path) {
  constexpr int kMaxLinkCount = 40;
  for (int i = 0; i < kMaxLinkCount; ++i) {
    std::error_code error;
    const fs::path directory = fs::canonical(fs::absolute(path).parent_path(), error);
    if (error) return std::nullopt;
    const fs::path target = fs::read_symlink(directory / path.filename(), error);
    if (error) return directory / path.filename();
    struct statfs file_system{};
    if (statfs(directory.c_str(), &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC) return std::nullopt;
    path = directory / target;
  }
  return std::nullopt;
}

bool is_same_regular_file(const fs::path& first, const fs::path& second) {
  std::error_code ignored_error;
  if (fs::exists(first, ignored_error)) {
    return fs::is_regular_file(first, ignored_error) && fs::equivalent(first, second, ignored_error);
  }
  const auto resolved_path = resolve_symbolic_links(first);
  return resolved_path && resolved_path == resolve_symbolic_links(second);
}

// The files that a command may read for `input_path`.
std::vector<std::string> list_input_files(const std::string& input_path) {
  std::error_code ignored_error;
  if (!fs::exists(input_path, ignored_error)) return {};
  std::vector<std::string> paths{input_path};
  const auto add_paths = [&](const std::string& directory, bool (*matches_name)(std::string_view)) {
    if (access((directory + "/").c_str(), R_OK) == 0) paths.append_range(list_matching_paths(directory, matches_name));
  };
  if (fs::is_directory(input_path, ignored_error)) {
    add_paths(input_path, is_run_file_name);
    for (const std::string& run : list_matching_paths(input_path, is_run_directory_name))
      add_paths(run, is_run_file_name);
  } else {
    add_paths(fs::absolute(input_path).parent_path(), is_run_file_name);  // The timeline of a report file
  }
  return paths;
}

// Covers the recording of a process id target, whose path only the agent knows.
bool is_in_recording(const std::string& path) {
  const auto resolved_path = resolve_symbolic_links(path);
  return resolved_path && is_run_file_name(resolved_path->filename().native()) &&
         is_run_directory_name(resolved_path->parent_path().filename().native());
}

// Returns false, with `path` unchanged, if its directory or a mount prohibits the replacement.
bool try_replace_file(const fs::path& path, std::string_view bytes) {
  std::string temporary_path = path.parent_path() / ".jvmwatch-XXXXXX";
  const FileDescriptor file(mkostemp(temporary_path.data(), O_CLOEXEC));
  if (!file && (errno == EACCES || errno == EPERM || errno == EROFS)) return false;
  if (!file) throw_system_error("cannot create a temporary file");
  try {
    if (struct stat status{}; stat(path.c_str(), &status) == 0) {
      std::ignore = fchown(file.get(), status.st_uid, status.st_gid);  // Only root can preserve another owner
      fchmod(file.get(), status.st_mode & 0777);
    }
    write_all(file.get(), bytes);
    if (fsync(file.get()) != 0 && errno != EINVAL) throw_system_error("fsync failed");
  } catch (const std::exception&) {
    unlink(temporary_path.c_str());
    throw;
  }
  if (rename(temporary_path.c_str(), path.c_str()) == 0) return true;
  unlink(temporary_path.c_str());
  return false;
}

}  // namespace

void check_output_paths(const std::vector<std::string>& output_paths, const std::vector<std::string>& input_paths) {
  for (const std::string& output_path : output_paths) {
    if (output_path.empty()) continue;
    for (const std::string& input_path : input_paths) {
      for (const std::string& path : list_input_files(input_path)) {
        if (is_same_regular_file(output_path, path))
          throw_error("output {} would overwrite input {}", output_path, path);
      }
    }
    if (is_in_recording(output_path)) throw_error("output {} would overwrite a file of a recording", output_path);
    for (const std::string& other_path : output_paths) {
      if (&other_path != &output_path && !other_path.empty() && is_same_regular_file(output_path, other_path)) {
        throw_error("outputs {} and {} are the same file", output_path, other_path);
      }
    }
  }
}

void write_output_file(const std::string& path, std::string_view bytes) {
  const auto resolved_path = resolve_symbolic_links(path);
  std::error_code ignored_error;
  const fs::file_type type = fs::status(path, ignored_error).type();
  const bool is_replaceable =
      type == fs::file_type::not_found || (type == fs::file_type::regular && access(path.c_str(), W_OK) == 0);
  try {
    if (resolved_path && is_replaceable && try_replace_file(*resolved_path, bytes)) return;
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write " + path);
  }
  write_file(path, bytes);
}

}  // namespace jvmwatch
