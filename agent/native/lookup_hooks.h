#pragma once

namespace jvmwatch {

// Makes the foreign-function API resolve malloc, free and their relatives to the allocator hooks, from now until the
// process ends. Netty allocates this way.
//
// Does nothing if the JVM has already used its default lookup: it may then hold the real free(), and a sample whose
// block is freed unobserved would look like a leak. Call once, under the same conditions as acquire_hook().
void hook_foreign_function_lookups();

}  // namespace jvmwatch
