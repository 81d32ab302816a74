package heap;

import common.TestProtocol;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** Retains a graph of constant size, and replaces its nodes so that both generations are always being compacted. */
public final class RelocationWorkload {
  static final Node[] nodes = new Node[50_000];
  static volatile Object sink;

  static final class Leaf {}

  static final class Node {
    Leaf leaf = new Leaf();
    Leaf sharedLeaf;
  }

  /** At any time it holds at most one extra Node, and one extra Leaf. */
  private static void mutateForever() {
    Random random = new Random(1);
    while (true) {
      int index = random.nextInt(nodes.length);
      Node node = new Node();
      node.sharedLeaf = nodes[index].sharedLeaf;
      nodes[index] = node;
      sink = new byte[300];
    }
  }

  private static void collectForever() {
    while (true) {
      System.gc();
      LockSupport.parkNanos(30_000_000);
    }
  }

  public static void main(String[] args) throws Exception {
    for (int i = 0; i < nodes.length; i++) {
      nodes[i] = new Node();
      nodes[i].sharedLeaf = i % 2 == 0 ? new Leaf() : nodes[i / 2].sharedLeaf;
    }
    TestProtocol.startDaemon("mutator", RelocationWorkload::mutateForever);
    TestProtocol.startDaemon("collector", RelocationWorkload::collectForever);
    TestProtocol.signalAndWait("READY");
  }
}
