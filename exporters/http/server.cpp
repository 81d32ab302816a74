#include "exporters/http/server.h"

#include <boost/asio/post.hpp>
#include <sys/socket.h>

#include <algorithm>

#include "base/error.h"
#include "exporters/http/connection.h"

namespace jvmwatch {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr Duration kAcceptRetryDelay = 100ms;

// Returns the least recently active connection of the largest group. A group has one client address, and is either
// authorized or not, so a client that opens many connections displaces only its own.
std::shared_ptr<HttpConnection> select_connection_to_evict(const std::list<std::shared_ptr<HttpConnection>>& list) {
  return *std::ranges::max_element(list, {}, [&](const auto& connection) {
    return std::ranges::count_if(list, [&](const auto& other) {
      return other->is_authorized() == connection->is_authorized() &&
             other->get_client_address() == connection->get_client_address();
    });
  });
}

class Acceptor {
 public:
  Acceptor(HttpServerState& server, tcp protocol, int listener)
      : server_(server),
        protocol_(protocol),
        acceptor_(server.context, protocol, listener),
        retry_timer_(server.context) {
    server.spares.refill();
  }

  void wait_for_client() {
    acceptor_.async_wait(tcp::acceptor::wait_read, [this](error_code) { accept_client(); });
  }

 private:
  void accept_client() {
    // Asio does not set SOCK_CLOEXEC, so the application's child processes would inherit its socket.
    FileDescriptor client = server_.spares.accept_connection(acceptor_.native_handle(), SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (!client && errno != EAGAIN) {
      // Usually EMFILE. The client remains in the backlog, so an immediate retry would busy-loop.
      retry_timer_.expires_after(kAcceptRetryDelay);
      return retry_timer_.async_wait([this](error_code) { wait_for_client(); });
    }
    wait_for_client();
    if (!client) return;
    std::shared_ptr<const AccessPolicy> policy = server_.refresh_policy();
    if (!policy) {
      client = {};
      return server_.spares.refill();
    }
    if (server_.connections.size() >= HttpServer::kMaxConnections) {
      select_connection_to_evict(server_.connections)->close();
    }
    tcp::socket socket(server_.context, protocol_, client.get());
    client.release();
    std::make_shared<HttpConnection>(server_, std::move(socket), std::move(policy))->start();
  }

  HttpServerState& server_;
  tcp protocol_;
  tcp::acceptor acceptor_;
  asio::steady_timer retry_timer_;
};

// Returns false if a handler threw. The other connections are unaffected, and the loop can be resumed.
bool run_event_loop(asio::io_context& context) {
  try {
    context.run();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

FileDescriptor create_listener(const tcp& protocol) {
  return FileDescriptor(socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

tcp::endpoint resolve_listen_address(const HostAndPort& address) {
  if (address.host.empty()) return {create_listener(tcp::v6()) ? tcp::v6() : tcp::v4(), address.port};
  asio::io_context context;
  error_code error;
  const auto endpoints =
      tcp::resolver(context).resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service, error);
  if (error) throw_error("cannot listen on {}: {}", address.host, error.message());
  return *endpoints.begin();
}

}  // namespace

HttpServer::HttpServer(const HostAndPort& address) {
  tcp::endpoint endpoint = resolve_listen_address(address);
  is_ipv6_ = endpoint.address().is_v6();
  const auto format_endpoint = [&] { return format_host_and_port({endpoint.address().to_string(), endpoint.port()}); };
  const std::string requested_address = format_endpoint();
  listener_ = create_listener(endpoint.protocol());
  const auto set_option = [this](int level, int name, int value) {
    return setsockopt(listener_.get(), level, name, &value, sizeof value) == 0;
  };
  socklen_t size = endpoint.size();
  if (!listener_ || !set_option(SOL_SOCKET, SO_REUSEADDR, 1) ||
      (address.host.empty() && is_ipv6_ && !set_option(IPPROTO_IPV6, IPV6_V6ONLY, 0)) ||
      bind(listener_.get(), endpoint.data(), size) != 0 || listen(listener_.get(), 256) != 0 ||
      getsockname(listener_.get(), endpoint.data(), &size) != 0) {
    throw_system_error("cannot listen on {}", requested_address);
  }
  address_ = format_endpoint();
}

void HttpServer::add_route(const std::string& path, Handler handler) {
  add_async_route(path, [handle = std::move(handler)](const HttpRequest& request, const auto& responder) {
    responder->respond([&handle, request] { return handle(request); });
  });
}

void HttpServer::run(const AccessControl& access_control) {
  HttpServerState server{routes_, access_control};
  Acceptor acceptor(server, is_ipv6_ ? tcp::v6() : tcp::v4(), listener_.release());
  acceptor.wait_for_client();
  // Starts the worker threads now, because the application may later exhaust the thread limit.
  asio::post(server.context, [&server] { server.refresh_policy(); });
  while (!run_event_loop(server.context)) {
  }
}

}  // namespace jvmwatch
