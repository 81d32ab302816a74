#include "exporters/html/page.h"

#define ZLIB_CONST
#include <zlib.h>

#include <format>

#include "base/error.h"

// Gzipped, and read only while a page is rendered.
asm(".pushsection .rodata.jvmwatch_page, \"a\"\n"
    "jvmwatch_page_style: .incbin \"" PAGE_STYLE_FILE
    "\"\n"
    "jvmwatch_page_script: .incbin \"" PAGE_SCRIPT_FILE
    "\"\n"
    "jvmwatch_page_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const Bytef jvmwatch_page_style[], jvmwatch_page_script[], jvmwatch_page_end[];

namespace jvmwatch {
namespace {

constexpr std::string_view kPageTemplate = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>jvmwatch</title>
<style>{}</style>
</head>
<body>
<main><noscript>This page requires JavaScript.</noscript></main>
<footer>jvmwatch {}</footer>
<script id="data" type="application/json" data-type="{}">{}</script>
<script id="attachment" type="application/json">{}</script>
<script>{}</script>
</body>
</html>
)";

std::string decompress_asset(const Bytef* begin, const Bytef* end) {
  constexpr int kGzipWindowBits = 16 + MAX_WBITS;
  // A gzip member ends with its uncompressed size, in little-endian order.
  std::string text(end[-4] | end[-3] << 8 | end[-2] << 16, '\0');
  z_stream stream{.next_in = begin,
                  .avail_in = static_cast<uInt>(end - begin),
                  .next_out = reinterpret_cast<Bytef*>(text.data()),
                  .avail_out = static_cast<uInt>(text.size())};
  int status = inflateInit2(&stream, kGzipWindowBits);
  if (status == Z_OK) status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (status != Z_STREAM_END) throw_error("cannot decompress the page's assets: {}", zError(status));
  return text;
}

// Escapes '<', so that no string in `json` can close the enclosing <script> element.
std::string escape_script_data(std::string_view json) {
  std::string result;
  for (const char c : json) result += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return result;
}

}  // namespace

std::string render_html_page(std::string_view type_name, std::string_view json, std::string_view attachment) {
  return std::format(kPageTemplate, decompress_asset(jvmwatch_page_style, jvmwatch_page_script), JVMWATCH_VERSION,
                     type_name, escape_script_data(json), escape_script_data(attachment),
                     decompress_asset(jvmwatch_page_script, jvmwatch_page_end));
}

}  // namespace jvmwatch
