#include "os/control_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <future>

#include "base/error.h"
#include "os/process.h"

namespace jvmwatch {
namespace {

ino_t read_namespace_id(const std::string& process, std::string_view kind) {
  struct stat status{};
  if (stat(std::format("/proc/{}/ns/{}", process, kind).c_str(), &status) == 0) return status.st_ino;
  if (errno == EACCES || errno == EPERM)
    throw_error("process {} belongs to another user; run as that user or root", process);
  return 0;
}

// Containers of one pod share a network namespace and may all be process 1, so the name has the PID namespace too.
sockaddr_un make_socket_address(const std::string& process, pid_t namespace_pid) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::format("jvmwatch.{}.{}", read_namespace_id(process, "pid"), namespace_pid)
      .copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

FileDescriptor create_socket() {
  FileDescriptor result(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!result) throw_system_error("cannot create a Unix socket");
  return result;
}

// A socket stays in the namespace where it was created, so only a temporary thread has to enter it.
FileDescriptor create_socket_in_namespace(const std::string& process) {
  if (read_namespace_id(process, "net") == read_namespace_id("self", "net")) return create_socket();
  const auto enter_and_create = [&] {
    if (setns(open_file("/proc/" + process + "/ns/net", O_RDONLY).get(), CLONE_NEWNET) != 0) {
      throw_system_error("cannot enter the network namespace of process {} (run as root, or in its container)",
                         process);
    }
    return create_socket();
  };
  return std::async(std::launch::async, enter_and_create).get();
}

ucred read_peer_credentials(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    throw_system_error("cannot read the control socket peer's credentials");
  return peer;
}

void wait_for_socket(int socket, short events, MonotonicTime deadline) {
  const int64_t timeout_millis = (deadline - MonotonicClock::now()) / 1ms;
  pollfd request{.fd = socket, .events = events};
  if (timeout_millis <= 0 || poll(&request, 1, static_cast<int>(timeout_millis)) == 0)
    throw_error("timed out on the control socket");
}

// A message with one buffer and space for one descriptor. The kernel closes any further descriptor that it receives.
struct SocketMessage {
  SocketMessage(const char* data, size_t size) : buffer{const_cast<char*>(data), size} {
    header.msg_iov = &buffer;
    header.msg_iovlen = 1;
  }
  SocketMessage(const SocketMessage&) = delete;

  cmsghdr& enable_attachment() {
    header.msg_control = control;
    header.msg_controllen = sizeof control;
    return *CMSG_FIRSTHDR(&header);
  }

  char* get_attachment_bytes() { return control + CMSG_LEN(0); }

  iovec buffer;
  alignas(cmsghdr) char control[CMSG_LEN(sizeof(int))]{};
  msghdr header{};
};

void send_bytes(int socket, std::string_view bytes, MonotonicTime deadline, int attachment = -1) {
  while (!bytes.empty()) {
    wait_for_socket(socket, POLLOUT, deadline);
    SocketMessage message(bytes.data(), bytes.size());
    if (attachment >= 0) {
      cmsghdr& control = message.enable_attachment();
      control.cmsg_len = sizeof message.control;
      control.cmsg_level = SOL_SOCKET;
      control.cmsg_type = SCM_RIGHTS;
      std::memcpy(message.get_attachment_bytes(), &attachment, sizeof attachment);
    }
    const ssize_t count = sendmsg(socket, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count > 0) attachment = -1;
    if (count < 0 && errno != EINTR && errno != EAGAIN) throw_system_error("cannot send on the control socket");
    if (count > 0) bytes.remove_prefix(count);
  }
}

void receive_bytes(int socket, char* buffer, size_t size, MonotonicTime deadline,
                   FileDescriptor* attachment = nullptr) {
  for (size_t received = 0; received < size;) {
    wait_for_socket(socket, POLLIN, deadline);
    SocketMessage message(buffer + received, size - received);
    cmsghdr* control = attachment == nullptr ? nullptr : &message.enable_attachment();
    const ssize_t count = recvmsg(socket, &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (control != nullptr && control->cmsg_type == SCM_RIGHTS && control->cmsg_len == sizeof message.control) {
      int descriptor = -1;
      std::memcpy(&descriptor, message.get_attachment_bytes(), sizeof descriptor);
      *attachment = FileDescriptor(descriptor);
    }
    if (count == 0) throw_error("the peer closed the control socket");
    if (count < 0 && errno != EINTR && errno != EAGAIN) throw_system_error("cannot receive on the control socket");
    if (count > 0) received += count;
  }
}

}  // namespace

FileDescriptor listen_on_control_socket() {
  FileDescriptor listener = create_socket();
  const sockaddr_un address = make_socket_address("self", getpid());
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), 16) != 0) {
    throw_system_error("cannot open the control socket");
  }
  return listener;
}

std::optional<FileDescriptor> connect_to_control_socket(pid_t pid) {
  const std::string process = std::to_string(pid);
  const sockaddr_un address = make_socket_address(process, read_namespace_pid(pid));
  FileDescriptor connection = create_socket_in_namespace(process);
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno == ECONNREFUSED) return std::nullopt;
    throw_system_error("cannot reach the agent in process {}", pid);
  }
  if (read_peer_credentials(connection.get()).pid != pid)
    throw_error("another process holds the control socket of process {}", pid);
  return connection;
}

bool is_peer_trusted(int socket) {
  const uid_t user = read_peer_credentials(socket).uid;
  return user == geteuid() || user == 0;
}

void send_frame(int socket, std::string_view frame, MonotonicTime deadline, int attachment) {
  const uint64_t size = frame.size();
  send_bytes(socket, {reinterpret_cast<const char*>(&size), sizeof size}, deadline, attachment);
  send_bytes(socket, frame, deadline);
}

std::string receive_frame(int socket, size_t max_bytes, MonotonicTime deadline, FileDescriptor* attachment) {
  uint64_t size = 0;
  receive_bytes(socket, reinterpret_cast<char*>(&size), sizeof size, deadline, attachment);
  if (size > max_bytes) throw_error("control message of {} bytes exceeds the limit of {} bytes", size, max_bytes);
  std::string frame(size, '\0');
  receive_bytes(socket, frame.data(), size, deadline);
  return frame;
}

}  // namespace jvmwatch
