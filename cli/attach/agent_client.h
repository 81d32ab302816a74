#pragma once

#include <google/protobuf/message_lite.h>
#include <sys/types.h>

#include <optional>
#include <string>

#include "base/error.h"
#include "base/time.h"

namespace jvmwatch {

constexpr Duration kDefaultRequestTimeout = 30s;

struct JvmTimeoutError : std::runtime_error {
  JvmTimeoutError(pid_t pid, Duration timeout);
};

// Returns the response body, or nullopt if process `pid` has no agent. Throws the agent's error or JvmTimeoutError.
// The agent receives a copy of the descriptor `attachment`.
std::optional<std::string> exchange_agent_messages(pid_t pid, const google::protobuf::MessageLite& request,
                                                   Duration timeout, int attachment = -1);

template <typename Response>
std::optional<Response> try_send_agent_request(pid_t pid, const google::protobuf::MessageLite& request,
                                               Duration timeout = kDefaultRequestTimeout, int attachment = -1) {
  const auto body = exchange_agent_messages(pid, request, timeout, attachment);
  if (!body) return std::nullopt;
  Response response;
  if (!response.ParseFromString(*body))
    throw_error("the agent in process {} sent a malformed {}", pid, response.GetTypeName());
  return response;
}

[[noreturn]] void throw_agent_missing(pid_t pid);

template <typename Response>
Response send_agent_request(pid_t pid, const google::protobuf::MessageLite& request,
                            Duration timeout = kDefaultRequestTimeout, int attachment = -1) {
  auto response = try_send_agent_request<Response>(pid, request, timeout, attachment);
  if (!response) throw_agent_missing(pid);
  return std::move(*response);
}

}  // namespace jvmwatch
