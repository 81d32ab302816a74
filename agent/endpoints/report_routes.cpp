#include "agent/endpoints/report_routes.h"

#include <deque>
#include <mutex>

#include "agent/runtime/native_thread.h"
#include "base/text.h"
#include "exporters/html/saved_reports.h"
#include "os/condition_variable.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxQueuedReportRequests = 16;
constexpr Duration kReportReadTimeout = 10s;

// Its mutex is a leaf lock.
class ReportRequestQueue {
 public:
  struct Entry {
    HttpRequest request;
    std::shared_ptr<HttpResponder> responder;
  };

  bool try_push(Entry entry) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() == kMaxQueuedReportRequests) return false;
    entries_.push_back(std::move(entry));
    changed_.notify_all();
    return true;
  }

  Entry pop() {
    std::unique_lock lock(mutex_);
    while (!changed_.wait_until(lock, MonotonicClock::now() + 24h, [&] { return !entries_.empty(); })) {
    }
    Entry entry = std::move(entries_.front());
    entries_.pop_front();
    return entry;
  }

 private:
  std::mutex mutex_;
  ConditionVariable changed_;
  std::deque<Entry> entries_;
};

void serve_report_requests(ReportRequestQueue& queue, const Recorder& recorder, const std::string& main) {
  while (true) {
    const auto [request, responder] = queue.pop();
    HttpResponse response;
    try {
      response = build_report_response(request, recorder.get_run_directory_path(), main);
    } catch (const std::exception& error) {
      response = make_error_response(500, error.what());
    }
    responder->respond([result = std::move(response)] { return result; });
  }
}

}  // namespace

void add_report_routes(HttpServer& server, const Recorder* recorder, const std::string& main) {
  const auto queue = std::make_shared<ReportRequestQueue>();
  if (recorder != nullptr) {
    start_native_thread(Feature::kReview, [=] { serve_report_requests(*queue, *recorder, main); });
  }
  const auto handle_request = [=](const HttpRequest& request, const std::shared_ptr<HttpResponder>& responder) {
    if (recorder == nullptr)
      return responder->respond([] { return make_error_response(404, "No reports are saved, because of dir=off."); });
    const bool is_queued = queue->try_push({request, responder});
    responder->respond_after(is_queued ? kReportReadTimeout : 0s,
                             [] { return make_error_response(503, "The reports on disk could not be read in time."); });
  };
  for (const char* path : {"/report", "/report/"}) server.add_async_route(path, handle_request);
}

}  // namespace jvmwatch
