#include "cli/output/json.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "base/error.h"
#include "exporters/json/json_writer.h"
#include "exporters/json/schema.h"

namespace jvmwatch {

namespace protobuf = google::protobuf;

protobuf::util::TypeResolver* get_type_resolver() {
  static protobuf::DescriptorPool pool;
  static const std::unique_ptr<protobuf::util::TypeResolver> instance([] {
    protobuf::FileDescriptorSet files;
    files.ParseFromString(std::string(get_descriptor_set()));
    for (const auto& file : files.file()) pool.BuildFile(file);
    return protobuf::util::NewTypeResolverForDescriptorPool("", &pool);
  }());
  return instance.get();
}

std::string to_json(const protobuf::MessageLite& message, JsonLayout layout) {
  return format_json(message, {.is_indented = layout == JsonLayout::kIndented}) + '\n';
}

void from_json(const std::string& json, protobuf::MessageLite& message) {
  protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  std::string binary;
  const auto status = JsonToBinaryString(get_type_resolver(), "/" + message.GetTypeName(), json, &binary, options);
  if (!status.ok() || !message.ParseFromString(binary))
    throw_error("unexpected JSON for {}: {}", message.GetTypeName(), status.message().as_string());
}

}  // namespace jvmwatch
