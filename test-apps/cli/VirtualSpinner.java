package cli;

import common.TestProtocol;
import java.util.concurrent.CountDownLatch;

/** A mounted virtual thread holds a monitor on which a platform thread blocks. Requires JDK 21. */
public final class VirtualSpinner {
  private static final Object MONITOR = new Object();
  private static final CountDownLatch MOUNTED = new CountDownLatch(1);

  public static void main(String[] args) throws ReflectiveOperationException, InterruptedException {
    Runnable body = VirtualSpinner::spin;
    Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, body);
    MOUNTED.await();
    Thread contender = TestProtocol.startDaemon("contender", body);
    while (contender.getState() != Thread.State.BLOCKED) {
      Thread.yield();
    }
    TestProtocol.signalAndWait("READY");
  }

  private static void spin() {
    synchronized (MONITOR) {
      MOUNTED.countDown();
      while (true) {
        continue;
      }
    }
  }
}
