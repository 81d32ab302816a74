package agent;

import common.TestProtocol;
import java.util.ArrayList;
import java.util.List;

/** Workloads whose live set is known. args[0] selects one. */
public final class LiveSetScenarios {
  private static final int CHUNKS_PER_MIB = 1024;
  static final List<Object> RETAINED = new ArrayList<>();
  static volatile Object sink;

  private LiveSetScenarios() {}

  public static void main(String[] args) throws Exception {
    TestProtocol.signalAndWait("READY");
    if (args[0].equals("leak")) {
      leakAfterFullCollection();
    } else if (args[0].equals("promoted-garbage")) {
      promoteGarbage();
    } else {
      defineClassesDuringMarking();
    }
    TestProtocol.signalAndWait("DONE");
  }

  /** Retains 16 MiB more for each line of stdin. */
  private static void leakAfterFullCollection() {
    System.gc();
    while (true) {
      for (int i = 0; i < 16 * CHUNKS_PER_MIB; i++) {
        RETAINED.add(new byte[1008]);
      }
      for (int i = 0; i < 32 * CHUNKS_PER_MIB; i++) {
        sink = new byte[1008];
      }
      TestProtocol.signalAndWait("GREW");
    }
  }

  /** Retains 16 MiB, of which each chunk outlives the young generation. */
  private static void promoteGarbage() {
    Object[] ring = new Object[16 * CHUNKS_PER_MIB];
    for (int i = 0; i < 400 * CHUNKS_PER_MIB; i++) {
      ring[i % ring.length] = new byte[1008];
    }
    sink = ring;
  }

  /** A linked list makes marking slow, so metaspace reaches its next threshold before the cycle ends. */
  private static void defineClassesDuringMarking() throws Exception {
    for (int i = 0; i < 1_000_000; i++) {
      sink = new Object[] {sink};
    }
    RETAINED.add(Lifecycle.defineCopies(8000));
  }
}
