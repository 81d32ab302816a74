package triage;

import common.TestProtocol;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.zip.Deflater;

/** Failures and healthy workloads that resemble a leak. args[0] names the static method to run. */
public final class VerdictScenarios {
  static final int ENTRY_BYTES = 4000;
  static final int HANDLER_COUNT = 60;
  static final Map<Integer, byte[]> ORDERS = new HashMap<>();
  static final List<Object> RETAINED = new ArrayList<>();
  static volatile boolean isReleaseRequested;

  static final class LruCache extends LinkedHashMap<Integer, byte[]> {
    private static final long serialVersionUID = 1;
    final int maxSize;

    LruCache(int heapPercent) {
      maxSize = countEntries(heapPercent);
    }

    @Override
    protected boolean removeEldestEntry(Map.Entry<Integer, byte[]> eldest) {
      return size() > maxSize;
    }
  }

  interface Step {
    void run(int index) throws Exception;
  }

  static LruCache pageCache;

  private VerdictScenarios() {}

  public static void main(String[] args) throws Exception {
    TestProtocol.startDaemon("stdin-reader", () -> {
      while (true) {
        isReleaseRequested = TestProtocol.signalAndWait("STARTED").equals("release");
      }
    });
    VerdictScenarios.class.getDeclaredMethod(args[0]).invoke(null);
  }

  static int countEntries(int heapPercent) {
    return BackgroundLoad.getHeapPercentInKib(heapPercent) / 4;
  }

  /** Runs {@code step} at a constant rate, also under CPU contention, and prints READY after {@code readyMillis}. */
  static void runAtRate(double stepsPerSecond, long readyMillis, Step step) throws Exception {
    long startNanos = System.nanoTime();
    boolean isReady = false;
    for (int index = 0; true; BackgroundLoad.runStep()) {
      long elapsedMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
      while (index < elapsedMillis * stepsPerSecond / 1000) {
        step.run(index++);
      }
      if (!isReady && elapsedMillis >= readyMillis) {
        isReady = true;
        System.out.println("READY");
      }
    }
  }

  static void fillCache() throws Exception {
    pageCache = new LruCache(60);
    runAtRate(pageCache.maxSize / 15.0, 7000, index -> pageCache.put(index, new byte[ENTRY_BYTES]));
  }

  static void leakBesideLargerCache() throws Exception {
    pageCache = new LruCache(30);
    for (int index = 0; index < pageCache.maxSize; index++) {
      pageCache.put(-index, new byte[ENTRY_BYTES]);
    }
    runAtRate(countEntries(2), 8000, index -> {
      pageCache.put(index, new byte[ENTRY_BYTES]);
      ORDERS.put(index, new byte[ENTRY_BYTES]);
    });
  }

  static void leakUntilReleased() throws Exception {
    runAtRate(countEntries(8), 0, index -> {
      if (isReleaseRequested) {
        ORDERS.clear();
      } else if (ORDERS.size() < countEntries(86)) {
        ORDERS.put(index, new byte[ENTRY_BYTES]);
      }
    });
  }

  static void startPoolThreads() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(400);
    runAtRate(40, 5000, index -> pool.execute(() -> { }));
  }

  static void leakPools() throws Exception {
    runAtRate(30, 5000, index -> {
      ExecutorService pool = Executors.newFixedThreadPool(1, task -> new Thread(task, "worker-" + index));
      pool.execute(() -> { });
      RETAINED.add(pool);
    });
  }

  static void leakDeflaters() throws Exception {
    runAtRate(120, 8000, index -> {
      Deflater deflater = new Deflater();
      deflater.finish();
      deflater.deflate(new byte[64]);
      RETAINED.add(deflater);
    });
  }

  static Class<?> generateClass(OffHeapScenarios.ScriptLoader loader) throws Exception {
    return loader.compile("Rule" + UUID.randomUUID().toString().replace("-", "x"), 500);
  }

  static void retainClassesSoftly() throws Exception {
    runAtRate(400, 6000,
        index -> RETAINED.add(new SoftReference<>(generateClass(new OffHeapScenarios.ScriptLoader()))));
  }

  /** Leaks a minority of the metaspace, long after the rest has been loaded. */
  static void leakClassesWithRandomNames() throws Exception {
    OffHeapScenarios.ScriptLoader loader = new OffHeapScenarios.ScriptLoader();
    for (char suffix = 'A'; suffix <= 'Z'; suffix++) {
      RETAINED.add(loader.compile("Framework" + suffix, 60_000));
    }
    BackgroundLoad.runSteps(3000);
    while (true) {
      RETAINED.add(generateClass(loader));
    }
  }

  static int handleSearch(CountDownLatch started) throws InterruptedException {
    List<byte[]> hits = new ArrayList<>();
    hits.add(new byte[ENTRY_BYTES]);
    started.countDown();
    started.await();
    while (hits.size() < 1000) {
      hits.add(new byte[ENTRY_BYTES]);
      Thread.sleep(5);
    }
    return hits.size();
  }

  static void overloadHandler() {
    ExecutorService pool = Executors.newFixedThreadPool(HANDLER_COUNT);
    CountDownLatch started = new CountDownLatch(HANDLER_COUNT);
    for (int index = 0; index < HANDLER_COUNT; index++) {
      pool.submit(() -> handleSearch(started));
    }
  }

  static int loadTable() {
    List<byte[]> rows = new ArrayList<>();
    while (rows.size() < countEntries(200)) {
      rows.add(new byte[ENTRY_BYTES]);
      BackgroundLoad.runSteps(rows.size() % 3 == 0 ? 1 : 0);
    }
    return rows.size();
  }

  static void loadTableInTask() throws Exception {
    Executors.newSingleThreadExecutor().submit(VerdictScenarios::loadTable).get();
  }

  static void allocateHumongousPages() {
    while (true) {
      RETAINED.add(new byte[1 << 20]);
      BackgroundLoad.runSteps(10);
    }
  }

  static void recoverFromErrors() {
    for (int index = 0; index < 8; index++) {
      try {
        HeapScenarios.exportAllRows();
      } catch (OutOfMemoryError expected) {
        BackgroundLoad.garbage = null;
      }
    }
    System.out.println("READY");
    TestProtocol.parkForever();
  }
}
