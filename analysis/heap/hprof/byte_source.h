#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "os/file.h"

namespace jvmwatch::heap {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Returns less than `output.size()` only at the end of the input. Sequential reads are fastest.
  virtual size_t read(uint64_t offset, std::span<char> output) = 0;

  // The same, but thread-safe and without progress. Returns less after an error, and 0 if the source is sequential.
  virtual size_t read_concurrently(uint64_t /*offset*/, std::span<char> /*output*/) const noexcept { return 0; }

  // Called with the offset of each read in the underlying file.
  std::function<void(uint64_t)> on_progress;
};

// Reads a regular file, decompressing it if it is gzipped. A truncated gzip stream gives its valid prefix.
std::unique_ptr<ByteSource> open_byte_source(FileDescriptor file);

}  // namespace jvmwatch::heap
