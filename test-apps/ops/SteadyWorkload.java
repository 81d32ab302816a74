package ops;

import common.TestProtocol;
import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.locks.LockSupport;

/**
 * Allocates at a constant rate. args[0] selects what it retains: churn (5% of the heap), cache (50%), soft (unbounded,
 * through soft references) or leak (85%).
 */
public final class SteadyWorkload {
  static final Deque<Object> RETAINED = new ArrayDeque<>();
  static volatile Object sink;

  public static void main(String[] args) {
    TestProtocol.startDaemon("load", () -> allocateForever(args[0]));
    TestProtocol.signalAndWait("READY");
  }

  static void allocateForever(String kind) {
    int chunkBytes = 16 * 1024;
    long heapCapacity = Runtime.getRuntime().maxMemory() / chunkBytes;
    long maxCount = kind.equals("churn") ? heapCapacity / 20
        : kind.equals("cache") ? heapCapacity / 2 : heapCapacity * 85 / 100;
    while (true) {
      for (int i = 0; i < 16; i++) {
        sink = new byte[chunkBytes];
      }
      RETAINED.add(kind.equals("soft") ? new SoftReference<>(new byte[chunkBytes]) : new byte[chunkBytes]);
      if (RETAINED.size() > maxCount && !kind.equals("soft")) {
        RETAINED.remove();
      }
      LockSupport.parkNanos(4_000_000);
    }
  }
}
