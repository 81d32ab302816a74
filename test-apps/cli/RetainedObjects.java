package cli;

import common.TestProtocol;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/** Retains memory in a static field, and in a local variable of a thread named args[0]. */
public final class RetainedObjects {
  private static final Map<Integer, Entry> ENTRIES = new HashMap<>();

  private static final class Entry {
    final byte[] payload = new byte[600];
    final long[] offsets = new long[30];
  }

  private static final class Batch {
    final List<Entry> entries = new ArrayList<>();
  }

  public static void main(String[] args) throws InterruptedException {
    for (int i = 0; i < 20_000; i++) {
      ENTRIES.put(i, new Entry());
    }
    CountDownLatch filled = new CountDownLatch(1);
    TestProtocol.startDaemon(args[0], () -> {
      Batch batch = new Batch();
      while (batch.entries.size() < 10_000) {
        batch.entries.add(new Entry());
      }
      filled.countDown();
      TestProtocol.parkForever();
      System.out.println(batch);
    });
    filled.await();
    TestProtocol.signalAndWait("READY");
  }
}
