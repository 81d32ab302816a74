#include "agent/endpoints/metric_endpoints.h"

#include <cstdlib>

#include "agent/endpoints/access_control.h"
#include "agent/metrics/named_counts.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/logger.h"
#include "agent/runtime/native_thread.h"
#include "exporters/metrics/families.h"
#include "exporters/prometheus/exposition.h"

namespace jvmwatch {

MetricEndpoints::MetricEndpoints(const Options& options, const Jvm& jvm) : options_(options) {
  if (options.mbeans_path) {
    run_feature(Feature::kMbeans, [&] { mbean_service_ = std::make_unique<MbeanService>(*options.mbeans_path); });
  }
  if (options.otlp_url) run_feature(Feature::kOtlp, [&] { create_pusher(*options.otlp_url); });
  if (options.listen_address) run_feature(Feature::kHttp, [&] { create_server(jvm); });
}

void MetricEndpoints::create_server(const Jvm& jvm) {
  access_control_ = create_access_control(options_, jvm);
  const auto policy = access_control_.get_policy();
  has_tls_ = policy && policy->tls;
  server_.emplace(*options_.listen_address);
  server_->add_route("/-/healthy",
                     [](const HttpRequest&) { return HttpResponse{"text/plain", "Exporter is healthy.\n"}; });
  if (options_.listen_address->port == 0) {
    log_message(std::format("serving {}://{}/metrics", has_tls_ ? "https" : "http", get_listen_address()),
                LogLevel::kInfo);
  }
}

void MetricEndpoints::create_pusher(const std::string& url) {
  OtlpSettings settings = read_otlp_settings(url, std::getenv);
  is_sdk_disabled_ = settings.is_disabled;
  if (is_sdk_disabled_) return log_message("ignored otlp: OTEL_SDK_DISABLED is true");
  for (const std::string& warning : settings.warnings) log_message(warning);
  pusher_.emplace(std::move(settings), [](const Result<>& result) {
    FeatureRegistry& features = get_feature_registry();
    result ? features.mark_recovered(Feature::kOtlp) : features.disable(Feature::kOtlp, result.error());
  });
}

v1::Measures MetricEndpoints::collect_measures(MetricRegistry& registry, LoadMonitor* load_monitor,
                                               const MbeanSnapshot* mbeans) const {
  v1::Measures measures = registry.collect_measures();
  if (load_monitor != nullptr) load_monitor->collect(measures);
  if (pusher_) add_count(*measures.mutable_dropped_events(), "otlp", pusher_->get_dropped_count());
  if (mbeans != nullptr && mbeans->values) {
    const Duration age = MonotonicClock::now() - mbeans->values->oldest_read_time;
    add_count(*measures.mutable_data_age_nanos(), "mbeans", to_nanos(age));
  }
  return measures;
}

void MetricEndpoints::add_scrape_route(HttpServer& server, MetricRegistry& registry) {
  const auto build_response = [this, &registry](const std::string& accept_header, const MbeanSnapshot* mbeans) {
    LoadMonitor* load_monitor = scrape_load_monitor_ ? &*scrape_load_monitor_ : nullptr;
    return build_scrape_response(collect_measures(registry, load_monitor, mbeans), options_.naming_scheme,
                                 accept_header, mbeans);
  };
  if (!mbean_service_) {
    return server.add_route("/metrics",
                            [=](const HttpRequest& request) { return build_response(request.accept, nullptr); });
  }
  // The server handles other requests while the MBeans are read.
  server.add_async_route("/metrics", [this, build_response](const HttpRequest& request, const auto& responder) {
    mbean_service_->request_snapshot([build_response, responder, accept = request.accept](const MbeanSnapshot& mbeans) {
      responder->respond([=] { return build_response(accept, &mbeans); });
    });
  });
}

void MetricEndpoints::start(MetricRegistry& registry, const v1::Run& run) {
  if (pusher_) is_pusher_running_ = run_feature(Feature::kOtlp, [&] { start_pusher(*pusher_, registry, run); });
  if (!server_) return;
  add_scrape_route(*server_, registry);
  start_native_thread(Feature::kHttp, [this, &run, &server = *server_] {
    if (has_load_metrics(options_.naming_scheme)) scrape_load_monitor_.emplace(run);
    server.run(access_control_);
  });
}

void MetricEndpoints::start_pusher(OtlpPusher& pusher, MetricRegistry& registry, const v1::Run& run) const {
  start_native_thread(Feature::kOtlp, [this, &pusher, &registry, &run] {
    LoadMonitor load_monitor(run);
    pusher.run(run, [&](bool is_flush, std::optional<MbeanSnapshot>& mbeans) {
      if (mbean_service_) mbeans = mbean_service_->collect_snapshot(is_flush);
      return collect_measures(registry, &load_monitor, mbeans ? &*mbeans : nullptr);
    });
  });
}

void MetricEndpoints::shut_down(MonotonicTime deadline) {
  if (pusher_ && is_pusher_running_) pusher_->shut_down(deadline);
}

}  // namespace jvmwatch
