#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "agent/metrics/named_counts.h"

namespace jvmwatch {

// The loaded classes, by name hash. HotSpot repeats a load event for each loader that delegates to the defining one,
// and omits the loader from an unload event; this table detects the duplicates and supplies the loader.
class ClassTable {
 public:
  static constexpr size_t kMaxClasses = 500'000;
  static constexpr size_t kMaxLoaderTypes = 256;
  static constexpr size_t kMaxLoaderLabels = 12;

  explicit ClassTable(size_t max_classes = kMaxClasses) : max_classes_(max_classes) {}
  ClassTable(const ClassTable&) = delete;  // The entries point into `counts_by_loader_`

  // Returns false if the class is already in the table.
  bool add_class(const v1::ClassLoad& load, uint32_t identity);

  // Sets the event's loader, if the class is in the table.
  void remove_class(v1::ClassUnload& unload);

  // True once a class has been left out because the table was full.
  bool has_overflowed() const { return has_overflowed_; }

  NamedCounts get_counts_by_loader() const { return select_largest_counts(counts_by_loader_, kMaxLoaderLabels); }

 private:
  using LoaderCount = std::pair<const std::string, int64_t>;
  // Within a name, classes of the JDK's built-in loaders sort first, as their identity is 0.
  using Entry = std::tuple<size_t /*name_hash*/, uint32_t /*identity*/, LoaderCount*>;

  const size_t max_classes_;
  bool has_overflowed_ = false;
  std::set<Entry> classes_;
  std::map<std::string, int64_t> counts_by_loader_;
};

}  // namespace jvmwatch
