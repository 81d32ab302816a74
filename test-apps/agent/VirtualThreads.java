package agent;

import common.TestProtocol;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Runs virtual threads that yield ten times each. Requires JDK 21. */
public final class VirtualThreads {
  /** Loaded by a virtual thread. */
  static final class LoadedOnVirtualThread {}

  public static void main(String[] args) throws Exception {
    runThreads(Integer.parseInt(args[0]));
    TestProtocol.signalAndWait("DONE");
  }

  static void runThreads(int threadCount) throws Exception {
    for (int batch = 0; batch < threadCount / 10_000; batch++) {
      ExecutorService executor =
          (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
      executor.execute(() -> new LoadedOnVirtualThread());
      for (int i = 0; i < 10_000; i++) {
        executor.execute(() -> {
          for (int yields = 0; yields < 10; yields++) {
            Thread.yield();
          }
        });
      }
      executor.shutdown();
      executor.awaitTermination(1, TimeUnit.HOURS);
    }
  }
}
