#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;
struct pcre2_real_match_data_8;

namespace jvmwatch {

// A compiled PCRE2 pattern for valid UTF-8. Not thread-safe: matches share one buffer.
class Regex {
 public:
  using Groups = std::vector<std::string_view>;  // An unset group is empty

  // Throws std::runtime_error if PCRE2 rejects `pattern`.
  explicit Regex(const std::string& pattern);

  // Throws std::runtime_error if the search exceeds PCRE2's backtracking limit.
  bool search(std::string_view subject, Groups* groups = nullptr) const;

 private:
  std::unique_ptr<pcre2_real_code_8, void (*)(pcre2_real_code_8*)> code_;
  std::unique_ptr<pcre2_real_match_data_8, void (*)(pcre2_real_match_data_8*)> match_data_;
};

}  // namespace jvmwatch
