#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include <list>
#include <memory>

#include "exporters/http/authenticator.h"
#include "exporters/http/server.h"
#include "exporters/http/work_queue.h"
#include "exporters/tls/tls_session.h"
#include "os/spare_descriptors.h"

namespace jvmwatch {

class HttpConnection;

// What the connections of one server share.
struct HttpServerState {
  static constexpr Duration kBurstCpuTime = 5s;

  // Returns the current policy, after starting the threads that it needs.
  std::shared_ptr<const AccessPolicy> refresh_policy();

  // Returns false if a request at this time would exceed `limit`.
  bool admit_request(const RequestRateLimit& limit);

  const HttpServer::Routes& routes;
  AccessControl access_control;
  boost::asio::io_context context{1};
  std::list<std::shared_ptr<HttpConnection>> connections;  // Least recently active first
  SpareDescriptors spares;
  Authenticator authenticator;
  WorkQueue handshake_queue{kBurstCpuTime};
  WorkQueue password_queue{kBurstCpuTime};
  MonotonicTime rate_refill_time;  // When the rate limit's whole burst is available again
};

// Serves one client's requests in order. It lives on the server's thread: other threads hold only weak pointers to it.
// Beast only parses here. Its stream algorithms, and Asio's TLS stream, would add instantiations and static
// constructors.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(HttpServerState& server, boost::asio::ip::tcp::socket socket,
                 std::shared_ptr<const AccessPolicy> policy);

  void start();
  void close() noexcept;

  const std::string& get_client_address() const { return client_address_; }
  bool is_authorized() const { return is_authorized_; }

 private:
  using Continuation = std::function<void(HttpConnection&)>;
  class Responder;

  // Calls `continuation` on the server's thread, unless the connection has closed by then. Thread-safe.
  static void post(HttpServerState& server, std::weak_ptr<HttpConnection> connection, Continuation continuation);
  void resume(const Continuation& continuation) noexcept;
  void run_in_background(WorkQueue& queue, std::function<Continuation()> job);
  void start_timer(boost::asio::steady_timer& timer, Duration delay, Continuation continuation);
  void set_timeout(Duration timeout);

  void read_input();
  void on_input(std::string_view bytes);
  void on_decrypted(const Result<std::string>& plaintext);
  void write_output(std::string bytes, Continuation continuation);

  void read_request(Duration timeout);
  void parse_request();
  void authorize_request();
  void route_request(bool is_authorized);
  void send_built_response(const HttpResponder::Builder& build_response);
  void send_error(unsigned status, std::string_view message, std::string_view headers = "");
  void send_response(const HttpResponse& response, std::string_view headers);

  HttpServerState& server_;
  boost::asio::ip::tcp::socket socket_;
  boost::asio::steady_timer timeout_timer_;
  std::list<boost::asio::steady_timer> response_timers_;
  std::shared_ptr<const AccessPolicy> policy_;
  std::shared_ptr<TlsSession> session_;  // Null for plain HTTP. During a handshake job, only that job uses it
  std::string client_address_;
  bool is_authorized_ = false;
  bool has_input_ = false;
  bool is_keep_alive_ = false;
  uint64_t response_count_ = 0;
  std::array<char, 4096> read_buffer_{};
  std::string input_;  // Plaintext that is not parsed yet
  std::string output_;
  std::optional<boost::beast::http::request_parser<boost::beast::http::empty_body>> parser_;
};

}  // namespace jvmwatch
