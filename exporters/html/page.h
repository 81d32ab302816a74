#pragma once

#include <string>
#include <string_view>

namespace jvmwatch {

// Returns a self-contained page whose script renders `json`, a protobuf message of type `type_name`.
// `attachment` is any JSON value, which the view receives too.
std::string render_html_page(std::string_view type_name, std::string_view json, std::string_view attachment);

}  // namespace jvmwatch
