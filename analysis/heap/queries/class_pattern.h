#pragma once

#include "analysis/heap/name_table.h"

namespace jvmwatch::heap {

// Returns the classes that match `pattern`, in which '*' and '?' are wildcards. If none matches exactly, letter case
// and the differences between '.', '$' and '/' are ignored; if still none does, the package may be omitted.
std::vector<TypeId> match_classes(const NameTable& names, std::string_view pattern);

}  // namespace jvmwatch::heap
