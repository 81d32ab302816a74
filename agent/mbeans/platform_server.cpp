#include "agent/mbeans/platform_server.h"

#include "agent/jvm/jni_support.h"
#include "base/error.h"

namespace jvmwatch {
namespace {

constexpr const char* kInterceptorClass = "com/sun/jmx/interceptor/DefaultMBeanServerInterceptor";

// Returns null unless `object` has exactly the class `class_name`.
jobject read_field_of_exact_class(JNIEnv* jni, jobject object, const char* class_name, const char* field_name,
                                  const char* signature) {
  jclass type = find_class(jni, class_name);
  jfieldID field = find_field(jni, type, field_name, signature);
  if (object == nullptr || field == nullptr || !jni->IsSameObject(jni->GetObjectClass(object), type)) return nullptr;
  return jni->GetObjectField(object, field);
}

}  // namespace

jobject MbeanHandle::get_info(const JavaCalls& java) const {
  return instance != nullptr ? java.call_object(instance, java.symbols.mbean_get_info)
                             : java.call_object(server, java.symbols.server_get_info, object_name);
}

jobject MbeanHandle::get_attribute(const JavaCalls& java, jobject attribute_name) const {
  return instance != nullptr ? java.call_object(instance, java.symbols.mbean_get_attribute, attribute_name)
                             : java.call_object(server, java.symbols.server_get_attribute, object_name, attribute_name);
}

jobject MbeanHandle::get_attributes(const JavaCalls& java, jobjectArray attribute_names) const {
  return instance != nullptr
             ? java.call_object(instance, java.symbols.mbean_get_attributes, attribute_names)
             : java.call_object(server, java.symbols.server_get_attributes, object_name, attribute_names);
}

std::optional<PlatformServer> PlatformServer::find(JNIEnv* jni) {
  const LocalFrame frame(jni);
  jclass factory = find_class(jni, "java/lang/management/ManagementFactory");
  if (factory == nullptr) return std::nullopt;  // A runtime image without java.management
  jfieldID field = find_static_field(jni, factory, "platformMBeanServer", "Ljavax/management/MBeanServer;");
  if (field == nullptr) throw_error("ManagementFactory has no field platformMBeanServer");
  jobject object = jni->GetStaticObjectField(factory, field);
  if (object == nullptr) return std::nullopt;
  PlatformServer server;
  server.server_ = SharedRef::make_strong(jni, object);
  server.find_repository(jni);
  return server;
}

void PlatformServer::find_repository(JNIEnv* jni) {
  jobject interceptor = read_field_of_exact_class(jni, server_.get(), "com/sun/jmx/mbeanserver/JmxMBeanServer",
                                                  "mbsInterceptor", "Ljavax/management/MBeanServer;");
  jobject repository = read_field_of_exact_class(jni, interceptor, kInterceptorClass, "repository",
                                                 "Lcom/sun/jmx/mbeanserver/Repository;");
  if (repository == nullptr) return;
  query_repository_ = jni->GetMethodID(jni->GetObjectClass(repository), "query",
                                       "(Ljavax/management/ObjectName;Ljavax/management/QueryExp;)Ljava/util/Set;");
  if (jni->ExceptionCheck()) return jni->ExceptionClear();
  jclass entry_class = find_class(jni, "com/sun/jmx/mbeanserver/NamedObject");
  entry_name_ = find_field(jni, entry_class, "name", "Ljavax/management/ObjectName;");
  entry_instance_ = find_field(jni, entry_class, "object", "Ljavax/management/DynamicMBean;");
  jclass introspected_class = find_class(jni, "com/sun/jmx/mbeanserver/MBeanSupport");
  if (entry_name_ == nullptr || entry_instance_ == nullptr || introspected_class == nullptr) return;
  introspected_class_ = SharedRef::make_strong(jni, introspected_class);
  repository_ = SharedRef::make_strong(jni, repository);

  jobject delegate = read_field_of_exact_class(jni, interceptor, kInterceptorClass, "delegate",
                                               "Ljavax/management/MBeanServerDelegate;");
  jclass delegate_class = find_class(jni, "com/sun/jmx/mbeanserver/MBeanServerDelegateImpl");
  sequence_number_ = find_field(jni, delegate_class, "sequenceNumber", "J");
  if (delegate != nullptr && sequence_number_ != nullptr && jni->IsInstanceOf(delegate, delegate_class)) {
    delegate_ = SharedRef::make_strong(jni, delegate);
  }
}

jobjectArray PlatformServer::list_entries(const JavaCalls& java) const {
  constexpr _jobject* kAll = nullptr;
  return java.to_array(repository_.get() != nullptr
                           ? java.call_object(repository_.get(), query_repository_, kAll, kAll)
                           : java.call_object(server_.get(), java.symbols.query_names, kAll, kAll));
}

jobject PlatformServer::get_object_name(JNIEnv* jni, jobject entry) const {
  return repository_.get() != nullptr ? jni->GetObjectField(entry, entry_name_) : entry;
}

jobject PlatformServer::get_target(JNIEnv* jni, jobject entry) const {
  return repository_.get() != nullptr ? jni->GetObjectField(entry, entry_instance_) : entry;
}

MbeanHandle PlatformServer::get_handle(jobject target) const {
  if (repository_.get() == nullptr) return {.server = server_.get(), .object_name = target};
  return {.instance = target};
}

std::optional<int64_t> PlatformServer::read_change_count(JNIEnv* jni) const {
  if (delegate_.get() == nullptr) return std::nullopt;
  return jni->GetLongField(delegate_.get(), sequence_number_);
}

bool PlatformServer::is_introspected(JNIEnv* jni, const MbeanHandle& handle) const {
  return handle.instance != nullptr &&
         jni->IsInstanceOf(handle.instance, static_cast<jclass>(introspected_class_.get()));
}

}  // namespace jvmwatch
