#include "analysis/heap/hprof/byte_source.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <vector>

#include "base/error.h"

namespace jvmwatch::heap {
namespace {

size_t read_at(const FileDescriptor& file, uint64_t offset, std::span<char> output) {
  size_t total_bytes = 0;
  while (total_bytes < output.size()) {
    const ssize_t count =
        pread(file.get(), output.data() + total_bytes, output.size() - total_bytes, offset + total_bytes);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_system_error("cannot read at offset {}", offset + total_bytes);
    if (count > 0) total_bytes += count;
  }
  return total_bytes;
}

class PlainFile : public ByteSource {
 public:
  explicit PlainFile(FileDescriptor file) : file_(std::move(file)) {}

  size_t read(uint64_t offset, std::span<char> output) override {
    if (on_progress) on_progress(offset);
    return read_at(file_, offset, output);
  }

  size_t read_concurrently(uint64_t offset, std::span<char> output) const noexcept override {
    return std::max<ssize_t>(pread(file_.get(), output.data(), output.size(), offset), 0);
  }

 private:
  FileDescriptor file_;
};

// The JVM compresses each megabyte separately, so a backward seek restarts at the nearest gzip member.
class GzipFile : public ByteSource {
 public:
  explicit GzipFile(FileDescriptor file) : file_(std::move(file)) {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw_error("inflateInit2 failed");
  }
  GzipFile(const GzipFile&) = delete;
  ~GzipFile() override { inflateEnd(&stream_); }

  size_t read(uint64_t offset, std::span<char> output) override {
    const StreamPosition member = std::ranges::upper_bound(members_, offset, {}, &StreamPosition::inflated)[-1];
    if (offset < position_.inflated || member.inflated > position_.inflated) {
      inflateReset(&stream_);
      stream_.avail_in = 0;
      position_ = member;
    }
    while (position_.inflated < offset) {
      if (inflate_into(output.first(std::min<uint64_t>(output.size(), offset - position_.inflated))) == 0) return 0;
    }
    return inflate_into(output);
  }

 private:
  struct StreamPosition {
    uint64_t compressed = 0;
    uint64_t inflated = 0;
  };

  size_t inflate_into(std::span<char> output) {
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = output.size();
    while (stream_.avail_out != 0) {
      if (stream_.avail_in == 0) {
        if (on_progress) on_progress(position_.compressed);
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        stream_.avail_in = read_at(file_, position_.compressed, input_);
      }
      const StreamPosition available{stream_.avail_in, stream_.avail_out};
      const int status = inflate(&stream_, Z_NO_FLUSH);
      position_.compressed += available.compressed - stream_.avail_in;
      position_.inflated += available.inflated - stream_.avail_out;
      if (status == Z_STREAM_END) {
        inflateReset(&stream_);
        if (position_.inflated > members_.back().inflated) members_.push_back(position_);
      } else if (status == Z_BUF_ERROR || (status != Z_OK && members_.size() > 1 && stream_.total_out == 0)) {
        break;  // Truncated, or followed by padding
      } else if (status != Z_OK) {
        throw_error("the gzip stream is corrupt near byte {}: {}", position_.compressed,
                    stream_.msg != nullptr ? stream_.msg : "");
      }
    }
    return output.size() - stream_.avail_out;
  }

  FileDescriptor file_;
  z_stream stream_{};
  std::vector<char> input_ = std::vector<char>(size_t{1} << 18);
  std::vector<StreamPosition> members_{{}};
  StreamPosition position_;
};

}  // namespace

std::unique_ptr<ByteSource> open_byte_source(FileDescriptor file) {
  char magic[2] = {};
  read_at(file, 0, magic);
  if (magic[0] == '\x1f' && magic[1] == '\x8b') return std::make_unique<GzipFile>(std::move(file));
  return std::make_unique<PlainFile>(std::move(file));
}

}  // namespace jvmwatch::heap
