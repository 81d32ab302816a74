#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "jvmwatch/v1/flags.pb.h"

namespace jvmwatch {

// A JVM's -XX flags by name. A missing flag is disabled, empty and not set by the user.
class FlagTable {
 public:
  FlagTable() = default;
  // Parses the output of "VM.flags -all". JDK 8 prints no origins, so `jvm_arguments` identifies the user's flags.
  explicit FlagTable(std::string_view listing, std::string_view jvm_arguments = {});

  // Parses the output of "VM.flags", which also has the diagnostic flags that the JVM changed without unlocking them.
  void add_hidden_flags(std::string_view changed_flags);

  void set_flag(const std::string& name, std::string value, v1::FlagOrigin origin);

  bool has_flag(std::string_view name) const { return flags_.contains(name); }
  bool is_enabled(std::string_view name) const { return get_value(name) == "true"; }
  bool is_set_by_user(std::string_view name) const;
  std::string_view get_value(std::string_view name) const;
  std::optional<double> get_number(std::string_view name) const;

  const std::map<std::string, v1::Flag, std::less<>>& get_flags() const { return flags_; }

 private:
  std::map<std::string, v1::Flag, std::less<>> flags_;
};

bool is_user_origin(v1::FlagOrigin origin);

}  // namespace jvmwatch
