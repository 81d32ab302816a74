#include "exporters/pprof/profile.h"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "jvmwatch/wire/pprof.pb.h"

namespace jvmwatch {
namespace {

using AllocatedBytes = std::vector<std::pair<std::string, int64_t>>;

v1::AllocationProfile make_allocation_profile(const AllocatedBytes& bytes_by_class) {
  v1::AllocationProfile profile;
  for (const auto& [name, bytes] : bytes_by_class) {
    v1::AllocationSite& site = *profile.add_sites();
    site.set_class_name(name);
    site.set_allocated_bytes(bytes);
    for (int line = 1; line <= 2 && !name.empty(); ++line) site.add_frames()->set_line(line);
  }
  return profile;
}

// Also checks the ids, as Parca does.
std::map<std::string, uint64_t> read_addresses(const AllocatedBytes& sites) {
  wire::pprof::Profile profile;
  EXPECT_TRUE(profile.ParseFromString(serialize_pprof_profile(make_allocation_profile(sites), "alloc_space")));
  for (int i = 0; i < profile.function_size(); ++i) EXPECT_EQ(profile.function(i).id(), i + 1U);
  std::map<std::string, uint64_t> addresses;
  std::set<uint64_t> distinct_addresses;
  for (uint64_t id = 0; const auto& location : profile.location()) {
    EXPECT_EQ(location.id(), ++id);
    EXPECT_TRUE(location.address() != 0 && distinct_addresses.insert(location.address()).second);
    const auto& function = profile.function().at(static_cast<int>(location.line(0).function_id() - 1));
    addresses[profile.string_table(static_cast<int>(function.name())) + std::to_string(location.line(0).line())] =
        location.address();
  }
  return addresses;
}

TEST(PprofProfile, HasSequentialIdsAndAddressesThatDependOnlyOnFrame) {
  const auto addresses = read_addresses({{"A", 1}, {"B", 1}});
  EXPECT_EQ(addresses.size(), 4U);
  EXPECT_THAT(read_addresses({{"C", 1}, {"B", 2}, {"A", 2}}), testing::IsSupersetOf(addresses));
}

TEST(ProfileBaseline, DoesNotCountEvictedSitesAgain) {
  const ProfileBaseline baseline(make_allocation_profile({{"A", 10}, {"idle", 5}, {"evicted", 70}, {"", 100}}));
  v1::AllocationProfile profile = make_allocation_profile({{"new", 3}, {"idle", 5}, {"A", 14}, {"", 172}});
  baseline.subtract_from(profile);
  EXPECT_EQ(profile.SerializeAsString(), make_allocation_profile({{"new", 3}, {"A", 4}, {"", 2}}).SerializeAsString());
}

}  // namespace
}  // namespace jvmwatch
