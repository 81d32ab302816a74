#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/time.h"
#include "exporters/http/access_policy.h"
#include "exporters/http/address.h"
#include "os/file.h"

namespace jvmwatch {

struct HttpRequest {
  std::string accept;
  std::string path;
  std::map<std::string, std::string, std::less<>> query;  // Percent-decoded
};

struct HttpResponse {
  std::string content_type;
  std::string body;
  bool is_compressed = false;  // If false, the server gzips `body` for clients that accept it
  unsigned status = 200;
};

// Completes one request later, while the server handles others. Thread-safe. Only the first builder that is due runs,
// so respond_after() can be the timeout of respond(). Builders run on the server's thread; an exception gives status
// 500.
class HttpResponder {
 public:
  using Builder = std::function<HttpResponse()>;

  virtual ~HttpResponder() = default;
  virtual void respond_after(Duration delay, Builder build_response) = 0;
  void respond(Builder build_response) { respond_after({}, std::move(build_response)); }
};

// A read-only HTTP and HTTPS server. One thread serves all requests; two others run TLS handshakes and password hashes.
// A slow or idle client holds one descriptor until its timeout. Above kMaxConnections, a connection is evicted.
class HttpServer {
 public:
  static constexpr size_t kMaxConnections = 64;
  using Handler = std::function<HttpResponse(const HttpRequest&)>;
  // Must not block, and must ensure that the responder is called. No builder runs after the connection has closed.
  using AsyncHandler = std::function<void(const HttpRequest&, const std::shared_ptr<HttpResponder>&)>;
  using Routes = std::map<std::string, AsyncHandler, std::less<>>;

  // Binds to `address`, or throws. An empty host means every IPv4 and IPv6 address.
  explicit HttpServer(const HostAndPort& address);

  // "HOST:PORT", with the actual port if port 0 was requested.
  const std::string& get_address() const { return address_; }

  // Must be called before run(). A `path` that ends with a slash also matches every path below it.
  void add_route(const std::string& path, Handler handler);
  void add_async_route(const std::string& path, AsyncHandler handler) { routes_[path] = std::move(handler); }

  // Never returns.
  void run(const AccessControl& access_control);

 private:
  FileDescriptor listener_;
  std::string address_;
  bool is_ipv6_ = false;
  Routes routes_;
};

}  // namespace jvmwatch
