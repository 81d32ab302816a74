#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "os/file.h"

// The Unix socket for CLI requests that pause or change the JVM. It is in the abstract namespace, so it needs no
// writable directory and no cleanup. Both ends check the peer's credentials.
namespace jvmwatch {

FileDescriptor listen_on_control_socket();

// Returns nullopt if process `pid` has no agent. Enters its network namespace if that differs from the caller's.
std::optional<FileDescriptor> connect_to_control_socket(pid_t pid);

// True for this process's user and for root.
bool is_peer_trusted(int socket);

// Frames are length-prefixed, and may carry one descriptor as an `attachment`. Both calls throw at `deadline`.
void send_frame(int socket, std::string_view frame, MonotonicTime deadline, int attachment = -1);
std::string receive_frame(int socket, size_t max_bytes, MonotonicTime deadline, FileDescriptor* attachment = nullptr);

}  // namespace jvmwatch
