// Every input is either analyzed with consistent totals or rejected with std::runtime_error.
#include <cstdlib>
#include <format>
#include <stdexcept>

#include "analysis/heap/hprof/analyze_dump.h"

namespace jvmwatch::heap {
namespace {

class MemorySource : public ByteSource {
 public:
  explicit MemorySource(std::string bytes) : bytes_(std::move(bytes)) {}

  size_t read(uint64_t offset, std::span<char> output) override {
    return offset < bytes_.size() ? bytes_.copy(output.data(), output.size(), offset) : 0;
  }

 private:
  std::string bytes_;
};

std::string encode_u4(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

std::string encode_record(char tag, const std::string& body) {
  return tag + encode_u4(0) + encode_u4(body.size()) + body;
}

// The start of a dump with 4-byte ids and the specially handled classes, which mutation alone would not generate.
std::string build_prefix() {
  struct Class {
    const char* name;
    uint32_t superclass;
    std::vector<std::pair<const char*, char>> fields;
  };
  const Class classes[] = {
      {"java/lang/ref/Reference", 0, {{"referent", 2}}},
      {"java/lang/ref/SoftReference", 1, {}},
      {"java/lang/ref/FinalReference", 1, {}},
      {"java/lang/String", 0, {{"value", 2}, {"coder", 8}}},
      {"java/lang/Thread", 0, {{"name", 2}}},
      {"java/nio/DirectByteBuffer", 0, {{"att", 2}, {"capacity", 10}}},
      {"java/util/HashMap$Node", 0, {{"value", 2}, {"next", 2}}},
      {"java/lang/ClassLoader", 0, {{"parent", 2}}},
      {"app/Thing", 0, {{"left", 2}, {"right", 2}}},
  };
  std::string file = std::string("JAVA PROFILE 1.0.2") + '\0' + encode_u4(4) + encode_u4(0) + encode_u4(0);
  uint32_t string_count = 0;
  const auto add_string = [&](const char* name) {
    file += encode_record(1, encode_u4(++string_count) + name);
    return encode_u4(string_count);
  };
  std::string heap;
  uint32_t id = 0;
  for (const Class& type : classes) {
    const std::string name = add_string(type.name);
    ++id;
    file += encode_record(2, encode_u4(id) + encode_u4(id) + encode_u4(0) + name);
    heap += '\x20' + encode_u4(id) + encode_u4(0) + encode_u4(type.superclass) + std::string(29, '\0') +
            static_cast<char>(type.fields.size());
    for (const auto& [field, kind] : type.fields) heap += add_string(field) + kind;
  }
  return file + encode_record(0x1C, heap);
}

// The first byte selects how the rest is used: as a file, as a heap segment, or as triples that define linked objects.
std::string build_file(std::string_view input) {
  static const std::string prefix = build_prefix();
  const int mode = input.empty() ? 0 : input[0] & 3;
  const std::string rest(input.substr(input.empty() ? 0 : 1));
  if (mode == 0) return "JAVA PROFILE 1.0.2" + rest;
  if (mode == 1) return prefix + encode_record(0x1C, rest) + encode_record(0x2C, "");
  std::string heap;
  for (size_t i = 0; i + 3 <= rest.size(); i += 3) {
    constexpr size_t kFieldBytes[] = {4, 4, 4, 5, 4, 8, 8, 4, 8};
    const auto get_byte = [&](size_t offset) { return static_cast<uint8_t>(rest[i + offset]); };
    const uint32_t kind = get_byte(0) % 12;
    const std::string address = encode_u4(10 + i / 3) + encode_u4(0);
    const std::string fields = encode_u4(get_byte(1)) + encode_u4(get_byte(2));
    if (kind < 9) {
      heap += std::format("\x21{}{}{}{}", address, encode_u4(kind + 1), encode_u4(kFieldBytes[kind]),
                          fields.substr(0, kFieldBytes[kind]));
    }
    if (kind == 9) heap += std::format("\x22{}{}{}{}", address, encode_u4(2), encode_u4(9), fields);
    if (kind == 10) heap += std::format("\x23{}{}\x08{}", address, encode_u4(3), rest.substr(i, 3));
    if (kind == 11) heap += std::format("\x08{}{}", fields, encode_u4(0));
  }
  return prefix + encode_record(0x1C, heap) + (mode == 2 ? encode_record(0x2C, "") : "");
}

void check_input(std::string_view input) {
  MemorySource source(build_file(input));
  v1::HeapAnalysis analysis;
  try {
    AnalysisOptions options{.dominator_budget_bytes = input.size() % 5 == 0 ? 0 : UINT64_MAX};
    if (input.size() % 2 == 0) {
      options.query.set_class_pattern("*[]");
      options.query.set_waste(true);
      options.query.set_threads(true);
      options.query.set_unreachable(true);
      options.query.set_index(true);
    }
    analysis = analyze_dump(source, options);
  } catch (const std::runtime_error&) {
    return;
  }
  if (analysis.dominators().retained_bytes() != analysis.bytes() || analysis.unreachable_objects() < 0) std::abort();
}

}  // namespace
}  // namespace jvmwatch::heap

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  jvmwatch::heap::check_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
