#pragma once

#include "base/text.h"
#include "exporters/http/server.h"

namespace jvmwatch {

inline HttpResponse make_error_response(unsigned status, std::string_view message) {
  return {
      .content_type = "text/plain; charset=utf-8", .body = escape_control_characters(message) + '\n', .status = status};
}

}  // namespace jvmwatch
