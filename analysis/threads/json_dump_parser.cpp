#include "analysis/threads/json_dump_parser.h"

#include <boost/json/src.hpp>

#include <map>
#include <string>

#include "analysis/threads/thread_builder.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

namespace json = boost::json;

// These accessors return an empty value for a member that is missing or has another type.
const json::value& get_member(const json::value& parent, const char* name) {
  static const json::value missing;
  const json::value* member = parent.is_object() ? parent.get_object().if_contains(name) : nullptr;
  return member != nullptr ? *member : missing;
}

std::string_view get_string(const json::value& value) {
  return value.is_string() ? std::string_view(value.get_string().data(), value.get_string().size()) : "";
}

// JDK 21 to 25 write ids as strings.
int64_t get_integer(const json::value& value) {
  return value.is_int64() ? value.get_int64() : static_cast<int64_t>(parse_leading_number(get_string(value)));
}

const json::array& get_array(const json::value& value) {
  static const json::array missing;
  return value.is_array() ? value.get_array() : missing;
}

ParsedThread read_thread(const json::value& thread, StackPool& stacks) {
  using enum ThreadBuilder::LockUse;
  ParsedThread header{.is_java = true};
  header.thread.set_name(to_valid_utf8(get_string(get_member(thread, "name"))));
  header.thread.set_java_id(get_integer(get_member(thread, "tid")));
  header.thread.set_virtual_thread(get_member(thread, "virtual") == true);
  ThreadBuilder builder(std::move(header));
  builder.set_state(get_string(get_member(thread, "state")));
  const json::value& park_blocker = get_member(thread, "parkBlocker");
  builder.set_lock_owner(get_integer(get_member(park_blocker, "owner")));
  const auto add_lock = [&](ThreadBuilder::LockUse use, const json::value& object) {
    if (object.is_string()) builder.add_lock(use, get_string(object));
  };
  add_lock(kParking, get_member(park_blocker, "object"));
  add_lock(kEntering, get_member(thread, "blockedOn"));
  add_lock(kWaiting, get_member(thread, "waitingOn"));

  std::map<int64_t, const json::array*> locks_by_depth;
  for (const json::value& monitors : get_array(get_member(thread, "monitorsOwned"))) {
    locks_by_depth[get_integer(get_member(monitors, "depth"))] = &get_array(get_member(monitors, "locks"));
  }
  for (int64_t depth = 0; const json::value& frame : get_array(get_member(thread, "stack"))) {
    builder.add_frame(get_string(frame));
    const auto locks = locks_by_depth.find(depth++);
    if (locks == locks_by_depth.end()) continue;
    for (const json::value& object : *locks->second) add_lock(kHeldMonitor, object);
  }
  return builder.build_thread(stacks);
}

}  // namespace

struct JsonDumpParser::Parser {
  json::stream_parser stream{{}, {.allow_invalid_utf8 = true}};
};

JsonDumpParser::JsonDumpParser() : parser_(std::make_unique<Parser>()) {}
JsonDumpParser::~JsonDumpParser() = default;

Result<bool> JsonDumpParser::add_text(std::string_view text) {
  json::error_code error;
  parser_->stream.write_some(text.data(), text.size(), error);
  if (error) return std::unexpected(error.message());
  return parser_->stream.done();
}

std::pair<std::string, std::string> JsonDumpParser::read_dump(ParsedDump& dump, StackPool& stacks) {
  const json::value root = parser_->stream.release();
  dump.pid = static_cast<int32_t>(get_integer(get_member(root, "processId")));
  for (const json::value& container : get_array(get_member(root, "threadContainers"))) {
    for (const json::value& thread : get_array(get_member(container, "threads"))) {
      dump.threads.push_back(read_thread(thread, stacks));
    }
  }
  return {std::string(get_string(get_member(root, "time"))),
          std::string(get_string(get_member(root, "runtimeVersion")))};
}

}  // namespace jvmwatch
