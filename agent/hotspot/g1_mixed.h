#pragma once

#include <vector>

#include "agent/hotspot/heap_pools.h"

namespace jvmwatch {

// Distinguishes G1's mixed pauses from young ones, which no counter does. A pause was mixed if the old set's final
// region count is below its initial count plus the regions allocated for promotion. That needs a scan of the region
// table, so it is done only for the few pauses after a marking cycle, the only ones that can be mixed.
class G1MixedDetector {
 public:
  G1MixedDetector(const VmStructs& structs, const HeapPools& pools);

  void on_pause_start();
  bool on_evacuation_end();  // Returns true if the pause was mixed
  void on_marking_pause();

 private:
  const std::optional<G1Regions> regions_;
  const uintptr_t old_count_address_;
  const Gauge survivor_bytes_;
  std::vector<bool> was_empty_;
  int64_t old_count_before_ = 0;
  int pauses_to_check_ = 0;
};

}  // namespace jvmwatch
