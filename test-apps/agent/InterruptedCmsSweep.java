package agent;

import com.sun.management.GarbageCollectorMXBean;
import common.TestProtocol;
import java.lang.management.ManagementFactory;
import java.util.Random;

/** Calls System.gc() until a call interrupts a CMS sweep, after which getLastGcInfo() returns null. */
public final class InterruptedCmsSweep {
  static final byte[][] LONG_LIVED = new byte[24 * 1024][];

  public static void main(String[] args) {
    GarbageCollectorMXBean cms = ManagementFactory.getPlatformMXBeans(GarbageCollectorMXBean.class).get(1);
    Random random = new Random(1);
    do {
      for (int i = LONG_LIVED.length + random.nextInt(3 * LONG_LIVED.length); i > 0; i--) {
        LONG_LIVED[i % LONG_LIVED.length] = new byte[1008];
      }
      System.gc();
    } while (cms.getLastGcInfo() != null);
    TestProtocol.signalAndWait("COLLECTIONS " + cms.getCollectionCount());
  }
}
