#include "agent/mbeans/mbean_collector.h"

#include <algorithm>

#include "agent/jvm/jni_support.h"
#include "agent/runtime/logger.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxSeriesCount = 1000000;
constexpr size_t kMaxLoggedErrorCount = 10;  // For each configuration
constexpr size_t kHeapCheckInterval = 16;    // In MBeans

}  // namespace

void MbeanCollector::log_error(const std::string& message) {
  if (logged_errors_.size() == kMaxLoggedErrorCount || !logged_errors_.insert(message).second) return;
  if (!std::ranges::contains(config_->warnings, message)) log_message(escape_control_characters(message));
}

void MbeanCollector::suspend_current_mbean(std::shared_ptr<const CallMonitor> monitor) {
  const Mbean* mbean = std::exchange(current_mbean_, nullptr);
  if (mbean == nullptr) return;
  log_error(std::format("MBean {} does not respond; it keeps its last values", mbean->name));
  suspended_mbeans_[mbean->name] = std::move(monitor);
}

bool MbeanCollector::find_server(JNIEnv* jni) {
  if (!server_) server_ = PlatformServer::find(jni);
  if (server_ && !symbols_) symbols_.emplace(jni);
  return server_.has_value();
}

void MbeanCollector::create_reader(const JavaCalls& java, jobject entry, Mbean& mbean) {
  mbean.entry = SharedRef::make_weak(java.jni, entry);
  jobject target = server_->get_target(java.jni, entry);
  mbean.target = SharedRef::make_weak(java.jni, target);
  const MbeanHandle handle = server_->get_handle(target);
  // Only the repository's entries identify a registration. Otherwise the reader notices changes through MBeanInfo.
  if (mbean.reader && handle.instance == nullptr) return;
  mbean.reader.reset();
  try {
    ObjectName name = ObjectName::parse(mbean.name);
    if (!config_->includes_mbean(name) || !may_export_mbean(*config_, name)) return;
    mbean.reader = std::make_shared<MbeanReader>(config_, std::move(name), server_->is_introspected(java.jni, handle));
  } catch (const std::runtime_error& error) {
    log_error(std::format("MBean {} is skipped: {}", mbean.name, error.what()));
  }
}

std::shared_ptr<MbeanCollector::Mbean> MbeanCollector::find_mbean(const JavaCalls& java, jobject entry,
                                                                  size_t expected_position) {
  if (expected_position < order_.size() && java.jni->IsSameObject(entry, order_[expected_position]->entry.get())) {
    return order_[expected_position];
  }
  std::string name = java.format_object(server_->get_object_name(java.jni, entry));
  auto found = mbeans_.find(name);
  if (found == mbeans_.end()) {
    const auto mbean = std::make_shared<Mbean>(Mbean{.name = std::move(name), .position = expected_position - 1});
    found = mbeans_.emplace(mbean->name, mbean).first;
  }
  if (!java.jni->IsSameObject(entry, found->second->entry.get())) create_reader(java, entry, *found->second);
  return found->second;
}

// The list of entries stays in the caller's frame, because nothing else may refer to the names that a server returns.
bool MbeanCollector::update_mbeans(const JavaCalls& java, const std::function<bool()>& can_allocate) {
  const std::optional<int64_t> change_count = server_->read_change_count(java.jni);
  if (change_count && change_count == listed_change_count_) return true;
  jobjectArray entries = server_->list_entries(java);
  const jsize entry_count = java.jni->GetArrayLength(entries);
  std::vector<std::shared_ptr<Mbean>> order;
  order.reserve(entry_count);
  size_t expected_position = 0;
  for (jsize index = 0; index < entry_count; ++index) {
    if (index % kHeapCheckInterval == 0 && !can_allocate()) return false;
    const LocalFrame frame(java.jni, 16);
    jobject entry = java.jni->GetObjectArrayElement(entries, index);
    Mbean& mbean = *order.emplace_back(find_mbean(java, entry, expected_position));
    expected_position = mbean.position + 1;
    mbean.position = index;
    mbean.read_number = read_number_;
  }
  order_ = std::move(order);
  listed_change_count_ = change_count;
  if (mbeans_.size() > order_.size()) {
    std::erase_if(mbeans_, [&](const auto& pair) { return pair.second->read_number != read_number_; });
  }
  return true;
}

bool MbeanCollector::read_mbean(const JavaCalls& java, Mbean& mbean, const std::function<bool()>& can_allocate) {
  if (!suspended_mbeans_.empty() && suspended_mbeans_.contains(mbean.name)) return true;
  const LocalFrame frame(java.jni, 32);
  // This copy keeps the arguments of a hanging call valid after another thread has taken over.
  const std::shared_ptr<MbeanReader> reader = mbean.reader;
  mbean.samples.start_read();
  if (jobject target = java.jni->NewLocalRef(mbean.target.get())) {
    current_mbean_ = &mbean;
    reader->read_samples(java, server_->get_handle(target), mbean.samples);
    current_mbean_ = nullptr;
    if (reader->has_getter_failed() && !can_allocate()) return false;  // Probably an OutOfMemoryError
  }
  mbean.samples.finish_read();
  mbean.read_time = read_time_;
  return true;
}

std::optional<MbeanValues> MbeanCollector::read_mbeans(const JavaCalls& java, const MbeanValues* previous,
                                                       const std::function<bool()>& can_allocate) {
  const LocalFrame frame(java.jni);
  if (!update_mbeans(java, can_allocate)) return std::nullopt;
  MbeanValuesBuilder builder(previous);
  MonotonicTime oldest_read_time = read_time_;
  size_t attribute_count = 0;
  bool has_error = false;
  for (size_t index = 0; index < order_.size(); ++index) {
    if (index % kHeapCheckInterval == 0 && !can_allocate()) return std::nullopt;
    Mbean& mbean = *order_[index];
    if (!mbean.reader) continue;
    if (!read_mbean(java, mbean, can_allocate)) return std::nullopt;
    const size_t sample_count = mbean.samples.get_samples().size();
    const bool is_over_limit = builder.get_sample_count() + sample_count > kMaxSeriesCount;
    if (is_over_limit) {
      log_error(std::format("the MBeans have more than {} series; the rest are omitted", kMaxSeriesCount));
    } else if (sample_count > 0) {
      builder.add_samples(mbean.samples);
      oldest_read_time = std::min(oldest_read_time, mbean.read_time);
    }
    const std::string& error = mbean.reader->get_error();
    if (!error.empty()) log_error(error);
    has_error |= is_over_limit || !error.empty() || mbean.read_time != read_time_;
    attribute_count += mbean.reader->get_attribute_count();
    if (error.empty() && mbean.reader->is_exhausted()) mbean.reader.reset();
  }
  MbeanValues values = builder.take_values();
  values.oldest_read_time = oldest_read_time;
  values.read_duration = MonotonicClock::now() - read_time_;
  values.attribute_count = static_cast<int64_t>(attribute_count);
  values.has_error = has_error;
  return values;
}

std::optional<MbeanValues> MbeanCollector::read_values(JNIEnv* jni, CallMonitor& monitor,
                                                       const std::shared_ptr<const MbeanConfig>& config,
                                                       const MbeanValues* previous,
                                                       const std::function<bool()>& can_allocate) {
  current_mbean_ = nullptr;
  if (std::exchange(config_, config) != config) {
    mbeans_.clear();
    order_.clear();
    listed_change_count_.reset();
    logged_errors_.clear();
  }
  std::erase_if(suspended_mbeans_, [](const auto& pair) { return pair.second->has_abandoned_call_returned(); });
  ++read_number_;
  read_time_ = MonotonicClock::now();
  if (!can_allocate()) return std::nullopt;
  if (!find_server(jni)) {
    MbeanValues no_values = MbeanValuesBuilder(nullptr).take_values();
    no_values.oldest_read_time = read_time_;
    return no_values;
  }
  try {
    return read_mbeans(JavaCalls(jni, *symbols_, monitor), previous, can_allocate);
  } catch (const JavaCallFailed&) {
    throw_error("the MBean server threw an exception when its MBeans were listed");
  }
}

}  // namespace jvmwatch
