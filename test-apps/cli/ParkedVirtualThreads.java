package cli;

import common.TestProtocol;
import java.util.ArrayList;
import java.util.List;

/** Parks as many virtual threads as the argument says in one method, and three in another. Requires JDK 21. */
public final class ParkedVirtualThreads {
  public static void main(String[] args) throws ReflectiveOperationException {
    List<Thread> threads = new ArrayList<>();
    for (int i = Integer.parseInt(args[0]); i > 0; i--) {
      threads.add(startVirtualThread(ParkedVirtualThreads::parkMany));
    }
    for (int i = 0; i < 3; i++) {
      threads.add(startVirtualThread(ParkedVirtualThreads::parkFew));
    }
    for (Thread thread : threads) {
      while (thread.getState() != Thread.State.WAITING) {
        Thread.yield();
      }
    }
    TestProtocol.signalAndWait("READY");
  }

  private static Thread startVirtualThread(Runnable body) throws ReflectiveOperationException {
    return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, body);
  }

  private static void parkMany() {
    TestProtocol.parkForever();
  }

  private static void parkFew() {
    TestProtocol.parkForever();
  }
}
