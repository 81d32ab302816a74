#pragma once

namespace jvmwatch {

// Opens /dev/null on each of the descriptors 0 to 2 that is closed. Otherwise the agent's files would get those numbers
// and receive the application's output, and the application's files would receive the agent's messages.
// Call before the agent opens anything.
void reserve_standard_descriptors();

}  // namespace jvmwatch
