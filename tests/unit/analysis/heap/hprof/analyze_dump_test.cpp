#include "analysis/heap/hprof/analyze_dump.h"

#include <gmock/gmock.h>

#include <random>

namespace jvmwatch::heap {
namespace {

using testing::HasSubstr;

class StringSource : public ByteSource {
 public:
  explicit StringSource(std::string_view bytes) : bytes_(bytes) {}

  size_t read(uint64_t offset, std::span<char> output) override { return read_concurrently(offset, output); }
  size_t read_concurrently(uint64_t offset, std::span<char> output) const noexcept override {
    if (offset >= bytes_.size()) return 0;
    const size_t count = std::min<size_t>(output.size(), bytes_.size() - offset);
    std::memcpy(output.data(), bytes_.data() + offset, count);
    return count;
  }

 private:
  std::string_view bytes_;
};

std::string encode_big_endian(uint64_t value, int bytes = 8) {
  std::string result;
  while (bytes-- > 0) result += static_cast<char>(value >> 8 * bytes);
  return result;
}

std::string encode_hprof_record(char tag, const std::string& body) {
  return tag + encode_big_endian(0, 4) + encode_big_endian(body.size(), 4) + body;
}

constexpr uint64_t kSegmentCount = 6;
constexpr uint64_t kNodesPerSegment = 2000;
constexpr uint64_t kNodeCount = kSegmentCount * kNodesPerSegment;
constexpr uint64_t kNodeClass = 8;

// The segments are a terabyte apart, so a reference to another one does not fit into a slot.
uint64_t get_node_address(uint64_t node) {
  return ((node / kNodesPerSegment + 1) << 40) + node % kNodesPerSegment * 24;
}

std::string encode_node(uint64_t node, uint64_t first_target, uint64_t second_target) {
  return '\x21' + encode_big_endian(get_node_address(node)) + encode_big_endian(0, 4) + encode_big_endian(kNodeClass) +
         encode_big_endian(16, 4) + encode_big_endian(first_target) + encode_big_endian(second_target);
}

// A chain of nodes from one root, each with a second reference to a random node. `extra` ends the fourth segment.
std::string encode_chain_dump(const std::string& extra = {}) {
  const std::string field = encode_big_endian(1) + '\2';
  std::string file = std::string("JAVA PROFILE 1.0.2") + '\0' + encode_big_endian(8, 4) + encode_big_endian(0);
  file += encode_hprof_record(0x1C, '\x20' + encode_big_endian(kNodeClass) + std::string(61, '\0') + '\2' + field +
                                        field + '\xFF' + encode_big_endian(get_node_address(0)));
  std::mt19937 random(1);
  for (uint64_t segment = 0; segment < kSegmentCount; ++segment) {
    std::string body;
    for (uint64_t node = segment * kNodesPerSegment; node < (segment + 1) * kNodesPerSegment; ++node) {
      body += encode_node(node, get_node_address(node + 1), get_node_address(random() % kNodeCount));
    }
    file += encode_hprof_record(0x1C, segment == 3 ? body + extra : body);
  }
  return file + encode_hprof_record(0x2C, "");
}

v1::HeapAnalysis analyze_bytes(std::string_view file, unsigned worker_count) {
  StringSource source(file);
  return analyze_dump(source, {{worker_count}});
}

std::string get_dump_error(std::string_view file, unsigned worker_count) {
  try {
    analyze_bytes(file, worker_count);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return {};
}

TEST(AnalyzeDump, ResolvesReferencesAcrossSegmentsWithAnyWorkerCount) {
  const std::string file = encode_chain_dump();
  for (const unsigned worker_count : {1, 3}) {
    const v1::HeapAnalysis analysis = analyze_bytes(file, worker_count);
    EXPECT_EQ(analysis.objects(), kNodeCount + 1);
    EXPECT_EQ(analysis.unreachable_objects(), 0);
    EXPECT_EQ(analysis.classes(0).retained_bytes(), 24 * kNodeCount);
  }
}

TEST(AnalyzeDump, ReadsRootBetweenParallelSegments) {
  const std::string unreferenced_node = encode_node(kNodeCount + 1, 0, 0);
  EXPECT_EQ(analyze_bytes(encode_chain_dump(unreferenced_node), 3).unreachable_objects(), 1);
  const std::string root = '\xFF' + encode_big_endian(get_node_address(kNodeCount + 1));
  EXPECT_EQ(analyze_bytes(encode_chain_dump(unreferenced_node + root), 3).objects(), kNodeCount + 2);
}

TEST(AnalyzeDump, UsesLastRecordOfDuplicateAddress) {
  const v1::HeapAnalysis analysis = analyze_bytes(encode_chain_dump(encode_node(0, 0, 0)), 3);
  EXPECT_EQ(analysis.objects(), 2);
  EXPECT_EQ(analysis.unreachable_objects(), kNodeCount - 1);
}

TEST(AnalyzeDump, TruncatedResultIsIndependentOfWorkerCount) {
  const std::string file = encode_chain_dump();
  const std::string prefix = file.substr(0, file.size() * 3 / 5);
  for (const std::string& truncated : {prefix, prefix + std::string(file.size() - prefix.size(), '\0')}) {
    const v1::HeapAnalysis analysis = analyze_bytes(truncated, 3);
    EXPECT_TRUE(analysis.truncated());
    EXPECT_NEAR(analysis.objects(), kNodeCount * 0.6, 3);
    EXPECT_EQ(analysis.objects(), analyze_bytes(truncated, 1).objects());
  }
}

TEST(AnalyzeDump, AcceptsTruncationInsideFrameRoot) {
  const std::string root = '\x03' + encode_big_endian(get_node_address(1)) + encode_big_endian(0x7E7E7E7E7E7E7E7E);
  const std::string file = encode_chain_dump(root);
  for (size_t size = root.size() - 5; size < root.size(); ++size) {
    EXPECT_TRUE(analyze_bytes(file.substr(0, file.find(root) + size), 1).truncated()) << size;
  }
}

TEST(AnalyzeDump, ErrorIsIndependentOfWorkerCount) {
  std::string invalid_address = encode_node(0, 0, 0);
  invalid_address[1] = '\x70';
  const std::pair<std::string, const char*> cases[] = {
      {"\x99", "unknown heap record type 0x99 at byte"},
      {invalid_address, "has the invalid address"},
      {encode_node(0, 0, 0).substr(0, 30), "exceeds its declared length"}};
  for (const auto& [extra, expected] : cases) {
    const std::string file = encode_chain_dump(extra);
    EXPECT_THAT(get_dump_error(file, 3), HasSubstr(expected));
    EXPECT_EQ(get_dump_error(file, 3), get_dump_error(file, 1));
  }
}

}  // namespace
}  // namespace jvmwatch::heap
