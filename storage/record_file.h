#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "jvmwatch/v1/events.pb.h"

// The framing that Segment and RunHistory share: a format version, the run, then records as one repeated field.
namespace jvmwatch {

// Incremented only if older readers would misread a file. New fields and event types need no new version.
constexpr uint32_t kRecordingFormatVersion = 1;

struct RecordingSummary {
  v1::Run run;
  std::vector<std::string> warnings;  // Corrupt data that was skipped. A truncated last record is normal and not listed
};

std::string serialize_file_header(const v1::Run& run);

// Appends `record` with its tag and size.
void append_record(std::string& bytes, const google::protobuf::MessageLite& record);

// Parses each record of `bytes` into `record`, and then calls `on_record`. Throws if `bytes` has another format or a
// newer version.
void parse_records(std::string_view bytes, google::protobuf::MessageLite& record,
                   const std::function<void()>& on_record, RecordingSummary& summary);

// Like parse_records, but names `path` in errors and warnings.
void parse_file_records(const std::string& path, std::string_view bytes, google::protobuf::MessageLite& record,
                        const std::function<void()>& on_record, RecordingSummary& summary);

}  // namespace jvmwatch
