#pragma once

#include "jvmwatch/v1/report.pb.h"
#include "proto/enum_names.h"

namespace jvmwatch {

inline std::string format_enum(v1::Verdict verdict) { return format_enum_name(Verdict_Name(verdict), "VERDICT_"); }
inline std::string format_enum(v1::Ending exit_kind) { return format_enum_name(Ending_Name(exit_kind), "ENDING_"); }
inline std::string format_enum(v1::Trigger trigger) { return format_enum_name(Trigger_Name(trigger), "TRIGGER_"); }

}  // namespace jvmwatch
