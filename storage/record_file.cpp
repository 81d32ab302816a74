#include "storage/record_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <format>

#include "base/error.h"
#include "jvmwatch/v1/history.pb.h"

namespace jvmwatch {
namespace {

using google::protobuf::internal::WireFormatLite;

constexpr uint32_t kVersionTag =
    WireFormatLite::MakeTag(v1::Segment::kFormatVersionFieldNumber, WireFormatLite::WIRETYPE_VARINT);
constexpr uint32_t kRunTag =
    WireFormatLite::MakeTag(v1::Segment::kRunFieldNumber, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
constexpr uint32_t kRecordTag =
    WireFormatLite::MakeTag(v1::Segment::kEventsFieldNumber, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
static_assert(int{v1::Segment::kEventsFieldNumber} == int{v1::RunHistory::kIntervalsFieldNumber});

}  // namespace

std::string serialize_file_header(const v1::Run& run) {
  v1::Segment header;
  header.set_format_version(kRecordingFormatVersion);
  *header.mutable_run() = run;
  return header.SerializeAsString();
}

void append_record(std::string& bytes, const google::protobuf::MessageLite& record) {
  using google::protobuf::io::CodedOutputStream;
  const auto size = static_cast<uint32_t>(record.ByteSizeLong());
  const size_t start = bytes.size();
  bytes.resize(start + 1 + CodedOutputStream::VarintSize32(size) + size);
  uint8_t* cursor = CodedOutputStream::WriteTagToArray(kRecordTag, reinterpret_cast<uint8_t*>(&bytes[start]));
  record.SerializeWithCachedSizesToArray(CodedOutputStream::WriteVarint32ToArray(size, cursor));
}

void parse_records(std::string_view bytes, google::protobuf::MessageLite& record,
                   const std::function<void()>& on_record, RecordingSummary& summary) {
  if (bytes.size() < 2) return;  // The JVM was killed before the file's first write
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  uint32_t version = 0;
  if (input.ReadTag() != kVersionTag || !input.ReadVarint32(&version)) throw_error("not a jvmwatch recording");
  if (version > kRecordingFormatVersion) throw_error("recording format {} needs a newer jvmwatch", version);

  while (!input.ExpectAtEnd()) {
    const int record_offset = input.CurrentPosition();
    const uint32_t tag = input.ReadTag();
    uint32_t size = 0;
    const bool is_record = WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    const bool is_truncated =
        is_record && (!input.ReadVarint32(&size) || size > bytes.size() - input.CurrentPosition());
    if (is_truncated) return;
    const char* payload = bytes.data() + input.CurrentPosition();
    input.Skip(static_cast<int>(size));
    if (tag == kRecordTag && record.ParseFromArray(payload, static_cast<int>(size))) {
      on_record();
    } else if (tag != kRunTag || !summary.run.ParseFromArray(payload, static_cast<int>(size))) {
      summary.warnings.push_back(std::format("corrupt at byte {}; skipped the rest of the file", record_offset));
      return;
    }
  }
}

void parse_file_records(const std::string& path, std::string_view bytes, google::protobuf::MessageLite& record,
                        const std::function<void()>& on_record, RecordingSummary& summary) {
  const size_t previous_warning_count = summary.warnings.size();
  try {
    parse_records(bytes, record, on_record, summary);
  } catch (const std::runtime_error& error) {
    throw_error("{}: {}", path, error.what());
  }
  if (summary.warnings.size() > previous_warning_count) summary.warnings.back().insert(0, path + " is ");
}

}  // namespace jvmwatch
