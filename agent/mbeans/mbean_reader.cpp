#include "agent/mbeans/mbean_reader.h"

#include <algorithm>

#include "agent/jvm/jni_support.h"
#include "agent/mbeans/value_walker.h"

namespace jvmwatch {
namespace {

std::optional<SubjectSuffix> get_declared_kind(std::string_view type) {
  constexpr std::string_view kNumberTypes[] = {"byte",           "short",           "int",
                                               "long",           "float",           "double",
                                               "java.lang.Byte", "java.lang.Short", "java.lang.Integer",
                                               "java.lang.Long", "java.lang.Float", "java.lang.Double",
                                               "java.util.Date"};
  if (std::ranges::contains(kNumberTypes, type)) return SubjectSuffix::kNumber;
  if (type == "boolean" || type == "java.lang.Boolean") return SubjectSuffix::kBoolean;
  return type == "java.lang.String" ? std::optional(SubjectSuffix::kText) : std::nullopt;
}

}  // namespace

MbeanReader::MbeanReader(std::shared_ptr<const MbeanConfig> config, ObjectName name, bool is_introspected)
    : config_(std::move(config)),
      name_(std::move(name)),
      customizer_(config_->find_customizer(name_)),
      is_introspected_(is_introspected) {}

void MbeanReader::update_attributes(const JavaCalls& java, const MbeanHandle& handle) {
  if (has_info_ && is_introspected_) return;
  const LocalFrame frame(java.jni);
  jobject info = handle.get_info(java);
  if (has_info_ && info != nullptr && java.jni->IsSameObject(info, info_.get())) return;
  std::vector<AttributeInfo> infos;
  size_t hash = 0;
  for (jobject element : java.list_elements(java.call_object(info, java.symbols.get_attribute_infos))) {
    if (element == nullptr) continue;
    if (!java.run([&] { return java.jni->CallBooleanMethod(element, java.symbols.is_readable); })) continue;
    jobject name = java.call_object(element, java.symbols.get_feature_name);
    jobject type = java.call_object(element, java.symbols.get_attribute_type);
    if (name == nullptr) continue;
    infos.push_back({element, name, java.read_string(name), java.read_string(type)});
    hash = (hash * 31 + std::hash<std::string>()(infos.back().name)) * 31 + std::hash<std::string>()(infos.back().type);
  }
  if (!has_info_ || hash != info_hash_) {
    has_info_ = false;
    attributes_.clear();
    error_.clear();
    std::set<std::string_view> names;
    for (const AttributeInfo& attribute : infos) {
      if (config_->includes_attribute(name_, attribute.name) && names.insert(attribute.name).second) {
        add_attribute(java, attribute);
      }
    }
    attributes_.shrink_to_fit();
    extra_matchers_.resize(customizer_ != nullptr && !names.empty() ? customizer_->extra_metrics.size() : 0);
  }
  has_info_ = true;
  info_hash_ = hash;
  if (!is_introspected_) info_ = SharedRef::make_weak(java.jni, info);
}

void MbeanReader::add_attribute(const JavaCalls& java, const AttributeInfo& info) {
  Attribute attribute{.name = info.name,
                      .is_label = customizer_ != nullptr && customizer_->label_attributes.contains(info.name)};
  const AttributePath path{name_.domain, name_.properties, {}, attribute.name, attribute.description};
  const std::optional<SubjectSuffix> kind = get_declared_kind(info.type);
  const auto may_export = [&](SubjectSuffix other) { return attribute.matcher.may_export(*config_, path, other); };
  bool is_needed = attribute.is_label;
  try {
    if (!info.type.starts_with('[')) {
      // A dynamic MBean may return another type than it declares: Kafka's declare every value as a double.
      using enum SubjectSuffix;
      attribute.may_be_scalar = kind && is_introspected_
                                    ? may_export(*kind)
                                    : may_export(kNumber) || may_export(kText) || may_export(kBoolean);
      is_needed = is_needed || attribute.may_be_scalar || (!kind && may_export_items(*config_, path));
    }
  } catch (const std::runtime_error& error) {
    error_ = error.what();
  }
  if (!is_needed) return;
  if (jobject description = java.call_object(info.info, java.symbols.get_feature_description)) {
    attribute.description = java.read_string(description);
    java.jni->DeleteLocalRef(description);
  }
  attribute.java_name = SharedRef::make_strong(java.jni, info.java_name);
  attributes_.push_back(std::move(attribute));
}

std::vector<jobject> MbeanReader::read_values_in_bulk(const JavaCalls& java, const MbeanHandle& handle) const {
  JNIEnv* jni = java.jni;
  const auto count = static_cast<jsize>(attributes_.size());
  jobjectArray names = java.run([&] { return jni->NewObjectArray(count, java.symbols.string_class, nullptr); });
  for (jsize index = 0; index < count; ++index) {
    jni->SetObjectArrayElement(names, index, attributes_[index].java_name.get());
  }
  std::vector<jobject> values(attributes_.size());
  jobject list = handle.get_attributes(java, names);
  if (list == nullptr) return values;
  size_t index = 0;  // The list is usually in the order of the request
  for (jobject element : java.list_collection(list)) {
    if (!java.is_instance(element, java.symbols.attribute_class)) continue;
    jobject name = jni->GetObjectField(element, java.symbols.attribute_name);
    if (index >= attributes_.size() || !jni->IsSameObject(name, attributes_[index].java_name.get())) {
      index = std::ranges::find(attributes_, java.read_string(name), &Attribute::name) - attributes_.begin();
    }
    if (index < attributes_.size()) values[index++] = jni->GetObjectField(element, java.symbols.attribute_value);
  }
  return values;
}

// Like jmx_exporter, reads in bulk, and if that fails, one by one and without the customizer. For an introspected MBean
// the two are equivalent, and single reads allocate less.
std::vector<jobject> MbeanReader::read_values(const JavaCalls& java, const MbeanHandle& handle, bool& is_customized) {
  if (!is_introspected_ && !attributes_.empty()) {
    try {
      std::vector<jobject> values = read_values_in_bulk(java, handle);
      has_getter_failed_ = std::ranges::contains(values, nullptr);
      return values;
    } catch (const JavaCallFailed&) {
      is_customized = false;
    }
  }
  if (attributes_.size() > 8) reserve_local_refs(java.jni, static_cast<jint>(attributes_.size()));
  std::vector<jobject> values(attributes_.size());
  for (size_t index = 0; index < values.size(); ++index) {
    try {
      values[index] = handle.get_attribute(java, attributes_[index].java_name.get());
    } catch (const JavaCallFailed&) {
      has_getter_failed_ = true;
    }
  }
  return values;
}

void MbeanReader::update_labels(const JavaCalls& java, std::span<const jobject> values) {
  KeyValuePairs labels;
  for (size_t index = 0; index < values.size(); ++index) {
    if (attributes_[index].is_label && values[index] != nullptr) {
      labels.emplace_back(attributes_[index].name, java.format_object(values[index]));
    }
  }
  if (labels == labels_) return;
  labels_ = std::move(labels);
  for (AttributeMatcher& matcher : extra_matchers_) matcher.invalidate_result();
  for (Attribute& attribute : attributes_) {
    attribute.matcher.invalidate_result();
    for (auto& [prefix, item] : attribute.item_matchers) item.matcher.invalidate_result();
  }
}

void MbeanReader::add_sample(AttributeMatcher& matcher, const AttributePath& path, const ScalarValue& value,
                             SampleList& samples) {
  try {
    matcher.add_sample(*config_, path, labels_, value, samples);
  } catch (const std::runtime_error& error) {
    error_ = error.what();
  }
}

void MbeanReader::add_samples(const JavaCalls& java, Attribute& attribute, jobject value, SampleList& samples) {
  const auto visit = [&](const AttributePath& path, const ScalarValue& scalar, int depth) {
    if (depth == 0) return add_sample(attribute.matcher, path, scalar, samples);
    ItemMatcher& item = attribute.item_matchers[path.format_prefix()];
    item.is_present = true;
    add_sample(item.matcher, path, scalar, samples);
  };
  try {
    const AttributePath path{name_.domain, name_.properties, {}, attribute.name, attribute.description};
    const ValueShape shape = walk_value(java, path, value, std::cref(visit));
    if (shape != ValueShape::kScalar) attribute.matcher.evict_cached_result();
    if (shape == ValueShape::kUnsupported) attribute.is_excluded = config_->excludes_unsupported_attributes;
    if (shape == ValueShape::kScalar && !attribute.may_be_scalar) attribute.is_excluded = true;
  } catch (const JavaCallFailed&) {
    has_getter_failed_ = true;
  }
  for (auto item = attribute.item_matchers.begin(); item != attribute.item_matchers.end();) {
    item = std::exchange(item->second.is_present, false) ? std::next(item) : attribute.item_matchers.erase(item);
  }
}

void MbeanReader::read_samples(const JavaCalls& java, const MbeanHandle& handle, SampleList& samples) {
  has_getter_failed_ = false;
  try {
    update_attributes(java, handle);
    bool is_customized = customizer_ != nullptr;
    const std::vector<jobject> values = read_values(java, handle, is_customized);
    if (customizer_ != nullptr) update_labels(java, is_customized ? values : std::span<const jobject>());
    for (size_t index = 0; is_customized && index < extra_matchers_.size(); ++index) {
      const auto& [name, description, value] = customizer_->extra_metrics[index];
      add_sample(extra_matchers_[index], {name_.domain, name_.properties, {}, name, description}, value, samples);
    }
    for (size_t index = 0; index < values.size(); ++index)
      add_samples(java, attributes_[index], values[index], samples);
    std::erase_if(attributes_, [](const Attribute& attribute) { return attribute.is_excluded && !attribute.is_label; });
  } catch (const JavaCallFailed&) {
    has_getter_failed_ = true;
  }
}

}  // namespace jvmwatch
