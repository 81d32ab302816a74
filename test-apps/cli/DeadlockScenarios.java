package cli;

import common.TestProtocol;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Deadlocked, contending and waiting threads. Only the thread "spinner" uses CPU time, until the first command. */
public final class DeadlockScenarios {
  private static final List<Thread> BLOCKED_THREADS = new ArrayList<>();
  private static final CountDownLatch FIRST_LOCKS_HELD = new CountDownLatch(5);
  private static volatile boolean isSpinning = true;

  private static final class CycleMonitor {}

  private static final class WaitMonitor {}

  public static void main(String[] args) throws InterruptedException {
    Object[] monitors = {new CycleMonitor(), new CycleMonitor(), new CycleMonitor()};
    for (int i = 0; i < monitors.length; i++) {
      Object first = monitors[i];
      Object second = monitors[(i + 1) % monitors.length];
      startBlockingThread("cycle-" + i, () ->
          runWithMonitor(first, () -> runAfterBarrier(() -> runWithMonitor(second, TestProtocol::parkForever))));
    }
    ReentrantLock lock = new ReentrantLock();
    Object monitor = new CycleMonitor();
    startBlockingThread("mixed-lock", () ->
        runWithLock(lock, () -> runAfterBarrier(() -> runWithMonitor(monitor, TestProtocol::parkForever))));
    startBlockingThread("mixed-monitor", () ->
        runWithMonitor(monitor, () -> runAfterBarrier(() -> runWithLock(lock, TestProtocol::parkForever))));
    FIRST_LOCKS_HELD.await();
    startBlockingThread("blocked-by-cycle", () -> runWithMonitor(monitors[0], TestProtocol::parkForever));

    ReentrantLock contendedLock = new ReentrantLock();
    waitUntilBlocked(startBlockingThread("lock-owner", () -> runWithLock(contendedLock, TestProtocol::parkForever)));
    for (int i = 0; i < 7; i++) {
      startBlockingThread("lock-waiter-" + i, () -> runWithLock(contendedLock, TestProtocol::parkForever));
    }
    Object waitMonitor = new WaitMonitor();
    waitUntilBlocked(startBlockingThread("waiter", () -> runWithMonitor(waitMonitor, () -> waitOn(waitMonitor))));
    waitUntilBlocked(
        startBlockingThread("monitor-owner", () -> runWithMonitor(waitMonitor, TestProtocol::parkForever)));
    startBlockingThread("monitor-contender", () -> runWithMonitor(waitMonitor, TestProtocol::parkForever));
    startBlockingThread("say \"hi\"\n\u001b[31m <script> \ud83d\ude00", TestProtocol::parkForever);

    BLOCKED_THREADS.forEach(DeadlockScenarios::waitUntilBlocked);
    TestProtocol.startDaemon("spinner", DeadlockScenarios::spin);
    TestProtocol.signalAndWait("READY");
    isSpinning = false;
    TestProtocol.signalAndWait("IDLE");
  }

  private static Thread startBlockingThread(String name, Runnable body) {
    Thread thread = TestProtocol.startDaemon(name, body);
    BLOCKED_THREADS.add(thread);
    return thread;
  }

  private static void waitUntilBlocked(Thread thread) {
    while (!isBlocked(thread)) {
      Thread.yield();
    }
  }

  /** Checks the top frame too, because the thread state also matches a transient wait, such as for class loading. */
  private static boolean isBlocked(Thread thread) {
    StackTraceElement[] stack = thread.getStackTrace();
    String method = stack.length == 0 ? "" : stack[0].getMethodName();
    return thread.getState() != Thread.State.RUNNABLE && method.matches("runWithMonitor|park|wait0?");
  }

  private static void spin() {
    while (isSpinning) {
      continue;
    }
  }

  private static void runWithMonitor(Object monitor, Runnable body) {
    synchronized (monitor) {
      body.run();
    }
  }

  private static void runWithLock(ReentrantLock lock, Runnable body) {
    lock.lock();
    body.run();
  }

  private static void runAfterBarrier(Runnable body) {
    FIRST_LOCKS_HELD.countDown();
    while (FIRST_LOCKS_HELD.getCount() > 0) {
      Thread.yield();
    }
    body.run();
  }

  private static void waitOn(Object monitor) {
    try {
      monitor.wait();
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}
