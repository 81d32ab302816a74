#include "exporters/mbeans/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "base/error.h"

namespace jvmwatch {
namespace {

[[noreturn]] void throw_pcre2_error(int error_code) {
  std::array<char, 256> message{};
  pcre2_get_error_message(error_code, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
  throw_error("{}", message.data());
}

}  // namespace

Regex::Regex(const std::string& pattern)
    : code_(nullptr, pcre2_code_free), match_data_(nullptr, pcre2_match_data_free) {
  // The interpreter's backtracking frames may take at most 16 MiB.
  const std::string limited = "(*LIMIT_HEAP=16384)" + pattern;
  int error_code = 0;
  PCRE2_SIZE error_offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(limited.data()), limited.size(), PCRE2_UTF, &error_code,
                            &error_offset, nullptr));
  if (!code_) throw_pcre2_error(error_code);
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // If this fails, the interpreter matches
  match_data_.reset(pcre2_match_data_create_from_pattern(code_.get(), nullptr));
  if (!match_data_) throw std::bad_alloc();
}

bool Regex::search(std::string_view subject, Groups* groups) const {
  const auto match = [&](uint32_t options) {
    return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(subject.data()), subject.size(), 0,
                       options | PCRE2_NO_UTF_CHECK, match_data_.get(), nullptr);
  };
  int result = match(0);
  if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = match(PCRE2_NO_JIT);
  if (result == PCRE2_ERROR_NOMATCH) return false;
  if (result < 0) throw_pcre2_error(result);
  if (groups == nullptr) return true;
  groups->assign(pcre2_get_ovector_count(match_data_.get()), {});
  const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(match_data_.get());
  for (int group = 0; group < result; ++group, offsets += 2) {
    if (offsets[0] != PCRE2_UNSET) (*groups)[group] = subject.substr(offsets[0], offsets[1] - offsets[0]);
  }
  return true;
}

}  // namespace jvmwatch
