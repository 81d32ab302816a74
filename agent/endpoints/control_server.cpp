#include "agent/endpoints/control_server.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <optional>
#include <thread>

#include "agent/jvm/java_thread.h"
#include "agent/jvm/jni_support.h"
#include "agent/runtime/native_thread.h"
#include "agent/runtime/shutdown.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "jvmwatch/v1/control.pb.h"
#include "os/control_socket.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxRequestBytes = 64 * kKiB;
constexpr size_t kMaxQueuedRequests = 16;
constexpr int kMaxTemporaryThreads = 2;
constexpr Duration kReceiveTimeout = 2s;
constexpr Duration kSendTimeout = 10s;
constexpr Duration kAcceptRetryDelay = 100ms;  // Avoids a busy loop at the descriptor limit

// Returns false if the client has disconnected or timed out.
bool try_send_response(int connection, const v1::ControlResponse& response) {
  try {
    send_frame(connection, response.SerializeAsString(), MonotonicClock::now() + kSendTimeout);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void send_error_response(int connection, const std::exception& error) noexcept try {
  v1::ControlResponse response;
  response.set_error(to_valid_utf8(error.what()));
  try_send_response(connection, response);
} catch (const std::bad_alloc&) {
  return;  // The client reports the closed connection
}

bool has_client_disconnected(int connection) {
  pollfd poll_request{.fd = connection};
  return poll(&poll_request, 1, 0) == 1 && (poll_request.revents & POLLHUP) != 0;
}

}  // namespace

void ControlServer::start(const Jvm& jvm) {
  FileDescriptor listener = listen_on_control_socket();
  start_java_thread(jvm, Feature::kControl, std::bind_front(&ControlServer::run_worker, this));
  listener_ = std::move(listener);
  start_native_thread(Feature::kControl, [this, &jvm] { accept_connections(jvm); });
}

void ControlServer::accept_connections(const Jvm& jvm) {
  const std::stop_token stop_token = get_shutdown_source().get_token();
  const std::stop_callback wake_on_stop(stop_token, [this] { shutdown(listener_.get(), SHUT_RDWR); });
  spares_.refill();
  while (!stop_token.stop_requested()) {
    pollfd poll_request{.fd = listener_.get(), .events = POLLIN};
    poll(&poll_request, 1, -1);
    FileDescriptor connection = spares_.accept_connection(listener_.get(), SOCK_CLOEXEC);
    if (!connection) {
      std::this_thread::sleep_for(kAcceptRetryDelay);
      continue;
    }
    std::shared_ptr<PendingRequest> request;
    try {
      request = std::make_shared<PendingRequest>(spares_, std::move(connection));
      receive_request(*request);
      dispatch_request(jvm, request);
    } catch (const std::exception& error) {
      if (request) send_error_response(request->connection.get(), error);
    }
  }
}

void ControlServer::receive_request(PendingRequest& request) const {
  const int connection = request.connection.get();
  if (!is_peer_trusted(connection)) throw_error("only the JVM's own user and root may use its control socket");
  v1::ControlRequest envelope;
  const std::string frame =
      receive_frame(connection, kMaxRequestBytes, MonotonicClock::now() + kReceiveTimeout, &request.attachment);
  if (!envelope.ParseFromString(frame)) throw_error("malformed request of {} bytes", frame.size());
  const auto handler = handlers_.find(envelope.type());
  if (handler == handlers_.end()) {
    throw_error("agent {} does not support request type '{}'", JVMWATCH_VERSION, envelope.type());
  }
  request.handler = &handler->second;
  request.body = envelope.body();
}

void ControlServer::dispatch_request(const Jvm& jvm, const std::shared_ptr<PendingRequest>& request) {
  const RequestKind kind = request->handler->kind;
  if (kind == RequestKind::kNative) return handle_request(*request, nullptr);
  std::unique_lock lock(mutex_);
  const bool has_slow_request =
      std::ranges::any_of(queue_, [](const auto& queued) { return queued->handler->kind == RequestKind::kSlow; });
  if (kind == RequestKind::kQuick && has_slow_request &&
      temporary_thread_counter_.use_count() <= kMaxTemporaryThreads) {
    lock.unlock();
    return start_temporary_java_thread(
        jvm, Feature::kControl,
        [request, counter = temporary_thread_counter_](JNIEnv* jni) { handle_request(*request, jni); });
  }
  if (queue_.size() >= kMaxQueuedRequests) throw_error("the agent already has {} pending requests", queue_.size());
  queue_.push_back(request);
  queue_changed_.notify_all();
}

void ControlServer::run_worker(JNIEnv* jni, const std::stop_token& stop_token) {
  const std::stop_callback wake_on_stop(stop_token, [this] {
    const std::lock_guard lock(mutex_);
    queue_changed_.notify_all();
  });
  std::unique_lock lock(mutex_);
  while (!stop_token.stop_requested()) {
    queue_changed_.wait_until(lock, MonotonicClock::now() + 24h,
                              [&] { return !queue_.empty() || stop_token.stop_requested(); });
    if (queue_.empty() || stop_token.stop_requested()) continue;
    const PendingRequest& request = *queue_.front();
    lock.unlock();
    // A request whose client was interrupted must not pause the application.
    if (!has_client_disconnected(request.connection.get())) handle_request(request, jni);
    lock.lock();
    queue_.pop_front();
  }
}

void ControlServer::handle_request(const PendingRequest& request, JNIEnv* jni) {
  try {
    std::optional<LocalFrame> local_frame;
    if (jni != nullptr) local_frame.emplace(jni);
    v1::ControlResponse response;
    response.set_body(request.handler->handle_body(request.body, jni, request.attachment.get()));
    try_send_response(request.connection.get(), response);
  } catch (const std::exception& error) {
    send_error_response(request.connection.get(), error);
  }
}

}  // namespace jvmwatch
