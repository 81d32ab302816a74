#include "agent/hotspot/g1_mixed.h"

namespace jvmwatch {

G1MixedDetector::G1MixedDetector(const VmStructs& structs, const HeapPools& pools)
    : regions_(G1Regions::find(structs)),
      old_count_address_(
          structs.resolve_path("Universe::_collectedHeap > G1CollectedHeap::_old_set . "
                               "G1HeapRegionSetBase::_length|HeapRegionSetBase::_length|HeapRegionSetBase::_count")),
      survivor_bytes_(pools.find_pool(v1::POOL_ROLE_SURVIVOR)->committed) {
  if (regions_ && old_count_address_ != 0 && survivor_bytes_) was_empty_.resize(regions_->get_region_count());
}

void G1MixedDetector::on_marking_pause() {
  // One young pause always comes first, and on JDK 8 the cycle's last pause is not reported.
  if (!was_empty_.empty()) pauses_to_check_ = 4;
}

void G1MixedDetector::on_pause_start() {
  if (pauses_to_check_ == 0) return;
  for (size_t region = 0; region < was_empty_.size(); ++region) was_empty_[region] = regions_->is_empty(region);
  old_count_before_ = read_volatile<uint32_t>(old_count_address_);
}

bool G1MixedDetector::on_evacuation_end() {
  if (pauses_to_check_ == 0) return false;
  int64_t promoted_region_count = -survivor_bytes_() / regions_->get_region_bytes();
  for (size_t region = 0; region < was_empty_.size(); ++region) {
    if (was_empty_[region] && !regions_->is_empty(region)) ++promoted_region_count;
  }
  const bool is_mixed = read_volatile<uint32_t>(old_count_address_) < old_count_before_ + promoted_region_count;
  pauses_to_check_ = is_mixed ? 2 : pauses_to_check_ - 1;
  return is_mixed;
}

}  // namespace jvmwatch
