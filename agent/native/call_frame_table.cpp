#include "agent/native/call_frame_table.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "agent/hotspot/object_layout.h"

namespace jvmwatch {
namespace {

// DWARF register numbers.
#ifdef __aarch64__
constexpr uint64_t kFramePointerRegister = 29, kReturnAddressRegister = 30, kStackPointerRegister = 31;
#else
constexpr uint64_t kFramePointerRegister = 6, kStackPointerRegister = 7, kReturnAddressRegister = 16;
#endif

// DW_CFA_*. The last three have an operand in their low 6 bits.
enum class FrameOpcode : uint8_t {
  kNop = 0x00,
  kAdvanceLocation1 = 0x02,
  kAdvanceLocation2 = 0x03,
  kAdvanceLocation4 = 0x04,
  kOffsetExtended = 0x05,
  kRestoreExtended = 0x06,
  kRememberState = 0x0A,
  kRestoreState = 0x0B,
  kDefineCfa = 0x0C,
  kDefineCfaRegister = 0x0D,
  kDefineCfaOffset = 0x0E,
  kNegateReturnAddressState = 0x2D,
  kArgumentsSize = 0x2E,
  kAdvanceLocation = 0x40,
  kOffset = 0x80,
  kRestore = 0xC0,
};

struct DwarfReader {
  // Covers the entry that starts at `address`, after its length field.
  explicit DwarfReader(uintptr_t address) : cursor(address + 4), end(cursor + read_memory<uint32_t>(address)) {}

  template <typename T>
  T read_fixed() {
    cursor += sizeof(T);
    return read_memory<T>(cursor - sizeof(T));
  }

  uint64_t read_leb128(bool is_signed = false) {
    uint64_t value = 0;
    for (int shift = 7; shift < 64; shift += 7) {
      const auto byte = read_fixed<uint8_t>();
      value |= uint64_t{byte & 0x7FU} << (shift - 7);
      if (byte < 0x80) return is_signed && byte >= 0x40 ? value | UINT64_MAX << shift : value;
    }
    return value;
  }

  void skip_block() {
    const uint64_t byte_count = read_leb128();
    cursor += byte_count;
  }

  uintptr_t cursor, end;
};

// Executes call frame instructions up to one location.
class FrameProgram {
 public:
  FrameProgram(uint64_t target_offset, uint64_t code_factor, int64_t data_factor)
      : target_offset_(target_offset), code_factor_(code_factor), data_factor_(data_factor) {}

  std::optional<FrameRule> run(DwarfReader common, DwarfReader function) {
    if (!run_instructions(common)) return std::nullopt;
    initial_rule_ = rule_;
    return run_instructions(function) ? std::optional(rule_) : std::nullopt;
  }

 private:
  bool run_instructions(DwarfReader& reader) {
    while (reader.cursor < reader.end && offset_ <= target_offset_) {
      if (!run_instruction(reader)) return false;
    }
    return true;
  }

  bool run_instruction(DwarfReader& reader) {
    using enum FrameOpcode;
    const auto byte = reader.read_fixed<uint8_t>();
    const auto opcode = static_cast<FrameOpcode>(byte < 0x40 ? byte : byte & 0xC0);
    const auto read_register = [&] { return byte < 0x40 ? reader.read_leb128() : byte & 0x3FU; };
    switch (opcode) {
      case kNop:
      case kNegateReturnAddressState:
        return true;
      case kAdvanceLocation:
        return advance_location(byte & 0x3FU);
      case kAdvanceLocation1:
        return advance_location(reader.read_fixed<uint8_t>());
      case kAdvanceLocation2:
        return advance_location(reader.read_fixed<uint16_t>());
      case kAdvanceLocation4:
        return advance_location(reader.read_fixed<uint32_t>());
      case kOffset:
      case kOffsetExtended: {
        const uint64_t number = read_register();
        const auto offset = static_cast<int64_t>(reader.read_leb128()) * data_factor_;
        return set_saved_offset(number, {.frame_pointer_offset = offset, .return_address_offset = offset});
      }
      case kRestore:
      case kRestoreExtended:
        return set_saved_offset(read_register(), initial_rule_);
      case kRememberState:
        if (saved_count_ == saved_rules_.size()) return false;
        saved_rules_[saved_count_++] = rule_;
        return true;
      case kRestoreState:
        if (saved_count_ == 0) return false;
        rule_ = saved_rules_[--saved_count_];
        return true;
      case kDefineCfa:
        if (!set_cfa_register(read_register())) return false;
        [[fallthrough]];
      case kDefineCfaOffset:
        rule_.cfa_offset = static_cast<int64_t>(reader.read_leb128());
        return true;
      case kDefineCfaRegister:
        return set_cfa_register(read_register());
      case kArgumentsSize:
        reader.read_leb128();
        return true;
    }
    return false;
  }

  bool advance_location(uint64_t delta) {
    offset_ += delta * code_factor_;
    return true;
  }

  bool set_saved_offset(uint64_t number, const FrameRule& source) {
    if (number == kFramePointerRegister) rule_.frame_pointer_offset = source.frame_pointer_offset;
    if (number == kReturnAddressRegister) rule_.return_address_offset = source.return_address_offset;
    return true;
  }

  bool set_cfa_register(uint64_t number) {
    rule_.is_based_on_frame_pointer = number == kFramePointerRegister;
    return number == kFramePointerRegister || number == kStackPointerRegister;
  }

  const uint64_t target_offset_, code_factor_;
  const int64_t data_factor_;
  uint64_t offset_ = 0;
  FrameRule rule_, initial_rule_;
  std::array<FrameRule, 4> saved_rules_;
  size_t saved_count_ = 0;
};

// Both fields are relative to the header.
struct FunctionIndexEntry {
  int32_t start, description;
};

}  // namespace

std::optional<FrameRule> find_frame_rule(uintptr_t header, uintptr_t pc) {
  // Version 1, with the 32-bit encodings that all linkers write.
  constexpr uint32_t kHeaderFormat = 0x3B031B01;
  if (read_memory<uint32_t>(header) != kHeaderFormat) return std::nullopt;
  const std::span index(reinterpret_cast<const FunctionIndexEntry*>(header + 12), read_memory<uint32_t>(header + 8));
  const auto next = std::ranges::upper_bound(index, static_cast<int64_t>(pc - header), {},
                                             [](const FunctionIndexEntry& entry) { return int64_t{entry.start}; });
  if (next == index.begin()) return std::nullopt;
  const uintptr_t start = header + next[-1].start;

  DwarfReader function(header + next[-1].description);
  DwarfReader common(function.cursor - read_memory<uint32_t>(function.cursor));
  function.cursor += 4;
  // The start differs from the index if the entry has an unusual pointer encoding.
  const uintptr_t start_field = function.cursor;
  if (start_field + function.read_fixed<int32_t>() != start || pc - start >= function.read_fixed<uint32_t>()) {
    return std::nullopt;
  }
  common.cursor += 5;  // The ID and the version
  const std::string_view augmentation = reinterpret_cast<const char*>(common.cursor);
  if (!augmentation.starts_with('z')) return std::nullopt;
  common.cursor += augmentation.size() + 1;
  const uint64_t code_factor = common.read_leb128();
  const auto data_factor = static_cast<int64_t>(common.read_leb128(true));
  if (common.read_leb128() != kReturnAddressRegister) return std::nullopt;
  common.skip_block();
  function.skip_block();
  return FrameProgram(pc - start, code_factor, data_factor).run(common, function);
}

}  // namespace jvmwatch
