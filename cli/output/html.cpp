#include "cli/output/html.h"

#include "cli/output/console.h"
#include "cli/output/json.h"
#include "cli/output/output_file.h"
#include "exporters/html/page.h"

namespace jvmwatch {

void write_html(const std::string& path, const google::protobuf::MessageLite& message, std::string_view attachment) {
  if (path.empty()) return;
  write_output_file(path, render_html_page(message.GetTypeName(), to_json(message, JsonLayout::kOneLine), attachment));
  print_diagnostic("wrote " + path);
}

}  // namespace jvmwatch
