#pragma once

#include "analysis/heap/queries/query_context.h"

// One function for each part of a HeapQuery.
namespace jvmwatch::heap {

// These three require FoldedHeap::is_exact.
void add_referrers(const QueryContext& context, std::string_view class_pattern, v1::HeapAnalysis& result);
void add_waste(const QueryContext& context, v1::HeapAnalysis& result);
void add_threads(const QueryContext& context, v1::HeapAnalysis& result);

// Requires Graph::object_count.
void add_unreachable_classes(const QueryContext& context, v1::HeapAnalysis& result);

void add_index(const QueryContext& context, v1::HeapAnalysis& result);

}  // namespace jvmwatch::heap
