#include "analysis/jvm/class_origins.h"

#include <algorithm>
#include <utility>

#include "analysis/jvm/java_names.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

// Some code generators use a new package for each class.
constexpr size_t kMaxPackages = 8192;
constexpr size_t kMaxPackageBytes = 256;
constexpr size_t kMaxArgumentFiles = 16;

std::string_view get_package(std::string_view class_name) {
  const size_t end = class_name.rfind('.');
  return class_name.substr(0, end == class_name.npos ? 0 : std::min(end, kMaxPackageBytes));
}

std::string_view get_file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// "com.acme" of "com.acme.shop", or "shop" of "shop.orders", which is not a reversed domain name. An "org" or "io"
// domain often hosts unrelated projects, so `separates_projects` adds one more component there.
std::string_view get_organization(std::string_view package, bool separates_projects) {
  const std::string_view first = package.substr(0, package.find('.'));
  const bool is_domain = first.size() == 2 || std::ranges::contains(split("com org net edu gov dev", ' '), first);
  const int component_count = !is_domain ? 1 : separates_projects && (first == "org" || first == "io") ? 3 : 2;
  size_t end = first.size();
  for (int i = 1; i < component_count; ++i) end = std::min(package.find('.', end + 1), package.size());
  return package.substr(0, end);
}

bool is_in_package(std::string_view package, std::string_view parent) {
  return package.starts_with(parent) && (package.size() == parent.size() || package[parent.size()] == '.');
}

// Lambdas and proxies have "$$" and a capital in their names. Scala's "$$anon" classes are written by hand.
bool is_generated_class(std::string_view name) {
  const size_t marker = name.find("$$");
  return name.contains('/') ||
         (marker != name.npos && marker + 2 < name.size() && name[marker + 2] >= 'A' && name[marker + 2] <= 'Z');
}

bool is_class_directory(std::string_view location) { return location.ends_with('/') && !location.ends_with("!/"); }

}  // namespace

ClassOrigins::ClassOrigins(std::string_view command) {
  for (const std::string_view word : split(command, ' ') | std::views::drop(1)) {
    if (argument_files_.size() < kMaxArgumentFiles && (word.ends_with(".jar") || word.ends_with(".java"))) {
      argument_files_.emplace_back(get_file_name(word));
    }
  }
}

void ClassOrigins::set_main_class(std::string_view class_name, std::string_view location) {
  if (is_jdk_class(class_name)) return;
  main_package_ = get_package(class_name);
  main_location_ = location;
  source_by_package_.clear();
}

bool ClassOrigins::needs_location(std::string_view class_name) const {
  return !is_jdk_class(class_name) && !class_name.ends_with("[]") && !is_generated_class(class_name) &&
         source_by_package_.size() < kMaxPackages && !source_by_package_.contains(get_package(class_name));
}

bool ClassOrigins::add_class(std::string_view class_name, std::string_view location) {
  if (location.empty() || !needs_location(class_name)) return false;
  const std::string_view package = get_package(class_name);
  const bool is_in_archive = location.contains("-INF/classes");
  const bool is_main = location == main_location_;
  if (!is_in_archive && (is_main || !std::ranges::contains(argument_files_, get_file_name(location)))) {
    source_by_package_.emplace(package, is_main                        ? Source::kMain
                                        : is_class_directory(location) ? Source::kDirectory
                                                                       : Source::kOther);
    return false;
  }
  source_by_package_.emplace(package, Source::kDeployed);
  // A jar on the command line may bundle its libraries, so its packages say nothing about other jars.
  const bool is_new_organization =
      is_in_archive && !package.empty() && deployed_organizations_.emplace(get_organization(package, true)).second;
  return !std::exchange(has_deployed_classes_, true) || is_new_organization;
}

bool ClassOrigins::is_in_main_organization(std::string_view package, Source source) const {
  if (main_package_->empty()) return package.empty() || (source == Source::kMain && is_class_directory(main_location_));
  return is_in_package(package, get_organization(*main_package_, source != Source::kMain));
}

v1::ClassOrigin ClassOrigins::get_origin(std::string_view class_name) const {
  if (is_jdk_class(class_name)) return v1::CLASS_ORIGIN_JDK;
  if (is_generated_class(class_name)) return v1::CLASS_ORIGIN_LIBRARY;
  const std::string_view package = get_package(class_name);
  const auto entry = source_by_package_.find(package);
  const Source source = entry == source_by_package_.end() ? Source::kOther : entry->second;
  const bool is_application = source == Source::kDeployed || source == Source::kDirectory ||
                              (has_deployed_classes_ ? deployed_organizations_.contains(get_organization(package, true))
                                                     : !main_package_ || is_in_main_organization(package, source));
  return is_application ? v1::CLASS_ORIGIN_APPLICATION : v1::CLASS_ORIGIN_LIBRARY;
}

}  // namespace jvmwatch
