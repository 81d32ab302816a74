#pragma once

#include <string>
#include <vector>

#include "os/file.h"

namespace jvmwatch {

// The input of `jvmwatch heap` as a seekable file: an HPROF dump, plain or gzipped, or possibly a saved analysis.
struct HeapInput {
  FileDescriptor file;
  std::string path;                // Opens `file` for as long as that is open
  std::vector<std::string> notes;  // For the result
};

// `path` is a file, a pipe, or "-" for standard input. Pipes, archives, zstd and dumps in parts are unpacked into an
// unnamed file in $TMPDIR. Throws for a file of another kind that it recognizes. Error messages start with `path`.
HeapInput open_heap_input(const std::string& path);

}  // namespace jvmwatch
