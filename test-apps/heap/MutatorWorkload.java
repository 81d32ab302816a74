package heap;

import common.TestProtocol;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Retains a fixed object count while it allocates, collects, unloads classes and starts threads and processes. */
public final class MutatorWorkload {
  static final Retained[] retained = new Retained[20000];
  static final Thread[] parked = new Thread[200];

  static final class Retained {
    byte[] bytes;
  }

  static final class Parked {}

  private static void mutateForever() {
    try {
      for (int round = 0; ; round++) {
        for (int i = round % 10; i < retained.length; i += 10) {
          retained[i].bytes = new byte[200];
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[0])) {
          Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (proxy, method, arguments) -> null);
        }
        TestProtocol.startDaemon("short-lived", () -> {}).join();
        if (round % 20 == 0) {
          System.gc();
          if (new ProcessBuilder("true").start().waitFor() != 0) {
            throw new IllegalStateException("child process exited with a nonzero status");
          }
        }
      }
    } catch (Exception e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  private static void parkWithLocal(CountDownLatch started) {
    Parked local = new Parked();
    started.countDown();
    while (!Thread.interrupted()) {
      LockSupport.park();
    }
    System.out.println(local);
  }

  public static void main(String[] args) throws Exception {
    for (int i = 0; i < retained.length; i++) {
      retained[i] = new Retained();
    }
    for (Method start : Thread.class.getMethods()) {
      for (int i = 0; i < parked.length && start.getName().equals("startVirtualThread"); i++) {
        CountDownLatch started = new CountDownLatch(1);
        parked[i] = (Thread) start.invoke(null, (Runnable) () -> parkWithLocal(started));
        started.await();
        while (parked[i].getState() != Thread.State.WAITING) {
          Thread.sleep(1);
        }
      }
    }
    TestProtocol.startDaemon("mutator", MutatorWorkload::mutateForever);
    TestProtocol.signalAndWait("READY");
  }
}
