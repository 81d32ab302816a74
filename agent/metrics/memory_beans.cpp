#include "agent/metrics/memory_beans.h"

#include "agent/hotspot/heap_pools.h"
#include "agent/metrics/named_counts.h"
#include "analysis/gc/pools.h"
#include "base/error.h"

namespace jvmwatch {
namespace {

bool is_cycle_collector(std::string_view collector) {
  return collector.ends_with("Cycles") || collector == "ZGC" || collector == "ConcurrentMarkSweep";
}

}  // namespace

MemoryBeans::MemoryBeans(const Jvm& jvm, JNIEnv* jni, EventQueue& queue) : jvm_(jvm), jni_(jni), queue_(queue) {
  const LocalFrame frame(jni);
  // Its initializer loads the native library that the beans' own initializers need.
  if (find_class(jni, "java/lang/management/ManagementFactory") == nullptr) {
    throw_error("this runtime has no java.management module");
  }
  usage_class_ = {jni, find_class(jni, "java/lang/management/MemoryUsage")};
  const auto find_usage_field = [&](const char* name) {
    jfieldID id = find_field(jni, usage_class_.get(), name, "J");
    if (id == nullptr) throw_error("MemoryUsage has no field {}", name);
    return id;
  };
  init_field_ = find_usage_field("init");
  used_field_ = find_usage_field("used");
  committed_field_ = find_usage_field("committed");
  max_field_ = find_usage_field("max");

  jobjectArray pools = jvm.management.get_memory_pools(jni);
  for (jsize i = 0; i < jni->GetArrayLength(pools); ++i) pools_.push_back(get_bean(pools, i));
  jobjectArray managers = jvm.management.get_memory_managers(jni);
  jclass collector_type = find_class(jni, "java/lang/management/GarbageCollectorMXBean");
  if (collector_type == nullptr) throw_error("cannot load GarbageCollectorMXBean");
  for (jsize i = 0; i < jni->GetArrayLength(managers); ++i) {
    Bean manager = get_bean(managers, i);
    if (jni->IsInstanceOf(manager.object.get(), collector_type)) collectors_.push_back({std::move(manager)});
  }
}

MemoryBeans::Bean MemoryBeans::get_bean(jobjectArray beans, jsize index) const {
  const LocalFrame frame(jni_);
  jobject bean = jni_->GetObjectArrayElement(beans, index);
  check_jni(jni_, "GetObjectArrayElement");
  jfieldID name = find_field(jni_, jni_->GetObjectClass(bean), "name", "Ljava/lang/String;");
  if (name == nullptr) throw_error("memory bean at index {} has no 'name' field", index);
  return {{jni_, bean}, to_string(jni_, static_cast<jstring>(jni_->GetObjectField(bean, name)))};
}

v1::MemoryUsage MemoryBeans::convert_usage(jobject usage) const {
  v1::MemoryUsage result;
  if (usage == nullptr) return result;
  result.set_init(jni_->GetLongField(usage, init_field_));
  result.set_used(jni_->GetLongField(usage, used_field_));
  result.set_committed(jni_->GetLongField(usage, committed_field_));
  result.set_max(jni_->GetLongField(usage, max_field_));
  jni_->DeleteLocalRef(usage);
  return result;
}

bool MemoryBeans::read_collectors(v1::Measures& measures, int64_t full_gc_count) {
  using enum Management::Attribute;
  measures.mutable_sample()->clear_collectors();
  measures.clear_concurrent_cycles();
  bool has_collected = false;
  for (Collector& collector : collectors_) {
    const int64_t collections = jvm_.management.get_attribute(jni_, kCollections, collector.object.get()).value_or(0);
    has_collected = has_collected || collections != collector.collection_count;
    collector.collection_count = collections;
    v1::CollectorTotals& totals = *measures.mutable_sample()->add_collectors();
    totals.set_name(collector.name);
    totals.set_collections(collections);
    totals.set_millis(jvm_.management.get_attribute(jni_, kCollectionMillis, collector.object.get()).value_or(0));
    if (!is_cycle_collector(collector.name)) continue;
    // CMS and Shenandoah count their stop-the-world collections among their cycles.
    collector.cycle_count = std::max(collector.cycle_count, collections - full_gc_count);
    add_count(*measures.mutable_concurrent_cycles(), collector.name, collector.cycle_count);
  }
  return has_collected;
}

void MemoryBeans::read_pools(v1::Sample& sample) {
  const Management& management = jvm_.management;
  google::protobuf::RepeatedPtrField<v1::MemoryPool> pools;
  for (const Bean& bean : pools_) {
    v1::MemoryPool& pool = *pools.Add();
    pool.set_name(bean.name);
    pool.set_role(get_pool_role(bean.name));
    *pool.mutable_usage() = convert_usage(management.get_pool_usage(jni_, bean.object.get()));
    *pool.mutable_collection_usage() =
        convert_usage(management.get_pool_usage_after_collection(jni_, bean.object.get()));
  }
  *sample.mutable_pools() = std::move(pools);
  *sample.mutable_heap() = convert_usage(management.get_area_usage(jni_, true));
  *sample.mutable_non_heap() = convert_usage(management.get_area_usage(jni_, false));
  for (Collector& collector : collectors_) {
    if (std::exchange(collector.enqueued_cycle_count, collector.cycle_count) != collector.cycle_count)
      enqueue_cycle_event(collector);
  }
}

void MemoryBeans::enqueue_cycle_event(const Collector& collector) {
  const LocalFrame frame(jni_);
  const auto create_array = [&] {
    jobjectArray array = jni_->NewObjectArray(static_cast<jsize>(pools_.size()), usage_class_.get(), nullptr);
    check_jni(jni_, "NewObjectArray");
    return array;
  };
  Management::LastCollection last{.before = create_array(), .after = create_array()};
  jvm_.management.get_last_collection(jni_, collector.object.get(), last);
  if (last.index == 0) return;  // A full collection that interrupts a CMS sweep clears the record of both
  const auto get_usage = [&](jobjectArray usages, size_t index) {
    jobject usage = jni_->GetObjectArrayElement(usages, static_cast<jsize>(index));
    check_jni(jni_, "GetObjectArrayElement");
    return convert_usage(usage);
  };

  v1::Event event;
  v1::GcCycle& cycle = *event.mutable_gc_cycle();
  cycle.set_collector(collector.name);
  cycle.set_young_only(collector.name.contains("Minor"));
  cycle.set_duration_nanos(to_nanos((last.end_millis - last.start_millis) * 1ms));
  for (size_t i = 0; i < pools_.size(); ++i) {
    const v1::PoolRole role = get_pool_role(pools_[i].name);
    if (!is_heap(role)) continue;
    const v1::MemoryUsage after = get_usage(last.after, i);
    v1::PoolChange& pool = *cycle.add_pools();
    pool.set_name(pools_[i].name);
    pool.set_role(role);
    pool.set_before_bytes(get_usage(last.before, i).used());
    pool.set_after_bytes(after.used());
    pool.set_committed_bytes(after.committed());
  }
  queue_.push(event);
}

}  // namespace jvmwatch
