#include "os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

FileDescriptor open_at(int directory, const std::string& path, int flags) {
  FileDescriptor file(openat(directory, path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file) throw_system_error("cannot open {}", path);
  return file;
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

FileDescriptor open_file(const std::string& path, int flags) { return open_at(AT_FDCWD, path, flags); }

FileDescriptor open_file(const FileDescriptor& directory, const std::string& name, int flags) {
  return open_at(directory.get(), name, flags | O_NOFOLLOW);
}

std::string read_all(int fd) {
  std::string bytes(4096, '\0');
  size_t size = 0;
  while (true) {
    if (size == bytes.size()) bytes.resize(2 * size);
    const ssize_t count = read(fd, bytes.data() + size, bytes.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_system_error("cannot read");
    if (count > 0) size += count;
  }
  bytes.resize(size);
  return bytes;
}

std::string read_file(const std::string& path) { return read_all(open_file(path, O_RDONLY).get()); }

std::optional<std::string> try_read_file(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  try {
    return read_all(file.get());
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

bool visit_lines(const char* path, ThreadCpuTime deadline, const std::function<void(std::string_view)>& visit) {
  const FileDescriptor file = open_file(path, O_RDONLY);
  std::string text;
  char buffer[4096];
  for (ssize_t count = 0; (count = read(file.get(), buffer, sizeof buffer)) > 0;) {
    if (ThreadCpuClock::now() >= deadline) return false;
    text.append(buffer, count);
    size_t start = 0;
    for (size_t end = 0; (end = text.find('\n', start)) != text.npos; start = end + 1) {
      visit(std::string_view(text).substr(start, end - start));
    }
    text.erase(0, start);
  }
  return true;
}

void write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_system_error("cannot write");
    if (count > 0) bytes.remove_prefix(count);
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes);
}

std::vector<std::string> list_directory(const FileDescriptor& directory) {
  FileDescriptor duplicate = open_file(directory, ".", O_RDONLY | O_DIRECTORY);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(duplicate.get()), closedir);
  if (!stream) throw_system_error("cannot list the directory at descriptor {}", directory.get());
  duplicate.release();
  std::vector<std::string> names;
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::optional<int64_t> find_number_after(std::string_view text, std::string_view key) {
  for (size_t offset = 0; (offset = text.find(key, offset)) != text.npos; ++offset) {
    if (offset > 0 && text[offset - 1] != '\n') continue;
    const std::string_view rest = trim_whitespace(text.substr(offset + key.size()));
    int64_t number = 0;
    if (std::from_chars(rest.data(), rest.data() + rest.size(), number).ec == std::errc()) return number;
  }
  return std::nullopt;
}

MappedFile::MappedFile(const std::string& path) {
  // Non-blocking, so that open() does not block if `path` is a FIFO.
  const FileDescriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (fstat(file.get(), &status) != 0) throw_system_error("cannot read {}", path);
  if (!S_ISREG(status.st_mode)) throw_error("{} is not a regular file", path);
  if (status.st_size == 0) return;
  void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) throw_system_error("cannot map {}", path);
  bytes_ = {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

}  // namespace jvmwatch
