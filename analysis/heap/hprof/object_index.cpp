#include "analysis/heap/hprof/object_index.h"

#include <array>
#include <deque>

#include "base/error.h"

namespace jvmwatch::heap {
namespace {

constexpr size_t kBlocksPerTask = 32;

bool has_wide_ids(const ObjectRecords& records) { return records.words.size() >= UINT32_MAX; }

[[gnu::flatten]] void resolve_block(ObjectRecords& records, size_t block, const ObjectIndex& index,
                                    ResolvedReferences& result) {
  const bool has_duplicates = index.get_object_count() != records.record_count;
  uint32_t* const words = records.words.begin();
  uint8_t* const high_slots = result.high_slots.begin();
  const auto write_slot = [&](uint64_t slot, ObjectId target) {
    words[slot] = target + 1;  // kNone wraps to null
    if (high_slots != nullptr) high_slots[slot] = (target + 1) >> 32;
  };

  // The references to other pages.
  std::array<uint64_t, ObjectIndex::kMaxBatchSize> pending_slots;
  std::array<uint64_t, ObjectIndex::kMaxBatchSize> pending_targets;
  size_t pending_count = 0;
  const auto resolve_pending = [&] {
    index.find_all(std::span(pending_targets).first(pending_count));
    for (size_t i = 0; i < pending_count; ++i) write_slot(pending_slots[i], pending_targets[i]);
    pending_count = 0;
  };

  ObjectIndex::PageCursor cursor(index);
  ObjectId last_id = records.blocks[block].first_id;
  uint64_t object_bits = 0;  // Of the word that contains `last_id`
  records.for_each_entry(block, [&](const ObjectRecords::Entry& entry) {
    cursor.move_to(entry.address);
    if (has_duplicates && cursor.find(entry.address) != entry.id) return;
    if (entry.id / 64 != last_id / 64) result.objects.set_word_bits(last_id, std::exchange(object_bits, 0));
    last_id = entry.id;
    object_bits |= get_bit_mask(entry.id);
    for (uint64_t slot = entry.first_slot; slot != entry.end; ++slot) {
      if (words[slot] == 0) continue;
      const uint64_t address = records.decode_slot(records.blocks[block], entry.address, words[slot]);
      if (cursor.is_on_page(address)) {
        write_slot(slot, cursor.find(address));
      } else {
        pending_slots[pending_count] = slot;
        pending_targets[pending_count] = address;
        if (++pending_count == pending_slots.size()) resolve_pending();
      }
    }
  });
  resolve_pending();
  result.objects.set_word_bits(last_id, object_bits);
}

}  // namespace

ObjectIndex::ObjectIndex(const ObjectRecords& records, const Workers& workers)
    : shift_(std::countr_zero(records.address_bits | 8)) {
  mark_addresses(records, workers);
  uint64_t object_count = 0;
  for (Word& word : words_) word.rank = std::exchange(object_count, object_count + count_bits(word.bits));
  if (object_count > UINT32_MAX || records.words.size() >> kObjectIdBits != 0) {
    throw_error("{} objects exceed the limit of 2^32", object_count);
  }

  ids_.resize(object_count);
  if (has_wide_ids(records)) high_ids_.resize(object_count);
  const bool has_duplicates = object_count != records.record_count;
  const size_t batch_size = has_duplicates ? records.blocks.size() : kBlocksPerTask;
  workers.for_each_batch(records.blocks.size(), batch_size, [&](unsigned, size_t first, size_t end) {
    for (size_t block = first; block < end; ++block) {
      PageCursor cursor(*this);
      records.for_each_entry(block, [&](const ObjectRecords::Entry& entry) {
        cursor.move_to(entry.address);
        const uint64_t rank = cursor.get_rank(entry.address);
        ids_[rank] = entry.id;
        if (!high_ids_.empty()) high_ids_[rank] = entry.id >> 32;
      });
    }
  });
}

// Each worker marks its own copy of the pages, which needs no atomic operation. The pages are in file order.
void ObjectIndex::mark_addresses(const ObjectRecords& records, const Workers& workers) {
  struct Page {
    uint64_t key;
    ObjectId first_id;
    std::array<uint64_t, kWordsPerPage> bits;
  };
  struct Copy {
    Buffer<Page> pages;
    boost::unordered_flat_map<uint64_t, size_t> indexes;

    [[gnu::noinline]] Page* find_or_add(uint64_t key, ObjectId id) {
      const auto [entry, is_new] = indexes.try_emplace(key, pages.size());
      if (is_new) pages.push({key, id});
      return &pages[entry->second];
    }
  };
  std::deque<CacheLinePadded<Copy>> copies(workers.count);
  workers.for_each_batch(records.blocks.size(), kBlocksPerTask, [&](unsigned worker, size_t first, size_t end) {
    for (size_t block = first; block < end; ++block) {
      Page* page = nullptr;
      records.for_each_entry(block, [&, shift = shift_](const ObjectRecords::Entry& entry) {
        const uint64_t position = entry.address >> shift;
        if (page == nullptr || page->key != position >> kPageBits) [[unlikely]] {
          page = copies[worker].find_or_add(position >> kPageBits, entry.id);
        }
        page->bits[position / 64 % kWordsPerPage] |= get_bit_mask(position);
      });
    }
  });

  std::vector<std::pair<ObjectId, const Page*>> pages;
  for (const Copy& copy : copies) {
    for (const Page& page : copy.pages) pages.emplace_back(page.first_id, &page);
  }
  std::ranges::sort(pages);
  for (const auto& [first_id, page] : pages) pages_.try_emplace(page->key, pages_.size() * kWordsPerPage);
  words_.resize(pages_.size() * kWordsPerPage);
  for (const auto& [first_id, page] : pages) {
    Word* words = &words_[pages_.at(page->key)];
    for (size_t i = 0; i < kWordsPerPage; ++i) words[i].bits |= page->bits[i];
  }
}

[[gnu::noinline]] const ObjectIndex::Word* ObjectIndex::find_page(uint64_t key) const {
  return &words_[pages_.at(key)];
}

[[gnu::noinline]] void ObjectIndex::find_all(std::span<uint64_t> addresses) const {
  std::array<const Word*, kMaxBatchSize> words;
  for (size_t i = 0; i < addresses.size(); ++i) __builtin_prefetch(words[i] = find_word(addresses[i]));
  for (size_t i = 0; i < addresses.size(); ++i) {
    addresses[i] = get_rank(words[i], addresses[i]);
    if (addresses[i] != kNone) __builtin_prefetch(&ids_[addresses[i]]);
  }
  for (uint64_t& rank : addresses) rank = get_id(rank);
}

std::vector<ObjectIndex::Sample> ObjectIndex::sample_gaps(uint64_t stride) const {
  std::vector<Sample> samples;
  size_t index = 0;
  for (uint64_t rank = 0; rank < ids_.size(); rank += stride) {
    while (index + 1 < words_.size() && words_[index + 1].rank <= rank) ++index;
    uint64_t bits = words_[index].bits;
    for (uint64_t earlier = words_[index].rank; earlier < rank; ++earlier) bits &= bits - 1;
    const int position = std::countr_zero(bits);
    const uint64_t next_bits = (index + 1) % kWordsPerPage == 0 ? 0 : words_[index + 1].bits;
    const uint64_t following = bits >> position >> 1 | next_bits << (63 - position);
    if (following != 0) samples.push_back({get_id(rank), uint64_t{1U + std::countr_zero(following)} << shift_});
  }
  return samples;
}

ResolvedReferences resolve_references(ObjectRecords& records, const ObjectIndex& index, const Workers& workers) {
  ResolvedReferences result{Bitmap(records.words.size())};
  if (has_wide_ids(records)) result.high_slots.resize(records.words.size());
  workers.for_each_batch(records.blocks.size(), kBlocksPerTask, [&](unsigned, size_t first, size_t end) {
    for (size_t block = first; block < end; ++block) resolve_block(records, block, index, result);
  });
  records.far_addresses = {};
  return result;
}

}  // namespace jvmwatch::heap
