#include "analysis/heap/links.h"

namespace jvmwatch::heap {

void Links::Batch::add_list(NodeId node, std::span<const Link> links) {
  if (links.empty()) return;
  starts_.push({node, static_cast<uint32_t>(codes_.size())});
  const auto add_digit = [&](uint64_t digit) { codes_.push((node_count_ + digit) << kFlagBits); };
  uint32_t position = 0;
  for (const Link& link : links) {
    if (link.position != position) {
      position = link.position;
      if (position >> kDigitBits != 0) add_digit(position >> kDigitBits);
      add_digit(position % (1 << kDigitBits));
    }
    codes_.push(uint64_t{link.target} << kFlagBits | (link.is_tree_edge != 0 ? kTreeEdgeFlag : 0) |
                (&link == &links.back() ? kLastFlag : 0));
  }
}

bool Links::splice(Batch& batch) {
  const size_t first = codes_.splice(batch.codes_);
  for (const auto& [node, index] : batch.starts_) starts_[node] = first + index;
  batch.starts_.resize(0);
  return codes_.size() <= UINT32_MAX;
}

}  // namespace jvmwatch::heap
