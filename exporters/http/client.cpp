#include "exporters/http/client.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <sys/socket.h>

#include "base/text.h"
#include "base/units.h"
#include "exporters/http/client_tls.h"
#include "exporters/tls/tls_session.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMaxResponseBytes = 64 * kKiB;

// A blocking connection whose operations fail at a deadline.
class ClientStream {
 public:
  explicit ClientStream(MonotonicTime deadline) : deadline_(deadline) {}

  Result<> connect(const HostAndPort& server) {
    error_code error;
    const auto endpoints = tcp::resolver(context_).resolve(server.host, std::to_string(server.port),
                                                           tcp::resolver::numeric_service, error);
    for (auto remaining_count = static_cast<int64_t>(endpoints.size()); const tcp::endpoint endpoint : endpoints) {
      // Divides the remaining time, so that an unresponsive address does not use all of it.
      const MonotonicTime now = MonotonicClock::now();
      const MonotonicTime connect_deadline = now + (deadline_ - now) / remaining_count--;
      // Asio does not set SOCK_CLOEXEC, so the application's child processes would inherit its socket.
      FileDescriptor descriptor(::socket(endpoint.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
      error.assign(errno, boost::system::system_category());
      if (!descriptor) continue;
      socket_ = tcp::socket(context_, endpoint.protocol(), descriptor.get());
      descriptor.release();
      socket_.async_connect(endpoint, [this](error_code connect_error) { error_ = connect_error; });
      error = wait_for_operation(connect_deadline);
      if (!error) return {};
    }
    return make_error("cannot connect: {}", error.message());
  }

  Result<> start_tls(std::shared_ptr<const TlsContext> context, const std::string& host) {
    Result<std::string> step = session_.emplace(std::move(context), host).decrypt("");
    while (step && !session_->is_established()) {
      const Result<> sent = send_bytes(session_->take_output());
      step = sent ? read() : std::unexpected(sent.error());
    }
    if (step) return {};
    std::ignore = send_bytes(session_->take_output());  // The alert tells the server the cause
    return make_error("TLS handshake failed: {}", step.error());
  }

  // Also sends the end of the handshake, so that no second segment waits for an acknowledgment.
  Result<> write(std::string_view bytes) {
    if (!session_) return send_bytes(bytes);
    return session_->encrypt(bytes).and_then([this] { return send_bytes(session_->take_output()); });
  }

  // With TLS, the result can be empty.
  Result<std::string> read() {
    if (session_ && session_->is_closed_by_peer()) return make_error("the server closed the connection");
    std::array<char, 4096> buffer{};
    socket_.async_read_some(asio::buffer(buffer), TransferHandler{*this});
    if (const error_code error = wait_for_operation(deadline_)) return std::unexpected(error.message());
    const std::string_view bytes(buffer.data(), transferred_size_);
    return session_ ? session_->decrypt(bytes) : std::string(bytes);
  }

 private:
  struct TransferHandler {
    ClientStream& stream;

    void operator()(error_code error, size_t size) const {
      stream.error_ = error;
      stream.transferred_size_ = size;
    }
  };

  Result<> send_bytes(std::string_view bytes) {
    asio::async_write(socket_, asio::buffer(bytes.data(), bytes.size()), TransferHandler{*this});
    if (const error_code error = wait_for_operation(deadline_)) return std::unexpected(error.message());
    return {};
  }

  // Cancels the pending operation at `deadline` by closing the socket.
  error_code wait_for_operation(MonotonicTime deadline) {
    context_.restart();
    context_.run_for(deadline - MonotonicClock::now());
    if (context_.stopped()) return error_;
    socket_.close();
    context_.run();
    return asio::error::timed_out;
  }

  const MonotonicTime deadline_;
  asio::io_context context_{1};
  tcp::socket socket_{context_};
  std::optional<TlsSession> session_;
  error_code error_;
  size_t transferred_size_ = 0;
};

std::string serialize_post(const HttpPost& post) {
  std::map<std::string, std::string> headers = {{"host", format_host_and_port(post.endpoint.server)},
                                                {"user-agent", "jvmwatch"}};
  for (const auto& [name, value] : post.endpoint.headers) headers[to_lowercase(name)] = value;
  headers.erase("transfer-encoding");
  headers["connection"] = "close";
  headers["content-encoding"] = "gzip";
  headers["content-length"] = std::to_string(post.gzipped_body.size());
  headers["content-type"] = post.content_type;
  std::string bytes = std::format("POST {} HTTP/1.1\r\n", post.endpoint.target);
  for (const auto& [name, value] : headers) bytes += std::format("{}: {}\r\n", name, value);
  return bytes.append("\r\n").append(post.gzipped_body);
}

// A server may quote a rejected token in its error message, which the caller logs. The size of `body` is unchanged.
void mask_header_values(const HttpEndpoint& endpoint, std::string& body) {
  constexpr size_t kMinSecretBytes = 8;
  for (const auto& [name, value] : endpoint.headers) {
    const std::string_view secret = split(value, ' ').back();
    if (secret.size() < kMinSecretBytes) continue;
    for (size_t offset = 0; (offset = body.find(secret, offset)) != std::string::npos; offset += secret.size()) {
      body.replace(offset, secret.size(), secret.size(), '*');
    }
  }
}

// Reads until the response is complete or an error occurs, and returns that error.
Result<> read_response(ClientStream& stream, http::response_parser<http::string_body>& parser) {
  std::string input;
  while (!parser.is_done()) {
    const Result<std::string> bytes = stream.read();
    if (!bytes) return std::unexpected(bytes.error());
    input += *bytes;
    error_code error;
    while (!input.empty() && !parser.is_done() && !error) input.erase(0, parser.put(asio::buffer(input), error));
    if (error && error != http::error::need_more) return std::unexpected(error.message());
    if (input.size() > kMaxResponseBytes) return make_error("the response is too large");
  }
  return {};
}

}  // namespace

Result<HttpClientResponse> send_http_post(const HttpPost& post, MonotonicTime deadline) {
  const HttpEndpoint& endpoint = post.endpoint;
  std::shared_ptr<const TlsContext> tls_context;
  try {
    if (endpoint.tls) tls_context = load_client_tls_context(*endpoint.tls);
  } catch (const std::runtime_error& error) {
    return std::unexpected(error.what());
  }
  ClientStream stream(deadline);
  Result<> result = stream.connect(endpoint.server);
  if (result && tls_context) result = stream.start_tls(tls_context, endpoint.server.host);
  if (!result) return std::unexpected(result.error());

  http::response_parser<http::string_body> parser;
  parser.body_limit(kMaxResponseBytes);
  // After a failed write, the server's response or TLS alert has the cause.
  const Result<> written = stream.write(serialize_post(post));
  result = written || MonotonicClock::now() < deadline ? read_response(stream, parser) : written;
  // The status is valid even if the body is truncated or exceeds kMaxResponseBytes.
  if (!parser.is_header_done()) return make_error("no HTTP response: {}", result.error());
  auto response = parser.release();
  mask_header_values(endpoint, response.body());
  return HttpClientResponse{response.result_int(), std::string(response[http::field::retry_after]),
                            std::move(response.body())};
}

}  // namespace jvmwatch
