package triage;

import common.TestProtocol;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Workloads for the allocation sampler. args[0] names the static method to run. */
public final class SamplerScenarios {
  static final List<byte[]> SLOW_LEAK = new ArrayList<>();

  /** Loaded again by each short-lived class loader. */
  public static final class Plugin implements Runnable {
    public static Object work;

    @Override
    public void run() {
      for (int i = 0; i < 8; i++) {
        work = new byte[16_000];
      }
    }
  }

  private SamplerScenarios() {}

  public static void main(String[] args) throws Exception {
    TestProtocol.startDaemon("stdin-reader", () -> TestProtocol.signalAndWait("STARTED"));
    SamplerScenarios.class.getDeclaredMethod(args[0]).invoke(null);
  }

  static void leakOneArray() {
    SLOW_LEAK.add(new byte[600]);
  }

  /** Allocates garbage, a large constant set, and a leak at about 1% of the garbage allocation rate. */
  static void allocateAtThreeSites() {
    HeapScenarios.loadCatalog(20);
    for (int i = 0; true; i++) {
      leakOneArray();
      BackgroundLoad.runStep();
      if (i == 5000) {
        System.out.println("READY");
      }
    }
  }

  static void discardLoaders() throws Exception {
    URL[] classes = {SamplerScenarios.class.getProtectionDomain().getCodeSource().getLocation()};
    for (int i = 0; true; i++) {
      try (URLClassLoader loader = new URLClassLoader(classes, null)) {
        ((Runnable) loader.loadClass(Plugin.class.getName()).getConstructor().newInstance()).run();
      }
      if (i % 500 == 499) {
        System.out.println("ROUND");
      }
    }
  }

  static void allocateLargeGarbage() {
    for (int i = 0; i < 1500; i++) {
      BackgroundLoad.garbage = new byte[1 << 20];
      LockSupport.parkNanos(1_000_000);
    }
    System.out.println("READY");
    TestProtocol.parkForever();
  }

  static void parkVirtualThreads() throws Exception {
    while (true) {
      Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, (Runnable) TestProtocol::parkForever);
    }
  }
}
