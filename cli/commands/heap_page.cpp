#include "cli/commands/heap_page.h"

#include <boost/beast/core/detail/base64.hpp>

#include <format>

#include "base/gzip.h"
#include "cli/output/html.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxCompressedIndexBytes = 1'750'000;  // In base64, and with the scripts, the page is under 3 MB
constexpr int kIndexCompressionLevel = 4;
constexpr int kInlineClassCount = 500;
constexpr int kInlineThreadCount = 100;

template <typename Rows>
void truncate_rows(Rows& rows, int max_count) {
  if (rows.size() > max_count) rows.DeleteSubrange(max_count, rows.size() - max_count);
}

// `index` has only the classes and HeapAnalysis.index.
std::string compress_index(v1::HeapAnalysis& index) {
  while (true) {
    std::string compressed = compress_gzip(index.SerializeAsString(), kIndexCompressionLevel);
    if (compressed.size() <= kMaxCompressedIndexBytes || index.classes().empty()) return compressed;
    truncate_rows(*index.mutable_classes(), 0.9 * index.classes_size() * kMaxCompressedIndexBytes / compressed.size());
    uint32_t used_path_count = 0;
    for (const v1::HeapClass& row : index.classes()) {
      for (const v1::IndexNode& holder : row.holders()) used_path_count = std::max(used_path_count, holder.parent());
    }
    truncate_rows(*index.mutable_index()->mutable_paths(), used_path_count);
  }
}

std::string encode_base64(std::string_view bytes) {
  std::string text(boost::beast::detail::base64::encoded_size(bytes.size()), '\0');
  boost::beast::detail::base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

}  // namespace

// The page renders the JSON at once, and then decompresses all classes and the index from its attachment.
void write_heap_page(const std::string& path, v1::HeapAnalysis analysis) {
  if (path.empty()) return;
  v1::HeapAnalysis index;
  index.mutable_classes()->Swap(analysis.mutable_classes());
  index.set_allocated_index(analysis.release_index());
  const int class_count = index.classes_size();
  for (int rank = 0; rank < std::min(class_count, kInlineClassCount); ++rank) {
    (*analysis.add_classes() = index.classes(rank)).clear_holders();
  }
  truncate_rows(*analysis.mutable_threads(), kInlineThreadCount);
  write_html(path, analysis,
             std::format(R"({{"class_count":{},"index":"{}"}})", class_count, encode_base64(compress_index(index))));
}

}  // namespace jvmwatch
