#include "agent/incidents/resource_limits.h"

#include <sys/resource.h>

#include <format>

#include "agent/jvm/jni_support.h"
#include "analysis/gc/pools.h"
#include "analysis/memory/code_cache_usage.h"
#include "base/units.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

v1::Limit make_limit(std::optional<int64_t> value, std::string setting, std::optional<int64_t> used) {
  v1::Limit limit;
  if (value > 0 && value < INT64_MAX / 2) limit.set_value(*value);
  limit.set_setting(std::move(setting));
  if (used) limit.set_used(*used);
  return limit;
}

std::optional<int64_t> read_soft_rlimit(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

// The kernel does not report which limit failed a thread's creation, so this returns the most utilized one.
v1::Limit read_thread_limit(const Jvm& jvm, const v1::Sample& sample, const CgroupStats& cgroup) {
  const int64_t thread_count = sample.threads().live();
  const auto read_sysctl = [](const char* name) {
    return find_number_after(try_read_file(get_system_path(name)).value_or(""), "");
  };
  double max_utilization = 0;
  v1::Limit limit = make_limit({}, "", thread_count);
  const auto consider_limit = [&](std::optional<int64_t> value, int64_t used, const char* name) {
    if (!(value > 0) || static_cast<double>(used) / *value <= max_utilization) return;
    max_utilization = static_cast<double>(used) / *value;
    limit = make_limit(value, name, thread_count);
  };
  consider_limit(cgroup.pids_limit, cgroup.pids_used.value_or(thread_count), "the container's pids.max");
  consider_limit(read_soft_rlimit(RLIMIT_NPROC), thread_count, "ulimit -u");
  consider_limit(read_sysctl("/proc/sys/kernel/threads-max"), thread_count, "kernel.threads-max");
  consider_limit(read_sysctl("/proc/sys/kernel/pid_max"), thread_count, "kernel.pid_max");
  consider_limit(read_sysctl("/proc/sys/vm/max_map_count").value_or(0) / 2, thread_count, "half of vm.max_map_count");
  const int64_t stack_bytes = jvm.structs.read_flag<int64_t>("ThreadStackSize").value_or(0) * kKiB;
  if (stack_bytes > 0) {
    consider_limit(read_soft_rlimit(RLIMIT_DATA).value_or(0) / stack_bytes, thread_count, "ulimit -d divided by -Xss");
  }
  const auto address_space_limit = read_soft_rlimit(RLIMIT_AS);
  if (address_space_limit && max_utilization < 0.95 &&
      sample.process().virtual_bytes() > max_utilization * *address_space_limit) {
    return make_limit({},
                      std::format("address space: ulimit -v is {}, and -Xss {}", format_bytes(*address_space_limit),
                                  format_bytes(stack_bytes)),
                      thread_count);
  }
  return limit;
}

}  // namespace

std::map<v1::Resource, v1::Limit> read_resource_limits(const Jvm& jvm, const v1::Sample& sample,
                                                       const CgroupStats& cgroup) {
  const auto read_flag = [&](const char* name) { return jvm.structs.read_flag<int64_t>(name); };
  std::optional<int64_t> metaspace, class_space, direct;
  if (const auto* pool = find_pool(sample, v1::POOL_ROLE_METASPACE)) metaspace = pool->usage().used();
  if (const auto* pool = find_pool(sample, v1::POOL_ROLE_CLASS_SPACE)) class_space = pool->usage().used();
  if (const auto* pool = find_direct_buffers(sample)) direct = pool->capacity_bytes();
  const std::optional<int64_t> heap = jvm.get_max_heap_bytes(), direct_limit = read_flag("MaxDirectMemorySize");
  const v1::Process& process = sample.process();
  std::optional<int64_t> descriptors, mappings, code;
  if (process.has_open_fds()) descriptors = process.open_fds();
  if (process.has_mappings()) mappings = process.mappings();
  if (const auto usage = sum_code_cache_usage(sample)) code = usage->used_bytes;
  return {
      {v1::RESOURCE_FILE_DESCRIPTORS, make_limit(read_soft_rlimit(RLIMIT_NOFILE), "ulimit -n", descriptors)},
      {v1::RESOURCE_MEMORY_MAPPINGS, make_limit(process.max_mappings(), "vm.max_map_count", mappings)},
      {v1::RESOURCE_CODE_CACHE, make_limit(read_flag("ReservedCodeCacheSize"), "-XX:ReservedCodeCacheSize", code)},
      {v1::RESOURCE_HEAP, make_limit(heap, "-Xmx", {})},
      {v1::RESOURCE_METASPACE, make_limit(read_flag("MaxMetaspaceSize"), "-XX:MaxMetaspaceSize", metaspace)},
      {v1::RESOURCE_CLASS_METASPACE,
       make_limit(read_flag("CompressedClassSpaceSize"), "-XX:CompressedClassSpaceSize", class_space)},
      {v1::RESOURCE_DIRECT_MEMORY,
       make_limit(direct_limit > 0 ? direct_limit : heap, "-XX:MaxDirectMemorySize", direct)},
      {v1::RESOURCE_THREADS, read_thread_limit(jvm, sample, cgroup)},
      {v1::RESOURCE_NATIVE, make_limit(cgroup.memory_limit_bytes, cgroup.memory_limit_bytes ? "the container's" : "",
                                       sample.process().resident_bytes())}};
}

std::optional<v1::Limit> read_netty_limit(const Jvm& jvm, JNIEnv* jni) {
  const LocalFrame frame(jni);
  const auto types = get_loaded_classes(jvm.jvmti, jni);
  std::optional<v1::Limit> largest;
  for (jclass type : types.get_items()) {
    // Libraries that bundle Netty add a prefix to its package names.
    if (!get_class_name(jvm.jvmti, type).ends_with(".util.internal.PlatformDependent")) continue;
    jint status = 0;
    check_jvmti(jvm.jvmti->GetClassStatus(type, &status), "GetClassStatus");
    if ((status & JVMTI_CLASS_STATUS_INITIALIZED) == 0) continue;
    jfieldID limit = find_static_field(jni, type, "DIRECT_MEMORY_LIMIT", "J");
    jfieldID field = find_static_field(jni, type, "DIRECT_MEMORY_COUNTER", "Ljava/util/concurrent/atomic/AtomicLong;");
    jobject counter = field != nullptr && limit != nullptr ? jni->GetStaticObjectField(type, field) : nullptr;
    jfieldID value = counter != nullptr ? find_field(jni, jni->GetObjectClass(counter), "value", "J") : nullptr;
    if (value == nullptr || jni->GetLongField(counter, value) < (largest ? largest->used() : 0)) continue;
    largest =
        make_limit(jni->GetStaticLongField(type, limit), "io.netty.maxDirectMemory", jni->GetLongField(counter, value));
  }
  return largest;
}

}  // namespace jvmwatch
