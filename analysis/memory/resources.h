#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/time.h"
#include "jvmwatch/v1/report.pb.h"

// The resources that triage diagnoses. To add one, define its ResourceDefinition in a new *_diagnoser.cpp file and
// register it in resources.cpp.
namespace jvmwatch {

struct Evidence;

struct ResourceDefinition {
  std::optional<int64_t> read_limited_usage(const v1::Sample& sample) const {
    const auto get_value = get_limited_usage != nullptr ? get_limited_usage : get_usage;
    return get_value != nullptr ? get_value(sample) : std::nullopt;
  }

  v1::Resource resource;
  std::string_view display_name;
  std::string_view count_unit;  // A singular noun, or empty if amounts are bytes

  // Extracts the usage for History's series. Null if Sample events are not the series' only source.
  std::optional<int64_t> (*get_usage)(const v1::Sample& sample) = nullptr;
  // Extracts the usage that the limit applies to. Null if that is the series' own.
  std::optional<int64_t> (*get_limited_usage)(const v1::Sample& sample) = nullptr;

  // Sets the verdict, evidence, suspects and advice of `report`, whose resource and limit are already set.
  void (*diagnose)(const Evidence& evidence, v1::Report& report);

  // How long growth must last to raise a warning that no snapshot confirms. Soft references and uncollected garbage
  // delay the release of some resources, and start-up uses others.
  Duration min_unconfirmed_warning_duration{};

  // With an operating system resource exhausted, the snapshot process fails, and the Java heap is not the cause.
  bool needs_heap_snapshot = true;
  bool is_diagnosed_only_on_failure = false;
  bool has_suspect_class_in_headline = false;
};

// In order of precedence between equally severe diagnoses.
std::span<const ResourceDefinition* const> get_resource_definitions();

// RESOURCE_ARRAY_SIZE maps to the heap, and any other unregistered value to native memory.
const ResourceDefinition& get_resource_definition(v1::Resource resource);

}  // namespace jvmwatch
