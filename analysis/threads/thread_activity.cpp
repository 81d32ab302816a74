#include "analysis/threads/thread_activity.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>

#include "analysis/jvm/java_names.h"
#include "analysis/jvm/log_text.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

using Kind = ThreadActivity::Kind;
using Risk = ThreadActivity::Risk;

// Each of these lists parts of qualified method names.
constexpr std::string_view kParkMethods =
    "Unsafe.park|LockSupport.park|VirtualThread.park|VirtualThread.yield|Continuation.yield|Object.wait|Thread.sleep";
constexpr std::string_view kTaskRunners =
    "ThreadPoolExecutor.runWorker|ThreadPoolExecutor$Worker.runTask|ForkJoinTask.doExec|QueuedThreadPool.runJob|"
    "EnhancedQueueExecutor|VirtualThread.run|ExecuteThread.execute|AbstractEventExecutor.safeExecute";
constexpr std::string_view kResultWaits =
    "Future.get(|FutureTask.get(|Future.join(|ForkJoinTask.join(|ForkJoinTask.get(|BlockingQueue.put(|.getConnection(|"
    ".borrowObject(|.borrowConnection(|.leaseConnection(|.awaitAvailable(|.getPoolEntryBlocking(";
constexpr std::string_view kQueueReads = "Queue.take(|Queue.poll(|Deque.take|Deque.poll";
constexpr std::string_view kSignalWaits = "CountDownLatch.await|Semaphore.acquire|CyclicBarrier.await|Phaser.";
constexpr std::string_view kShutdownWaits = ".main(|WebServer|Shutdown|awaitTermination|KeepAlive";
constexpr std::string_view kAccepts = "Socket.accept(|SocketImpl.accept(|ChannelImpl.accept(";
constexpr std::string_view kEventWaits = "DatagramSocket.receive(|DatagramChannelImpl.receive(|SelectorImpl.select(";
constexpr std::string_view kSocketWrites =
    "SocketOutputStream.|SocketImpl.write|SocketChannelImpl.write|Socket.connect|SocketChannelImpl.connect|"
    "AddressImpl.lookupAllHostAddr|AddressImpl.getHostByAddr";
constexpr std::string_view kSocketReads =
    "SocketInputStream.|SocketImpl.read|SocketChannelImpl.read|SocketChannelImpl.blockingRead";
constexpr std::string_view kRequestSenders =
    "Statement.execute|HttpURLConnection.|HttpClient.execute|HttpRequestExecutor.execute|RealCall.|UnicastRef.invoke|"
    "Connection.executeCommand|.startHandshake";
constexpr std::string_view kMessageReceivers =
    "TCPTransport.handleMessages|ldap.Connection.run|LDAPConnThread.run|.parseRequestLine|Http2Reader.|.readFrame|"
    "PubSub.|.doRun(|Reader.run(|Receiver.run(|Listener.run(|ReaderThread.run(";
constexpr std::string_view kFileCalls =
    "FileOutputStream.|RandomAccessFile.|FileChannelImpl.|FileInputStream.open|UnixNativeDispatcher.|FileDescriptor."
    "sync";
constexpr std::string_view kIdleNativeWords =
    "wait|poll|accept|select|read|recv|receive|park|sleep|listen|loop|run|event";
constexpr std::string_view kDumpMethods = "ThreadDumper.|.dumpThreads|.getAllStackTraces";

bool has_frame(const FrameList& frames, std::string_view markers) {
  return std::ranges::any_of(frames, [&](const std::string& frame) { return contains_any(frame, markers); });
}

std::string_view get_method(std::string_view frame) { return frame.substr(0, frame.find('(')); }

Risk assess_wait(const FrameList& frames) {
  const bool is_in_task = has_frame(frames, kTaskRunners);
  if (!is_in_task && has_frame(frames, kShutdownWaits)) return Risk::kNone;
  if (has_frame(frames, kResultWaits)) return is_in_task ? Risk::kCertain : Risk::kPossible;
  return has_frame(frames, kSignalWaits) ? Risk::kPossible : Risk::kNone;
}

}  // namespace

ThreadActivity classify_stack(const FrameList& frames) {
  if (frames.empty() || has_frame(frames, kDumpMethods)) return {};
  const auto first_caller = std::ranges::find_if_not(frames, is_jdk_class);
  const FrameList jdk_frames(frames.begin(), first_caller);
  if (has_frame(jdk_frames, kAccepts)) return {Kind::kBlocking, Risk::kNone};
  const bool is_parked = contains_any(frames[0], kParkMethods);
  if (!is_parked && !frames[0].contains("Native Method")) {
    return {Kind::kRunning, first_caller == frames.end() ? Risk::kNone : Risk::kCertain};
  }
  // A virtual thread parks inside these calls.
  if (has_frame(jdk_frames, kEventWaits)) return {Kind::kBlocking, Risk::kNone};
  if (has_frame(jdk_frames, kSocketWrites)) return {Kind::kBlocking, Risk::kCertain};
  if (has_frame(jdk_frames, kSocketReads)) {
    if (has_frame(frames, kRequestSenders)) return {Kind::kBlocking, Risk::kCertain};
    return {Kind::kBlocking, has_frame(frames, kMessageReceivers) ? Risk::kNone : Risk::kPossible};
  }
  if (is_parked) return {Kind::kWaiting, assess_wait(frames)};

  const std::string_view method = get_method(frames[0]);
  if (contains_any(to_lowercase(method.substr(method.rfind('.') + 1)), kIdleNativeWords)) {
    return {Kind::kBlocking, Risk::kNone};
  }
  if (has_frame(jdk_frames, kFileCalls)) return {Kind::kBlocking, Risk::kCertain};
  if (jdk_frames.empty()) return {Kind::kBlocking, Risk::kPossible};
  return {Kind::kRunning, first_caller == frames.end() ? Risk::kNone : Risk::kPossible};
}

bool is_follower(const FrameList& waiter, const FrameList& owner) {
  if (has_frame(waiter, kAccepts)) return true;
  if (!has_frame(owner, kAccepts) && !has_frame(owner, kEventWaits) && !has_frame(owner, kQueueReads)) return false;
  const auto caller = std::ranges::find_if_not(waiter, is_jdk_class);
  return caller != waiter.end() && std::ranges::contains(owner, get_method(*caller), get_method);
}

bool is_in_same_method(const FrameList& first, const FrameList& second) {
  const auto first_frame = std::ranges::find_if_not(first, is_jdk_class);
  const auto second_frame = std::ranges::find_if_not(second, is_jdk_class);
  return first_frame != first.end() && second_frame != second.end() &&
         get_method(*first_frame) == get_method(*second_frame) &&
         std::equal(first_frame + 1, first.end(), second_frame + 1, second.end());
}

}  // namespace jvmwatch
