package triage;

import common.TestProtocol;
import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/** Heap exhaustion scenarios and similar healthy workloads. args[0] names the static method to run. */
public final class HeapScenarios {
  static final Map<Integer, Session> SESSIONS = new HashMap<>();
  static final List<byte[]> CATALOG = new ArrayList<>();
  static final List<SoftReference<byte[]>> THUMBNAILS = new ArrayList<>();
  static final Queue<byte[]> RECENT = new ArrayDeque<>();
  static final StringBuilder LOG = new StringBuilder();
  static final ExecutorService POOL = Executors.newFixedThreadPool(2);
  static Link chain;

  static final class Session {
    final byte[] state = new byte[4000];
  }

  static final class Link {
    final Link next;

    Link(Link next) {
      this.next = next;
    }
  }

  static final class Owner {
    final ThreadLocal<Owner> local = new ThreadLocal<>();
    final byte[] state = new byte[4000];
  }

  static final class Endpoint {
    final List<Runnable> listeners = new ArrayList<>();
    final List<Runnable> cleanupActions = new ArrayList<>();

    void addAndRemoveListener() {
      byte[] state = new byte[4000];
      Runnable listener = () -> state[0]++;
      listeners.add(listener);
      cleanupActions.add(() -> listeners.remove(listener));
      listeners.remove(listener);
    }
  }

  static final class Handle {
    final byte[] state = new byte[4000];

    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {
      callBlockedServer();
    }
  }

  private HeapScenarios() {}

  public static void main(String[] args) throws Exception {
    TestProtocol.startDaemon("stdin-reader", () -> TestProtocol.signalAndWait("STARTED"));
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> Runtime.getRuntime().halt(1));
    HeapScenarios.class.getDeclaredMethod(args[0]).invoke(null);
  }

  static void login() {
    SESSIONS.put(SESSIONS.size(), new Session());
  }

  static void loadCatalog(int percent) {
    for (int i = BackgroundLoad.getHeapPercentInKib(percent); i > 0; i -= 4) {
      CATALOG.add(new byte[4080]);
    }
  }

  static void callBlockedServer() {
    TestProtocol.parkForever();
  }

  static void leakWithLargerCache() {
    loadCatalog(50);
    BackgroundLoad.runSteps(500);
    while (true) {
      login();
      login();
      BackgroundLoad.runStep();
    }
  }

  static void leakSlowly() {
    while (true) {
      login();
      BackgroundLoad.runStep();
    }
  }

  static void leakThenExport() {
    for (int i = BackgroundLoad.getHeapPercentInKib(70) / 4; i > 0; i--) {
      login();
      BackgroundLoad.runSteps(i % 3 == 0 ? 1 : 0);
    }
    exportAllRows();
  }

  static void leakQuickly() {
    while (true) {
      login();
    }
  }

  static void growBuffer() {
    while (true) {
      LOG.append(new char[4000]);
      BackgroundLoad.runStep();
    }
  }

  static void exportAllRows() {
    List<byte[]> rows = new ArrayList<>();
    while (true) {
      rows.add(new byte[2000]);
    }
  }

  static void allocateSpike() {
    loadCatalog(20);
    BackgroundLoad.runSteps(1000);
    exportAllRows();
  }

  static void requestOversizedArray() {
    loadCatalog(20);
    BackgroundLoad.garbage = new byte[1 << 30];
  }

  static void exceedArraySizeLimit() {
    BackgroundLoad.garbage = new byte[Integer.MAX_VALUE];
  }

  static void fillUndersizedHeap() {
    loadCatalog(78);
    BackgroundLoad.runSteps(1500);
    exportAllRows();
  }

  static void leakOnSixteenThreads() {
    for (int i = 0; i < 16; i++) {
      TestProtocol.startDaemon("leaker-" + i, () -> {
        try {
          while (true) {
            byte[] block = new byte[2000];
            synchronized (CATALOG) {
              CATALOG.add(block);
            }
          }
        } catch (OutOfMemoryError e) {
          // The JVM exits only on the first failing thread, which an uncaught error on another would race.
          return;
        }
      });
    }
    TestProtocol.parkForever();
  }

  static void catchOom() {
    int errorCount = 0;
    while (errorCount < 10) {
      try {
        chain = new Link(chain);
      } catch (OutOfMemoryError e) {
        errorCount++;
      }
    }
    chain = null;
    System.out.println("RECOVERED");
    TestProtocol.parkForever();
  }

  static void leakThreadLocals() {
    Semaphore done = new Semaphore(0);
    while (true) {
      POOL.execute(() -> {
        for (int i = 0; i < 4; i++) {
          Owner owner = new Owner();
          owner.local.set(owner);
        }
        done.release();
      });
      done.acquireUninterruptibly();
      BackgroundLoad.runStep();
    }
  }

  static void leakListeners() {
    Endpoint endpoint = new Endpoint();
    while (true) {
      endpoint.addAndRemoveListener();
      endpoint.addAndRemoveListener();
      BackgroundLoad.runStep();
    }
  }

  static void growBacklog() {
    while (true) {
      byte[] payload = new byte[16000];
      POOL.execute(() -> {
        callBlockedServer();
        payload[0]++;
      });
      BackgroundLoad.runStep();
    }
  }

  static void blockFinalizer() {
    while (true) {
      for (int i = 0; i < 4; i++) {
        BackgroundLoad.garbage = new Handle();
      }
      BackgroundLoad.runStep();
    }
  }

  static void causeGcThrashing() {
    loadCatalog(90);
    while (true) {
      BackgroundLoad.allocateGarbage(1000);
    }
  }

  /** Runs a constant cache, a bounded FIFO cache, and a soft reference cache that exceeds the heap size. */
  static void runBoundedCaches() {
    loadCatalog(25);
    for (int i = 0; true; i++) {
      RECENT.add(new byte[4000]);
      if (RECENT.size() > 800) {
        RECENT.remove();
      }
      THUMBNAILS.add(new SoftReference<>(new byte[8000]));
      BackgroundLoad.runStep();
      if (i == 4500) {
        System.out.println("WARMED_UP");
      }
    }
  }

  static int recurse(int depth) {
    return recurse(depth + 1) + 1;
  }

  static void overflowStack() {
    for (int i = 0; i < 3; i++) {
      try {
        recurse(0);
      } catch (StackOverflowError expected) {
      }
    }
    System.out.println("DONE");
    TestProtocol.parkForever();
  }
}
