#pragma once

#include <unordered_map>

#include "agent/mbeans/mbean_reader.h"
#include "exporters/mbeans/snapshot.h"

namespace jvmwatch {

// Reads all MBeans. One thread at a time uses it; another takes over only while that one is in a call into Java.
class MbeanCollector {
 public:
  // Returns nullopt if `can_allocate` returned false before the read was complete. Throws JavaCallAbandoned.
  std::optional<MbeanValues> read_values(JNIEnv* jni, CallMonitor& monitor,
                                         const std::shared_ptr<const MbeanConfig>& config, const MbeanValues* previous,
                                         const std::function<bool()>& can_allocate);

  // The first call of a thread that takes over. The MBean that was being read keeps its last values, and is not read
  // again until the call that `monitor` abandoned returns.
  void suspend_current_mbean(std::shared_ptr<const CallMonitor> monitor);

 private:
  struct Mbean {
    std::string name;
    SharedRef entry;                      // Weak
    SharedRef target;                     // Weak
    std::shared_ptr<MbeanReader> reader;  // Null if the MBean can give no sample
    SampleList samples;
    MonotonicTime read_time;
    size_t position = 0;  // In `order_`
    uint64_t read_number = 0;
  };

  bool find_server(JNIEnv* jni);
  std::shared_ptr<Mbean> find_mbean(const JavaCalls& java, jobject entry, size_t expected_position);
  void create_reader(const JavaCalls& java, jobject entry, Mbean& mbean);
  bool update_mbeans(const JavaCalls& java, const std::function<bool()>& can_allocate);
  std::optional<MbeanValues> read_mbeans(const JavaCalls& java, const MbeanValues* previous,
                                         const std::function<bool()>& can_allocate);
  bool read_mbean(const JavaCalls& java, Mbean& mbean, const std::function<bool()>& can_allocate);
  void log_error(const std::string& message);

  std::optional<PlatformServer> server_;
  std::optional<JmxSymbols> symbols_;
  std::shared_ptr<const MbeanConfig> config_;
  std::unordered_map<std::string_view, std::shared_ptr<Mbean>> mbeans_;
  // The server lists its MBeans in a stable order, so most are recognized without reading their names.
  std::vector<std::shared_ptr<Mbean>> order_;
  std::optional<int64_t> listed_change_count_;  // For which `order_` is complete
  uint64_t read_number_ = 0;
  MonotonicTime read_time_;
  const Mbean* current_mbean_ = nullptr;
  std::map<std::string, std::shared_ptr<const CallMonitor>> suspended_mbeans_;
  std::set<std::string> logged_errors_;
};

}  // namespace jvmwatch
