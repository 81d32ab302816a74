#include "analysis/heap/hprof/segment_reader.h"

#include "analysis/heap/hprof/input.h"

namespace jvmwatch::heap {
namespace {

constexpr size_t kSegmentHeaderBytes = 9;
constexpr uint64_t kMinFirstSegmentBytes = 1 << 16;  // Less is not worth starting the threads
constexpr uint64_t kMaxSegmentBytes = 1 << 23;       // Bounds the memory of a worker

}  // namespace

uint64_t SegmentReader::read_segments(uint64_t offset) {
  if (workers_.count == 1 || read_segment_size(offset) < kMinFirstSegmentBytes) return offset;
  worker_states_.clear();
  for (unsigned index = 0; index < workers_.count; ++index) worker_states_.emplace_back(dump_, classes_);
  appended_offset_ = next_offset_ = offset;
  is_stopped_ = false;
  workers_.run_parallel([&](unsigned index) { run_worker(index); });
  return appended_offset_;
}

uint64_t SegmentReader::read_segment_size(uint64_t offset) const {
  char header[kSegmentHeaderBytes + 1];
  if (source_.read_concurrently(offset, header) < sizeof header || header[0] != kHeapDumpSegment) return 0;
  const uint64_t length = load_big_endian32(header + 5);
  const uint8_t first_tag = header[kSegmentHeaderBytes];
  const bool starts_with_object = first_tag >= kInstanceDump && first_tag <= kPrimitiveArrayDump;
  return starts_with_object && length != 0 && length <= kMaxSegmentBytes ? kSegmentHeaderBytes + length : 0;
}

bool SegmentReader::encode_segment(Worker& worker, uint64_t start, uint64_t end) const {
  const auto encode_window = [&](uint64_t offset, uint64_t bytes) {
    worker.window.resize(bytes);
    return worker.encoder.encode_objects({worker.window.begin(), source_.read_concurrently(offset, worker.window)},
                                         offset);
  };
  uint64_t offset = start + kSegmentHeaderBytes;
  while (offset < end) {
    uint64_t size = encode_window(offset, std::min<uint64_t>(end - offset, Input::kChunkBytes));
    if (size == 0 && end - offset > Input::kChunkBytes) size = encode_window(offset, end - offset);
    if (size == 0) return false;
    offset += size;
  }
  return offset == end;
}

// Returns false if one of them was not appended.
bool SegmentReader::wait_for_earlier_segments(uint64_t start) const {
  constexpr int kMaxYields = 200;
  constexpr timespec kPollInterval = to_timespec(50us);
  for (int yield_count = 0; appended_offset_ != start; yield_count = std::min(yield_count + 1, kMaxYields)) {
    if (is_stopped_) return false;
    yield_count < kMaxYields ? sched_yield() : nanosleep(&kPollInterval, nullptr);
  }
  return true;
}

void SegmentReader::run_worker(unsigned index) {
  Worker& worker = worker_states_[index];
  try {
    while (!is_stopped_) {
      std::unique_lock lock(lock_);
      const uint64_t start = next_offset_;
      const uint64_t end = next_offset_ += read_segment_size(start);
      lock.unlock();
      if (start == end) return;
      const bool is_encoded = encode_segment(worker, start, end);
      if (!wait_for_earlier_segments(start) || !is_encoded) break;
      dump_.records.splice(worker.records);
      appended_offset_ = end;
      if (index == 0 && source_.on_progress) source_.on_progress(end);
    }
  } catch (...) {
    is_stopped_ = true;
    throw;
  }
  is_stopped_ = true;
}

}  // namespace jvmwatch::heap
