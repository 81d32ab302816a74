#include "cli/attach/agent_client.h"

#include <poll.h>

#include "base/units.h"
#include "cli/attach/jvm_process.h"
#include "jvmwatch/v1/control.pb.h"
#include "os/control_socket.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxResponseBytes = 256 * kMiB;

bool wait_until_readable(int connection, Duration timeout) {
  pollfd poll_entry{.fd = connection, .events = POLLIN};
  return poll(&poll_entry, 1, static_cast<int>(timeout / 1ms)) == 1;
}

}  // namespace

JvmTimeoutError::JvmTimeoutError(pid_t pid, Duration timeout)
    : std::runtime_error(std::format("process {0} did not respond in {1}: it is in a long pause, cannot reach a "
                                     "safepoint, or is stopped. `jvmwatch stat {0} --gccause` still works",
                                     pid, format_duration(timeout))) {}

std::optional<std::string> exchange_agent_messages(pid_t pid, const google::protobuf::MessageLite& request,
                                                   Duration timeout, int attachment) {
  const auto connection = connect_to_control_socket(pid);
  if (!connection) return std::nullopt;
  v1::ControlRequest envelope;
  envelope.set_type(request.GetTypeName());
  envelope.set_body(request.SerializeAsString());
  try {
    send_frame(connection->get(), envelope.SerializeAsString(), MonotonicClock::now() + timeout, attachment);
  } catch (const std::system_error&) {
    // An agent that rejects the peer sends an error and closes the connection without reading.
    if (!wait_until_readable(connection->get(), 0s)) throw;
  }
  if (!wait_until_readable(connection->get(), timeout)) throw JvmTimeoutError(pid, timeout);
  v1::ControlResponse response;
  if (!response.ParseFromString(receive_frame(connection->get(), kMaxResponseBytes, MonotonicClock::now() + timeout))) {
    throw_error("the agent in process {} sent a malformed response", pid);
  }
  if (response.has_error()) throw_error("process {}: {}", pid, response.error());
  return std::move(*response.mutable_body());
}

void throw_agent_missing(pid_t pid) {
  JvmProcess::find_or_throw(pid);
  throw_error("process {0} has no jvmwatch agent; load it with: jvmwatch attach {0}", pid);
}

}  // namespace jvmwatch
