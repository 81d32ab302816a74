#pragma once

#include <array>
#include <string>

#include "cli/attach/agent_client.h"
#include "cli/attach/jvm_process.h"
#include "jvmwatch/v1/inspection.pb.h"
#include "os/file.h"
#include "os/process.h"

namespace jvmwatch {

// A client of HotSpot's attach mechanism, like jcmd and jstack. Holds an exclusive lock on the process until destroyed.
class HotSpotAttach {
 public:
  static constexpr Duration kDefaultTimeout = 10s;

  explicit HotSpotAttach(const JvmProcess& jvm);

  Result<> check_attachable() const;

  // Returns the output of `operation`, starting the attach listener if needed. Throws the JVM's error or
  // JvmTimeoutError.
  std::string run_operation(const std::string& operation, const std::array<std::string, 3>& arguments,
                            Duration timeout = kDefaultTimeout) const;

 private:
  std::string get_socket_name() const;
  void remove_stale_socket(const ProcessUser& user) const;
  FileDescriptor try_connect() const;
  FileDescriptor connect_to_listener() const;  // Starts the listener if it is not running

  const JvmProcess& jvm_;
  FileDescriptor lock_, temp_directory_;
};

// Returns the output of a diagnostic command. Uses the agent only if attaching is impossible, because the agent
// allocates the output on the Java heap.
std::string run_inspection(const JvmProcess& jvm, v1::Inspection inspection);

}  // namespace jvmwatch
