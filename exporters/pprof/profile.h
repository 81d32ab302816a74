#pragma once

#include <array>
#include <string>
#include <unordered_map>

#include "base/time.h"
#include "jvmwatch/v1/allocations.pb.h"

namespace jvmwatch {

// The values of an allocation profile without its stacks, from which a later profile's change is computed.
class ProfileBaseline {
 public:
  explicit ProfileBaseline(const v1::AllocationProfile& profile);

  // Leaves the change of each site in `profile`, and removes those that have none. As in Go, the change of the values
  // in use can be negative.
  void subtract_from(v1::AllocationProfile& profile) const;

 private:
  std::unordered_map<size_t, std::array<int64_t, 4>> values_by_site_;
};

// Returns `profile` in pprof's format, uncompressed. `duration` is zero unless it is the change over an interval.
std::string serialize_pprof_profile(const v1::AllocationProfile& profile, const std::string& default_type,
                                    Duration duration = {});

}  // namespace jvmwatch
