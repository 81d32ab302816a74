#include <atomic>

#include "agent/agent.h"
#include "agent/hotspot/run_description.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/logger.h"
#include "agent/runtime/standard_descriptors.h"
#include "os/library_pages.h"

namespace jvmwatch {
namespace {

// The agent may be specified twice, or attached again.
std::atomic_flag is_loaded;

void print_help() {
  log_text("jvmwatch " JVMWATCH_VERSION ": java -agentpath:libjvmwatch.so=key=value,key=value ...\n\n" +
           format_option_table());
}

// Returns false only if strict=on and an option or output is invalid. `jni` is null while the JVM is starting.
bool load_agent(JavaVM* vm, JNIEnv* jni, const char* option_text) {
  if (is_loaded.test_and_set()) return true;
  reserve_standard_descriptors();
  auto [options, errors] = parse_options(option_text != nullptr ? option_text : "");
  set_json_logging(options.is_json_log);
  for (const std::string& error : errors) log_message(error);
  if (options.is_help_requested) print_help();
  const bool is_strict = options.is_strict;
  const Jvm& jvm = *new Jvm(vm);
  if (jni == nullptr && is_jdk_tool_with_inherited_agent(jvm)) return true;
  if (is_strict && !errors.empty()) {
    is_loaded.clear();
    return false;
  }
  Agent& agent = *new Agent(jvm, std::move(options), jni);
  if (is_strict && jni == nullptr && !agent.has_requested_outputs()) return false;
  agent.start(jni);
  return true;
}

jint try_load_agent(JavaVM* vm, JNIEnv* jni, const char* options) {
  bool is_accepted = true;
  run_feature(Feature::kAgent, [&] { is_accepted = load_agent(vm, jni, options); });
  // The JVM aborts after a rejection. Otherwise this only orders the messages before the application's output.
  run_feature(Feature::kLog, [&] { flush_log(MonotonicClock::now() + (is_accepted ? 100ms : 2s)); });
  release_read_only_pages();
  return is_accepted ? JNI_OK : JNI_ERR;
}

}  // namespace

extern "C" JNIEXPORT jint Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
  return try_load_agent(vm, nullptr, options);
}

extern "C" JNIEXPORT jint Agent_OnAttach(JavaVM* vm, char* options, void* /*reserved*/) {
  void* jni = nullptr;
  if (vm->GetEnv(&jni, JNI_VERSION_1_6) != JNI_OK) return JNI_ERR;
  return try_load_agent(vm, static_cast<JNIEnv*>(jni), options);
}

// Events still arrive after this, so nothing is freed.
extern "C" JNIEXPORT void Agent_OnUnload(JavaVM* /*vm*/) {}

// Hidden, so it replaces libc's only within this library. The static destructors of the agent and its dependencies
// are registered here and never run: exit() does not stop the threads that use those objects.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the C++ ABI defines the name
extern "C" int __cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

}  // namespace jvmwatch
