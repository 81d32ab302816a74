#pragma once

#include <atomic>
#include <optional>

#include "agent/hotspot/jvm.h"
#include "agent/mbeans/mbean_service.h"
#include "agent/metrics/load_monitor.h"
#include "agent/metrics/metric_registry.h"
#include "agent/options/options.h"
#include "exporters/http/server.h"
#include "exporters/otlp/pusher.h"

namespace jvmwatch {

// The network exporters: the HTTP server and the OTLP pusher, each with its own thread.
class MetricEndpoints {
 public:
  // Binds the port immediately, so that a conflict is detected before the application starts.
  MetricEndpoints(const Options& options, const Jvm& jvm);

  // False if the options enable an exporter that could not be created.
  bool has_requested_exporters() const {
    return (!options_.listen_address || server_) && (!options_.otlp_url || pusher_ || is_sdk_disabled_);
  }
  std::string get_listen_address() const { return server_ ? server_->get_address() : ""; }
  bool has_tls() const { return has_tls_; }  // At start-up

  // For adding routes before start(). Null if there is no server.
  HttpServer* get_server() { return server_ ? &*server_ : nullptr; }

  // Null without the `mbeans` option. Start it before start().
  MbeanService* get_mbean_service() const { return mbean_service_.get(); }
  OtlpPusher* get_pusher() { return pusher_ ? &*pusher_ : nullptr; }

  void start(MetricRegistry& registry, const v1::Run& run);

  // Waits for the final OTLP push until `deadline`.
  void shut_down(MonotonicTime deadline);

 private:
  void create_server(const Jvm& jvm);
  void create_pusher(const std::string& url);
  void start_pusher(OtlpPusher& pusher, MetricRegistry& registry, const v1::Run& run) const;
  void add_scrape_route(HttpServer& server, MetricRegistry& registry);
  v1::Measures collect_measures(MetricRegistry& registry, LoadMonitor* load_monitor, const MbeanSnapshot* mbeans) const;

  const Options& options_;
  AccessControl access_control_;
  bool has_tls_ = false;
  bool is_sdk_disabled_ = false;
  std::optional<HttpServer> server_;
  std::optional<LoadMonitor> scrape_load_monitor_;  // Accessed only by the `http` thread
  std::unique_ptr<MbeanService> mbean_service_;
  std::optional<OtlpPusher> pusher_;
  std::atomic<bool> is_pusher_running_ = false;  // After an attach, shut_down() may run concurrently with start()
};

}  // namespace jvmwatch
