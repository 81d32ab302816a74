#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/units.h"

namespace jvmwatch {

std::string compress_gzip(std::string_view bytes, int level) {
  constexpr int kWindowBits = 14;
  constexpr int kGzipHeader = 16;
  constexpr int kMemoryLevel = 6;
  std::string compressed(bytes.size() + bytes.size() / 4 + 64, '\0');
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size()),
                  .next_out = reinterpret_cast<Bytef*>(compressed.data()),
                  .avail_out = static_cast<uInt>(compressed.size())};
  int status = deflateInit2(&stream, level, Z_DEFLATED, kWindowBits + kGzipHeader, kMemoryLevel, 0);
  if (status == Z_OK) status = deflate(&stream, Z_FINISH);
  compressed.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw_error("cannot compress {} bytes: {}", bytes.size(), zError(status));
  return compressed;
}

std::string read_maybe_gzipped(const std::string& path, size_t max_bytes) {
  std::string bytes = read_maybe_gzipped_prefix(path, max_bytes + 1);
  if (bytes.size() > max_bytes) throw_error("{} exceeds the size limit of {}", path, format_bytes(max_bytes));
  return bytes;
}

std::string read_maybe_gzipped_prefix(const std::string& path, size_t max_bytes) {
  constexpr size_t kMaxChunkBytes = 256 * kKiB;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw_system_error("cannot open {}", path);
  std::string bytes;
  for (int count = 1; count > 0 && bytes.size() < max_bytes;) {
    const size_t size = bytes.size(), chunk_bytes = std::min(kMaxChunkBytes, max_bytes - size);
    bytes.resize(size + chunk_bytes);
    count = gzread(file.get(), bytes.data() + size, static_cast<unsigned>(chunk_bytes));
    if (count < 0) throw_error("cannot read {}", gzerror(file.get(), nullptr));
    bytes.resize(size + count);
  }
  return bytes;
}

}  // namespace jvmwatch
