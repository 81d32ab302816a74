#include "exporters/pprof/profile.h"

#include <algorithm>
#include <format>
#include <map>

#include "analysis/jvm/stacks.h"
#include "jvmwatch/wire/pprof.pb.h"

namespace jvmwatch {
namespace {

namespace pprof = wire::pprof;

using SiteValues = std::array<int64_t, 4>;  // In the order of the sample types

constexpr uint64_t kMappingStart = 0x1000;
constexpr uint64_t kMappingBytes = uint64_t{1} << 62;

SiteValues get_site_values(const v1::AllocationSite& site) {
  return {site.allocated_objects(), site.allocated_bytes(), site.live_objects(), site.live_bytes()};
}

void add_site_values(SiteValues& sum, const SiteValues& values) {
  std::ranges::transform(sum, values, sum.begin(), std::plus());
}

// Whether `site` is the sum of the evicted rare sites.
bool is_evicted_totals(const v1::AllocationSite& site) {
  return site.class_name().empty() && site.library().empty() && site.native_frames().empty() && site.frames().empty();
}

size_t hash_site(const v1::AllocationSite& site) {
  const std::hash<std::string> hash_text;
  size_t hash = hash_text(site.class_name() + site.library());
  for (const v1::NativeFrame& frame : site.native_frames()) hash = hash * 31 + hash_text(frame.SerializeAsString());
  for (const v1::StackFrame& frame : site.frames()) hash = hash * 31 + hash_text(frame.SerializeAsString());
  return hash;
}

// Parca requires the ids in each table to be 1 to N, in order.
class ProfileBuilder {
 public:
  ProfileBuilder(int64_t interval_bytes, const std::string& default_type, Duration duration) {
    intern_string("");
    for (const std::string scope : {"alloc", "inuse"}) {
      set_value_type(*profile_.add_sample_type(), scope + "_objects", "count");
      set_value_type(*profile_.add_sample_type(), scope + "_space", "bytes");
    }
    set_value_type(*profile_.mutable_period_type(), "space", "bytes");
    profile_.set_period(interval_bytes);
    profile_.set_default_sample_type(intern_string(default_type));
    profile_.set_time_nanos(to_nanos(UnixClock::now()));
    profile_.set_duration_nanos(to_nanos(duration));

    // Tells readers that the addresses need no symbolization.
    pprof::Mapping& mapping = *profile_.add_mapping();
    mapping.set_id(1);
    mapping.set_memory_start(kMappingStart);
    mapping.set_memory_limit(kMappingStart + kMappingBytes);
    mapping.set_filename(intern_string("java"));
    mapping.set_has_functions(true);
    mapping.set_has_filenames(true);
    mapping.set_has_line_numbers(true);
  }

  // The allocated class is the innermost frame, as in Java profilers. For native memory, the library is.
  void add_site(const v1::AllocationSite& site) {
    pprof::Sample& sample = *profile_.add_sample();
    const std::string& label = site.class_name().empty() ? site.library() : site.class_name();
    sample.add_location_id(intern_location(label.empty() ? "(other)" : label, "", 0));
    for (const v1::NativeFrame& frame : site.native_frames()) {
      const std::string name = frame.function().empty() ? format_native_frame(frame) : frame.function();
      sample.add_location_id(intern_location(name, frame.library(), 0));
    }
    for (const v1::StackFrame& frame : site.frames()) {
      sample.add_location_id(intern_location(frame.class_name() + "." + frame.method(), frame.file(), frame.line()));
    }
    for (const int64_t value : get_site_values(site)) sample.add_value(value);
  }

  std::string serialize_profile() const { return profile_.SerializeAsString(); }

 private:
  struct FunctionEntry {
    uint64_t id = 0;
    std::map<int32_t, uint64_t> location_ids_by_line;
  };

  int64_t intern_string(const std::string& value) {
    const auto [entry, is_new] = string_indexes_.try_emplace(value, profile_.string_table_size());
    if (is_new) profile_.add_string_table(value);
    return entry->second;
  }

  void set_value_type(pprof::ValueType& type, const std::string& name, const std::string& unit) {
    type.set_type(intern_string(name));
    type.set_unit(intern_string(unit));
  }

  uint64_t intern_location(const std::string& name, const std::string& file, int32_t line) {
    const int64_t name_index = intern_string(name);
    FunctionEntry& entry = functions_by_name_index_[name_index];
    if (entry.id == 0) {
      pprof::Function& function = *profile_.add_function();
      function.set_id(entry.id = profile_.function_size());
      function.set_name(name_index);
      function.set_system_name(name_index);
      function.set_filename(intern_string(file));
    }
    uint64_t& location_id = entry.location_ids_by_line[line];
    if (location_id == 0) {
      pprof::Location& location = *profile_.add_location();
      location.set_id(location_id = profile_.location_size());
      location.set_mapping_id(1);
      // Grafana Alloy matches the samples of consecutive profiles by address, so it depends only on the frame.
      location.set_address(kMappingStart + std::hash<std::string>()(std::format("{}:{}", name, line)) % kMappingBytes);
      location.add_line()->set_function_id(entry.id);
      location.mutable_line(0)->set_line(line);
    }
    return location_id;
  }

  pprof::Profile profile_;
  std::unordered_map<std::string, int64_t> string_indexes_;
  std::unordered_map<int64_t, FunctionEntry> functions_by_name_index_;
};

}  // namespace

ProfileBaseline::ProfileBaseline(const v1::AllocationProfile& profile) {
  for (const v1::AllocationSite& site : profile.sites())
    add_site_values(values_by_site_[hash_site(site)], get_site_values(site));
}

// An evicted site's totals move to the site without a class, so its baseline is subtracted there.
void ProfileBaseline::subtract_from(v1::AllocationProfile& profile) const {
  const auto subtract_values = [](v1::AllocationSite& site, const SiteValues& values) {
    site.set_allocated_objects(std::max<int64_t>(0, site.allocated_objects() - values[0]));
    site.set_allocated_bytes(std::max<int64_t>(0, site.allocated_bytes() - values[1]));
    site.set_live_objects(site.live_objects() - values[2]);
    site.set_live_bytes(site.live_bytes() - values[3]);
  };
  auto unmatched = values_by_site_;
  v1::AllocationSite* evicted_totals = nullptr;
  for (v1::AllocationSite& site : *profile.mutable_sites()) {
    if (is_evicted_totals(site)) {
      evicted_totals = &site;
    } else if (const auto found = unmatched.find(hash_site(site)); found != unmatched.end()) {
      if (site.allocated_bytes() < found->second[1]) continue;  // Evicted, and sampled again since
      subtract_values(site, found->second);
      unmatched.erase(found);
    }
  }
  if (evicted_totals != nullptr) {
    for (const auto& [hash, values] : unmatched) subtract_values(*evicted_totals, values);
  }
  auto& sites = *profile.mutable_sites();
  const auto is_unchanged = [](const v1::AllocationSite& site) { return get_site_values(site) == SiteValues{}; };
  sites.erase(std::remove_if(sites.begin(), sites.end(), is_unchanged), sites.end());
}

std::string serialize_pprof_profile(const v1::AllocationProfile& profile, const std::string& default_type,
                                    Duration duration) {
  ProfileBuilder builder(profile.interval_bytes(), default_type, duration);
  for (const v1::AllocationSite& site : profile.sites()) builder.add_site(site);
  return builder.serialize_profile();
}

}  // namespace jvmwatch
