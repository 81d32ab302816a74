#include "exporters/http/connection.h"

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/rfc7230.hpp>

#include <ranges>

#include "base/gzip.h"
#include "base/text.h"
#include "exporters/http/url.h"

namespace jvmwatch {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;

constexpr Duration kRequestTimeout = 10s;
constexpr Duration kKeepAliveTimeout = 90s;
constexpr uint32_t kMaxHeaderBytes = 16 * 1024;
constexpr char kTlsHandshakeRecordType = 22;

bool accepts_gzip(std::string_view accept_encoding) {
  for (const auto& [coding, parameters] : http::ext_list(accept_encoding)) {
    if (to_lowercase(coding) != "gzip") continue;
    const auto quality = parameters.begin();
    return quality == parameters.end() || quality->second.find_first_not_of("0.") != std::string_view::npos;
  }
  return false;
}

// Returns the route with the longest matching path, or null.
const HttpServer::AsyncHandler* find_route(const HttpServer::Routes& routes, std::string_view path) {
  for (const auto& [route_path, handler] : routes | std::views::reverse) {
    if (path == route_path || (route_path.ends_with('/') && path.starts_with(route_path))) return &handler;
  }
  return nullptr;
}

// Resets `start_thread` once it has succeeded.
void ensure_worker(AccessControl::ThreadStarter& start_thread, WorkQueue& queue) {
  if (!start_thread) return;
  start_thread([&queue] {
    while (true) {
      try {
        queue.run_next_job();
      } catch (const std::exception&) {
        continue;  // The job's connection closes at its timeout
      }
    }
  });
  start_thread = nullptr;
}

}  // namespace

std::shared_ptr<const AccessPolicy> HttpServerState::refresh_policy() {
  std::shared_ptr<const AccessPolicy> policy = access_control.get_policy();
  if (policy && policy->tls) ensure_worker(access_control.start_handshake_thread, handshake_queue);
  if (policy && !policy->users.empty()) ensure_worker(access_control.start_password_thread, password_queue);
  return policy;
}

bool HttpServerState::admit_request(const RequestRateLimit& limit) {
  const MonotonicTime now = MonotonicClock::now();
  const MonotonicTime refill_time = std::max(rate_refill_time, now) + limit.interval;
  if (Seconds(refill_time - now) / limit.interval > limit.burst_count + 1e-9) return false;
  rate_refill_time = refill_time;
  return true;
}

class HttpConnection::Responder : public HttpResponder {
 public:
  explicit Responder(HttpConnection& connection)
      : server_(connection.server_), connection_(connection.weak_from_this()), index_(connection.response_count_) {}

  void respond_after(Duration delay, Builder build_response) override {
    Continuation send = [index = index_, build = std::move(build_response)](HttpConnection& self) {
      if (self.response_count_ == index) self.send_built_response(build);
    };
    if (delay <= 0s) return post(server_, connection_, std::move(send));
    post(server_, connection_, [index = index_, delay, send](HttpConnection& self) {
      if (self.response_count_ != index) return;
      self.start_timer(self.response_timers_.emplace_back(self.server_.context), delay, send);
    });
  }

 private:
  HttpServerState& server_;
  const std::weak_ptr<HttpConnection> connection_;
  const uint64_t index_;
};

HttpConnection::HttpConnection(HttpServerState& server, asio::ip::tcp::socket socket,
                               std::shared_ptr<const AccessPolicy> policy)
    : server_(server), socket_(std::move(socket)), timeout_timer_(server.context), policy_(std::move(policy)) {
  error_code ignored;
  client_address_ = socket_.remote_endpoint(ignored).address().to_string();
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  if (policy_->tls) session_ = std::make_shared<TlsSession>(policy_->tls);
}

void HttpConnection::start() {
  server_.connections.push_back(shared_from_this());
  resume([](HttpConnection& self) { self.read_request(kRequestTimeout); });
}

void HttpConnection::close() noexcept {
  error_code ignored;
  std::ignore = socket_.close(ignored);
  server_.spares.refill();
  server_.connections.remove(weak_from_this().lock());
}

void HttpConnection::post(HttpServerState& server, std::weak_ptr<HttpConnection> connection,
                          Continuation continuation) {
  asio::post(server.context, [weak = std::move(connection), next = std::move(continuation)] {
    if (const auto self = weak.lock()) self->resume(next);
  });
}

void HttpConnection::resume(const Continuation& continuation) noexcept {
  try {
    if (socket_.is_open()) continuation(*this);
  } catch (const std::exception&) {
    close();
  }
}

void HttpConnection::run_in_background(WorkQueue& queue, std::function<Continuation()> job) {
  queue.submit({client_address_, weak_from_this(),
                [&server = server_, weak = weak_from_this(), run = std::move(job)] { post(server, weak, run()); }});
}

void HttpConnection::start_timer(asio::steady_timer& timer, Duration delay, Continuation continuation) {
  timer.expires_after(delay);
  timer.async_wait([weak = weak_from_this(), next = std::move(continuation)](error_code error) {
    if (const auto self = weak.lock(); self && !error) self->resume(next);
  });
}

void HttpConnection::set_timeout(Duration timeout) {
  start_timer(timeout_timer_, timeout, [](HttpConnection& self) {
    // A timer that has already expired cannot be canceled.
    if (self.timeout_timer_.expiry() <= MonotonicClock::now()) self.close();
  });
}

void HttpConnection::read_input() {
  socket_.async_read_some(asio::buffer(read_buffer_), [owner = shared_from_this()](error_code error, size_t size) {
    if (error) return owner->close();
    owner->resume([size](HttpConnection& self) { self.on_input({self.read_buffer_.data(), size}); });
  });
}

void HttpConnection::on_input(std::string_view bytes) {
  const bool is_first_input = !std::exchange(has_input_, true);
  if (!session_) {
    input_ += bytes;
    return parse_request();
  }
  if (is_first_input && !bytes.starts_with(kTlsHandshakeRecordType)) {
    session_.reset();
    return send_error(400, "This port requires HTTPS.");
  }
  if (session_->is_established()) return on_decrypted(session_->decrypt(bytes));
  run_in_background(server_.handshake_queue, [session = session_, ciphertext = std::string(bytes)]() -> Continuation {
    return [plaintext = session->decrypt(ciphertext)](HttpConnection& self) { self.on_decrypted(plaintext); };
  });
}

void HttpConnection::on_decrypted(const Result<std::string>& plaintext) {
  if (plaintext) input_ += *plaintext;
  write_output(session_->take_output(), plaintext ? &HttpConnection::parse_request : &HttpConnection::close);
}

void HttpConnection::write_output(std::string bytes, Continuation continuation) {
  if (bytes.empty()) return continuation(*this);
  output_ = std::move(bytes);
  asio::async_write(socket_, asio::buffer(output_),
                    [self = shared_from_this(), next = std::move(continuation)](error_code error, size_t) {
                      std::string().swap(self->output_);
                      error ? self->close() : self->resume(next);
                    });
}

void HttpConnection::read_request(Duration timeout) {
  set_timeout(timeout);
  is_keep_alive_ = false;
  parser_.emplace().header_limit(kMaxHeaderBytes);
  parse_request();
}

void HttpConnection::parse_request() {
  error_code error;
  while (!input_.empty() && !parser_->is_done() && !error) input_.erase(0, parser_->put(asio::buffer(input_), error));
  if (error && error != http::error::need_more) return send_error(400, error.message());
  if (parser_->is_done()) return authorize_request();
  if (input_.size() > kMaxHeaderBytes) return send_error(400, "The request is too large.");
  session_ && session_->is_closed_by_peer() ? close() : read_input();
}

void HttpConnection::authorize_request() {
  std::shared_ptr<const AccessPolicy> policy = server_.refresh_policy();
  if (!policy) return close();
  // A handshake under an earlier policy is valid for one last request, unless the client's certificate matters.
  const bool has_current_handshake = policy->tls == (session_ ? session_->get_context() : nullptr);
  if (!has_current_handshake && policy->tls && (!session_ || policy->tls->requires_client_certificate()))
    return close();
  policy_ = std::move(policy);
  is_keep_alive_ = has_current_handshake && parser_->get().keep_alive();
  if (policy_->users.empty()) return route_request(true);

  std::optional<PasswordCheck> parsed = parse_authorization(parser_->get()[http::field::authorization], *policy_);
  if (!parsed) return route_request(false);
  if (const auto result = server_.authenticator.find_cached_result(*parsed)) return route_request(*result);
  set_timeout(kKeepAliveTimeout);
  run_in_background(server_.password_queue, [&server = server_, check = std::move(*parsed)]() -> Continuation {
    return [result = server.authenticator.verify_password(check)](HttpConnection& self) { self.route_request(result); };
  });
}

void HttpConnection::route_request(bool is_authorized) {
  is_authorized_ = is_authorized;
  if (!is_authorized) return send_error(401, "Unauthorized.", "WWW-Authenticate: Basic realm=\"jvmwatch\"\r\n");
  if (policy_->rate_limit && !server_.admit_request(*policy_->rate_limit)) return send_error(429, "Too many requests.");
  const auto& request = parser_->get();
  if (request.method() != http::verb::get && request.method() != http::verb::head) {
    return send_error(405, "Only GET and HEAD are allowed.", "Allow: GET, HEAD\r\n");
  }
  const std::string_view target = request.target();
  std::string path(target.substr(0, target.find('?')));
  if (!path.empty() && path == policy_->metrics_alias) path = "/metrics";
  const HttpServer::AsyncHandler* handler = find_route(server_.routes, path);
  if (handler == nullptr) return send_error(404, "Not found. The metrics are at /metrics.");
  timeout_timer_.expires_at(MonotonicTime::max());
  try {
    (*handler)({std::string(request[http::field::accept]), path, parse_query(target)},
               std::make_shared<Responder>(*this));
  } catch (const std::exception& error) {
    send_error(500, error.what());
  }
}

void HttpConnection::send_built_response(const HttpResponder::Builder& build_response) {
  HttpResponse response;
  bool should_compress = false;
  try {
    response = build_response();
    should_compress = !response.is_compressed && accepts_gzip(parser_->get()[http::field::accept_encoding]);
    if (should_compress) response.body = compress_gzip(response.body);
  } catch (const std::exception& error) {
    return send_error(500, error.what());
  }
  send_response(response, should_compress ? "Content-Encoding: gzip\r\n" : "");
}

void HttpConnection::send_error(unsigned status, std::string_view message, std::string_view headers) {
  send_response({"text/plain; charset=utf-8", escape_control_characters(message) + "\n", false, status}, headers);
}

void HttpConnection::send_response(const HttpResponse& response, std::string_view headers) {
  ++response_count_;
  response_timers_.clear();
  auto& connections = server_.connections;
  connections.splice(connections.end(), connections, std::ranges::find(connections, shared_from_this()));

  std::string bytes =
      std::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}{}Content-Length: {}\r\n", response.status,
                  std::string_view(http::obsolete_reason(http::int_to_status(response.status))), response.content_type,
                  headers, is_keep_alive_ ? "" : "Connection: close\r\n", response.body.size());
  for (const auto& [name, value] : policy_->response_headers) bytes += std::format("{}: {}\r\n", name, value);
  bytes += "\r\n";
  if (!parser_->is_done() || parser_->get().method() != http::verb::head) bytes += response.body;
  if (session_) {
    if (!session_->encrypt(bytes)) return close();
    if (!is_keep_alive_) session_->shut_down();
    bytes = session_->take_output();
  }
  set_timeout(kRequestTimeout);
  write_output(std::move(bytes),
               [](HttpConnection& self) { self.is_keep_alive_ ? self.read_request(kKeepAliveTimeout) : self.close(); });
}

}  // namespace jvmwatch
