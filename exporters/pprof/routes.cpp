#include "exporters/pprof/routes.h"

#include "base/gzip.h"
#include "exporters/http/error_response.h"
#include "exporters/pprof/profile.h"

namespace jvmwatch {
namespace {

constexpr uint64_t kMaxProfileSeconds = 600;
constexpr int64_t kMaxPendingProfiles = 8;  // Each holds a baseline until its interval ends

class ProfileEndpoint {
 public:
  explicit ProfileEndpoint(ProfileSource get_profile) : get_profile_(std::move(get_profile)) {}

  void handle_request(const HttpRequest& request, HttpResponder& responder, const char* default_type) const {
    const auto respond_with_error = [&](unsigned status, const std::string& message) {
      responder.respond([=] { return make_error_response(status, message); });
    };
    const auto parameter = request.query.find("seconds");
    const std::string_view digits = parameter == request.query.end() ? "" : trim_whitespace(parameter->second);
    if (digits.empty()) return responder.respond([=, this] { return build_response(get_profile_(), default_type); });
    const uint64_t second_count =
        digits.find_first_not_of("0123456789") == digits.npos ? parse_leading_number(digits) : 0;
    if (second_count == 0 || second_count > kMaxProfileSeconds)
      return respond_with_error(400, std::format("Expected seconds from 1 to {}.", kMaxProfileSeconds));
    if (pending_token_.use_count() > kMaxPendingProfiles)
      return respond_with_error(429, std::format("{} profiles with seconds are in progress.", kMaxPendingProfiles));

    const MonotonicTime start_time = MonotonicClock::now();
    const auto baseline = std::make_shared<const ProfileBaseline>(get_profile_());
    responder.respond_after(std::chrono::seconds(second_count), [=, this, token = pending_token_] {
      v1::AllocationProfile profile = get_profile_();
      baseline->subtract_from(profile);
      return build_response(profile, default_type, MonotonicClock::now() - start_time);
    });
  }

 private:
  static HttpResponse build_response(const v1::AllocationProfile& profile, const char* default_type,
                                     Duration duration = {}) {
    return {"application/octet-stream", compress_gzip(serialize_pprof_profile(profile, default_type, duration)), true};
  }

  const ProfileSource get_profile_;
  const std::shared_ptr<const int> pending_token_ = std::make_shared<const int>();  // Each pending request has a copy
};

}  // namespace

void add_pprof_routes(HttpServer& server, const ProfileSource& get_heap_profile,
                      const ProfileSource& get_native_profile) {
  const auto add_route = [&](const char* path, const std::shared_ptr<const ProfileEndpoint>& endpoint,
                             const char* default_type) {
    server.add_async_route(path, [endpoint, default_type](const HttpRequest& request, const auto& responder) {
      endpoint->handle_request(request, *responder, default_type);
    });
  };
  const auto heap_endpoint = std::make_shared<const ProfileEndpoint>(get_heap_profile);
  add_route("/debug/pprof/allocs", heap_endpoint, "alloc_space");
  add_route("/debug/pprof/heap", heap_endpoint, "inuse_space");
  add_route("/debug/pprof/native", std::make_shared<const ProfileEndpoint>(get_native_profile), "inuse_space");
}

}  // namespace jvmwatch
