#include "storage/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "os/system_paths.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

constexpr const char* kTemporaryName = ".draft";
constexpr size_t kSpareFileCount = 3;  // For the state file, and a report's draft and complete version

void create_directories(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string directory = path.substr(0, end);
    if (access(directory.c_str(), F_OK) != 0 && mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST) {
      throw_system_error("cannot create {}", path);
    }
  }
}

void require_private_directory(const FileDescriptor& directory, std::string_view path) {
  struct stat status{};
  if (fstat(directory.get(), &status) != 0) throw_system_error("cannot stat {}", path);
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw_error("other users can write to {}; remove it, or choose a directory with dir=", path);
  }
}

}  // namespace

RunDirectory::RunDirectory(const std::string& output_path, const std::string& name, bool require_private_output) {
  create_directories(output_path);
  output_directory_ = open_file(output_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (require_private_output) require_private_directory(output_directory_, output_path);
  if (mkdirat(output_directory_.get(), name.c_str(), 0700) != 0 && errno != EEXIST) {
    throw_system_error("cannot write to {}", output_path);
  }
  descriptor_ = open_file(output_directory_, name, O_RDONLY | O_DIRECTORY);
  // Blocks only briefly: other processes take this lock only in is_run_active.
  flock(descriptor_.get(), LOCK_EX);
  open_spare_files();
}

void RunDirectory::open_spare_files() const {
  while (spare_files_.size() < kSpareFileCount) {
    FileDescriptor file(openat(descriptor_.get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
    // Without O_TMPFILE, a spare only reserves a descriptor number.
    if (!file) file = FileDescriptor(openat(descriptor_.get(), ".", O_PATH | O_CLOEXEC));
    if (!file) return;
    spare_files_.push_back(std::move(file));
  }
}

void RunDirectory::write_temporary_file(std::string_view bytes, size_t min_spare_count) const {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC;
  try {
    return write_all(open_file(descriptor_, kTemporaryName, kFlags).get(), bytes);
  } catch (const std::system_error& error) {
    const bool is_at_limit = error.code().value() == EMFILE || error.code().value() == ENFILE;
    if (!is_at_limit || spare_files_.size() < min_spare_count) throw;
  }
  FileDescriptor file = std::move(spare_files_.back());
  spare_files_.pop_back();
  // Linking needs no new descriptor, which an application thread could take first.
  const std::string path = get_descriptor_path(file.get());
  if (linkat(AT_FDCWD, path.c_str(), descriptor_.get(), kTemporaryName, AT_SYMLINK_FOLLOW) != 0) {
    file = {};
    file = open_file(descriptor_, kTemporaryName, kFlags);
  }
  write_all(file.get(), bytes);
}

void RunDirectory::replace_file(const std::string& name, std::string_view bytes) const {
  try {
    // The periodic state file must not use up the spares.
    write_temporary_file(bytes, is_report_name(name) ? 1 : kSpareFileCount);
    if (renameat(descriptor_.get(), kTemporaryName, descriptor_.get(), name.c_str()) != 0) {
      throw_system_error("cannot write {}", name);
    }
  } catch (const std::system_error&) {
    unlinkat(descriptor_.get(), kTemporaryName, 0);
    open_spare_files();
    throw;
  }
  open_spare_files();
}

bool is_unlinked(const FileDescriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) != 0 || status.st_nlink == 0;
}

}  // namespace jvmwatch
