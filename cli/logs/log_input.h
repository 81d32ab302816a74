#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cli/logs/log_lines.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace jvmwatch {

// Reads a file or a pipe once, front to back, in constant memory. Decompresses gzip, converts UTF-16 to UTF-8, and
// drops a byte order mark. Every error names the input.
class LogInput {
 public:
  static constexpr size_t kChunkBytes = 256 * 1024;

  // The path "-" means stdin. Reads the first chunk.
  explicit LogInput(const std::string& path);

  // The path, or "stdin".
  const std::string& get_name() const { return name_; }

  // The first chunk, to identify the kind of input. Valid until the second read_chunk().
  std::string_view get_head() const { return chunk_; }

  // Returns the next bytes, starting with the head, or nothing at the end. Valid until the next call.
  std::string_view read_chunk();

  // Passes the rest of the input through a LogLineSplitter. Throws as soon as a line exceeds `max_line_bytes`.
  void read_lines(const LogLineSplitter::Visitor& visit_line, size_t max_line_bytes = LogLineSplitter::kMaxLineBytes);

  // After the end: whether the input is a gzip stream that ends early.
  bool is_truncated() const { return is_truncated_; }

 private:
  enum class Encoding { kUtf8, kUtf16LittleEndian, kUtf16BigEndian };

  void read_raw_chunk();
  void decode_chunk();

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string chunk_;
  Encoding encoding_ = Encoding::kUtf8;
  std::string undecoded_bytes_;  // A high surrogate at the end of the last chunk
  bool is_head_pending_ = true;
  bool is_truncated_ = false;
};

}  // namespace jvmwatch
