package triage;

import common.TestProtocol;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Exhausts direct memory on one thread, then on a second, and then the heap on the main thread. */
public final class CascadingFailures {
  static final List<Object> RETAINED = new ArrayList<>();

  private CascadingFailures() {}

  public static void main(String[] args) throws InterruptedException {
    for (String name : new String[] {"reader", "heartbeat"}) {
      TestProtocol.startDaemon(name, CascadingFailures::exhaustDirectMemory).join();
      TestProtocol.signalAndWait("FAILED");
    }
    while (true) {
      RETAINED.add(new byte[4096]);
    }
  }

  private static void exhaustDirectMemory() {
    try {
      while (true) {
        RETAINED.add(ByteBuffer.allocateDirect(64 << 10));
      }
    } catch (OutOfMemoryError expected) {
      // The buffers stay reachable, so the next thread fails too.
    }
  }
}
