#include "cli/attach/hotspot_attach.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "analysis/jvm/inspection_command.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/attach/jvm_counters.h"
#include "os/system_paths.h"

namespace jvmwatch {
namespace {

constexpr Duration kAttachTimeout = HotSpotAttach::kDefaultTimeout;
constexpr size_t kMaxArgumentBytes = 1024;
constexpr size_t kMaxOutputBytes = 256 * kMiB;

template <typename Condition>
bool wait_until(const Condition& condition) {
  const MonotonicTime deadline = MonotonicClock::now() + kAttachTimeout;
  while (!condition()) {
    if (MonotonicClock::now() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

[[noreturn]] void throw_timeout(pid_t pid) { throw JvmTimeoutError(pid, kAttachTimeout); }

std::string receive_all(int connection, pid_t pid, Duration timeout) {
  std::string output;
  char chunk[64 * kKiB];
  while (true) {
    pollfd poll_entry{.fd = connection, .events = POLLIN};
    if (poll(&poll_entry, 1, timeout / 1ms) == 0) throw JvmTimeoutError(pid, timeout);
    const ssize_t count = recv(connection, chunk, sizeof chunk, 0);
    if (count == 0) return output;
    if (count < 0 && errno != EINTR && errno != EAGAIN)
      throw_system_error("cannot receive the attach response from process {}", pid);
    if (count > 0) output.append(chunk, count);
    if (output.size() > kMaxOutputBytes)
      throw_error("process {} sent an attach response larger than {}", pid, format_bytes(kMaxOutputBytes));
  }
}

}  // namespace

// The lock prevents a second SIGQUIT after the listener has started, which would print a thread dump on the
// application's stdout. It is on /proc/PID/fd, which only the process's user can open.
HotSpotAttach::HotSpotAttach(const JvmProcess& jvm)
    : jvm_(jvm),
      lock_(open_file(jvm.get_proc_directory() + "/fd", O_RDONLY | O_DIRECTORY)),
      temp_directory_(open_directory_in_process(jvm.get_pid(), "/tmp")) {
  if (!wait_until([&] { return flock(lock_.get(), LOCK_EX | LOCK_NB) == 0; })) throw_timeout(jvm.get_pid());
}

Result<> HotSpotAttach::check_attachable() const {
  const JvmCounters counters(jvm_.read_counters());
  const auto has_disable_flag = [&](const char* file) {
    return try_read_file(jvm_.get_proc_directory() + file).value_or("").contains("+DisableAttachMechanism");
  };
  if (counters.empty() ? has_disable_flag("/cmdline") || has_disable_flag("/environ") : counters.is_attach_disabled()) {
    return make_error("it runs with -XX:+DisableAttachMechanism");
  }
  bool is_writable = false;
  run_as_user(read_process_user(jvm_.get_pid()),
              [&] { is_writable = faccessat(temp_directory_.get(), ".", W_OK | X_OK, 0) == 0; });
  if (!is_writable) return make_error("it has no writable /tmp for its attach socket");
  return {};
}

std::string HotSpotAttach::get_socket_name() const { return std::format(".java_pid{}", jvm_.get_namespace_pid()); }

// A killed JVM leaves its socket. A later JVM with the same id replaces it, unless another user owns it: /tmp is
// sticky.
void HotSpotAttach::remove_stale_socket(const ProcessUser& user) const {
  const std::string name = get_socket_name();
  struct stat status{};
  if (fstatat(temp_directory_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  if (!S_ISSOCK(status.st_mode) || status.st_uid == user.uid) return;
  if (geteuid() != 0) {
    throw_error("cannot attach to process {}: its socket /tmp/{} belongs to uid {}, not {}; remove it, or run as root",
                jvm_.get_pid(), name, status.st_uid, user.uid);
  }
  if (!try_connect()) unlinkat(temp_directory_.get(), name.c_str(), 0);
}

FileDescriptor HotSpotAttach::try_connect() const {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string name = get_socket_name();
  const FileDescriptor file(openat(temp_directory_.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return {};
  get_descriptor_path(file.get()).copy(address.sun_path, sizeof address.sun_path - 1);
  FileDescriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno == EAGAIN) throw_timeout(jvm_.get_pid());
    if (errno == ECONNREFUSED) return {};  // Stale socket of an earlier process with this id
    throw_system_error("cannot connect to /tmp/{} of process {}", name, jvm_.get_pid());
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != jvm_.get_pid()) {
    throw_error("/tmp/{} of process {} is another process's socket; do two containers share /tmp?", name,
                jvm_.get_pid());
  }
  return connection;
}

FileDescriptor HotSpotAttach::connect_to_listener() const {
  FileDescriptor connection;
  const auto is_ready = [&] {
    connection = try_connect();
    const auto status = jvm_.read_status();
    if (!status) throw_error("process {} has exited", jvm_.get_pid());
    return connection || status->has_signal_handler(SIGQUIT);
  };
  // SIGQUIT kills a process without a handler, and a JVM that is still starting has none.
  if (!wait_until(is_ready)) {
    throw_error("process {} has no attach listener and no SIGQUIT handler (-Xrs, and its socket in /tmp was removed?)",
                jvm_.get_pid());
  }
  if (connection) return connection;

  const std::string trigger_file_name = std::format(".attach_pid{}", jvm_.get_namespace_pid());
  const auto remove_trigger = [&](const void*) { unlinkat(temp_directory_.get(), trigger_file_name.c_str(), 0); };
  const std::unique_ptr<const void, decltype(remove_trigger)> cleanup(this, remove_trigger);
  open_file(temp_directory_, trigger_file_name, O_WRONLY | O_CREAT | O_NONBLOCK);
  if (kill(jvm_.get_pid(), SIGQUIT) != 0) throw_system_error("cannot signal process {}", jvm_.get_pid());
  if (!wait_until([&] { return is_ready() && connection; })) throw_timeout(jvm_.get_pid());
  return connection;
}

std::string HotSpotAttach::run_operation(const std::string& operation, const std::array<std::string, 3>& arguments,
                                         Duration timeout) const {
  if (const Result<> result = check_attachable(); !result)
    throw_error("cannot attach to process {}: {}", jvm_.get_pid(), result.error());
  if (const auto status = jvm_.read_status(); status && (status->state == 'T' || status->state == 't')) {
    throw_error("process {0} is stopped; resume it with: kill -CONT {0}", jvm_.get_pid());
  }
  std::string request = std::string("1") + '\0' + operation + '\0';
  for (const std::string& argument : arguments) {
    if (argument.size() > kMaxArgumentBytes) {
      throw_error("attach argument has {} bytes; a JVM accepts at most {} bytes of options", argument.size(),
                  kMaxArgumentBytes);
    }
    request += argument + '\0';
  }
  // JDK 8 accepts only its own user and group, and rejects root. This also keeps a container from using our privileges.
  const ProcessUser user = read_process_user(jvm_.get_pid());
  remove_stale_socket(user);
  FileDescriptor connection;
  run_as_user(user, [&] { connection = connect_to_listener(); });
  if (send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request)) {
    throw_system_error("cannot send the attach request to process {}", jvm_.get_pid());
  }
  std::string output = receive_all(connection.get(), jvm_.get_pid(), timeout);
  if (output.empty())
    throw_error("process {} closed the connection without a response; run as its user and group, or root",
                jvm_.get_pid());
  const bool succeeded = output.starts_with("0\n");
  output.erase(0, output.find('\n') + 1);
  if (!succeeded)
    throw_error("attach operation '{}' failed in process {}: {}", operation, jvm_.get_pid(), trim_whitespace(output));
  return output;
}

std::string run_inspection(const JvmProcess& jvm, v1::Inspection inspection) {
  const HotSpotAttach attach(jvm);
  if (jvm.has_agent_library() && !attach.check_attachable()) {
    v1::InspectionRequest request;
    request.set_inspection(inspection);
    return send_agent_request<v1::InspectionResult>(jvm.get_pid(), request, kAttachTimeout).output();
  }
  return attach.run_operation("jcmd", {get_inspection_command(inspection)});
}

}  // namespace jvmwatch
