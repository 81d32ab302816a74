package cli;

import common.TestProtocol;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;

/** Threads named "stuck-*" never finish their task, and threads named "idle-*" wait for work. */
public final class StuckScenarios {
  private static final Object MONITOR = new Object();
  private static final List<Object> RETAINED = new ArrayList<>();

  public static void main(String[] args) throws IOException {
    ServerSocket unansweredServer = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    Socket client = new Socket(InetAddress.getLoopbackAddress(), unansweredServer.getLocalPort());
    RETAINED.add(unansweredServer);
    ServerSocket idleServer = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    Selector selector = Selector.open();

    startTask("idle-worker", "park", () -> null);
    startTask("idle-acceptor", "accept0?|socketAccept|poll", idleServer::accept);
    startTask("idle-second-acceptor", "accept|socketAccept|park", idleServer::accept);
    startTask("idle-selector", "wait|epollWait", selector::select);
    startTask("idle-consumer", "park", () -> new LinkedBlockingQueue<>().take());
    startTask("stuck-future", "park", () -> new CompletableFuture<>().get());
    startTask("stuck-owner", "socketRead0|read0|poll", () -> readWithMonitor(client));
    startTask("stuck-contender", "readWithMonitor", () -> readWithMonitor(client));
    TestProtocol.signalAndWait("READY");
  }

  private static int readWithMonitor(Socket socket) throws IOException {
    synchronized (MONITOR) {
      return socket.getInputStream().read();
    }
  }

  /** Runs {@code task} in a new pool, and returns once the innermost method matches {@code methodPattern}. */
  private static void startTask(String name, String methodPattern, Callable<?> task) {
    Thread[] worker = new Thread[1];
    Executors.newFixedThreadPool(1, body -> {
      worker[0] = new Thread(body, name);
      worker[0].setDaemon(true);
      return worker[0];
    }).submit(task);
    while (!isBlockedIn(worker[0], methodPattern)) {
      Thread.yield();
    }
  }

  private static boolean isBlockedIn(Thread thread, String methodPattern) {
    StackTraceElement[] stack = thread.getStackTrace();
    if (stack.length == 0 || !stack[0].getMethodName().matches(methodPattern)) {
      return false;
    }
    boolean isInSystemCall = stack[0].isNativeMethod() && !stack[0].getMethodName().equals("park");
    return isInSystemCall || thread.getState() != Thread.State.RUNNABLE;
  }
}
