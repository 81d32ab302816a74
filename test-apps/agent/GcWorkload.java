package agent;

import common.TestProtocol;
import java.util.Random;

/** Allocates args[0] MiB, retains 24 MiB of it with random replacement, then calls System.gc(). */
public final class GcWorkload {
  static volatile Object sink;

  public static void main(String[] args) {
    long mebibytes = Long.parseLong(args[0]);
    TestProtocol.signalAndWait("READY");
    Random random = new Random(1);
    byte[][] longLived = new byte[24 * 1024][];
    for (long i = 0; i < mebibytes * 1024; i++) {
      sink = new byte[1008];
      if (i % 4 == 0) {
        longLived[random.nextInt(longLived.length)] = (byte[]) sink;
      }
    }
    System.gc();
    TestProtocol.signalAndWait("DONE");
    sink = longLived;
  }
}
