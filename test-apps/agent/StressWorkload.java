package agent;

import common.TestProtocol;
import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/**
 * Continuously allocates, unloads classes, and starts threads and processes. Commands on stdin inject faults. With the
 * argument "churn-classes", it also runs about 300 short-lived classes a second on sampled stacks.
 */
public final class StressWorkload {
  static final List<FileInputStream> OPEN_FILES = new ArrayList<>();
  static final List<Thread> WAITERS = new ArrayList<>();
  static final Semaphore RELEASE = new Semaphore(0);
  static volatile Object sink;

  interface Task {
    void run() throws Exception;
  }

  public static void main(String[] args) throws Exception {
    startRepeating("allocating",
        () -> BenchmarkWorkload.CACHE.put((int) (System.nanoTime() % 1009), new byte[20][500]));
    startRepeating("churning", () -> sink = new byte[100][1000]);
    startRepeating("loading", () -> sink = Lifecycle.defineCopies(1));
    if (args.length > 0 && args[0].equals("churn-classes")) {
      startRepeating("scripting", () -> sink = ClassChurn.createScript().apply(256 << 10));
    }
    startRepeating("starting", () -> TestProtocol.startDaemon("short-lived-" + System.nanoTime(), () -> {}).join());
    startRepeating("spawning", () -> {
      Process child = new ProcessBuilder("sleep", "0.1").inheritIO().start();
      if (child.waitFor() != 0) {
        System.out.println("CHILD_FAILED");
      }
    });
    while (true) {
      executeCommand(TestProtocol.signalAndWait("READY"));
    }
  }

  static void executeCommand(String command) throws IOException, InterruptedException {
    switch (command) {
      case "oom":
        TestProtocol.startDaemon("failing", () -> sink = new Object[100_000_000]);
        break;
      case "gc":
        System.gc();
        break;
      case "exit":
        System.exit(7);
        break;
      case "exhaust-descriptors":
        try {
          while (true) {
            OPEN_FILES.add(new FileInputStream("/dev/null"));
          }
        } catch (IOException expected) {
        }
        break;
      case "release-descriptors":
        for (FileInputStream file : OPEN_FILES) {
          file.close();
        }
        break;
      case "exhaust-threads":
        try {
          while (true) {
            WAITERS.add(TestProtocol.startDaemon("waiter", RELEASE::acquireUninterruptibly));
          }
        } catch (OutOfMemoryError expected) {
        }
        break;
      case "release-threads":
        RELEASE.release(WAITERS.size());
        for (Thread waiter : WAITERS) {
          waiter.join();
        }
        break;
      default:
        throw new IllegalArgumentException(command);
    }
  }

  static void startRepeating(String name, Task task) {
    TestProtocol.startDaemon(name, () -> {
      while (true) {
        try {
          task.run();
        } catch (Exception expected) {
        }
        LockSupport.parkNanos(3_000_000);
      }
    });
  }
}
