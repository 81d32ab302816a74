#include "agent/hotspot/run_description.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "agent/jvm/jni_support.h"
#include "analysis/jvm/java_names.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

// Omits the arguments, which may contain secrets.
std::string get_main_name(const Jvm& jvm) {
  const std::string command = get_system_property(jvm.jvmti, "sun.java.command");
  return truncate_utf8(command.substr(0, command.find(' ')), 256);
}

// The class library sets java.runtime.* from these constants, so JVMTI does not have them as properties.
std::string read_version_constant(const Jvm& jvm, JNIEnv* jni, const char* name, const char* jdk_8_name) {
  jclass type = find_class(jni, jvm.version == 8 ? "sun/misc/Version" : "java/lang/VersionProps");
  for (const char* candidate : {name, jdk_8_name}) {
    jfieldID field = find_static_field(jni, type, candidate, "Ljava/lang/String;");
    if (field != nullptr) return to_string(jni, static_cast<jstring>(jni->GetStaticObjectField(type, field)));
  }
  return "unknown";
}

bool is_agent_in_environment() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(is_agent_in_environment), &library) == 0) return false;
  const std::string_view file = split(library.dli_fname, '/').back();
  return std::ranges::any_of(std::array{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"},
                             [&](const char* name) {
                               const char* value = std::getenv(name);
                               const std::string_view flags = value != nullptr ? value : "";
                               return flags.contains(file) || flags.contains("-agentlib:jvmwatch");
                             });
}

}  // namespace

v1::Run describe_run(const Jvm& jvm, JNIEnv* jni, const Options& options) {
  const LocalFrame frame(jni);
  v1::Run run;
  run.set_pid(getpid());
  run.set_agent_version(JVMWATCH_VERSION);
  run.set_main(get_main_name(jvm));
  run.set_runtime_name(read_version_constant(jvm, jni, "JAVA_RUNTIME_NAME", "java_runtime_name"));
  run.set_runtime_version(read_version_constant(jvm, jni, "VERSION_STRING", "java_runtime_version"));
  run.set_vm_name(get_system_property(jvm.jvmti, "java.vm.name"));
  run.set_vm_vendor(get_system_property(jvm.jvmti, "java.vm.vendor"));
  run.set_collector(jvm.get_collector());
  run.set_max_heap_bytes(jvm.get_max_heap_bytes());
  run.mutable_labels()->insert(options.labels.begin(), options.labels.end());
  return run;
}

bool is_jdk_tool_with_inherited_agent(const Jvm& jvm) {
  if (!is_agent_in_environment() || get_system_property(jvm.jvmti, "sun.java.launcher").empty()) return false;
  const std::string main = get_main_name(jvm);
  // The launchers of the JDK's tools set this property. Tomcat's and others' scripts may too, so check the class.
  const bool has_tool_launcher = !get_system_property(jvm.jvmti, "application.home").empty();
  return main.empty() || (has_tool_launcher && is_jdk_class(main));
}

}  // namespace jvmwatch
