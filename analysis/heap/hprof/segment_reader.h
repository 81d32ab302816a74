#pragma once

#include "analysis/heap/hprof/record_encoder.h"
#include "os/workers.h"

namespace jvmwatch::heap {

// Encodes heap dump segments in parallel. From JDK 15 on, a dump has a segment for each megabyte.
//
// It takes only segments that consist of well-formed objects, and appends them in file order. All others are left to
// the sequential parser, so neither the result nor an error depends on the number of workers.
class SegmentReader {
 public:
  SegmentReader(ByteSource& source, Dump& dump, ClassTable& classes, const Workers& workers)
      : source_(source), dump_(dump), classes_(classes), workers_(workers) {}

  // Encodes the segments from `offset` on, and returns the offset of the first record that it left.
  uint64_t read_segments(uint64_t offset);

 private:
  struct Worker {
    Worker(const Dump& dump, ClassTable& classes) : encoder(dump, classes, records) {}

    ObjectRecords records;
    RecordEncoder encoder;
    Buffer<char> window;
  };

  // Returns the size of the record at `offset`, or 0 unless it is a segment that a worker can take.
  uint64_t read_segment_size(uint64_t offset) const;
  bool encode_segment(Worker& worker, uint64_t start, uint64_t end) const;
  bool wait_for_earlier_segments(uint64_t start) const;
  void run_worker(unsigned index);

  ByteSource& source_;
  Dump& dump_;
  ClassTable& classes_;
  const Workers& workers_;
  std::deque<CacheLinePadded<Worker>> worker_states_;
  SpinLock lock_;
  uint64_t next_offset_ = 0;  // Of the first segment that no worker has taken; guarded by `lock_`
  std::atomic<uint64_t> appended_offset_ = 0;
  std::atomic<bool> is_stopped_ = false;
};

}  // namespace jvmwatch::heap
