#include "agent/mbeans/value_walker.h"

#include <algorithm>

#include "agent/jvm/jni_support.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr int kMaxValueDepth = 32;

class ValueWalker {
 public:
  ValueWalker(const JavaCalls& java, const ScalarVisitor& visit)
      : java_(java), jni_(java.jni), symbols_(java.symbols), visit_(visit) {}

  ValueShape walk(const AttributePath& path, jobject value, int depth) const {
    if (value == nullptr || depth > kMaxValueDepth) return ValueShape::kEmpty;
    const auto visit_scalar = [&](SubjectSuffix kind, double number, jobject text_source) {
      visit_(path, {kind, number, [this, text_source] { return java_.format_object(text_source); }}, depth);
      return ValueShape::kScalar;
    };
    const auto is_instance = [&](jclass type) { return jni_->IsInstanceOf(value, type); };
    if (is_instance(symbols_.number_class)) {
      const double number = java_.run([&] { return jni_->CallDoubleMethod(value, symbols_.double_value); });
      return visit_scalar(SubjectSuffix::kNumber, number, value);
    }
    if (is_instance(symbols_.string_class)) return visit_scalar(SubjectSuffix::kText, 0, value);
    if (is_instance(symbols_.boolean_class)) {
      const bool flag = java_.run([&] { return jni_->CallBooleanMethod(value, symbols_.boolean_value); });
      return visit_scalar(SubjectSuffix::kBoolean, flag ? 1 : 0, value);
    }
    const LocalFrame frame(jni_);
    if (is_instance(symbols_.date_class)) {
      const jlong millis = java_.run([&] { return jni_->CallLongMethod(value, symbols_.get_time); });
      const double seconds = static_cast<double>(millis) / 1000;
      return visit_scalar(SubjectSuffix::kNumber, seconds, box_double(seconds));
    }
    if (is_instance(symbols_.composite_class)) return walk_composite(path, value, depth + 1);
    if (is_instance(symbols_.tabular_class)) return walk_table(path, value, depth + 1);
    if (is_instance(symbols_.optional_class)) {
      return walk(path, java_.call_object(value, symbols_.or_else, static_cast<jobject>(nullptr)), depth + 1);
    }
    // Class.isEnum() is false for a constant with a body.
    if (jni_->IsSameObject(jni_->GetSuperclass(jni_->GetObjectClass(value)), symbols_.enum_class)) {
      return visit_scalar(SubjectSuffix::kText, 0, value);
    }
    return ValueShape::kUnsupported;
  }

 private:
  struct Item {
    jobject java_name;
    std::string name;
  };

  // Double.toString() depends on the JDK's version, so Java formats the number.
  jobject box_double(double value) const {
    jclass type = java_.run([&] { return jni_->FindClass("java/lang/Double"); });
    jmethodID constructor = java_.run([&] { return jni_->GetMethodID(type, "<init>", "(D)V"); });
    return java_.run([&] { return jni_->NewObject(type, constructor, value); });
  }

  std::vector<Item> list_items(jobject names) const {
    std::vector<Item> items;
    for (jobject name : java_.list_collection(names)) items.push_back({name, java_.format_object(name)});
    return items;
  }

  std::vector<Item> list_type_items(jobject type) const {
    return list_items(java_.call_object(type, symbols_.get_item_names));
  }

  jobject get_item(jobject composite, const Item& item) const {
    return java_.call_object(composite, symbols_.get_item, item.java_name);
  }

  std::optional<std::string> get_description(jobject type) const {
    return java_.read_string(java_.call_object(type, symbols_.get_type_description));
  }

  static std::vector<std::string> extend_keys(const AttributePath& path) {
    std::vector<std::string> keys(path.keys.begin(), path.keys.end());
    keys.emplace_back(path.name);
    return keys;
  }

  ValueShape walk_composite(const AttributePath& path, jobject composite, int depth) const {
    jobject type = java_.call_object(composite, symbols_.get_composite_type);
    const std::optional<std::string> description = get_description(type);
    const std::vector<std::string> keys = extend_keys(path);
    for (const Item& item : list_type_items(type)) {
      walk({path.domain, path.properties, keys, item.name, description}, get_item(composite, item), depth);
    }
    return ValueShape::kNested;
  }

  void add_index_properties(KeyValuePairs& properties, std::string key, jobject index) const {
    if (index == nullptr) return;
    while (find_value(properties, key) != nullptr) key += '_';
    if (!java_.is_instance(index, symbols_.composite_class)) {
      properties.emplace_back(key, java_.format_object(index));
      return;
    }
    for (const Item& item : list_type_items(java_.call_object(index, symbols_.get_composite_type))) {
      const std::string item_key = key + "_" + item.name;
      const auto existing = std::ranges::find(properties, item_key, &KeyValuePairs::value_type::first);
      auto& property = existing != properties.end() ? *existing : properties.emplace_back(item_key, "");
      property.second = java_.format_object(get_item(index, item));
    }
  }

  ValueShape walk_table(const AttributePath& path, jobject table, int depth) const {
    jobject table_type = java_.call_object(table, symbols_.get_tabular_type);
    jobject row_type = java_.call_object(table_type, symbols_.get_row_type);
    const std::optional<std::string> description = get_description(row_type);
    const std::vector<Item> indexes = list_items(java_.call_object(table_type, symbols_.get_index_names));
    std::vector<Item> columns = list_type_items(row_type);
    std::erase_if(columns,
                  [&](const Item& column) { return std::ranges::contains(indexes, column.name, &Item::name); });
    const std::vector<std::string> keys = extend_keys(path);
    jobjectArray rows = java_.to_array(java_.call_object(table, symbols_.get_rows));
    for (jsize row_index = 0, row_count = jni_->GetArrayLength(rows); row_index < row_count; ++row_index) {
      const LocalFrame frame(jni_);
      reserve_local_refs(jni_, static_cast<jint>(indexes.size() * 4 + columns.size()));
      jobject row = jni_->GetObjectArrayElement(rows, row_index);
      if (!java_.is_instance(row, symbols_.composite_class)) continue;
      KeyValuePairs properties = path.properties;
      for (const Item& index : indexes) add_index_properties(properties, index.name, get_item(row, index));
      for (const Item& column : columns) {
        const bool is_value = to_lowercase(column.name) == "value";
        walk({path.domain, properties, is_value ? path.keys : keys, is_value ? path.name : column.name, description},
             get_item(row, column), depth);
      }
    }
    return ValueShape::kNested;
  }

  const JavaCalls& java_;
  JNIEnv* const jni_;
  const JmxSymbols& symbols_;
  const ScalarVisitor& visit_;
};

}  // namespace

ValueShape walk_value(const JavaCalls& java, const AttributePath& path, jobject value, const ScalarVisitor& visit) {
  return ValueWalker(java, visit).walk(path, value, 0);
}

}  // namespace jvmwatch
