package heap;

import common.TestProtocol;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Retains memory and parked threads, then runs commands from stdin: RETAINED_MIB THREAD_COUNT STACK_DEPTH. */
public final class SnapshotScenarios {
  private static final int BLOCK_BYTES = 64 * 1024;
  private static final int PAGE_BYTES = 4096;

  static final List<byte[]> retained = new ArrayList<>();
  static volatile Object sink;

  private static void parkAtDepth(int depth, Object local, CountDownLatch parked) {
    if (depth > 0) {
      parkAtDepth(depth - 1, new Object(), parked);
      sink = local;
    }
    parked.countDown();
    TestProtocol.parkForever();
  }

  private static void retainBlocks(long count) {
    for (long i = 0; i < count; i++) {
      retained.add(new byte[BLOCK_BYTES]);
    }
  }

  /** After a fork, each pass copies every retained page. */
  private static void writePagesForever() {
    while (true) {
      for (byte[] block : retained) {
        for (int offset = 0; offset < block.length; offset += PAGE_BYTES) {
          block[offset]++;
        }
      }
    }
  }

  private static void catchOutOfMemoryError() {
    try {
      sink = new long[(int) (Runtime.getRuntime().maxMemory() / 4)];
    } catch (OutOfMemoryError expected) {
      System.out.println("CAUGHT");
    }
  }

  private static void runCommand(String[] words) {
    if (words[0].equals("catch")) {
      catchOutOfMemoryError();
    } else if (words[0].equals("exhaust")) {
      retainBlocks(Long.MAX_VALUE);
    } else if (words[0].equals("write")) {
      TestProtocol.startDaemon("writer", SnapshotScenarios::writePagesForever);
    } else if (words[0].equals("load")) {
      System.load(words[1]);
    }
  }

  public static void main(String[] args) throws InterruptedException {
    retainBlocks(Long.parseLong(args[0]) * 1024 * 1024 / BLOCK_BYTES);
    int threadCount = Integer.parseInt(args[1]);
    int depth = Integer.parseInt(args[2]);
    CountDownLatch parked = new CountDownLatch(threadCount);
    for (int i = 0; i < threadCount; i++) {
      TestProtocol.startDaemon("parked-" + i, () -> parkAtDepth(depth, null, parked));
    }
    parked.await();
    for (String marker = "READY"; ; marker = "DONE") {
      runCommand(TestProtocol.signalAndWait(marker).split(" "));
    }
  }
}
