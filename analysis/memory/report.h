#pragma once

#include "analysis/memory/evidence.h"

namespace jvmwatch {

constexpr uint32_t kReportFormatVersion = 1;
constexpr size_t kMaxReportBytes = 900'000;

// For a failure or a warning, diagnoses its resource. Otherwise diagnoses every resource and reports the most severe.
v1::Report make_report(const Evidence& evidence);

// Marks `report` as the last state of a JVM that has exited. An unclean exit also changes the headline and notes.
void record_exit_kind(v1::Report& report, v1::Ending exit_kind);

}  // namespace jvmwatch
