#include "analysis/heap/queries/class_pattern.h"

#include <fnmatch.h>

#include <algorithm>

#include "analysis/jvm/java_names.h"
#include "base/text.h"

namespace jvmwatch::heap {
namespace {

std::string normalize_spelling(std::string_view name) {
  std::string normalized = to_lowercase(name);
  std::ranges::replace_if(normalized, [](char c) { return c == '$' || c == '/'; }, '.');
  return normalized;
}

std::vector<TypeId> match_glob(const NameTable& names, const std::string& glob, bool normalizes_names) {
  std::vector<TypeId> types;
  for (TypeId type = kUnknownType + 1; type < names.get_type_count(); ++type) {
    const std::string& name = names.get_type_name(type);
    if (fnmatch(glob.c_str(), normalizes_names ? normalize_spelling(name).c_str() : name.c_str(), 0) == 0) {
      types.push_back(type);
    }
  }
  return types;
}

}  // namespace

std::vector<TypeId> match_classes(const NameTable& names, std::string_view pattern) {
  pattern = trim_whitespace(pattern);
  // Brackets belong to the names of arrays, which may also be given as jmap prints them: "[B".
  std::string glob;
  for (const char c : pattern.starts_with('[') ? to_java_class_name(pattern) : std::string(pattern)) {
    if (c == '[' || c == '\\') glob += '\\';
    glob += c;
  }
  std::vector<TypeId> types = match_glob(names, glob, false);
  if (types.empty()) types = match_glob(names, normalize_spelling(glob), true);
  if (types.empty()) types = match_glob(names, "*." + normalize_spelling(glob), true);
  return types;
}

}  // namespace jvmwatch::heap
