#include "cli/dumps/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {

ArchiveReader::ArchiveReader(FileDescriptor file)
    : file_(std::move(file)), archive_(archive_read_new(), archive_read_free) {
  if (!archive_) throw std::bad_alloc();
  for (const auto enable :
       {archive_read_support_filter_gzip, archive_read_support_filter_zstd, archive_read_support_format_zip,
        archive_read_support_format_tar, archive_read_support_format_raw, archive_read_support_format_empty}) {
    enable(archive_.get());
  }
  if (archive_read_open_fd(archive_.get(), file_.get(), 256 * kKiB) != ARCHIVE_OK) throw_unless_truncated();
}

// libarchive has no error code for truncation. In a zip entry it reports zlib's Z_BUF_ERROR.
void ArchiveReader::throw_unless_truncated() {
  const char* error = archive_error_string(archive_.get());
  const std::string_view message = trim_whitespace(error == nullptr ? "the data is corrupt" : error);
  is_truncated_ = to_lowercase(message).contains("truncated") || message == "ZIP decompression failed (-5)";
  if (!is_truncated_) throw_error("cannot unpack it: {}", message);
}

std::optional<std::string> ArchiveReader::open_next_entry() {
  while (!is_truncated_) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) break;
    if (status < ARCHIVE_WARN) {
      throw_unless_truncated();
    } else if (archive_entry_filetype(entry) == AE_IFREG) {
      const char* name = archive_entry_pathname(entry);
      return escape_control_characters(to_valid_utf8(name == nullptr ? "" : name));
    }
  }
  return std::nullopt;
}

bool ArchiveReader::is_archive() const {
  const int format = archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK;
  return format == ARCHIVE_FORMAT_ZIP || format == ARCHIVE_FORMAT_TAR;
}

std::string_view ArchiveReader::read(size_t max_bytes) {
  // A call that fails discards what it has unpacked, so the steps are small.
  constexpr size_t kMaxStepBytes = 64 * kKiB;
  buffer_.resize(std::max(buffer_.size(), max_bytes));
  size_t size = 0;
  while (size < max_bytes && !is_truncated_) {
    const ssize_t count = archive_read_data(archive_.get(), &buffer_[size], std::min(max_bytes - size, kMaxStepBytes));
    if (count == 0) break;
    if (count < 0) throw_unless_truncated();
    if (count > 0) size += count;
  }
  return {buffer_.data(), size};
}

}  // namespace jvmwatch
