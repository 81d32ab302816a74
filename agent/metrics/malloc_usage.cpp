#include "agent/metrics/malloc_usage.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "base/text.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

constexpr int kMinGlibcMinorVersion = 33;
constexpr int kFirstGlibcMinorVersionWithoutFastBins = 43;
constexpr size_t kMaxArenas = 4096;

// glibc's malloc_chunk.
struct MallocChunk {
  int64_t get_size() const { return static_cast<int64_t>(size_and_flags & ~uint64_t{7}); }

  uint64_t previous_size, size_and_flags;
  uintptr_t forward, back;
};

// glibc's malloc_state, from its `top` member on. The fast bins precede it.
struct MallocArena {
  // The head of a circular list. Chunks link to it as if it were the `forward` and `back` of a MallocChunk.
  struct Bin {
    uintptr_t forward, back;
  };
  using FastBins = std::array<uintptr_t, 10>;
  static constexpr size_t kBinCount = 127;

  static uintptr_t get_bin_chunk(uintptr_t arena, size_t index) { return arena + index * sizeof(Bin); }

  uintptr_t top, last_remainder;
  std::array<Bin, kBinCount> bins;
  std::array<uint32_t, 4> bin_map;
  uintptr_t next, next_free;  // These point to the start of a malloc_state
  uint64_t attached_threads, system_bytes, max_system_bytes;
};

// The mmap counters in glibc's malloc_par. The mapped bytes and their peak follow at the next multiple of 8.
struct MallocMappingCounts {
  static constexpr int32_t kDefaultCountLimit = 65536;

  int32_t count, count_limit, peak_count, has_fixed_threshold;
};

// Copies memory through a pipe, so that an invalid address fails with EFAULT. Unlike process_vm_readv and
// /proc/self/mem, this is allowed by seccomp profiles and in a non-dumpable process, and takes no mmap lock.
class FaultProofReader {
 public:
  FaultProofReader() {
    if (int descriptors[2]; pipe2(descriptors, O_CLOEXEC | O_NONBLOCK) == 0) {
      read_end_ = FileDescriptor(descriptors[0]);
      write_end_ = FileDescriptor(descriptors[1]);
    }
  }

  bool is_open() const { return static_cast<bool>(read_end_); }

  template <typename T>
  std::optional<T> read_value(uintptr_t address) const {
    T value;
    // The raw system call bypasses sanitizers, which would report reads of free chunks.
    const long written_bytes = syscall(SYS_write, write_end_.get(), address, sizeof value);
    const ssize_t read_bytes = read(read_end_.get(), &value, sizeof value);  // Also drains a partial write
    return written_bytes == sizeof value && read_bytes == sizeof value ? std::optional(value) : std::nullopt;
  }

 private:
  FileDescriptor read_end_, write_end_;
};

// The addresses of glibc's private variables.
struct MallocLayout {
  uintptr_t main_arena = 0;
  uintptr_t mapped_bytes = 0;
  size_t top_offset = 0;  // In a malloc_state
  bool has_fast_bins = false;
};

// Returns the initialized, writable data of the library that contains `address`.
std::span<const std::byte> find_data_segment(const void* address) {
  struct Search {
    uintptr_t address;
    std::span<const std::byte> data;
  } search{reinterpret_cast<uintptr_t>(address), {}};
  const auto check_library = [](dl_phdr_info* library, size_t, void* context) {
    Search& state = *static_cast<Search*>(context);
    std::span<const std::byte> data;
    bool is_match = false;
    for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      const uintptr_t start = library->dlpi_addr + segment.p_vaddr;
      is_match = is_match || state.address - start < segment.p_memsz;
      if ((segment.p_flags & PF_W) != 0) data = {reinterpret_cast<const std::byte*>(start), segment.p_filesz};
    }
    if (is_match) state.data = data;
    return is_match ? 1 : 0;
  };
  dl_iterate_phdr(check_library, &search);
  return search.data;
}

// Returns the offset of `top` for which the `next` pointers from `arena` lead back to it, or 0.
size_t find_top_offset(const FaultProofReader& reader, uintptr_t arena, bool has_fast_bins) {
  // The mutex and the flags take 8 or 16 bytes.
  for (const size_t header_bytes : {8, 16}) {
    const size_t offset = header_bytes + (has_fast_bins ? sizeof(MallocArena::FastBins) : 0);
    uintptr_t current = arena;
    for (size_t count = 0; count < kMaxArenas; ++count) {
      const auto next = reader.read_value<uintptr_t>(current + offsetof(MallocArena, next));
      if (!next) break;
      current = *next + offset;
      if (current == arena) return offset;
    }
  }
  return 0;
}

uintptr_t align_to_word(uintptr_t address) { return (address + 7) / 8 * 8; }

// Returns the address of malloc_par::mmapped_mem, or 0 unless exactly one location in `data` matches.
uintptr_t find_mapped_bytes(const FaultProofReader& reader, std::span<const std::byte> data) {
  const auto start = reinterpret_cast<uintptr_t>(data.data());
  std::vector<uintptr_t> matches;
  for (uintptr_t address = align_to_word(start); address < start + data.size(); address += sizeof(int32_t)) {
    const auto counts = reader.read_value<MallocMappingCounts>(address);
    if (!counts || counts->count_limit != MallocMappingCounts::kDefaultCountLimit) continue;
    if (counts->count < 0 || counts->peak_count < 0 || (counts->has_fixed_threshold & ~1) != 0) continue;
    const uintptr_t bytes_address = align_to_word(address + sizeof(MallocMappingCounts));
    const auto sizes = reader.read_value<std::array<uint64_t, 2>>(bytes_address);
    if (sizes && ((*sizes)[0] | (*sizes)[1]) % getpagesize() == 0) matches.push_back(bytes_address);
  }
  return matches.size() == 1 ? matches[0] : 0;
}

// Searches libc's data. With another allocator the main arena is uninitialized, and is not found.
std::optional<MallocLayout> find_malloc_layout(const FaultProofReader& reader) {
  void* const get_version = dlsym(RTLD_DEFAULT, "gnu_get_libc_version");
  if (get_version == nullptr) return std::nullopt;
  const std::string_view version = reinterpret_cast<const char* (*)()>(get_version)();
  const uint64_t minor_version = version.starts_with("2.") ? parse_leading_number(version.substr(2)) : 0;
  if (minor_version < kMinGlibcMinorVersion) return std::nullopt;
  const std::span data = find_data_segment(version.data());
  const auto start = reinterpret_cast<uintptr_t>(data.data());
  MallocLayout layout{.mapped_bytes = find_mapped_bytes(reader, data),
                      .has_fast_bins = minor_version < kFirstGlibcMinorVersionWithoutFastBins};
  for (uintptr_t address = align_to_word(start); address + sizeof(MallocChunk) <= start + data.size(); address += 8) {
    // The last bin is never used, so it always links to itself. Only the last such match leads to a ring of arenas.
    if (const auto chunk = reader.read_value<MallocChunk>(address);
        chunk && chunk->forward == address && chunk->back == address) {
      const uintptr_t arena = address - MallocArena::get_bin_chunk(0, MallocArena::kBinCount - 1);
      if (const size_t offset = find_top_offset(reader, arena, layout.has_fast_bins); offset != 0) {
        layout.main_arena = arena;
        layout.top_offset = offset;
      }
    }
  }
  return layout.main_arena != 0 && layout.mapped_bytes != 0 ? std::optional(layout) : std::nullopt;
}

// Sums the free chunks of arenas that other threads are changing.
class FreeListWalker {
 public:
  FreeListWalker(const FaultProofReader& reader, ThreadCpuTime deadline) : reader_(reader), deadline_(deadline) {}

  // Returns nullopt after the deadline.
  std::optional<int64_t> sum_free_bytes(uintptr_t arena, bool has_fast_bins) {
    int64_t free_bytes = 0;
    const auto add_with_retries = [&](const auto& try_sum) {
      std::optional<int64_t> bytes;
      while (!is_expired_ && !(bytes = try_sum())) {
      }
      free_bytes += bytes.value_or(0);
    };
    add_with_retries([&] { return try_read_top_size(arena); });
    // The unsorted bin comes first, so a chunk that leaves it during the walk is found in a later bin.
    for (size_t index = 0; index < MallocArena::kBinCount; ++index) {
      add_with_retries([&] { return try_sum_bin(arena, MallocArena::get_bin_chunk(arena, index)); });
    }
    for (size_t index = 0; has_fast_bins && index < std::tuple_size_v<MallocArena::FastBins>; ++index) {
      add_with_retries([&] { return try_sum_fast_bin(arena, index); });
    }
    return is_expired_ ? std::nullopt : std::optional(free_bytes);
  }

 private:
  template <typename T>
  std::optional<T> read_before_deadline(uintptr_t address) {
    constexpr uint64_t kReadsPerClockCheck = 256;
    if (++read_count_ % kReadsPerClockCheck == 0 && ThreadCpuClock::now() >= deadline_) is_expired_ = true;
    return is_expired_ ? std::nullopt : reader_.read_value<T>(address);
  }

  // The three functions below return nullopt if they detect a concurrent change.

  std::optional<int64_t> try_read_top_size(uintptr_t arena) {
    const auto top = read_before_deadline<uintptr_t>(arena);
    if (top == arena) return 0;  // The initial value, before the arena has any memory
    const auto chunk = top ? read_before_deadline<MallocChunk>(*top) : std::nullopt;
    if (!chunk || read_before_deadline<uintptr_t>(arena) != top) return std::nullopt;
    return chunk->get_size();
  }

  std::optional<int64_t> try_sum_bin(uintptr_t arena, uintptr_t head) {
    auto chunk = read_before_deadline<MallocChunk>(head);
    int64_t bytes = 0;
    for (uintptr_t previous = head; chunk && chunk->forward != head;) {
      const uintptr_t address = chunk->forward;
      chunk = read_before_deadline<MallocChunk>(address);
      // A chunk that has moved to another bin leads to that bin's head, which is not a chunk.
      const bool is_other_head = address - arena < sizeof(MallocArena);
      if (!chunk || chunk->back != previous || is_other_head) return std::nullopt;
      bytes += chunk->get_size();
      previous = address;
    }
    return chunk ? std::optional(bytes) : std::nullopt;
  }

  // A singly linked list of chunks of one size. Each link is XORed with its own address shifted right by 12.
  std::optional<int64_t> try_sum_fast_bin(uintptr_t arena, size_t index) {
    const auto chunk_bytes = static_cast<int64_t>((index + 2) * 16);
    const auto first =
        read_before_deadline<uintptr_t>(arena - sizeof(MallocArena::FastBins) + index * sizeof(uintptr_t));
    if (!first) return std::nullopt;
    int64_t bytes = 0;
    for (uintptr_t address = *first; address != 0; bytes += chunk_bytes) {
      const auto chunk = read_before_deadline<MallocChunk>(address);
      if (!chunk || chunk->get_size() != chunk_bytes) return std::nullopt;
      address = chunk->forward ^ ((address + offsetof(MallocChunk, forward)) >> 12);
    }
    return bytes;
  }

  const FaultProofReader& reader_;
  const ThreadCpuTime deadline_;
  uint64_t read_count_ = 0;
  bool is_expired_ = false;
};

}  // namespace

std::optional<MallocUsage> read_malloc_usage(Duration cpu_budget) {
  const FaultProofReader reader;
  if (!reader.is_open()) return std::nullopt;
  static const std::optional<MallocLayout> layout = find_malloc_layout(reader);
  const auto mapped_bytes = layout ? reader.read_value<int64_t>(layout->mapped_bytes) : std::nullopt;
  if (!mapped_bytes) return std::nullopt;
  FreeListWalker walker(reader, ThreadCpuClock::now() + cpu_budget);
  MallocUsage usage{.in_use_bytes = *mapped_bytes};
  uintptr_t arena = layout->main_arena;
  do {
    const auto free_bytes = walker.sum_free_bytes(arena, layout->has_fast_bins);
    const auto state = reader.read_value<MallocArena>(arena);
    if (!free_bytes || !state) return std::nullopt;
    // The arena may have grown or shrunk during the walk.
    const auto system_bytes = static_cast<int64_t>(state->system_bytes);
    usage.free_bytes += std::min(*free_bytes, system_bytes);
    usage.in_use_bytes += system_bytes - std::min(*free_bytes, system_bytes);
    arena = state->next + layout->top_offset;
  } while (arena != layout->main_arena);
  return usage;
}

}  // namespace jvmwatch
