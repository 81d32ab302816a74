#include "cli/dumps/hprof_export.h"

#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <future>

#include "base/units.h"
#include "cli/attach/agent_client.h"
#include "cli/attach/pause_notice.h"
#include "cli/attach/target.h"
#include "cli/dumps/temporary_file.h"
#include "cli/output/console.h"
#include "cli/output/json.h"
#include "jvmwatch/v1/control.pb.h"

namespace jvmwatch {
namespace {

constexpr Duration kHprofRequestTimeout = 2h;  // The agent's own timeout is shorter

// Closing `socket` after an error stops the sender.
void copy_socket_to_file(FileDescriptor&& connection, TemporaryFile& file) {
  const FileDescriptor socket = std::move(connection);
  std::string buffer(kMiB, '\0');
  while (const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), MSG_WAITALL)) {
    if (count < 0 && errno != EINTR) throw_system_error("cannot receive the heap dump");
    if (count > 0) file.append({buffer.data(), static_cast<size_t>(count)});
  }
}

v1::HprofResponse receive_hprof(pid_t pid, bool should_redact, TemporaryFile& file) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) throw_system_error("cannot create a socket");
  const FileDescriptor sender(sockets[0]);
  auto receiver = std::async(std::launch::async, copy_socket_to_file, FileDescriptor(sockets[1]), std::ref(file));
  v1::HprofRequest request;
  request.set_redact(should_redact);
  std::packaged_task send_request(
      [&] { return send_agent_request<v1::HprofResponse>(pid, request, kHprofRequestTimeout, sender.get()); });
  send_request();
  shutdown(sender.get(), SHUT_WR);
  receiver.get();  // Its error comes first, since it causes the agent's
  return send_request.get_future().get();
}

}  // namespace

void export_hprof(const std::string& target, const std::string& path, bool should_redact, bool use_json) {
  namespace fs = std::filesystem;
  const auto target_pid = parse_target_pid(target);
  if (!target_pid) throw_error("--hprof needs the process id of a running JVM, not '{}'", target);
  const pid_t pid = *target_pid;
  if (path.empty() || path == "-") throw_error("--hprof needs a file name, not '{}'", path);
  if (fs::exists(fs::symlink_status(path))) throw_error("{} already exists; remove it or choose another name", path);
  TemporaryFile file(fs::absolute(path).parent_path(), "choose a larger disk");
  announce_long_pause(pid, false, kHprofRequestTimeout);
  const v1::HprofResponse response = [&] {
    const Spinner spinner("writing the heap dump");
    return receive_hprof(pid, should_redact, file);
  }();
  if (!response.needs_dump().empty()) {
    throw_error("{}; `jcmd {} GC.heap_dump FILE` writes a dump{}, and pauses the application meanwhile",
                response.needs_dump(), pid, should_redact ? " that is not redacted" : "");
  }
  if (file.size() != static_cast<uint64_t>(response.file_bytes()))
    throw_error("received {} bytes of a heap dump of {} bytes", file.size(), response.file_bytes());
  file.publish(path);
  if (use_json) return write_stdout(to_json(response));
  write_stdout(std::format("Wrote {}: {}, {}, {}. The application was paused for {}.\n", path,
                           format_bytes(response.file_bytes()), format_count(response.objects(), "object"),
                           should_redact ? "primitive values zeroed" : "with their contents",
                           format_duration(from_nanos(response.pause_nanos()))));
  for (const std::string& note : response.notes()) write_stdout(note + '\n');
}

}  // namespace jvmwatch
