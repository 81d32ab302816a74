#include "agent/metrics/class_table.h"

namespace jvmwatch {
namespace {

// Excludes a hidden class's suffix, which older JDKs omit from the unload event.
size_t hash_class_name(std::string_view name) { return std::hash<std::string_view>()(name.substr(0, name.find('/'))); }

}  // namespace

bool ClassTable::add_class(const v1::ClassLoad& load, uint32_t identity) {
  if (classes_.size() >= max_classes_) {
    has_overflowed_ = true;
    return true;
  }
  const bool has_separate_count =
      counts_by_loader_.size() < kMaxLoaderTypes || counts_by_loader_.contains(load.loader());
  LoaderCount& loader = *counts_by_loader_.try_emplace(has_separate_count ? load.loader() : "other").first;
  if (load.name().contains('/')) identity ^= std::hash<std::string>()(load.name());
  const bool is_new = classes_.emplace(hash_class_name(load.name()), identity, &loader).second;
  if (is_new) ++loader.second;
  return is_new;
}

void ClassTable::remove_class(v1::ClassUnload& unload) {
  const size_t name_hash = hash_class_name(unload.name());
  // Selects the last entry with that name, as the classes of built-in loaders sort first and are never unloaded.
  auto entry = classes_.lower_bound({name_hash + 1, 0, nullptr});
  if (entry == classes_.begin()) return;
  --entry;
  if (std::get<0>(*entry) != name_hash || std::get<1>(*entry) == 0) return;
  LoaderCount& loader = *std::get<LoaderCount*>(*entry);
  unload.set_loader(loader.first);
  --loader.second;
  classes_.erase(entry);
}

}  // namespace jvmwatch
