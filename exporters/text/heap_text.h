#pragma once

#include <string>
#include <string_view>

#include "exporters/text/table.h"
#include "jvmwatch/v1/heap.pb.h"

// Control characters in names are escaped, and every line ends with a newline.
namespace jvmwatch {

// Formats one step per line. The first line starts with `label`; the others are indented past it.
std::string format_holder_path(const google::protobuf::RepeatedPtrField<v1::PathStep>& path, std::string_view label);

std::string format_instances(int64_t instances, const std::string& class_name);  // "2,000 x a.B"

// Both are empty for a table without rows.
std::string format_table_section(std::string_view title, const Table& table, Style style);
std::string format_shallow_sizes(std::string_view title,
                                 const google::protobuf::RepeatedPtrField<v1::HeapClass>& classes, int max_rows,
                                 Style style);

// `max_rows` applies to each table. The answers to --class, --waste and --threads replace the general sections.
std::string format_heap_analysis(const v1::HeapAnalysis& analysis, int max_rows, Style style = {});

}  // namespace jvmwatch
