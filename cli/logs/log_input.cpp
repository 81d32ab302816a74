#include "cli/logs/log_input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdint>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "os/file.h"

namespace jvmwatch {

LogInput::LogInput(const std::string& path) : name_(path == "-" ? "stdin" : path), file_(nullptr, gzclose) {
  if (path == "-" && isatty(STDIN_FILENO) != 0) throw_error("stdin is a terminal; pipe a log into the command");
  FileDescriptor descriptor = path == "-" ? FileDescriptor(dup(STDIN_FILENO)) : open_file(path, O_RDONLY | O_NOCTTY);
  struct stat status{};
  if (fstat(descriptor.get(), &status) != 0) throw_system_error("cannot read {}", name_);
  if (S_ISDIR(status.st_mode)) throw_error("{} is a directory; name the files in it", name_);
  file_.reset(gzdopen(descriptor.release(), "rb"));
  if (!file_) throw_system_error("cannot read {}", name_);
  gzbuffer(file_.get(), kChunkBytes / 4);

  read_raw_chunk();
  // logrotate's copytruncate leaves a hole before the JVM's write offset. A pipe of zeros may never end.
  while (S_ISREG(status.st_mode) && chunk_.size() == kChunkBytes && chunk_ == std::string(kChunkBytes, '\0'))
    read_raw_chunk();
  if (chunk_.starts_with("\xEF\xBB\xBF")) chunk_.erase(0, 3);
  if (chunk_.starts_with("\xFF\xFE") || chunk_.starts_with("\xFE\xFF")) {
    encoding_ = chunk_[0] == '\xFF' ? Encoding::kUtf16LittleEndian : Encoding::kUtf16BigEndian;
    chunk_.erase(0, 2);
  }
  decode_chunk();
}

void LogInput::read_raw_chunk() {
  int count = 0;
  chunk_.resize_and_overwrite(kChunkBytes, [&](char* data, size_t /*capacity*/) {
    count = gzread(file_.get(), data, kChunkBytes);
    return count < 0 ? 0 : count;
  });
  int status = Z_OK;
  const std::string_view message = gzerror(file_.get(), &status);
  is_truncated_ = is_truncated_ || status == Z_BUF_ERROR;
  // zlib starts its message with the descriptor.
  if (count < 0 && !is_truncated_) throw_error("cannot read {}: {}", name_, message.substr(message.find(' ') + 1));
}

void LogInput::decode_chunk() {
  if (encoding_ == Encoding::kUtf8) return;
  const std::string bytes = std::exchange(undecoded_bytes_, {}) + std::exchange(chunk_, {});
  const size_t high_offset = encoding_ == Encoding::kUtf16LittleEndian ? 1 : 0;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto unit = static_cast<char16_t>(static_cast<uint8_t>(bytes[i + high_offset]) << 8 |
                                            static_cast<uint8_t>(bytes[i + 1 - high_offset]));
    if (i > 0 && i + 2 == bytes.size() && (unit & 0xFC00) == 0xD800) {
      undecoded_bytes_ = bytes.substr(i);
    } else {
      append_utf16_unit(chunk_, unit);
    }
  }
  chunk_ = to_valid_utf8(chunk_);
}

std::string_view LogInput::read_chunk() {
  if (std::exchange(is_head_pending_, false)) return chunk_;
  read_raw_chunk();
  decode_chunk();
  return chunk_;
}

void LogInput::read_lines(const LogLineSplitter::Visitor& visit_line, size_t max_line_bytes) {
  LogLineSplitter splitter(visit_line, {.max_bytes = max_line_bytes, .input_name = name_});
  for (std::string_view bytes; !(bytes = read_chunk()).empty();) splitter.add_bytes(bytes);
  splitter.finish();
}

}  // namespace jvmwatch
