#pragma once

#include <string>
#include <string_view>

#include "analysis/flags/flag_table.h"
#include "base/error.h"

namespace jvmwatch {

struct FlagAssignment {
  std::string name, value;
};

// Parses "NAME=VALUE", "+NAME" or "-NAME", each with an optional "-XX:".
Result<FlagAssignment> parse_flag_assignment(std::string_view text);

// Returns the flag's exact name, and the value in the form that the attach operation "setflag" takes on every JDK.
// Throws if the flag is unknown or not manageable, or if the value does not have its type: JDK 8 reads "12abc" as 12.
FlagAssignment resolve_flag_assignment(const FlagTable& flags, const FlagAssignment& assignment);

}  // namespace jvmwatch
