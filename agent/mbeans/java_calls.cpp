#include "agent/mbeans/java_calls.h"

#include "agent/jvm/jni_support.h"
#include "base/error.h"

namespace jvmwatch {

SharedRef::SharedRef(JNIEnv* jni, jobject ref, bool is_weak) : ref_(ref, {nullptr, is_weak}) {
  jni->GetJavaVM(&ref_.get_deleter().vm);
}

void SharedRef::Deleter::operator()(jobject ref) const {
  void* environment = nullptr;
  if (vm->GetEnv(&environment, JNI_VERSION_1_6) != JNI_OK) return;
  auto* jni = static_cast<JNIEnv*>(environment);
  is_weak ? jni->DeleteWeakGlobalRef(ref) : jni->DeleteGlobalRef(ref);
}

JmxSymbols::JmxSymbols(JNIEnv* jni) {
  const LocalFrame frame(jni, 128);
  const auto load_class = [&](const std::string& name) {
    jclass type = jni->FindClass(name.c_str());
    check_jni(jni, name);
    return type;
  };
  const auto keep_class = [&](const std::string& name) {
    return static_cast<jclass>(jni->NewGlobalRef(load_class(name)));
  };
  // In the arguments, ~ stands for javax/management/.
  const auto expand = [](std::string text) {
    for (size_t index = 0; (index = text.find('~')) != std::string::npos;) text.replace(index, 1, "javax/management/");
    return text;
  };
  const auto get_method = [&](const char* class_name, const char* name, const char* signature) {
    jmethodID method = jni->GetMethodID(load_class(expand(class_name)), name, expand(signature).c_str());
    check_jni(jni, name);
    return method;
  };
  number_class = keep_class("java/lang/Number");
  boolean_class = keep_class("java/lang/Boolean");
  string_class = keep_class("java/lang/String");
  date_class = keep_class("java/util/Date");
  optional_class = keep_class("java/util/Optional");
  enum_class = keep_class("java/lang/Enum");
  attribute_class = keep_class(expand("~Attribute"));
  composite_class = keep_class(expand("~openmbean/CompositeData"));
  tabular_class = keep_class(expand("~openmbean/TabularData"));
  to_string = get_method("java/lang/Object", "toString", "()Ljava/lang/String;");
  to_array = get_method("java/util/Collection", "toArray", "()[Ljava/lang/Object;");
  double_value = get_method("java/lang/Number", "doubleValue", "()D");
  boolean_value = get_method("java/lang/Boolean", "booleanValue", "()Z");
  get_time = get_method("java/util/Date", "getTime", "()J");
  or_else = get_method("java/util/Optional", "orElse", "(Ljava/lang/Object;)Ljava/lang/Object;");
  query_names = get_method("~MBeanServer", "queryNames", "(L~ObjectName;L~QueryExp;)Ljava/util/Set;");
  server_get_info = get_method("~MBeanServer", "getMBeanInfo", "(L~ObjectName;)L~MBeanInfo;");
  server_get_attribute =
      get_method("~MBeanServer", "getAttribute", "(L~ObjectName;Ljava/lang/String;)Ljava/lang/Object;");
  server_get_attributes =
      get_method("~MBeanServer", "getAttributes", "(L~ObjectName;[Ljava/lang/String;)L~AttributeList;");
  mbean_get_info = get_method("~DynamicMBean", "getMBeanInfo", "()L~MBeanInfo;");
  mbean_get_attribute = get_method("~DynamicMBean", "getAttribute", "(Ljava/lang/String;)Ljava/lang/Object;");
  mbean_get_attributes = get_method("~DynamicMBean", "getAttributes", "([Ljava/lang/String;)L~AttributeList;");
  get_attribute_infos = get_method("~MBeanInfo", "getAttributes", "()[L~MBeanAttributeInfo;");
  get_feature_name = get_method("~MBeanFeatureInfo", "getName", "()Ljava/lang/String;");
  get_feature_description = get_method("~MBeanFeatureInfo", "getDescription", "()Ljava/lang/String;");
  get_attribute_type = get_method("~MBeanAttributeInfo", "getType", "()Ljava/lang/String;");
  is_readable = get_method("~MBeanAttributeInfo", "isReadable", "()Z");
  get_composite_type = get_method("~openmbean/CompositeData", "getCompositeType", "()L~openmbean/CompositeType;");
  get_item = get_method("~openmbean/CompositeData", "get", "(Ljava/lang/String;)Ljava/lang/Object;");
  get_item_names = get_method("~openmbean/CompositeType", "keySet", "()Ljava/util/Set;");
  get_type_description = get_method("~openmbean/OpenType", "getDescription", "()Ljava/lang/String;");
  get_tabular_type = get_method("~openmbean/TabularData", "getTabularType", "()L~openmbean/TabularType;");
  get_rows = get_method("~openmbean/TabularData", "values", "()Ljava/util/Collection;");
  get_index_names = get_method("~openmbean/TabularType", "getIndexNames", "()Ljava/util/List;");
  get_row_type = get_method("~openmbean/TabularType", "getRowType", "()L~openmbean/CompositeType;");
  // These two are part of the class's serialized form.
  attribute_name = find_field(jni, attribute_class, "name", "Ljava/lang/String;");
  attribute_value = find_field(jni, attribute_class, "value", "Ljava/lang/Object;");
  if (attribute_name == nullptr || attribute_value == nullptr) throw_error("javax.management.Attribute has changed");
}

std::string JavaCalls::read_string(jobject text) const { return jvmwatch::to_string(jni, static_cast<jstring>(text)); }

std::string JavaCalls::format_object(jobject object) const {
  jobject text = call_object(object, symbols.to_string);
  std::string result = read_string(text);
  jni->DeleteLocalRef(text);
  return result;
}

jobjectArray JavaCalls::to_array(jobject collection) const {
  jobject array = call_object(collection, symbols.to_array);
  if (array == nullptr) throw JavaCallFailed();
  return static_cast<jobjectArray>(array);
}

std::vector<jobject> JavaCalls::list_elements(jobject array) const {
  if (array == nullptr) throw JavaCallFailed();
  std::vector<jobject> elements(jni->GetArrayLength(static_cast<jarray>(array)));
  reserve_local_refs(jni, static_cast<jint>(elements.size()) * 3);  // Callers derive up to two more from each
  for (jsize index = 0; jobject& element : elements) {
    element = jni->GetObjectArrayElement(static_cast<jobjectArray>(array), index++);
  }
  return elements;
}

}  // namespace jvmwatch
