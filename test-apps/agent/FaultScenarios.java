package agent;

import common.TestProtocol;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Puts the JVM into the fault state that args[0] names. */
public final class FaultScenarios {
  static Object[] chain;
  static volatile long sink;

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "threads":
        for (int i = Integer.parseInt(args[1]); i > 0; i--) {
          TestProtocol.startDaemon("sleeper-" + i, TestProtocol::parkForever);
        }
        break;
      case "deadlock":
        createDeadlocks();
        break;
      case "full-heap":
        fillHeap();
        break;
      case "huge-array":
        requestHugeArray();
        break;
      case "long-gc":
        for (int i = 0; i < 6_000_000; i++) {
          chain = new Object[] {chain};
        }
        TestProtocol.startDaemon("gc-requester", FaultScenarios::collectForever);
        break;
      case "slow-safepoint":
        TestProtocol.startDaemon("spinner", FaultScenarios::spinForever);
        TestProtocol.startDaemon("gc-requester", FaultScenarios::collectForever);
        break;
      default:
        throw new IllegalArgumentException(args[0]);
    }
    TestProtocol.signalAndWait("READY");
  }

  static void collectForever() {
    while (true) {
      System.gc();
      LockSupport.parkNanos(20_000_000);
    }
  }

  static void spinForever() {
    for (int iterations = 1000; ; iterations = (int) Math.min(2L * iterations, Integer.MAX_VALUE - 1)) {
      for (int i = 0; i < 4; i++) {
        sink = spin(iterations);
      }
    }
  }

  /** Once compiled, this counted loop has no safepoint poll. */
  static long spin(int iterations) {
    long value = 1;
    for (int i = 0; i < iterations; i++) {
      value = value * 31 + (value >>> 7) + i;
    }
    return value;
  }

  static void requestHugeArray() {
    try {
      chain = new Object[Integer.MAX_VALUE];
    } catch (OutOfMemoryError expected) {
    }
  }

  /** Fills the heap, prints "FULL" and reads one byte, both without allocating, then releases the memory. */
  static void fillHeap() throws Exception {
    byte[] fullMarker = "FULL\n".getBytes("US-ASCII");
    TestProtocol.signalAndWait("EMPTY");
    FileOutputStream out = new FileOutputStream(FileDescriptor.out);
    FileInputStream in = new FileInputStream(FileDescriptor.in);
    out.write(fullMarker, 0, 0);
    in.read(fullMarker, 0, 0);
    for (int size = 1 << 16; size > 0; size /= 4) {
      try {
        while (true) {
          Object[] link = new Object[size];
          link[0] = chain;
          chain = link;
        }
      } catch (OutOfMemoryError expected) {
      }
    }
    out.write(fullMarker, 0, fullMarker.length);
    in.read(fullMarker, 0, 1);
    chain = null;
  }

  /** Deadlocks two threads on monitors and two on ReentrantLocks. */
  static void createDeadlocks() {
    Object[] monitors = {new Object(), new Object()};
    Lock[] locks = {new ReentrantLock(), new ReentrantLock()};
    CountDownLatch firstLocksHeld = new CountDownLatch(4);
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < 2; i++) {
      int index = i;
      threads.add(TestProtocol.startDaemon("on-monitor", () -> {
        synchronized (monitors[index]) {
          awaitAllThreads(firstLocksHeld);
          synchronized (monitors[1 - index]) {
            sink++;
          }
        }
      }));
      threads.add(TestProtocol.startDaemon("on-lock", () -> {
        locks[index].lock();
        awaitAllThreads(firstLocksHeld);
        locks[1 - index].lock();
      }));
    }
    while (firstLocksHeld.getCount() > 0
        || threads.stream().anyMatch(thread -> thread.getState() == Thread.State.RUNNABLE)) {
      Thread.yield();
    }
  }

  static void awaitAllThreads(CountDownLatch latch) {
    latch.countDown();
    while (latch.getCount() > 0) {
      Thread.yield();
    }
  }
}
