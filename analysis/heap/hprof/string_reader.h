#pragma once

#include "analysis/heap/hprof/dump.h"

namespace jvmwatch::heap {

// Rereads the file for code source locations, and for thread names, the only object contents that an analysis shows.
class StringReader {
 public:
  StringReader(ByteSource& source, const Dump& dump) : source_(source), dump_(dump) {}

  // The start of a char[] or byte[] as UTF-8; empty if the object is neither. Fastest in record order.
  std::string read(ObjectId array, bool is_utf16);

 private:
  ByteSource& source_;
  const Dump& dump_;
  std::string window_;
  uint64_t window_offset_ = 0;
};

}  // namespace jvmwatch::heap
