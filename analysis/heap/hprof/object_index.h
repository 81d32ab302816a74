#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <bit>

#include "analysis/heap/hprof/object_records.h"
#include "os/workers.h"

namespace jvmwatch::heap {

// Maps addresses to ids, in about 5 bytes per object. It has one bit for each aligned position in those pages of the
// address space that contain objects, and the ids in the order of those bits. Of several records with one address, the
// last counts.
class ObjectIndex {
  struct Word {
    uint64_t bits;
    uint64_t rank;  // The number of objects in earlier words
  };

 public:
  static constexpr ObjectId kNone = UINT64_MAX;

  ObjectIndex(const ObjectRecords& records, const Workers& workers);

  uint64_t get_object_count() const { return ids_.size(); }

  ObjectId find(uint64_t address) const { return get_id(get_rank(find_word(address), address)); }

  // Overlaps the cache misses of all lookups. Replaces each address with its id.
  static constexpr size_t kMaxBatchSize = 128;
  void find_all(std::span<uint64_t> addresses) const;

  // Looks up addresses on one page, without hashing.
  class PageCursor {
   public:
    explicit PageCursor(const ObjectIndex& index) : index_(index), shift_(index.shift_) {}

    bool is_on_page(uint64_t address) const { return address >> shift_ >> kPageBits == page_key_; }

    // `address` must be that of an object.
    void move_to(uint64_t address) {
      if (is_on_page(address)) return;
      page_key_ = address >> shift_ >> kPageBits;
      page_ = index_.find_page(page_key_);
    }

    // Both require is_on_page(address).
    uint64_t get_rank(uint64_t address) const {
      return index_.get_rank(page_ + (address >> shift_) / 64 % kWordsPerPage, address);
    }
    ObjectId find(uint64_t address) const { return index_.get_id(get_rank(address)); }

   private:
    const ObjectIndex& index_;
    const int shift_;
    uint64_t page_key_ = kNone;
    const Word* page_ = nullptr;
  };

  struct Sample {
    ObjectId id;
    uint64_t gap_bytes;  // To the next object
  };
  // Of every `stride`th object, if the next one is within 64 positions on the same page.
  std::vector<Sample> sample_gaps(uint64_t stride) const;

 private:
  static constexpr int kPageBits = 12;
  static constexpr uint64_t kWordsPerPage = (1 << kPageBits) / 64;

  void mark_addresses(const ObjectRecords& records, const Workers& workers);

  // Each of these steps passes on a failure, as null or kNone.
  const Word* find_page(uint64_t key) const;
  const Word* find_word(uint64_t address) const {
    const auto page = pages_.find(address >> shift_ >> kPageBits);
    return page == pages_.end() ? nullptr : &words_[page->second + (address >> shift_) / 64 % kWordsPerPage];
  }
  uint64_t get_rank(const Word* word, uint64_t address) const {
    const uint64_t position = address >> shift_;
    if (word == nullptr || position << shift_ != address || (word->bits & get_bit_mask(position)) == 0) return kNone;
    return word->rank + count_bits(word->bits & (get_bit_mask(position) - 1));
  }
  ObjectId get_id(uint64_t rank) const {
    if (rank == kNone) return kNone;
    return high_ids_.empty() ? ids_[rank] : uint64_t{high_ids_[rank]} << 32 | ids_[rank];
  }

  int shift_;
  boost::unordered_flat_map<uint64_t, uint64_t> pages_;  // The index of each page's first word
  Buffer<Word> words_;
  Buffer<uint32_t> ids_;
  Buffer<uint8_t> high_ids_;  // Empty unless ids exceed 32 bits
};

struct ResolvedReferences {
  Bitmap objects;              // One bit for each id at which an object starts
  Buffer<uint8_t> high_slots;  // Bits 32 to 39 of each slot. Empty unless ids exceed 32 bits
};

// Replaces the address in each slot of `records` with an id, so that a traversal needs no index.
ResolvedReferences resolve_references(ObjectRecords& records, const ObjectIndex& index, const Workers& workers);

}  // namespace jvmwatch::heap
