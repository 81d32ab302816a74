#include "cli/attach/pause_notice.h"

#include "base/units.h"
#include "cli/attach/agent_client.h"
#include "cli/output/console.h"
#include "jvmwatch/v1/control.pb.h"

namespace jvmwatch {
namespace {

constexpr Duration kMaxUnannouncedPause = 1s;

// An older agent rejects the request. Any other error recurs in the snapshot request, which reports it.
Duration request_pause_estimate(pid_t pid, bool use_dump, Duration timeout) {
  v1::PauseEstimateRequest request;
  request.set_dump(use_dump);
  try {
    return from_nanos(send_agent_request<v1::PauseEstimate>(pid, request, timeout).pause_nanos());
  } catch (const JvmTimeoutError&) {
    throw;
  } catch (const std::runtime_error&) {
    return 0s;
  }
}

}  // namespace

void announce_long_pause(pid_t pid, bool use_dump, Duration timeout) {
  if (const Duration pause = request_pause_estimate(pid, use_dump, timeout); pause > kMaxUnannouncedPause) {
    print_diagnostic(std::format("this is expected to pause process {} for about {}", pid, format_duration(pause)));
  }
}

}  // namespace jvmwatch
