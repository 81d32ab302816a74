#pragma once

#include <google/protobuf/message_lite.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "agent/hotspot/jvm.h"
#include "base/error.h"
#include "os/condition_variable.h"
#include "os/spare_descriptors.h"

namespace jvmwatch {

// Selects the thread that runs a request's handler.
enum class RequestKind {
  // The native thread that accepts connections, so it responds during a pause. The JNIEnv is null.
  kNative,
  // The worker if it is idle, and otherwise a temporary Java thread.
  kQuick,
  // The worker, in order of arrival. It is attached beforehand, because attaching needs free heap.
  kSlow,
};

// Serves CLI requests. Rejects every peer except the JVM's user and root.
class ControlServer {
 public:
  // `handler` is (const Request&, JNIEnv*) -> a message; an exception becomes the error response. Handlers run
  // concurrently, except those of kind kSlow. Call before start(). A third parameter, if `handler` has one, receives
  // the descriptor that is attached to the request, or -1.
  template <typename Request, typename Function>
  void add_handler(RequestKind kind, const Function& handler) {
    const auto handle_body = [handler](const std::string& body, JNIEnv* jni, [[maybe_unused]] int attachment) {
      Request request;
      if (!request.ParseFromString(body)) throw_error("malformed {}", request.GetTypeName());
      if constexpr (std::invocable<Function, Request, JNIEnv*, int>) {
        return handler(request, jni, attachment).SerializeAsString();
      } else {
        return handler(request, jni).SerializeAsString();
      }
    };
    handlers_[Request().GetTypeName()] = {kind, handle_body};
  }

  void start(const Jvm& jvm);

 private:
  struct Handler {
    RequestKind kind;
    std::function<std::string(const std::string& body, JNIEnv*, int attachment)> handle_body;
  };

  struct PendingRequest {
    ~PendingRequest() {
      connection = {};
      attachment = {};
      spares.refill();
    }

    SpareDescriptors& spares;
    FileDescriptor connection;
    const Handler* handler = nullptr;
    std::string body;
    FileDescriptor attachment;
  };

  void accept_connections(const Jvm& jvm);
  void receive_request(PendingRequest& request) const;
  void dispatch_request(const Jvm& jvm, const std::shared_ptr<PendingRequest>& request);
  void run_worker(JNIEnv* jni, const std::stop_token& stop_token);
  static void handle_request(const PendingRequest& request, JNIEnv* jni);

  std::map<std::string, Handler> handlers_;
  FileDescriptor listener_;
  SpareDescriptors spares_;
  const std::shared_ptr<void> temporary_thread_counter_ = std::make_shared<char>();  // Each thread holds a reference

  std::mutex mutex_;  // A leaf lock
  ConditionVariable queue_changed_;
  std::deque<std::shared_ptr<PendingRequest>> queue_;  // Includes the request that the worker is handling
};

}  // namespace jvmwatch
